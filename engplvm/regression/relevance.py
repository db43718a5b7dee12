"""A Gaussian process's lengthscales and noise, by its marginal likelihood."""

import numpy as np
from scipy.optimize import minimize

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.kernels.base import NO_SHAPE
from engplvm.numerics.linalg import inverse_factor
from engplvm.supervision.learners import Setting

KERNEL = "matern52"

_EVALUATIONS, _REFINING_EVALUATIONS = 30, 10
_LOG_LENGTHSCALE_SD = 1.5  # about their common mean
_LENGTHSCALES, _NOISES = (0.02, 300.0), (1e-7, 100.0)


def fit_relevance(points: Array, truth: Array, rough: Setting | None = None) -> Setting:
    """The noise, as a share of the signal, and then a lengthscale for each axis."""
    centred, axes = truth - truth.mean(), points.shape[1]

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = log_evidence(points, centred, logs)
        away = np.r_[0, logs[1:] - logs[1:].mean()] / _LOG_LENGTHSCALE_SD
        # In units of √N, so that the first step is a modest one.
        return (0.5 * away @ away - value) / unit, (away / _LOG_LENGTHSCALE_SD - gradient) / unit

    unit, start = np.sqrt(len(points)), np.log(rough or (0.05, *[2.0] * axes))
    bounds = np.log([_NOISES] + [_LENGTHSCALES] * axes)
    options = {"maxfun": _REFINING_EVALUATIONS if rough else _EVALUATIONS}
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4, options=options
    )
    return tuple(np.exp(found.x))


def log_evidence(points: Array, centred: Array, logs: Array) -> tuple[float, Array]:
    """Up to a constant, at the best signal variance, with its gradient.

    `logs` are those of the noise and of the lengthscales.
    """
    noise, scaled, count = np.exp(logs[0]), points / np.exp(logs[1:]), len(points)
    covariance, pull = kernel_named(KERNEL)(scaled, scaled, NO_SHAPE)
    root, log_determinant = inverse_factor(covariance, noise)
    precision: Array = root.T @ root
    weights = precision @ centred
    signal = centred @ weights / count + 1e-300
    precision -= np.outer(weights / signal, weights)  # now -2 times the gradient by the covariance
    by_lengthscales = np.sum(pull(precision)[0] * scaled, axis=0)
    value = -0.5 * (count * np.log(signal) + log_determinant)
    return value, np.r_[-0.5 * noise * precision.trace(), by_lengthscales]
