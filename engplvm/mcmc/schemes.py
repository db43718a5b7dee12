"""The classic samplers: each scheme alternates updates of the latents and of the parameters."""

from collections.abc import Callable

from numpy.random import Generator

from engplvm.arrays import Array
from engplvm.mcmc.algebra import divide
from engplvm.mcmc.latents import LatentUpdate
from engplvm.mcmc.parameters import PARAMETER_MOVES, Ancillary, Joint, Sufficient, Surrogate
from engplvm.mcmc.process import Process
from engplvm.mcmc.step_sizes import StepSizes
from engplvm.specs.mcmc import Scheme

LATENT_UPDATES = 5  # for each update of the parameters, which costs far more

_Stage = Callable[[StepSizes, Generator], Sufficient | Ancillary | Surrogate | Joint]


class SchemeSampler:
    def __init__(self, process: Process, parameters: Array, latents: Array, choice: Scheme) -> None:
        self.process, self.prior, self.latents = process, process.prior(parameters), latents
        stages: dict[str, list[_Stage]] = {
            "sa": [self._sufficient],
            "aa": [self._ancillary],
            "asis": [self._sufficient, self._ancillary],
            "khr": [self._joint],
            "surr": [self._surrogate],
        }
        self._stages = stages[choice.scheme]
        self._latent_operator = choice.latent_operator
        self._move = PARAMETER_MOVES[choice.parameter_operator]
        self._update: LatentUpdate | None = None
        self._laplace: Joint | None = None

    @property
    def parameters(self) -> Array:
        return self.prior.parameters

    def step(self, steps: StepSizes, rng: Generator) -> None:
        if self._update is None or self._update.prior is not self.prior:
            self._update = LatentUpdate(self._latent_operator, self.process, self.prior)
        whitened = self._update.start(self.latents)
        for _ in range(LATENT_UPDATES):
            whitened = self._update(whitened, steps, rng)
        self.latents = whitened.latents
        for stage in self._stages:
            point = stage(steps, rng)
            self.prior, self.latents = point.prior, point.latents

    def learn(self, iteration: int, warmup: int) -> None:
        """Nothing adapts here but the step sizes."""

    def _sufficient(self, steps: StepSizes, rng: Generator) -> Sufficient:
        point = Sufficient(self.process, self.prior, self.latents)
        return steps.apply("sa", self._move, point, rng).with_new_variance(rng)

    def _ancillary(self, steps: StepSizes, rng: Generator) -> Ancillary:
        point = Ancillary(self.process, self.prior, divide(self.prior.factor, self.latents))
        return steps.apply("aa", self._move, point, rng)

    def _surrogate(self, steps: StepSizes, rng: Generator) -> Surrogate:
        point = Surrogate.around(self.process, self.prior, self.latents, rng)
        return steps.apply("surr", self._move, point, rng)

    def _joint(self, steps: StepSizes, rng: Generator) -> Joint:
        point = (self._laplace or Joint(self.process, self.prior, rng)).holding(self.latents)
        self._laplace = steps.apply("khr", self._move, point, rng)
        return self._laplace
