"""The rows that a task works on."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.observed import Observed
from engplvm.runtime.records import Record
from engplvm.scaling import Scaling

SCORED_ROWS = 300  # the exact GP is cubic in these
FITTED_ROWS = 2000  # the most that a member trains on; the others are embedded by projection
WIDE = 150  # columns, past which they share their variances


@dataclass(frozen=True)
class Subsample:
    scaling: Record
    rows: Array

    def values(self, data: TrainingData) -> Array:
        return with_affordable_gaps(Scaling(**self.scaling).apply(data.values[self.rows]))

    def scored(self, data: TrainingData) -> tuple[Observed, Array]:
        """What the evidence is of, and the columns' units."""
        values = replace(self, rows=self.rows[:SCORED_ROWS]).values(data)
        observed = Observed.of(values, shared_variances=values.shape[1] > WIDE)
        if observed.narrowed:
            # Over thousands of columns, the slightest misfit would pay for spare dims.
            observed = replace(observed, stands_for=min(observed.stands_for, WIDE / len(values)))
        return observed, self.units

    @property
    def units(self) -> Array:
        """One user's unit of each column in the model's, up to a common factor."""
        scale = self.scaling["scale"][self.scaling["varying"]]
        return np.clip(np.median(scale) / scale, 1e-50, 1e50)
