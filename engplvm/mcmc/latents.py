"""Updates of the latents given the parameters.

They all work on the whitened latents ν = L⁻¹ f. There a proposal scaled by K is a plain one, and
the mass matrices K⁻¹ and K⁻¹ + Δ become I and I + Lᵀ Δ L.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from engplvm.arrays import Array
from engplvm.mcmc import operators
from engplvm.mcmc.algebra import divide, multiply, plus_diagonal
from engplvm.mcmc.process import Prior, Process
from engplvm.mcmc.step_sizes import Move, StepSizes

LATENT_MOVES = {
    "mh_v1": Move(operators.random_walk, 0.25),
    "mh_v2": Move(operators.autoregressive, 0.25),
    "hmc_v1": Move(operators.hmc, 0.75),
    "hmc_v2": Move(operators.hmc, 0.75),
    "smmala": Move(operators.smmala, 0.6),
    "elliptical_slice": Move(operators.elliptical_slice, 1.0),
}


@dataclass
class Whitened:
    process: Process
    prior: Prior
    position: Array

    def moved(self, position: Array) -> "Whitened":
        return Whitened(self.process, self.prior, position)

    @cached_property
    def latents(self) -> Array:
        return multiply(self.prior.factor, self.position)

    @cached_property
    def log_likelihood(self) -> float:
        return self.process.log_likelihood(self.latents)

    @property
    def log_density(self) -> float:
        return self.log_likelihood - 0.5 * self.position @ self.position

    @cached_property
    def gradient(self) -> Array:
        return multiply(self.prior.factor, self.process.slope(self.latents), True) - self.position

    @cached_property
    def metric_factor(self) -> Array:
        cubic, curvature = self.process.cubic, self.process.curvature(self.latents)
        data_part = cubic.gram(np.sqrt(curvature)[:, None] * self.prior.factor)
        return cubic.cholesky(plus_diagonal(data_part, 1.0))


class LatentUpdate:
    """One of the operators, at fixed parameters."""

    def __init__(self, name: str, process: Process, prior: Prior) -> None:
        self.move, self.process, self.prior = LATENT_MOVES[name], process, prior
        self.options: dict[str, Any] = {}
        if name == "hmc_v1":
            origin = Whitened(process, prior, np.zeros(len(process.inputs)))
            self.options["motion"] = operators.WithMass(origin.metric_factor)

    def start(self, latents: Array) -> Whitened:
        return Whitened(self.process, self.prior, divide(self.prior.factor, latents))

    def __call__(self, point: Whitened, steps: StepSizes, rng: Generator) -> Whitened:
        return steps.apply("latents", self.move, point, rng, **self.options)
