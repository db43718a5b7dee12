"""A table as the bound needs it."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array


@dataclass(frozen=True)
class Observed:
    """Columns are grouped by their pattern of gaps. A complete table is one group, G = 1."""

    filled: Array  # [N, D], 0 in the gaps
    present: Array  # [N, G]: 1 where the row has the group's values
    groups: list[Array]  # the columns of each group
    counts: Array  # [D], the values in each column
    squares: Array  # [D], their sum of squares
    stands_for: float  # how many of the table's columns each of these stands for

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
            present[:, [group[0] for group in groups]].astype(float),
            groups,
            present.sum(axis=0),
            np.sum(filled**2, axis=0),
            stands_for,
        )

    @property
    def spread(self) -> float:
        """The mean square of the values."""
        return float(self.squares.sum() / self.counts.sum())


def narrow(values: Array) -> Array:
    """[N, N] with the same YYᵀ a column as a wide [N, D]: all that shared variances can see."""
    eigenvalues, vectors = np.linalg.eigh(values @ values.T / values.shape[1])
    return vectors * np.sqrt(np.maximum(eigenvalues, 0) * len(values))
