"""What a job's voters learn from, and the tasks that prepare it."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.prediction.answerers import LINEAR
from engplvm.runtime.calls import need
from engplvm.runtime.search import Plan
from engplvm.supervision.design import MOST_CHANNELS, Design
from engplvm.supervision.familiarity import Gauged, gauge_rows
from engplvm.supervision.folds import Labelled, choose_labelled
from engplvm.supervision.views import COLUMNS, Source

_DESIGN_ROWS = 3000
_VIEWS_FOR_COLUMNS = {"ranged": "plain", "all ranged": "plain", "whitened": "leading"}


@dataclass(frozen=True)
class Lessons:
    labelled: Labelled
    sources: dict[str, Source]
    thorough: bool  # or else the spec asks for a quick job

    @property
    def design(self) -> Design | None:
        return self.sources[COLUMNS].design if COLUMNS in self.sources else None

    def look(self, name: str, view: str) -> tuple[Source, str]:
        """On a table too wide for a design, the linear model stands in for the columns."""
        if name == COLUMNS and name not in self.sources:
            return self.sources[LINEAR], _VIEWS_FOR_COLUMNS.get(view, view)
        return self.sources[name], view

    def gauge(self, given: Array | None) -> Plan[Gauged]:
        """`given` holds the validated rows' held-out probabilities, or is None for a target."""
        gauging = need(gauge_rows, "measure how familiar rows are")
        return gauging(self.labelled, *self.look(COLUMNS, "all ranged"), given)


def choose_rows(data: TrainingData, for_target: bool, seed: int) -> Labelled:
    if for_target:
        assert data.target is not None
        known = ~np.isnan(data.target)
        return choose_labelled(data.values, known, np.zeros(len(known), int), seed)
    assert data.labels is not None
    return choose_labelled(data.values, data.labels >= 0, data.labels, seed)


def fit_design(data: TrainingData, seed: int) -> Design | None:
    """None if the table has too many columns or categories to afford one."""
    if len(data.columns) > MOST_CHANNELS:
        return None
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(data.values.has_values()))
    return Design.of(data.values[rows[:_DESIGN_ROWS]], data.kinds)
