"""The rows that a task works on."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.observed import Observed
from engplvm.records import Record
from engplvm.scaling import Scaling

SCORED_ROWS = 300  # the exact GP is cubic in these
WIDE = 150  # columns, past which they share their variances


@dataclass(frozen=True)
class Subsample:
    scaling: Record
    rows: Array

    def values(self, data: TrainingData) -> Array:
        return Scaling(**self.scaling).apply(data.values[self.rows])

    def scored(self, data: TrainingData) -> tuple[Observed, Array]:
        """What the evidence is of, and one user's unit of each column in the model's."""
        values = Scaling(**self.scaling).apply(data.values[self.rows[:SCORED_ROWS]])
        units = 1 / self.scaling["scale"][self.scaling["varying"]]
        observed = Observed.of(values, shared_variances=values.shape[1] > WIDE)
        return observed, np.clip(units / np.median(units), 1e-50, 1e50)
