"""The distinct numbers of a column and how often each occurs, from which its type is judged."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.matrix import Matrix

_LARGEST_SUMMAND = 1e300
_ENDS = np.r_[0:8, -8:0]


@dataclass(frozen=True)
class Tally:
    """A column with many distinct numbers keeps only the least and the greatest few."""

    values: Array  # distinct and ascending, without the gaps
    counts: Array
    distinct: int
    present: int
    mean: float
    whole: bool
    low: float
    high: float

    @property
    def is_finite(self) -> bool:
        return not (self.low == -np.inf or self.high == np.inf)


def tally(cells: Array, zeros: int = 0) -> Tally:
    """Of these cells, and of further zeros that a sparse matrix does not store."""
    ordered = np.sort(np.append(cells, 0.0) if zeros else cells).astype(float, copy=False)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        return Tally(ordered, np.zeros(0, int), 0, 0, np.nan, True, np.nan, np.nan)
    edges = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]).nonzero()[0]
    values, counts = ordered[edges[:-1]], edges[1:] - edges[:-1]
    if zeros:
        counts[values.searchsorted(0)] += zeros - 1
    distinct, present = len(values), len(ordered) + max(zeros - 1, 0)
    low, high = float(values[0]), float(values[-1])
    mean = float(ordered.sum()) / present if max(-low, high) < _LARGEST_SUMMAND else np.nan
    whole = bool((values == np.floor(values)).all())
    if distinct > len(_ENDS):
        values, counts = values[_ENDS], counts[_ENDS]
    return Tally(values, counts, distinct, present, mean, whole, low, high)


def tallies(matrix: Matrix) -> Iterator[Tally]:
    return (tally(cells, len(matrix) - len(cells)) for cells in matrix.stored_columns())
