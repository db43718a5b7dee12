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

    @property
    def dim(self) -> int:
        return max(self.chances, key=lambda dim: self.chances[dim])


def sheet_dim(near: Neighbourhoods | None) -> SheetDim | None:
    if near is None:
        return None
    cliffs = np.array(near.cliffs) * (np.array(near.leaning) > policy.LEANING)
    if cliffs.max() > policy.CLIFF / 1.2:
        place = int(np.argmax(cliffs >= min(policy.CLIFF, cliffs.max())))
        trust = policy.NEIGHBOURS_TRUST * expit(10 * np.log(cliffs[place] / policy.CLIFF))
        return SheetDim({place + 1: 1.0}, float(trust), is_sharp=True)
    # Noise makes the closer scale read higher, and replicates make it read lower.
    close, far = near.growth_dims
    if abs(np.log(close / far)) > 0.15:
        return None
    dims, found = np.arange(1, len(cliffs) + 1), max(close, far)
    chances = softmax(-0.5 * ((dims - found) / (0.2 + 0.04 * found)) ** 2)
    by_dim = {int(dim): float(p) for dim, p in zip(dims, chances, strict=True) if p > 0.01}
    total = sum(by_dim.values())
    return SheetDim({dim: p / total for dim, p in by_dim.items()}, policy.NEIGHBOURS_TRUST, False)
