"""A member as a GPflow model. The only module that imports TensorFlow."""

from collections import OrderedDict
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.bound import bound_and_gradient, draws_for, observe
from engplvm.gplvm.fit import PARAMETERS, POSITIVE, Fit
from engplvm.gplvm.hopping import optimise_and_hop
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.optimiser import Trained
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.quiet import quiet_tensorflow

with quiet_tensorflow():
    import gpflow
    import tensorflow as tf

    tf.config.list_physical_devices()  # the search for devices chatters too

Tensor = Any


class TiedKernel(gpflow.kernels.Kernel):
    """For what no stock kernel holds: parts tied to one set of lengthscales, or a signal a column.

    Its values are those of the mean signal. Gradients come through `Member.elbo` alone.
    """

    def __init__(self, fit: Fit) -> None:
        super().__init__()
        self.formula = kernel_named(fit.kernel)
        self.variance = gpflow.Parameter(fit.signal, transform=gpflow.utilities.positive())
        self.lengthscales = gpflow.Parameter(
            fit.lengthscales, transform=gpflow.utilities.positive()
        )
        self.log_shape = gpflow.Parameter(fit.shape)

    def K(self, X: Tensor, X2: Tensor = None) -> Tensor:
        return self._evaluate(X, np.asarray((X if X2 is None else X2) / self.lengthscales))

    def K_diag(self, X: Tensor) -> Tensor:
        return self._evaluate(X, None)

    def _evaluate(self, x: Tensor, z: Array | None) -> Tensor:
        k, _ = self.formula(np.asarray(x / self.lengthscales), z, self.log_shape.numpy())
        return tf.reduce_mean(self.variance) * k


class Member(gpflow.models.BayesianGPLVM):
    """A Bayesian GPLVM with a fast bound that takes gaps (NaN) and any kernel, at any dim."""

    def __init__(
        self, values: Array, start: Fit, seed: int = 0, prior: LatentPrior = STANDARD
    ) -> None:
        if (stock := kernel_named(start.kernel).gpflow_name) and len(start.signal) == 1:
            kernel = getattr(gpflow.kernels, stock)(start.signal[0], start.lengthscales.squeeze())
        else:
            kernel = TiedKernel(start)
        super().__init__(
            values, start.mean, start.variance, kernel, inducing_variable=start.inducing
        )
        self.likelihood.variance = gpflow.Parameter(
            start.noise.squeeze(), transform=self.likelihood.variance.transform
        )
        self.kernel_name, self.seed, self.prior = start.kernel, seed, prior

    @property
    def fit(self) -> Fit:
        return self._as_fit(*(part.numpy() for part in self._parts().values()))

    def train(self, iterations: int, *, hold: int = 0) -> Trained:
        """Spend up to `iterations` evaluations of the bound, and keep the best fit found."""
        trained = optimise_and_hop(
            self.data.numpy(), self.fit, iterations, self.seed, hold, self.prior
        )
        self.assign(trained.fit)
        return trained

    def assign(self, fit: Fit) -> None:
        for name, part in self._parts().items():
            value = getattr(fit, name).reshape(part.shape)
            if name in POSITIVE:  # the transforms' own inverses take 1 ms each
                value = value - (self.likelihood.variance_lower_bound if name == "noise" else 0)
                value = value + np.log(-np.expm1(-value))
            part.unconstrained_variable.assign(value)

    def elbo(self) -> Tensor:
        """The fast bound. Its hand-written gradient serves any TensorFlow optimiser."""

        @tf.custom_gradient
        def bound(*parts: Tensor) -> Tensor:
            value, *gradients = tf.numpy_function(
                self._bound_and_gradients, [self.data, *parts], [tf.float64] * (len(parts) + 1)
            )
            shaped = [tf.reshape(g, part.shape) for g, part in zip(gradients, parts, strict=True)]
            return tf.reshape(value, []), lambda upstream: [upstream * g for g in shaped]

        return bound(*map(tf.convert_to_tensor, self._parts().values()))

    def predict_f(
        self, Xnew: Tensor, full_cov: bool = False, full_output_cov: bool = False
    ) -> tuple[Tensor, Tensor]:
        if full_cov or full_output_cov:
            return super().predict_f(Xnew, full_cov, full_output_cov)
        mapping = Mapping.from_fit(self.data.numpy(), self.fit)
        mean, variance = mapping.predict(np.asarray(Xnew))
        return tf.constant(mean), tf.constant(variance - mapping.noise)

    def _parts(self) -> dict[str, Any]:
        """The GPflow parameters, by their names in a `Fit`."""
        parts = {
            "mean": self.X_data_mean,
            "variance": self.X_data_var,
            "inducing": self.inducing_variable.Z,
            "lengthscales": self.kernel.lengthscales,
            "signal": self.kernel.variance,
            "noise": self.likelihood.variance,
        }
        return parts | (
            {"shape": self.kernel.log_shape} if hasattr(self.kernel, "log_shape") else {}
        )

    def _as_fit(self, *arrays: Array) -> Fit:
        given = dict(zip(self._parts(), map(np.atleast_1d, arrays), strict=True))
        return Fit(self.kernel_name, *(given.get(name, np.zeros(0)) for name in PARAMETERS))

    def _bound_and_gradients(self, values: Array, *arrays: Array) -> list[Array]:
        fit = self._as_fit(*arrays)
        bound, gradient = bound_and_gradient(
            observe(values, fit), fit, draws_for(fit, self.seed), self.prior
        )
        return [np.array(bound), *(gradient[name] for name in self._parts())]


_SPARE_MEMBERS = 32
_spare: OrderedDict[tuple, Member] = OrderedDict()


def reused_member(values: Array, start: Fit, seed: int, prior: LatentPrior = STANDARD) -> Member:
    """A member at `start`, good until the next call. Building one costs more than a small fit."""
    shapes = start.kernel, values.shape, *(getattr(start, name).shape for name in PARAMETERS)
    member = _spare[shapes] = _spare.pop(shapes) if shapes in _spare else Member(values, start)
    if len(_spare) > _SPARE_MEMBERS:
        _spare.popitem(last=False)
    for spare in _spare.values():
        spare.data = None  # or each would hold on to a table
    member.data, member.seed, member.prior = tf.constant(values), seed, prior
    member.assign(start)
    return member
