"""What each value of a table says about its channel, the Gaussian z = f(x) + noise behind it.

A measurement gives z exactly. A count, a level or a value at a limit gives an interval that holds
it, and a gap gives nothing. So one piece of code serves every type of column.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.tilting import WILD_SCALE, tilt

__all__ = ["WILD_SCALE", "Cells", "Tilted"]

_BLOCK_CELLS = 250_000  # a tilt makes nine arrays of this size


class Tilted(NamedTuple):
    """Each [N, C], and 0 in a gap. The cell's mean z is `mean + variance * slope`."""

    log_density: Array  # of an exact z, or the log probability of an interval
    slope: Array  # of that, by the mean
    curvature: Array  # the precision that the cell lends the mean; never negative
    spread: Array  # the cell's squared noise, in variances, with a wild cell's tamed


@dataclass(frozen=True)
class Cells:
    low: Array  # [N, C], NaN in a gap
    high: Array  # [N, C], equal to `low` where z is exact
    wild: Array  # [C]: the share of the noise that has heavy tails

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Array | slice) -> "Cells":
        return replace(self, low=self.low[rows], high=self.high[rows])

    @property
    def present(self) -> Array:
        return ~np.isnan(self.low)

    @property
    def exact(self) -> Array:
        return self.low == self.high

    def blocks(self) -> Iterator[slice]:
        """Runs of rows that are short enough to be tilted in little memory."""
        size = max(_BLOCK_CELLS // max(len(self.wild), 1), 1)
        return (slice(first, first + size) for first in range(0, len(self) or 1, size))

    def hiding(self, hidden: Array) -> "Cells":
        return replace(self, low=np.where(hidden, np.nan, self.low))

    def tilt(self, mean: Array | float, variance: Array | float) -> Tilted:
        """Under z ~ N(mean, variance), but for its wild share. Both broadcast to [N, C]."""
        return Tilted(*tilt(self.low, self.high, self.wild, mean, variance))

    def marginal(self) -> tuple[Array, Array]:
        """The likeliest mean and variance [C] of each channel by itself, by EM from N(0, 1)."""
        mean, variance = 0 * self.wild, 1 + 0 * self.wild
        counts = self.present.sum(axis=0) + 1
        for _ in range(3):
            tilted = self.tilt(mean, variance)
            mean = mean + variance * tilted.slope.sum(axis=0) / counts
            variance = variance * (tilted.spread.sum(axis=0) + 1) / counts
        return mean, variance

    @cached_property
    def told(self) -> Array:
        """[C]: the share of a channel's variance that its cells reveal: 1 if all are exact."""
        parts = (self[rows] for rows in self.blocks())
        shares = (np.where(part.exact, 1.0, part.tilt(0.0, 1.0).curvature) for part in parts)
        return np.sum([share.sum(axis=0) for share in shares], axis=0) / len(self)

    @property
    def stepped(self) -> Array:
        """[C] bool: more than a few of the channel's cells are intervals."""
        return self.exact.sum(axis=0) < 0.9 * self.present.sum(axis=0)

    def scores(self) -> Array:
        """[N, C]: each exact z, and each interval's mean under N(0, 1). NaN in a gap."""
        inside = ~self.exact & self.present
        if not inside.any():
            return self.low
        scores, tame = self.low.copy(), replace(self, wild=0 * self.wild)
        for rows in self.blocks():
            np.copyto(scores[rows], tame[rows].tilt(0.0, 1.0).slope, where=inside[rows])
        return scores
