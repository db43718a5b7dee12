"""Stochastic EM: hyperparameters that follow a chain on the posterior itself.

The polish fits them to a Gaussian, which blurs the latents and so favours smooth functions and
more noise. That matters where kernels or dims are close.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.columns import fit_noise
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.hmc import move, state_at
from engplvm.evidence.polish import Adam, step_hyperparameters
from engplvm.evidence.target import Target

_RATE = 0.05


class Tracked(NamedTuple):
    target: Target
    draws: Array  # [moves, N, Q]
    gradients: Array  # by the hyperparameters; their mean is the log evidence's (Fisher's identity)


def track(
    target: Target,
    q: Gaussian,
    units: Array,
    moves: int,
    steps: int,
    rng: np.random.Generator,
) -> Tracked:
    """The kernel's shape stays as it is."""
    standard, step, adam = rng.normal(size=q.mean.shape), 0.2, Adam()
    draws, gradients, shape = [], [], slice(1, 1 + len(target.hyper.shape))
    for _ in range(moves):
        state, step = move(target, q, state_at(target, q, standard), 1.0, step, steps, rng)
        standard, change = state.standard, _RATE * adam(state.hyper_gradient)
        change[shape] = 0
        noise, _ = fit_noise(target.observed, state.misfits, units)
        hyper = step_hyperparameters(target.hyper, change)
        # The misfits were those of the old ratios.
        noise *= (target.hyper.ratios / hyper.ratios)[hyper.level] ** 0.5
        target = replace(target, hyper=replace(hyper, noise=noise))
        draws.append(q.mean + q.offset(standard))
        gradients.append(state.hyper_gradient)
    return Tracked(target, np.array(draws), np.array(gradients))
