"""Annealed importance sampling (Neal, 2001), from a Gaussian q to the posterior."""

import itertools
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.target import Target

_LEAPFROG_STEPS = 3
_ACCEPTANCE = 0.7
_LONGEST_STEP = 0.6  # three of them are a quarter turn, which is a fresh draw from q


class Annealed(NamedTuple):
    log_weight: float
    step: float


class _State(NamedTuple):
    standard: Array  # ε, with X = mean + offset(ε)
    log_ratio: float  # log p(Y, X) - log q(X)
    gradient: Array  # of that, by ε


def anneal(
    target: Target,
    q: Gaussian,
    temperatures: int,
    step: float,
    rng: np.random.Generator,
    *,
    tune: bool = False,
) -> Annealed:
    """One chain through q^(1-β) p^β, with one move of HMC at each β.

    Its weight's expectation is the evidence, unless the step is being tuned on the way.
    """

    def evaluate(standard: Array) -> _State:
        value, gradient = target.with_gradient(q.mean + q.offset(standard))
        log_q = q.log_normaliser - 0.5 * np.vdot(standard, standard)
        return _State(standard, value - log_q, q.pull(gradient) + standard)

    def energy(state: _State, momentum: Array, beta: float) -> float:
        squares = np.vdot(state.standard, state.standard) + np.vdot(momentum, momentum)
        return 0.5 * squares - beta * state.log_ratio

    state, log_weight = evaluate(rng.normal(size=q.mean.shape)), 0.0
    for before, beta in itertools.pairwise(np.linspace(0, 1, temperatures + 1)):
        log_weight += (beta - before) * state.log_ratio
        momentum, angle = rng.normal(size=q.mean.shape), step * rng.uniform(0.7, 1.2)
        start_energy, moved = energy(state, momentum, beta), state
        for _ in range(_LEAPFROG_STEPS):
            # The Gaussian part of the motion is a rotation, and is followed exactly.
            momentum = momentum + angle / 2 * beta * moved.gradient
            position = np.cos(angle) * moved.standard + np.sin(angle) * momentum
            momentum = np.cos(angle) * momentum - np.sin(angle) * moved.standard
            moved = evaluate(position)
            momentum = momentum + angle / 2 * beta * moved.gradient
        acceptance = np.exp(min(0.0, start_energy - energy(moved, momentum, beta)))
        if rng.random() < acceptance:
            state = moved
        if tune:
            step = min(step * np.exp(0.5 * (acceptance - _ACCEPTANCE)), _LONGEST_STEP)
    return Annealed(float(log_weight), float(step))
