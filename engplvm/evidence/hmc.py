"""Hamiltonian moves on q^(1-β) p^β, between a Gaussian q and the posterior p."""

from functools import partial
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.exact import Exact
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.target import Target
from engplvm.numerics.hmc import leapfrog, swing

_ACCEPTANCE = 0.65
_LONGEST_STEP = 0.6  # three of them are a quarter turn, which is a fresh draw from q


class State(NamedTuple):
    standard: Array  # ε, with X = q.mean + q.offset(ε)
    log_ratio: float  # log p(Y, X) - log q(X)
    gradient: Array  # of that, by ε
    hyper_gradient: Array
    misfits: Array


def state_at(target: Target, q: Gaussian, standard: Array) -> State:
    latents = q.mean + q.offset(standard)
    exact = Exact(target.observed, target.hyper, latents)
    prior, to_prior = target.prior.log_density(latents)
    to_latents, to_hyper = exact.gradient()
    log_ratio = exact.value + prior - q.log_normaliser + 0.5 * np.vdot(standard, standard)
    gradient = q.pull(to_latents + to_prior) + standard
    return State(standard, log_ratio, gradient, to_hyper, exact.misfits)


def move(
    target: Target,
    q: Gaussian,
    state: State,
    beta: float,
    step: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[State, float]:
    """The next state, and the step that would have been nearer the right acceptance rate."""

    def energy(at: State, momentum: Array) -> float:
        squares = np.vdot(at.standard, at.standard) + np.vdot(momentum, momentum)
        return 0.5 * float(squares) - beta * at.log_ratio

    momentum, angle = rng.normal(size=q.mean.shape), step * rng.uniform(0.7, 1.2)
    start_energy = energy(state, momentum)
    # The Gaussian part of the motion is a rotation, and is followed exactly.
    moved, momentum = leapfrog(
        state,
        state.standard,
        momentum,
        angle,
        steps,
        point_at=partial(state_at, target, q),
        force=lambda at: beta * at.gradient,
        drift=swing,
    )
    acceptance = np.exp(min(0.0, start_energy - energy(moved, momentum)))
    better_step = min(step * np.exp(0.4 * (acceptance - _ACCEPTANCE)), _LONGEST_STEP)
    return (moved if rng.random() < acceptance else state), float(better_step)
