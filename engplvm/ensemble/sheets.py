"""When the nearest rows overrule the scores: the table is a sheet with little or no noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from engplvm.ensemble import policy
from engplvm.evidence.neighbours import Neighbourhoods


@dataclass(frozen=True)
class SheetDim:
    """The dim that near rows show."""

    chances: dict[int, float]  # they sum to 1
    trust: float
    is_sharp: bool  # patches are flat in just that many dims. Otherwise it is only an upper bound.
    is_curved: bool
    dependence: float  # the probability that the columns are not independent

    @property
    def dim(self) -> int:
        return max(self.chances, key=lambda dim: self.chances[dim])


def dependence(near: Neighbourhoods | None) -> float:
    return float(expit(policy.STEEPNESS * (near.dependence - 1 - policy.BAR))) if near else 0.0


def sheet_dim(near: Neighbourhoods | None) -> SheetDim | None:
    if near is None:
        return None
    # A formula among three columns is a sheet in a table of four, and a detail in one of ten.
    is_whole = (np.array(near.leaning) > policy.LEANING) | (len(near.cliffs) < 5)
    cliffs = np.where(is_whole, near.cliffs, 0)
    if cliffs.max() > policy.CLIFF / 1.2:
        place = int(np.argmax(cliffs >= min(policy.CLIFF, cliffs.max())))
        trust = policy.NEIGHBOURS_TRUST * expit(10 * np.log(cliffs[place] / policy.CLIFF))
        return SheetDim({place + 1: 1.0}, float(trust), True, bool(np.isfinite(cliffs[place])), 1.0)
    # Noise makes the closer scale read higher, and replicates make it read lower.
    close, far = near.growth_dims
    if abs(np.log(close / far)) > 0.15:
        return None
    dims, found = np.arange(1, len(cliffs) + 1), max(close, far)
    chances = softmax(-0.5 * ((dims - found) / (0.1 + 0.07 * found)) ** 2)
    likely = chances > 0.01
    by_dim = dict(zip(dims[likely].tolist(), chances[likely] / chances[likely].sum(), strict=True))
    return SheetDim(by_dim, policy.NEIGHBOURS_TRUST, False, True, dependence(near))
