"""The part of a table that the classifier learns from."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.scaling import Scaling, fit_scaling


@dataclass(frozen=True)
class Problem:
    rows: Array  # [N]: the table's rows that have a label and at least one value
    inputs: Array  # [N, D] standardised, without constant columns, and 0 in the gaps
    labels: Array  # [N]
    scaling: Scaling
    columns: list[str]  # [D]
    positives: list[int]  # the classes that are each set against the rest

    def signs(self, positive: int) -> Array:
        return np.where(self.labels == positive, 1.0, -1.0)


def usable_rows(data: TrainingData) -> Array:
    assert data.labels is not None
    return np.flatnonzero((data.labels >= 0) & data.values.has_values())


def pose(data: TrainingData) -> Problem:
    assert data.labels is not None
    rows = usable_rows(data)
    scaling = fit_scaling(data.values[rows], "standard")
    inputs = np.nan_to_num(scaling.apply(data.values[rows]))
    columns = [name for name, kept in zip(data.columns, scaling.varying, strict=True) if kept]
    present = np.unique(data.labels[rows]).tolist()
    positives = present[1:] if len(present) == 2 else present
    return Problem(rows, inputs, data.labels[rows], scaling, columns, positives)
