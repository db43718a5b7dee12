"""The mode of p(x* | y*) under a sparse GPLVM, for many rows at once."""

from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.climbing import climb
from engplvm.gplvm.mapping import Mapping
from engplvm.prediction.projection import surprises

_MOST_STEPS, _LONGEST_STEP = 15, 2.0
_DIFFERENCE = 1e-4
LOG_2PI = np.log(2 * np.pi)


class Local(NamedTuple):
    """The mapping, linearised at one latent point a row."""

    mean: Array  # [N, Q]
    log_joint: Array  # [N]
    gradient: Array  # [N, Q]
    precision: Array  # [N, Q, Q]
    residuals: Array  # [N, D]
    variance: Array  # [N, D]
    slopes: Array  # [N, Q, D], of the mean, 0 in the gaps


def log_prior(points: Array) -> Array:
    """Up to a constant."""
    return -0.5 * np.einsum("...q,...q->...", points, points)


def log_likelihood(residuals: Array, variance: Array, present: Array) -> Array:
    return -0.5 * np.sum(present * (LOG_2PI + np.log(variance) + residuals**2 / variance), axis=-1)


def predict_each(mapping: Mapping, points: Array) -> tuple[Array, Array]:
    """At points [N, P, Q]."""
    mean, variance = mapping.predict(points.reshape(-1, points.shape[2]))
    shape = (*points.shape[:2], mean.shape[1])
    return mean.reshape(shape), variance.reshape(shape)


def differences(mapping: Mapping, points: Array) -> tuple[Array, Array, Array, Array]:
    """Mean and variance [N, D], and their slopes [N, Q, D]. Differences suit any kernel."""
    dim = points.shape[1]
    mean, variance = predict_each(mapping, points[:, None] + _DIFFERENCE * np.eye(dim + 1, dim, -1))
    slopes = [(moment[:, 1:] - moment[:, :1]) / _DIFFERENCE for moment in (mean, variance)]
    return mean[:, 0], variance[:, 0], slopes[0], slopes[1]


def linearise(mapping: Mapping, point: Array, filled: Array, present: Array) -> Local:
    """`present` is 0 in a gap, or else how many columns a value stands for."""
    mean, variance, slopes, variance_slopes = differences(mapping, point)
    residuals, weight = (present > 0) * (filled - mean), np.sqrt(present, dtype=float)
    # Fisher scoring treats a column's mean and its variance as two whitened outputs.
    by_mean, by_variance = weight / np.sqrt(variance), weight / variance / 2**0.5
    jacobian = np.dstack([slopes * by_mean[:, None], variance_slopes * by_variance[:, None]])
    misfit = np.hstack([residuals * by_mean, (residuals**2 - variance) * by_variance])
    return Local(
        point,
        log_likelihood(residuals, variance, present) + log_prior(point),
        np.einsum("nqd,nd->nq", jacobian, misfit) - point,
        jacobian @ jacobian.swapaxes(1, 2) + np.eye(point.shape[1]),
        residuals,
        variance,
        slopes * (present > 0)[:, None],
    )


def find_mode(mapping: Mapping, start: Array, filled: Array, present: Array) -> Local:
    def at(points: Array, rows: Array | slice) -> Local:
        return linearise(mapping, points, filled[rows], present[rows])

    return climb(at, start, _MOST_STEPS, _LONGEST_STEP)


def surprise_at(mode: Local) -> Array:
    """In the linear model that touches the mapping at the mode."""
    slopes, weighted = mode.slopes, mode.slopes / mode.variance[:, None]
    gain = np.linalg.inv(weighted @ slopes.swapaxes(1, 2) + np.eye(slopes.shape[1])) @ slopes
    targets = mode.residuals + np.einsum("nq,nqd->nd", mode.mean, slopes)
    fitted = np.einsum("nqd,nd->nq", gain, targets / mode.variance)
    residuals = targets - np.einsum("nq,nqd->nd", fitted, slopes)
    return surprises(residuals, mode.variance, np.sum(gain * slopes, axis=1))
