"""What the default sampler learns in warm-up."""

import math
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.mcmc import ep
from engplvm.mcmc.process import Process
from engplvm.mcmc.regression import Regression

_STEEP_SCALE = 3.0  # from about here on, the likelihood's walls are what limits the step size


@dataclass
class Guide:
    """The sites describe f / √(1 + growth σ), whose posterior changes little with σ."""

    sites: Array  # [2, labels]
    growth: float
    mean: Array  # of the parameters' scores, [1 + D], like the next two
    variance: Array
    squared_gradient: Array

    def scale(self, log_variance: float) -> float:
        return math.sqrt(1 + self.growth * np.exp(log_variance))

    def pace(self, log_variance: float) -> float:
        """Below 1 where σ is so large that a label acts on its latent like a wall."""
        return 1 / math.hypot(1, self.scale(log_variance) / _STEEP_SCALE)

    def speeds(self) -> Array:
        """Between each score's posterior sd and its sd given all else."""
        return (self.variance / self.squared_gradient) ** 0.25

    def regression(self, process: Process, parameters: Array) -> Regression:
        shrunk = parameters.copy()
        shrunk[0] -= 2 * math.log(self.scale(parameters[0]))
        return ep.condition(process, process.prior(shrunk), self.sites)

    def learn_sites(
        self, process: Process, regression: Regression, log_variance: float, rate: float
    ) -> None:
        """One damped sweep of EP. Over warm-up, the sweeps average over the parameters."""
        scale = self.scale(log_variance)
        updated, _ = ep.sweep(process, regression, self.sites, scale)
        sites = self.sites + rate * (updated - self.sites)
        # A site widens with its latent's uncertainty, once that passes the link's own noise.
        precision = ep.cavities(process, regression, self.sites)[1]
        unexplained = np.mean(1 / precision) / regression.prior.variance
        self.growth += rate * (unexplained / process.link.noise - self.growth)
        change = self.scale(log_variance) / scale
        self.sites = sites * np.array([[change], [change**2]])

    def learn_spread(self, scores: Array, gradient: Array, rate: float) -> None:
        gap = scores - self.mean
        self.mean = self.mean + rate * gap
        self.variance = (1 - rate) * (self.variance + rate * gap**2)
        self.squared_gradient = (1 - rate) * self.squared_gradient + rate * gradient**2


def first_guide(process: Process, parameters: Array) -> Guide:
    spread = np.full(len(parameters), 0.3)
    scores = process.hyperprior.to_scores(parameters)
    guide = Guide(ep.first_sites(process), 0.0, scores, spread, 1 / spread)
    for _ in range(4):
        guide.learn_sites(process, guide.regression(process, parameters), parameters[0], 0.7)
    return guide
