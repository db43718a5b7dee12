"""The model: a Gaussian process with an ARD RBF covariance, and two classes.

    latents ~ N(0, K),  K = σ (exp(-½ Σ (x - x')² / τ²) + jitter I),  p(label) = link(± latent)

The parameters are (log σ, log τ), [1 + D]. Repeated rows share one latent value, so there are
N latents and at least as many labels.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from engplvm.arrays import Array
from engplvm.gplvm.kernels.rbf import Rbf
from engplvm.mcmc.algebra import Cubic, diagonal_of
from engplvm.mcmc.hyperprior import Hyperprior
from engplvm.mcmc.links import LINKS, Link

JITTER = 1e-6
_LARGEST_PARAMETER = 40.0


@dataclass
class Process:
    inputs: Array  # [N, D], all different
    owners: Array  # [labels]: the latent that each label belongs to
    signs: Array  # [labels], ±1
    link: Link
    hyperprior: Hyperprior
    cubic: Cubic = field(default_factory=Cubic)

    def prior(self, parameters: Array) -> "Prior":
        return Prior(self.inputs, parameters, self.cubic)

    def typical_parameters(self) -> Array:
        """Where rows are neither all alike nor all unrelated, so that the labels can be felt."""
        columns = self.inputs.shape[1]
        return np.r_[1.0, np.full(columns, np.log(0.7 * np.sqrt(max(columns, 1))))]

    def total(self, by_label: Array) -> Array:
        """[labels] summed to [N]."""
        return np.bincount(self.owners, by_label)

    def by_latent(self, by_label: Array) -> Array:
        """Undoes `latents[owners]`."""
        latents = np.empty(len(self.inputs))
        latents[self.owners] = by_label
        return latents

    def margins(self, latents: Array) -> Array:
        return self.signs * latents[self.owners]

    def log_likelihood(self, latents: Array) -> float:
        return float(self.link.log_probability(self.margins(latents)).sum())

    def slope(self, latents: Array) -> Array:
        return self.total(self.signs * self.link.slope(self.margins(latents)))

    def curvature(self, latents: Array) -> Array:
        return self.total(self.link.curvature(self.margins(latents)))


def make_process(inputs: Array, signs: Array, likelihood: str, hyperprior: Hyperprior) -> Process:
    """Latents are ordered most informative first, which steadies the Cholesky factor."""
    distinct, owners = np.unique(inputs, axis=0, return_inverse=True)
    process = Process(distinct, owners, signs, LINKS[likelihood], hyperprior)
    order = lapack.dpstrf(process.prior(process.typical_parameters()).covariance)[1] - 1
    return Process(distinct[order], np.argsort(order)[owners], signs, process.link, hyperprior)


class Prior:
    """The prior of the latents at one value of the parameters."""

    def __init__(self, inputs: Array, parameters: Array, cubic: Cubic) -> None:
        if not np.abs(parameters).max() < _LARGEST_PARAMETER:
            raise np.linalg.LinAlgError("The parameters are out of range.")
        self.parameters = parameters
        self.cubic = cubic
        self.variance = np.exp(parameters[0])
        self.lengthscales = np.exp(parameters[1:])
        self.scaled = inputs / self.lengthscales

    @cached_property
    def covariance(self) -> Array:
        covariance = self._between(self.scaled, self.scaled)
        diagonal_of(covariance)[:] = self.variance * (1 + JITTER)
        return covariance

    @cached_property
    def factor(self) -> Array:
        return self.cubic.cholesky(self.covariance)

    def cross_covariance(self, inputs: Array) -> Array:
        """Between new rows [P, D] and the latents: [P, N]."""
        return self._between(inputs / self.lengthscales, self.scaled)

    def pull_back(self, gradient: Array) -> Array:
        """From a gradient in the entries of K, which is overwritten, to one in the parameters."""
        gradient *= self.covariance.T
        products = gradient @ self.scaled
        totals = gradient.sum(axis=0) + gradient.sum(axis=1)
        pulled = np.empty(len(self.parameters))
        pulled[0] = totals.sum() / 2
        pulled[1:] = totals @ self.scaled**2 - 2 * np.einsum("nd,nd->d", self.scaled, products)
        return pulled

    def derivatives(self) -> Iterator[Array]:
        """Of K in each parameter."""
        yield self.covariance
        for column in self.scaled.T:
            yield self.covariance * (column[:, None] - column) ** 2

    def _between(self, left: Array, right: Array) -> Array:
        covariance = Rbf().covariance(left, right)
        covariance *= self.variance
        return covariance

    def rescaled(self, log_variance: float) -> "Prior":
        """The same lengthscales with another σ, which needs no new factorisation."""
        parameters = np.r_[log_variance, self.parameters[1:]]
        other = copy.copy(self)
        other.parameters, other.variance = parameters, np.exp(log_variance)
        ratio = other.variance / self.variance
        other.covariance, other.factor = self.covariance * ratio, self.factor * np.sqrt(ratio)
        return other
