"""The process conditioned on Gaussian stand-ins for the labels.

Surrogate data, Laplace's approximation, EP and the default sampler all differ only in the
stand-ins they choose.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from engplvm.arrays import Array
from engplvm.mcmc.algebra import (
    diagonal_of,
    divide,
    half_log_determinant,
    multiply,
    plus_diagonal,
    solve,
)
from engplvm.mcmc.process import JITTER, Prior

_SMALLEST_PRECISION = 1e-7


class Regression:
    """The latents given targets [N] = latents + N(0, noise [N]). No noise means they are known."""

    def __init__(self, prior: Prior, targets: Array, noise: Array | None) -> None:
        self.prior, self.targets = prior, targets
        if noise is None:
            self.noise, self.factor = np.zeros(len(targets)), prior.factor
        else:
            self.noise = noise
            self.factor = prior.cubic.cholesky(plus_diagonal(prior.covariance, noise))
        self.noise_sd = np.sqrt(self.noise)
        self.weights = solve(self.factor, targets)

    @classmethod
    def from_sites(cls, prior: Prior, shift: Array, precision: Array) -> "Regression":
        """Given the factors exp(shift f - ½ precision f²)."""
        noise = 1 / np.maximum(precision, _SMALLEST_PRECISION)
        return cls(prior, shift * noise, noise)

    @cached_property
    def mean(self) -> Array:
        return self.prior.covariance @ self.weights

    @cached_property
    def lower_inverse(self) -> Array:
        return self.prior.cubic.lower_inverse(self.factor)

    @cached_property
    def left_out(self) -> tuple[Array, Array]:
        """The mean and variance of each latent given all targets but its own."""
        inverse = self.lower_inverse.diagonal()
        smallest = JITTER * self.prior.variance
        return self.targets - self.weights / inverse, np.maximum(1 / inverse - self.noise, smallest)

    def log_evidence(self) -> float:
        """Log N(targets; 0, K + noise), less its constant."""
        return float(-0.5 * self.targets @ self.weights - half_log_determinant(self.factor))

    def log_fit(self, latents: Array) -> float:
        """Log N(targets; latents, noise), less the same constant."""
        return float(-0.5 * np.sum((self.targets - latents) ** 2 / self.noise + np.log(self.noise)))

    def add_evidence_gradient(self, gradient: Array) -> Array:
        """Add that of `log_evidence` to a gradient in the entries of K."""
        gradient -= self.lower_inverse
        diagonal_of(gradient)[:] += self.lower_inverse.diagonal() / 2
        return blas.dger(0.5, self.weights, self.weights, a=gradient, overwrite_a=True)

    def evidence_gradient(self) -> Array:
        """In the parameters."""
        return self.prior.pull_back(self.add_evidence_gradient(np.zeros_like(self.factor)))

    def information(self) -> Array:
        """Fisher's information of the targets about the parameters, [1 + D, 1 + D]."""
        cubic = self.prior.cubic
        parts = [cubic.whiten(self.factor, part).ravel() for part in self.prior.derivatives()]
        stacked = np.array(parts)
        return 0.5 * stacked @ stacked.T

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The mean and variance of the latent value at new rows [P, D]."""
        cross = self.prior.cross_covariance(inputs)
        whitened = blas.dtrsm(1.0, self.factor, cross.T, lower=True)
        explained = np.einsum("np,np->p", whitened, whitened)
        return cross @ self.weights, np.maximum(self.prior.variance - explained, 0)

    def draw(self, normals: Array) -> "Draw":
        """Matheron's rule: a draw from the prior, corrected by its own noisy residuals.

        Standard normals [2, N] give a draw from the posterior, with no factor of its covariance.
        """
        jittered = self.targets - self.noise_sd * normals[1]
        weights = solve(self.factor, jittered - multiply(self.prior.factor, normals[0]))
        return Draw(self, normals, weights, jittered - self.noise * weights)

    def normals_behind(self, latents: Array, rng: np.random.Generator) -> Array:
        """Standard normals [2, N], conditioned on `draw` turning them into these latents."""
        normals = rng.normal(size=(2, len(latents)))
        gap = latents - self.draw(normals).latents
        return normals + np.array([divide(self.prior.factor, gap), -gap / self.noise_sd])


@dataclass
class Draw:
    regression: Regression
    normals: Array  # [2, N]
    weights: Array  # [N]
    latents: Array  # [N]

    def pull_back(self, slope: Array) -> tuple[Array, Array]:
        """From a gradient in the latents to those in the prior's draw [N] and the normals [2N]."""
        regression = self.regression
        passed = solve(regression.factor, regression.noise * slope)
        in_prior = multiply(regression.prior.factor, passed, transposed=True)
        return passed, np.concatenate([in_prior, regression.noise_sd * (passed - slope)])

    def parameter_gradient(self, passed: Array) -> Array:
        """Of the log evidence plus a function of the latents, given its first `pull_back`."""
        regression, prior = self.regression, self.regression.prior
        gradient = prior.cubic.through_cholesky(prior.factor, passed, self.normals[0])
        gradient = blas.dger(1.0, passed, self.weights, a=gradient, overwrite_a=True)
        return prior.pull_back(regression.add_evidence_gradient(gradient))
