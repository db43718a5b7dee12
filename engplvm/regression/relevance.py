"""A Gaussian process's lengthscales and noise, by its marginal likelihood."""

import numpy as np
from scipy.optimize import minimize

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.kernels.base import NO_SHAPE
from engplvm.numerics.linalg import inverse_factor

KERNEL = "matern52"

_EVALUATIONS = 30
_LOG_LENGTHSCALE_SD = 1.5  # about their common mean
_LENGTHSCALES, _NOISES = (0.02, 300.0), (1e-7, 100.0)


def fit_relevance(points: Array, truth: Array) -> tuple[float, Array]:
    """The noise, as a share of the signal, and a lengthscale for each axis."""
    centred, axes = truth - truth.mean(), points.shape[1]

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = log_evidence(points, centred, logs)
        away = np.r_[0, logs[1:] - logs[1:].mean()] / _LOG_LENGTHSCALE_SD
        # In units of √N, so that the first step is a modest one.
        return (0.5 * away @ away - value) / unit, (away / _LOG_LENGTHSCALE_SD - gradient) / unit

    unit, start = np.sqrt(len(points)), np.log(np.r_[0.05, np.full(axes, 2.0)])
    bounds, options = np.log([_NOISES] + [_LENGTHSCALES] * axes), {"maxfun": _EVALUATIONS}
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4, options=options
    )
    return float(np.exp(found.x[0])), np.exp(found.x[1:])


def log_evidence(points: Array, centred: Array, logs: Array) -> tuple[float, Array]:
    """Up to a constant, at the best signal variance, with its gradient.

    `logs` are those of the noise and of the lengthscales.
    """
    noise, scaled, count = np.exp(logs[0]), points / np.exp(logs[1:]), len(points)
    covariance, pull = kernel_named(KERNEL)(scaled, scaled, NO_SHAPE)
    root, log_determinant = inverse_factor(covariance + noise * np.eye(count))
    precision = root.T @ root
    weights = precision @ centred
    signal = centred @ weights / count + 1e-300
    by_covariance = 0.5 * (np.outer(weights / signal, weights) - precision)
    by_lengthscales = -2 * np.sum(pull(by_covariance)[0] * scaled, axis=0)
    value = -0.5 * (count * np.log(signal) + log_determinant)
    return value, np.r_[noise * by_covariance.trace(), by_lengthscales]
