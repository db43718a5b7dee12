"""One chain: how it starts, and how it goes on from a state that can be stored."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from engplvm.arrays import Array
from engplvm.mcmc.guide import Guide, first_guide
from engplvm.mcmc.guided import GuidedSampler
from engplvm.mcmc.process import Process
from engplvm.mcmc.schemes import SchemeSampler
from engplvm.mcmc.step_sizes import StepSizes
from engplvm.specs.mcmc import Scheme

_START_SPREAD = 0.5


@dataclass
class State:
    parameters: Array
    latents: Array  # [labels], so that a state holds whatever order a process gives its latents
    guide: Guide | None  # None under a classic scheme
    steps: StepSizes = field(default_factory=StepSizes)
    iteration: int = 0
    cubic_operations: int = 0


def first_state(process: Process, rng: Generator) -> State:
    """Parameters scattered about typical ones, with latents that suit them."""
    parameters = rng.normal(process.typical_parameters(), _START_SPREAD)
    guide = first_guide(process, parameters)
    draw = guide.regression(process, parameters).draw(rng.normal(size=(2, len(process.inputs))))
    latents = guide.scale(parameters[0]) * draw.latents
    return State(parameters, latents[process.owners], guide)


class Chain:
    """With no scheme it uses the default sampler."""

    def __init__(
        self,
        process: Process,
        scheme: Scheme | None,
        warmup: int,
        rng: Generator,
        state: State | None = None,
    ) -> None:
        # Once it has freed a large block, glibc stops handing each N x N array back to the
        # system. Faulting those pages in again costs a quarter of the run.
        np.empty(30 * 2**20, np.uint8)
        state = state or first_state(process, rng)
        self.process, self.warmup, self.rng = process, warmup, rng
        self.iteration, latents = state.iteration, process.by_latent(state.latents)
        process.cubic.count += state.cubic_operations
        self.steps, self.guide = state.steps, None if scheme else state.guide
        self.sampler: GuidedSampler | SchemeSampler
        if scheme:
            self.sampler = SchemeSampler(process, state.parameters, latents, scheme)
        else:
            assert self.guide is not None
            self.sampler = GuidedSampler(process, state.parameters, latents, self.guide)

    def step(self) -> None:
        self.steps.schedule(self.iteration, self.warmup)
        with np.errstate(all="ignore"):  # a proposal that overflows is rejected
            self.sampler.step(self.steps, self.rng)
            self.sampler.learn(self.iteration, self.warmup)
        self.iteration += 1

    def state(self) -> State:
        return State(
            self.sampler.parameters,
            self.sampler.latents[self.process.owners],
            self.guide,
            self.steps,
            self.iteration,
            self.process.cubic.count,
        )
