"""The prior of the parameters (log σ, log τ): σ ~ InvGamma(1, 1) and each τ ~ Gamma(1, 1).

So 1/σ and each τ are unit exponentials. A score is the standard normal with the same quantile.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from engplvm.arrays import Array
from engplvm.mcmc.links import mills_ratio


def log_hyperprior(parameters: Array) -> float:
    logs = _flip_first(parameters)
    return float((logs - np.exp(logs)).sum())


def hyperprior_slope(parameters: Array) -> Array:
    return _flip_first(1 - hyperprior_curvature(parameters))


def hyperprior_curvature(parameters: Array) -> Array:
    return np.exp(_flip_first(parameters))


def to_scores(parameters: Array) -> Array:
    return ndtri_exp(-np.exp(_flip_first(parameters)))


def from_scores(scores: Array) -> Array:
    return _flip_first(np.log(-log_ndtr(scores)))


def log_variance_at(score: float) -> float:
    return -np.log(-log_ndtr(score))


def score_slopes(scores: Array) -> Array:
    """The derivative of each parameter in its score."""
    return _flip_first(mills_ratio(scores) / log_ndtr(scores))


def _flip_first(values: Array) -> Array:
    flipped = values.copy()
    flipped[0] *= -1
    return flipped
