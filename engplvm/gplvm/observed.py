"""A table as the bound needs it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engplvm.arrays import Array

_NOISE_FLOOR = 1e-4  # of the table's variance: a table without noise has no finite optimum
LEAST_NOISE = 2e-6  # GPflow's likelihood holds nothing under 1e-6


@dataclass(frozen=True)
class Observed:
    """Columns are grouped by their pattern of gaps. A complete table is one group, G = 1."""

    filled: Array  # [N, D], 0 in the gaps
    mask: Array  # [N, D]: False in the gaps
    present: Array  # [N, G]: 1 where the row has the group's values
    groups: list[Array]  # the columns of each group
    counts: Array  # [D], the values in each column
    squares: Array  # [D], their sum of squares
    stands_for: float  # how many of the table's columns each of these stands for
    narrowed: bool  # these are not the table's own columns

    @classmethod
    def of(cls, values: Array, *, shared_variances: bool) -> "Observed":
        present = ~np.isnan(values)
        rows, columns = values.shape
        filled, stands_for = np.where(present, values, 0.0), 1.0
        if shared_variances and columns > rows and present.all():
            filled, stands_for = narrow(values), columns / rows
            present = present[:, :rows]
        patterns: dict[bytes, list[int]] = {}
        for column, pattern in enumerate(np.packbits(present, axis=0).T):
            patterns.setdefault(pattern.tobytes(), []).append(column)
        groups = [np.array(group) for group in patterns.values()]
        return cls(
            filled,
            present,
            present[:, [group[0] for group in groups]].astype(float),
            groups,
            present.sum(axis=0),
            np.sum(filled**2, axis=0),
            stands_for,
            filled.shape[1] < columns,
        )

    @cached_property
    def group_of_column(self) -> Array:
        """[D]."""
        group = np.empty(len(self.counts), int)
        for index, columns in enumerate(self.groups):
            group[columns] = index
        return group

    @cached_property
    def noise_floor(self) -> float:
        return max(_NOISE_FLOOR * float(self.squares.sum() / self.counts.sum()), LEAST_NOISE)

    @cached_property
    def column_floors(self) -> Array:
        """[D]. A column recorded in steps has at least the noise of that rounding, step² / 12.

        Without this, each yes-or-no column would earn a dim of its own by being fitted exactly.
        """
        steps = np.diff(np.sort(np.where(self.mask, self.filled, np.nan), axis=0), axis=0)
        step = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
        constant = self.noise_floor / _NOISE_FLOOR
        return np.where(np.isinf(step), constant, np.maximum(step**2 / 12, self.noise_floor))


def narrow(values: Array) -> Array:
    """[N, N] with the same YYᵀ a column as a wide [N, D]: all that shared variances can see."""
    eigenvalues, vectors = np.linalg.eigh(values @ values.T / values.shape[1])
    return vectors * np.sqrt(np.maximum(eigenvalues, 0) * len(values))
