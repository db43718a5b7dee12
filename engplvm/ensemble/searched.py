"""The rows and columns from which a task finds the dim."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import helmert

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.coding import Coding, scores_of
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.kernels import squared_distances
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.relations import Relation

WIDE = 150  # channels, past which a member's share their variances

_BLOCK_VALUES = 4_000_000
_LENDERS = 6  # the nearest rows, from which a gap is filled for a quick start


@dataclass(frozen=True)
class Searched:
    coding: Coding
    rows: Array
    frame: Array  # rows that fix the scale of whatever the coding does not

    def first(self, count: int) -> "Searched":
        return replace(self, rows=self.rows[:count])

    def cells(self, data: TrainingData) -> Cells:
        blocks = np.array_split(self.rows, len(self.rows) * len(data.columns) // _BLOCK_VALUES + 1)
        parts = [self._cells(data, data.values[rows]) for rows in blocks]
        low, high = np.vstack([p.low for p in parts]), np.vstack([p.high for p in parts])
        return Cells(low, high, parts[0].wild)

    def scores(self, data: TrainingData) -> Array:
        return scores_of(self.cells(data), self.coding.owners)

    def observed(self, data: TrainingData) -> Observed:
        """What the evidence is of."""
        scores = with_affordable_gaps(self.scores(data))
        observed = Observed.of(scores, shared_variances=scores.shape[1] > WIDE)
        if not observed.narrowed:
            return observed
        # Over hundreds of columns, the slightest misfit would pay for spare dims.
        return replace(observed, stands_for=min(observed.stands_for, WIDE / len(scores)))

    def _cells(self, data: TrainingData, values: Array) -> Cells:
        cells, owners = self.coding.cells(values), self.coding.owners
        for whole in self.coding.relations:
            channels = np.flatnonzero(np.isin(owners, whole.parents))
            if whole.kind != "constant_sum" or len(channels) != len(whole.parents):
                continue
            parts = values[:, whole.parents]
            if all(data.kinds[column].type == "binary" for column in whole.parents):
                # Indicators of one category: after a yes, the rest say nothing new.
                cells.low[:, channels] += np.where(np.cumsum(parts, axis=1) > parts, np.nan, 0)
            else:
                contrasts = _contrasts(whole, values, data.values[self.frame])
                cells.low[:, channels] = cells.high[:, channels] = contrasts
        return cells


def _contrasts(whole: Relation, values: Array, frame: Array) -> Array:
    """Parts of a fixed whole share noise, which their orthonormal contrasts do not.

    Positive parts are compared by their logarithms (Aitchison's isometric log-ratios).
    """
    parts, usual = (rows[:, [*whole.parents, whole.column]] for rows in (values, frame))
    if np.nanmin(usual) >= 0:
        least = np.min(usual[usual > 0]) / 2 if np.nanmin(usual) > 0 else np.nanmean(usual) / 10
        parts, usual = np.log(parts.clip(0) + least * (parts < least)), np.log(usual.clip(least))
    basis = helmert(usual.shape[1]).T
    centre, scale = np.nanmean(usual @ basis, axis=0), np.nanstd(usual @ basis, axis=0)
    return (parts @ basis - centre) / scale


def filled(scores: Array) -> Array:
    """With each gap at the mean of its row's nearest rows. It saves a factorisation a pattern."""
    gaps = np.isnan(scores)
    if not gaps.any():
        return scores
    values, present = np.nan_to_num(scores), 1.0 * ~gaps
    squares = squared_distances(values, values) - gaps @ values.T**2 - values**2 @ gaps.T
    # Rows that share few columns are taken to differ as usual in the others.
    squares += gaps.shape[1] - present @ present.T
    np.fill_diagonal(squares, np.inf)
    near = np.argsort(squares, axis=1)[:, :_LENDERS]
    return np.where(gaps, values[near].sum(axis=1) / (present[near].sum(axis=1) + 0.5), values)
