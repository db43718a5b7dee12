"""Annealed importance sampling (Neal, 2001), from a Gaussian q to the posterior."""

import itertools
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.hmc import move, state_at
from engplvm.evidence.target import Target

_LEAPFROG_STEPS = 3


class Annealed(NamedTuple):
    log_weight: float
    step: float
    latents: Array  # where the chain ended


def anneal(
    target: Target,
    q: Gaussian,
    temperatures: int,
    step: float,
    rng: np.random.Generator,
    *,
    tune: bool = False,
) -> Annealed:
    """One chain through q^(1-β) p^β, with one move at each β.

    Its weight's expectation is the evidence, unless the step is being tuned on the way.
    """
    state, log_weight = state_at(target, q, rng.normal(size=q.mean.shape)), 0.0
    for before, beta in itertools.pairwise(np.linspace(0, 1, temperatures + 1)):
        log_weight += (beta - before) * state.log_ratio
        state, better_step = move(target, q, state, beta, step, _LEAPFROG_STEPS, rng)
        step = better_step if tune else step
    return Annealed(float(log_weight), step, q.mean + q.offset(state.standard))
