"""The targets of an update of the parameters. They differ in what is held fixed meanwhile."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from engplvm.arrays import Array
from engplvm.mcmc import operators
from engplvm.mcmc.algebra import multiply, plus_diagonal
from engplvm.mcmc.process import Prior, Process
from engplvm.mcmc.regression import Draw, Regression
from engplvm.mcmc.step_sizes import Move
from engplvm.numerics.linalg import cholesky

PARAMETER_MOVES = {
    "mh": Move(operators.random_walk, 0.25),
    "hmc": Move(operators.hmc, 0.75),
    "smmala": Move(operators.smmala, 0.6),
}
_NEWTON_STEPS = 12
_NEWTON_TOLERANCE = 0.05


@dataclass
class ParameterPoint(ABC):
    """A subclass gives the log of its factor in the parameters, with gradient and information."""

    process: Process
    prior: Prior

    @abstractmethod
    def log_factor(self) -> float: ...

    @abstractmethod
    def factor_gradient(self) -> Array: ...

    @abstractmethod
    def information(self) -> Array: ...

    @property
    def position(self) -> Array:
        return self.prior.parameters

    def moved(self, position: Array) -> Self:
        return replace(self, prior=self.process.prior(position))

    @cached_property
    def log_density(self) -> float:
        return self.log_factor() + self.process.hyperprior.log_density(self.position)

    @cached_property
    def gradient(self) -> Array:
        return self.factor_gradient() + self.process.hyperprior.slope(self.position)

    @cached_property
    def metric_factor(self) -> Array:
        # The unit floor bounds the step along a parameter that nothing but its prior's tail holds.
        floor = np.maximum(self.process.hyperprior.curvature(self.position), 1)
        return cholesky(plus_diagonal(self.information(), floor))[0]


@dataclass
class Sufficient(ParameterPoint):
    """SA: p(parameters | latents)."""

    latents: Array

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.prior, self.latents, None)

    def log_factor(self) -> float:
        return self.regression.log_evidence()

    def factor_gradient(self) -> Array:
        return self.regression.evidence_gradient()

    def information(self) -> Array:
        return self.regression.information()

    def with_new_variance(self, rng: Generator) -> "Sufficient":
        """A Gibbs step: given the latents and lengthscales, σ is inverse gamma."""
        squares = self.prior.variance * self.latents @ self.regression.weights
        variance = (1 + squares / 2) / rng.gamma(1 + len(self.latents) / 2)
        return replace(self, prior=self.prior.rescaled(np.log(variance)))


@dataclass
class Ancillary(ParameterPoint):
    """AA: p(parameters | whitened latents, labels)."""

    whitened: Array

    @cached_property
    def latents(self) -> Array:
        return multiply(self.prior.factor, self.whitened)

    def log_factor(self) -> float:
        return self.process.log_likelihood(self.latents)

    def factor_gradient(self) -> Array:
        slope, prior = self.process.slope(self.latents), self.prior
        return prior.pull_back(prior.cubic.through_cholesky(prior.factor, slope, self.whitened))

    def information(self) -> Array:
        factor, jacobian = self.prior.factor, []
        for derivative in self.prior.derivatives():
            change = self.prior.cubic.whiten(factor, derivative)
            lower_half = multiply(change.T, self.whitened) - change.diagonal() * self.whitened / 2
            jacobian.append(multiply(factor, lower_half))
        weighted = np.array(jacobian) * np.sqrt(self.process.curvature(self.latents))
        return weighted @ weighted.T


@dataclass
class Surrogate(ParameterPoint):
    """SURR: p(parameters | surrogate data, the normals behind the latents given them, labels)."""

    surrogate: Array
    normals: Array

    @classmethod
    def around(cls, process: Process, prior: Prior, latents: Array, rng: Generator) -> "Surrogate":
        noise = surrogate_noise(process, prior)
        point = cls(process, prior, rng.normal(latents, np.sqrt(noise)), np.empty(0))
        point.normals = point.regression.normals_behind(latents, rng)
        return point

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.prior, self.surrogate, surrogate_noise(self.process, self.prior))

    @cached_property
    def draw(self) -> Draw:
        return self.regression.draw(self.normals)

    @property
    def latents(self) -> Array:
        return self.draw.latents

    def log_factor(self) -> float:
        return self.regression.log_evidence() + self.process.log_likelihood(self.latents)

    def factor_gradient(self) -> Array:
        passed, _ = self.draw.pull_back(self.process.slope(self.latents))
        return self.draw.parameter_gradient(passed) + self._through_noise(passed)

    def information(self) -> Array:
        return self.regression.information()

    def _through_noise(self, passed: Array) -> Array:
        """The part of the gradient that comes from the surrogate noise growing with σ."""
        regression, step = self.regression, 1e-6
        in_latents = passed - self.process.slope(self.latents)
        in_noise = (regression.weights**2 - regression.lower_inverse.diagonal()) / 2
        in_noise += in_latents * (self.draw.weights + self.normals[1] / regression.noise_sd / 2)
        nudged = self.process.prior(self.position + step)
        change = (surrogate_noise(self.process, nudged) - regression.noise) / step
        return np.r_[in_noise @ change, np.zeros(len(self.position) - 1)]


def surrogate_noise(process: Process, prior: Prior) -> Array:
    """Noise [N] that would shrink a latent's prior variance as much as each of its labels does."""
    _, _, curvature = process.link.tilt(np.zeros(1), np.array([prior.variance]))
    return (1 / curvature - prior.variance) / np.bincount(process.owners)


@dataclass
class Joint(ParameterPoint):
    """KHR: each proposal of parameters comes with latents drawn from Laplace's approximation."""

    rng: Generator

    @cached_property
    def regression(self) -> Regression:
        """Newton's method starts from 0, so that the proposal depends on the parameters alone."""
        mode = np.zeros(len(self.process.inputs))
        for _ in range(_NEWTON_STEPS):
            curvature = self.process.curvature(mode)
            shift = self.process.slope(mode) + curvature * mode
            regression = Regression.from_sites(self.prior, shift, curvature)
            mode, last = regression.mean, mode
            if np.abs(mode - last).max() < _NEWTON_TOLERANCE:
                break
        return regression

    @cached_property
    def latents(self) -> Array:
        return self.regression.draw(self.rng.normal(size=(2, len(self.process.inputs)))).latents

    def holding(self, latents: Array) -> "Joint":
        point = replace(self)
        point.regression, point.latents = self.regression, latents
        return point

    def log_factor(self) -> float:
        """p(labels, latents) / q(latents)."""
        misfit = self.process.log_likelihood(self.latents) - self.regression.log_fit(self.latents)
        return self.regression.log_evidence() + misfit

    def factor_gradient(self) -> Array:
        return self.regression.evidence_gradient()

    def information(self) -> Array:
        return self.regression.information()
