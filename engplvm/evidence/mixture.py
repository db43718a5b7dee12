"""Importance sampling from a mixture of Gaussians (eqs. 9, 10 and 14)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.gaussian import Gaussian


class Generation(NamedTuple):
    draws: Array  # [S, N, Q]
    log_weights: Array  # [S]
    sources: Array  # [S]: the mixand that each draw came from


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
    log_densities = np.array([[mixand.log_density(draw) for mixand in mixands] for draw in draws])
    log_mixture = np.logaddexp.reduce(log_densities + np.log(weights), axis=1)
    return Generation(draws, np.array([target(draw) for draw in draws]) - log_mixture, sources)
