"""`Mapping` in TensorFlow, so that a member's predictions have gradients and can be traced."""

from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import MAPPING_DRAWS
from engplvm.gplvm.member import bridge
from engplvm.gplvm.member.framework import Tensor, gpflow, tf
from engplvm.gplvm.member.kernel import log_shape_of
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.psi import Psi, psi_statistics, whitened_draws


def predict(
    model: Any, name: str, observed: Observed, points: Tensor, full_cov: bool
) -> tuple[Tensor, Tensor]:
    """The mean [P, D], and the variance [P, D] or the covariance [D, P, P], without noise."""
    kernel, inducing = model.kernel, model.inducing_variable
    signal = tf.reduce_mean(kernel.variance)
    relative = kernel.variance / signal * np.ones(len(observed.counts))
    ratios = relative / tf.reshape(model.likelihood.variance, [-1])
    one, two = _psi(model, name, observed)

    kuu = gpflow.covariances.Kuu(inducing, kernel, jitter=gpflow.default_jitter())
    identity = tf.eye(inducing.num_inducing, dtype=tf.float64)
    whitener = tf.linalg.triangular_solve(tf.linalg.cholesky(kuu), identity)
    c = tf.gather(signal**2 * whitener @ two @ tf.transpose(whitener), observed.group_of_column)
    p = signal * tf.matmul(observed.filled, one, transpose_a=True) @ tf.transpose(whitener)
    factors = tf.linalg.cholesky(identity + ratios[:, None, None] * c)
    weights = ratios[:, None] * tf.linalg.cholesky_solve(factors, p[:, :, None])[:, :, 0]
    explained = identity - tf.linalg.cholesky_solve(factors, identity)  # [D, M, M]

    k = whitener @ gpflow.covariances.Kuf(inducing, kernel, points)
    mean = tf.transpose(weights @ k)
    if full_cov:
        return mean, relative[:, None, None] * (kernel(points) - tf.transpose(k) @ explained @ k)
    lessened = tf.einsum("mkp,dmk->pd", k[:, None] * k, explained)
    return mean, relative * (kernel(points, full_cov=False)[:, None] - lessened)


def _psi(model: Any, name: str, observed: Observed) -> list[Tensor]:
    """Ψ1 [N, M] and Ψ2 [G, M, M], with unit signal."""
    kernel, scales, inducing = (
        kernel_named(name),
        model.kernel.lengthscales,
        model.inducing_variable,
    )

    def evaluate(mean: Array, variance: Array, z: Array, shape: Array) -> tuple:
        rows, dim = mean.shape
        draws = None if kernel.closed_form_psi else whitened_draws(rows, dim, 0, MAPPING_DRAWS)
        psi = psi_statistics(mean, variance, z, observed.present, kernel, shape, draws)
        return psi.value[1:], lambda one, two: psi.pull(
            Psi(np.zeros(len(two)), one, (two + two.transpose(0, 2, 1)) / 2)
        )

    scaled = model.X_data_mean / scales, model.X_data_var / scales**2, inducing.Z / scales
    (rows, groups), size = observed.present.shape, inducing.Z.shape[0]
    inputs = [*scaled, log_shape_of(model.kernel)]
    return bridge.apply(evaluate, inputs, [[rows, size], [groups, size, size]])
