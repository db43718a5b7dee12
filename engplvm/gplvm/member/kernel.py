"""The library's kernels as GPflow's, and back."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernel_names import BASE_KERNELS
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.member import bridge
from engplvm.gplvm.member.framework import Tensor, gpflow, tf


class TiedKernel(gpflow.kernels.Kernel):
    """For what no stock kernel holds: parts tied to one set of lengthscales, or a signal a column.

    Its values are those of the mean signal.
    """

    def __init__(self, fit: Fit) -> None:
        super().__init__()
        self.formula = fit.kernel
        self.variance = gpflow.Parameter(fit.signal, transform=gpflow.utilities.positive())
        self.lengthscales = gpflow.Parameter(
            fit.lengthscales, transform=gpflow.utilities.positive()
        )
        if fit.shape.size:
            self.log_shape = gpflow.Parameter(fit.shape)

    def K(self, X: Tensor, X2: Tensor = None) -> Tensor:
        if X2 is None and len(X.shape) > 2:
            return tf.map_fn(self.K, X)
        return self._evaluate(X, X if X2 is None else X2)

    def K_diag(self, X: Tensor) -> Tensor:
        return self._evaluate(X)

    def _evaluate(self, *points: Tensor) -> Tensor:
        def evaluate(shape: Array, x: Array, z: Array | None = None) -> tuple:
            k, pull = kernel_named(self.formula)(x, z, shape)

            def pull_inputs(gradient: Array) -> list:
                to_x, to_z, to_shape = pull(gradient.reshape(k.shape))
                return [to_shape, to_x, to_z][: 1 + len(points)]

            return [k], pull_inputs

        scaled = [tf.reshape(p / self.lengthscales, [-1, tf.shape(p)[-1]]) for p in points]
        size = tf.concat([tf.shape(p)[:-1] for p in points], axis=0)
        [k] = bridge.apply(evaluate, [log_shape_of(self), *scaled], [size])
        return tf.reduce_mean(self.variance) * k


def gpflow_kernel(fit: Fit) -> gpflow.kernels.Kernel:
    """The stock kernel, if there is one that equals the fit's."""
    if (stock := kernel_named(fit.kernel).gpflow_name) and len(fit.signal) == 1:
        return getattr(gpflow.kernels, stock)(fit.signal[0], fit.lengthscales.squeeze())
    return TiedKernel(fit)


def name_of(kernel: gpflow.kernels.Kernel) -> str | None:
    """The library's name for a GPflow kernel, or None if it has no equal."""
    if not (isinstance(kernel.active_dims, slice) and kernel.active_dims == slice(None)):
        return None
    if isinstance(kernel, TiedKernel):
        return kernel.formula
    for name in BASE_KERNELS:
        stock = kernel_named(name).gpflow_name
        if stock and type(kernel) is getattr(gpflow.kernels, stock):
            return name
    return None


def log_shape_of(kernel: gpflow.kernels.Kernel) -> Tensor:
    return getattr(kernel, "log_shape", np.zeros(0))
