"""Links from a latent value to a class probability.

A margin is a latent value times its label's sign, so that p(label) = link(margin).
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import erfcx, expit, log_expit, log_ndtr, ndtr, softmax

from engplvm.arrays import Array


class Link(ABC):
    """Each link is a mixture of probits, Σ weight Φ(margin / √noise), for Gaussian integrals."""

    noises: Array
    weights: Array

    @property
    def noise(self) -> float:
        """The variance of the noise that is added to a margin before its sign is taken."""
        return float(self.weights @ self.noises)

    @abstractmethod
    def log_probability(self, margins: Array) -> Array: ...

    @abstractmethod
    def slope(self, margins: Array) -> Array:
        """The first derivative of the log probability."""

    @abstractmethod
    def curvature(self, margins: Array) -> Array:
        """Minus the second derivative of the log probability."""

    def average(self, mean: Array, variance: Array) -> Array:
        """E[link(margin)] for margins ~ N(mean, variance), both [N]."""
        return self.weights @ ndtr(mean / np.sqrt(variance + self.noises[:, None]))

    def tilt(self, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
        """The log of `average`, and its slope and curvature in the mean."""
        sd = np.sqrt(variance + self.noises[:, None])
        scores = mean / sd
        log_parts = np.log(self.weights)[:, None] + log_ndtr(scores)
        shares = softmax(log_parts, axis=0)
        slopes = mills_ratio(scores) / sd
        slope = np.sum(shares * slopes, axis=0)
        curvature = slope**2 + np.sum(shares * slopes * scores / sd, axis=0)
        return np.logaddexp.reduce(log_parts, axis=0), slope, curvature


class Logistic(Link):
    def __init__(self) -> None:
        # Logistic noise is normal noise whose sd is twice a Kolmogorov variable. The trapezoid
        # rule on the log of that sd gives the link to 1e-7.
        self.noises = np.geomspace(0.55, 6.5, 20) ** 2
        terms = np.arange(1, 30)[:, None]
        series = (-1.0) ** (terms + 1) * terms**2 * np.exp(-(terms**2) * self.noises / 2)
        density = self.noises * series.sum(axis=0)
        self.weights = density / density.sum()

    def log_probability(self, margins: Array) -> Array:
        return log_expit(margins)

    def slope(self, margins: Array) -> Array:
        return expit(-margins)

    def curvature(self, margins: Array) -> Array:
        return expit(margins) * expit(-margins)


class Probit(Link):
    noises = weights = np.ones(1)

    def log_probability(self, margins: Array) -> Array:
        return log_ndtr(margins)

    def slope(self, margins: Array) -> Array:
        return mills_ratio(margins)

    def curvature(self, margins: Array) -> Array:
        slope = mills_ratio(margins)
        return slope * (slope + margins)


def mills_ratio(scores: Array) -> Array:
    """φ / Φ, in a form that holds far into both tails."""
    return np.sqrt(2 / np.pi) / erfcx(-scores / np.sqrt(2))


LINKS: dict[str, Link] = {"logistic": Logistic(), "probit": Probit()}
