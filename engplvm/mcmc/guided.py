"""The default sampler: HMC on the parameters and latents together, guided by EP.

Gaussian sites stand in for the labels. The latents are written as a draw from the GP regression
on those sites, f = f(parameters, normals), and HMC moves (parameters, normals) under

    p(parameters) x the sites' evidence x N(normals; 0, I) x likelihood(f) / sites(f).

That is the exact posterior for any sites. With good ones the last ratio is nearly flat, so the
parameters move as if the latents had been integrated out.
"""

from functools import cached_property

import numpy as np
from numpy.random import Generator

from engplvm.arrays import Array
from engplvm.mcmc import operators
from engplvm.mcmc.guide import Guide
from engplvm.mcmc.hyperprior import log_variance_at
from engplvm.mcmc.process import Process
from engplvm.mcmc.regression import Regression
from engplvm.mcmc.step_sizes import Move, StepSizes
from engplvm.numerics.hmc import swing

_MOVE = Move(operators.hmc, 0.75)
_LEARNING_SHARE = 0.8  # of warm-up; in the rest only the step size adapts
_DURATION = 2.0  # of a trajectory: a third of the period of a standard normal
_MAX_LEAPFROG_STEPS = 40
_LATENT_SPEED = 0.8


class GuidedPoint:
    """A position is the parameters' scores [1 + D], then the normals [2N]: a priori N(0, I)."""

    def __init__(
        self, process: Process, guide: Guide, position: Array, regression: Regression | None = None
    ) -> None:
        self.process, self.guide, self.position = process, guide, position
        self.scores = position[: len(guide.mean)]
        self.parameters = process.hyperprior.from_scores(self.scores)
        self.regression = regression or guide.regression(process, self.parameters)
        self.scale = guide.scale(self.parameters[0])
        self.draw = self.regression.draw(position[len(guide.mean) :].reshape(2, -1))
        self.latents = self.scale * self.draw.latents

    def moved(self, position: Array) -> "GuidedPoint":
        return GuidedPoint(self.process, self.guide, position)

    @cached_property
    def log_density(self) -> float:
        regression = self.regression
        misfit = self.process.log_likelihood(self.latents) - regression.log_fit(self.draw.latents)
        return regression.log_evidence() + misfit - 0.5 * self.position @ self.position

    @cached_property
    def gradient(self) -> Array:
        """Without the normals' prior, which `Swing` follows exactly."""
        regression, slope = self.regression, self.process.slope(self.latents)
        site_slope = (regression.targets - self.draw.latents) / regression.noise
        passed, in_normals = self.draw.pull_back(self.scale * slope - site_slope)
        in_parameters = self.draw.parameter_gradient(passed)
        kept = self.scale**-2  # the share of a change in log σ that the scale does not take
        in_parameters[0] = kept * in_parameters[0] + (1 - kept) / 2 * (slope @ self.latents)
        in_scores = in_parameters * self.process.hyperprior.score_slopes(self.scores)
        return np.concatenate([in_scores - self.scores, in_normals])


class Swing(operators.Motion):
    """The scores drift in a line, and the normals swing as under their prior alone.

    All but σ move at a pace that depends on σ. As σ's own speed is constant, each stage still
    keeps volume, and no correction is needed.
    """

    def __init__(self, guide: Guide, size: int) -> None:
        self.guide, self.head = guide, slice(len(guide.mean))
        self.speeds = np.full(size, _LATENT_SPEED)
        self.speeds[self.head] = guide.speeds()

    def pace(self, variance_score: float) -> float:
        return self.guide.pace(log_variance_at(variance_score))

    def force(self, point: operators.Point) -> Array:
        force = self.speeds * point.gradient
        force[1:] *= self.pace(point.position[0])
        return force

    def drift(self, position: Array, momentum: Array, time: float) -> tuple[Array, Array]:
        head, variance_change = self.head, time * self.speeds[0] * momentum[0]
        time *= self.pace(position[0] + variance_change / 2)
        moved, turned = swing(position, momentum, _LATENT_SPEED * time)
        moved[head] = position[head] + time * self.speeds[head] * momentum[head]
        moved[0] = position[0] + variance_change
        turned[head] = momentum[head]
        return moved, turned


class GuidedSampler:
    def __init__(self, process: Process, parameters: Array, latents: Array, guide: Guide) -> None:
        self.process, self.guide = process, guide
        self.parameters, self.latents = parameters, latents
        self._point: GuidedPoint | None = None

    def step(self, steps: StepSizes, rng: Generator) -> None:
        point = self._point or self._locate(rng)
        motion = Swing(self.guide, len(point.position))
        duration = _DURATION * rng.uniform(0.7, 1.3) / motion.pace(self.guide.mean[0])
        count = min(max(round(duration / steps.size("guided")), 1), _MAX_LEAPFROG_STEPS)
        # Now and then, much shorter steps free a chain from a stiff corner.
        stretch = rng.uniform(0.8, 1.2) if rng.random() < 0.9 else rng.uniform(0.15, 0.8)
        point = steps.apply("guided", _MOVE, point, rng, stretch, motion=motion, steps=count)
        self._point, self.parameters, self.latents = point, point.parameters, point.latents

    def learn(self, iteration: int, warmup: int) -> None:
        point = self._point
        if point and iteration < _LEARNING_SHARE * warmup:
            gradient = point.gradient[: len(point.scores)]
            self.guide.learn_spread(point.scores, gradient, 2 / (iteration + 6))
            rate = 3 / (iteration + 6)
            self.guide.learn_sites(self.process, point.regression, self.parameters[0], rate)
            self._point = None

    def _locate(self, rng: Generator) -> GuidedPoint:
        """The point that gives the present latents under the present guide."""
        regression = self.guide.regression(self.process, self.parameters)
        unscaled = self.latents / self.guide.scale(self.parameters[0])
        normals = regression.normals_behind(unscaled, rng)
        scores = self.process.hyperprior.to_scores(self.parameters)
        position = np.concatenate([scores, normals.ravel()])
        return GuidedPoint(self.process, self.guide, position, regression)
