"""The log ratio of two kernels' evidences, by integrating along the path (1 - t) k₁ + t k₂.

The other hyperparameters follow their best values, so only the slope in t counts.
"""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.exact import Hyperparameters
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.target import Target
from engplvm.evidence.tracking import track

NODES = (0.5 - 12**-0.5, 0.5 + 12**-0.5)  # Gauss-Legendre, with equal weights

_LEAPFROG_STEPS = 7
_BURN_IN = 0.4
_BATCHES = 4


def slope_at(
    t: float,
    start: Target,
    end: Hyperparameters,
    q: Gaussian,
    units: Array,
    moves: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """d log evidence / dt and its standard error, for kernels that have no shape of their own."""
    hyper = start.hyper
    stretch = np.mean(np.log(end.lengthscales)) - np.mean(np.log(hyper.lengthscales))
    signals = [np.mean(h.ratios[h.level] * h.noise) for h in (hyper, end)]
    mixed = replace(
        hyper,
        kernel=f"{hyper.kernel}+{end.kernel}",
        shape=np.array([stretch, np.log(signals[1] / signals[0] * t / (1 - t))]),
        ratios=hyper.ratios * (1 - t),
    )
    tracked = track(replace(start, hyper=mixed), q, units, moves, _LEAPFROG_STEPS, rng)
    _, _, by_weight, *by_ratios = tracked.gradients[int(_BURN_IN * moves) :].T
    slopes = (by_weight / t - sum(by_ratios)) / (1 - t)
    batches = [batch.mean() for batch in np.array_split(slopes, _BATCHES)]
    return float(slopes.mean()), float(np.std(batches, ddof=1) / np.sqrt(_BATCHES))
