"""Importance sampling from a mixture of Gaussians (eqs. 9, 10 and 14)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from engplvm.arrays import Array
from engplvm.evidence.annealing import anneal
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.target import Target


@dataclass(frozen=True)
class Generation:
    draws: Array  # [S, N, Q]
    log_weights: Array  # [S]
    sources: Array  # [S]: the mixand that each draw came from

    def compact(self) -> "Generation":
        return Generation(self.draws.astype(np.float32), self.log_weights, self.sources)

    def __add__(self, other: "Generation") -> "Generation":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Generation(*map(np.concatenate, pairs))


def draw_generation(
    target: Callable[[Array], float],
    mixands: list[Gaussian],
    weights: Array,
    count: int,
    rng: np.random.Generator,
) -> Generation:
    """Each draw is weighed by the density of the whole mixture, not only of its own mixand."""
    sources = rng.choice(len(mixands), count, p=weights)
    draws = np.array([mixands[source].draw(rng) for source in sources])
    log_mixture = np.logaddexp.reduce(_log_parts(mixands, weights, draws), axis=1)
    return Generation(draws, np.array([target(draw) for draw in draws]) - log_mixture, sources)


def anneal_generation(
    target: Target,
    mixands: list[Gaussian],
    weights: Array,
    count: int,
    temperatures: int,
    step: float,
    rng: np.random.Generator,
) -> Generation:
    """Each draw is carried toward the posterior by a short annealed chain from its mixand.

    A mixand answers for the posterior in proportion to its share of the mixture's density there.
    """
    sources = rng.choice(len(mixands), count, p=weights)
    chains = [anneal(target, mixands[source], temperatures, step, rng) for source in sources]
    draws = np.array([chain.latents for chain in chains])
    shares = log_softmax(_log_parts(mixands, weights, draws), axis=1) - np.log(weights)
    log_weights = [chain.log_weight for chain in chains] + shares[np.arange(count), sources]
    return Generation(draws, log_weights, sources)


def _log_parts(mixands: list[Gaussian], weights: Array, draws: Array) -> Array:
    """[S, mixands]: the terms of the mixture's density."""
    return np.log(weights) + [[mixand.log_density(draw) for mixand in mixands] for draw in draws]
