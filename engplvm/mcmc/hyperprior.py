"""The prior of the parameters (log σ, log τ).

Each has a power p and a centre c for which exp(p (parameter - c)) is a unit exponential. A score is
the standard normal with the same quantile.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from engplvm.arrays import Array
from engplvm.mcmc.links import mills_ratio


@dataclass(frozen=True)
class Hyperprior:
    """In all of them σ ~ InvGamma(1, 1), which the samplers rely on."""

    powers: Array  # [1 + D]
    centres: Array

    @classmethod
    def poster(cls, inputs: int) -> "Hyperprior":
        """Each τ ~ Gamma(1, 1)."""
        return cls(np.r_[-1.0, np.ones(inputs)], np.zeros(1 + inputs))

    @classmethod
    def scaled(cls, units: Array, columns: int) -> "Hyperprior":
        """Each τ ~ InvGamma(1, 2√D) in its input's unit, so rows are about a lengthscale apart.

        The inputs outnumber the D columns if some are categorical.
        """
        centres = np.log(2 * np.sqrt(columns) * units)
        return cls(-np.ones(1 + len(units)), np.r_[0, centres])

    def log_density(self, parameters: Array) -> float:
        logs = self._logs(parameters)
        return float((logs - np.exp(logs)).sum())

    def slope(self, parameters: Array) -> Array:
        return self.powers * (1 - np.exp(self._logs(parameters)))

    def curvature(self, parameters: Array) -> Array:
        return self.powers**2 * np.exp(self._logs(parameters))

    def to_scores(self, parameters: Array) -> Array:
        return ndtri_exp(-np.exp(self._logs(parameters)))

    def from_scores(self, scores: Array) -> Array:
        return self.centres + np.log(-log_ndtr(scores)) / self.powers

    def score_slopes(self, scores: Array) -> Array:
        """The derivative of each parameter in its score."""
        return mills_ratio(scores) / log_ndtr(scores) / self.powers

    def _logs(self, parameters: Array) -> Array:
        return self.powers * (parameters - self.centres)


def log_variance_at(score: float) -> float:
    return -np.log(-log_ndtr(score))
