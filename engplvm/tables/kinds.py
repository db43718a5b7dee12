"""The type of a column of numbers, worked out from its cells."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind
from engplvm.matrix import Matrix
from engplvm.tables.tally import Tally, tallies

MOST_STEPS = 10  # of a column that is taken for ordinal
_MANY_COLUMNS = 10


class Verdict(NamedTuple):
    type: str
    reason: str


def infer_kinds(values: Array | Matrix) -> list[ColumnKind]:
    """For numbers [N, D] with NaN in the gaps. They stay as they are, so no kind has levels."""
    matrix = values if isinstance(values, Matrix) else Matrix(np.asarray(values, float))
    return [ColumnKind(verdict.type) for verdict in infer_types(list(tallies(matrix)))]


def infer_types(columns: Sequence[Tally]) -> list[Verdict]:
    """Judged together, since a rare species is a count though it shows only 0 and 1."""
    abundances = are_abundances(columns)
    counts = 2 * sum(column.whole for column in columns if column.distinct > 1) > sum(
        column.distinct > 1 for column in columns
    )
    verdicts = []
    for column in columns:
        if abundances and counts and column.whole and column.low >= 0:
            verdicts.append(Verdict("count", "whole numbers in a table of counts"))
        elif abundances and column.low == 0:
            verdicts.append(Verdict("positive", "in a table of amounts with many zeros"))
        else:
            verdicts.append(type_alone(column))
    return verdicts


def type_alone(column: Tally) -> Verdict:
    if column.distinct < 2:
        return Verdict("continuous", "one value")
    if column.distinct == 2 and (
        column.counts.min() > 1 or (column.low, column.high) in [(0, 1), (-1, 1), (1, 2)]
    ):
        return Verdict("binary", "two values")
    few = 2 < column.distinct <= min(MOST_STEPS, column.present / 3)
    if few and (column.whole or _evenly_stepped(column.values)):
        return Verdict("ordinal", f"{column.distinct} repeated values")
    if column.low < 0:
        return Verdict("continuous", "numbers, some of them negative")
    if column.whole and column.high < 2**53:
        return Verdict("count", "whole numbers, none negative")
    return Verdict("positive", "numbers, none negative")


def _evenly_stepped(values: Array) -> bool:
    """A step may be skipped, and thirds may have been rounded."""
    with np.errstate(all="ignore"):
        steps = np.diff(values) / np.diff(values).min()
        return bool(steps.sum() <= 2 * len(steps) and np.allclose(steps, steps.round(), atol=0.05))


def are_abundances(columns: Sequence[Tally]) -> bool:
    """Many columns rise from a heap at zero into a tail, with no ceiling in common."""
    varied = [column for column in columns if column.distinct > 1]
    from_zero = [column for column in varied if column.low == 0]
    tops = [c.high for c in from_zero if c.distinct > 2 and c.high > 3 * c.mean]
    if len(varied) < _MANY_COLUMNS or 2 * len(from_zero) < len(varied):
        return False
    if 3 * len(tops) < len(varied):
        return False
    ceiling = np.quantile(tops, 0.8, method="lower")
    return bool(np.mean(np.equal(tops, ceiling)) < 0.7)
