"""From the chains' segments to a job's draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.mcmc.chain_tasks import Segment

Run = list[Segment]  # of one chain for one class, in order


@dataclass(frozen=True)
class Draws:
    iterations: int  # of a chain, with its warm-up
    parameters: Array  # [chain, class, draw, 1 + D]
    log_likelihoods: Array  # [chain, class, draw]
    latents: Array  # [chain, class, kept, labels]
    latent_draws: Array  # [kept]: the draws whose latents were kept


def gather_draws(runs: list[list[Run]], warmup: int, draws: int) -> Draws:
    """Chains cut short give at least their second half."""
    common = min(len(run) for chain in runs for run in chain)

    def joined(part: Callable[[Segment], Array]) -> Array:
        return np.array(
            [[np.concatenate([*map(part, run[:common])]) for run in chain] for chain in runs]
        )

    parameters = joined(lambda segment: segment.parameters)
    iterations = parameters.shape[2]
    first = warmup if iterations == warmup + draws else min(warmup, iterations // 2)
    latent_draws = joined(lambda segment: segment.latent_iterations)[0, 0] - first
    return Draws(
        iterations,
        parameters[:, :, first:],
        joined(lambda segment: segment.log_likelihoods)[:, :, first:],
        joined(lambda segment: segment.latents)[:, :, latent_draws >= 0],
        latent_draws[latent_draws >= 0],
    )


def evenly(total: int, count: int) -> Array:
    """Up to `count` indices, spread over `range(total)`."""
    count = min(count, total)
    return np.arange(count) * total // count
