"""What a job's voters learn from, and the tasks that prepare it."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind, TrainingData
from engplvm.prediction.answerers import LINEAR
from engplvm.prediction.linear import LinearModel
from engplvm.prediction.projection import in_blocks
from engplvm.prediction.units import Units
from engplvm.runtime.calls import need
from engplvm.runtime.search import Plan
from engplvm.supervision.curves import is_smooth
from engplvm.supervision.design import MOST_CHANNELS, Design
from engplvm.supervision.familiarity import Gauged, gauge_rows
from engplvm.supervision.folds import Labelled, choose_labelled
from engplvm.supervision.views import COLUMNS, LEADING_AXES, STRONGEST, Source

_DESIGN_ROWS, _STRONGEST_ROWS, _SMOOTHNESS_ROWS = 3000, 1000, 50
_THINNED_COLUMNS, _STRONGEST = 500, 200
_VIEWS_OF_THE_STRONGEST = "plain", "all ranged"


@dataclass(frozen=True)
class Lessons:
    labelled: Labelled
    sources: dict[str, Source]
    thorough: bool  # or else the spec asks for a quick job

    @property
    def design(self) -> Design | None:
        return self.sources[COLUMNS].design if COLUMNS in self.sources else None

    def look(self, name: str, view: str) -> tuple[Source, str]:
        """On a table too wide for a design of its columns, other sources stand in for them."""
        if name != COLUMNS or name in self.sources:
            return self.sources[name], view
        if view in _VIEWS_OF_THE_STRONGEST and STRONGEST in self.sources:
            return self.sources[STRONGEST], view
        return self.sources[LINEAR], "leading" if view == "whitened" else "plain"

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
    """None if the table has too many columns or categories to afford one.

    A smooth curve loses little by thinning, so a wider table of those gets one for its shapes.
    """
    rows, width = _design_rows(data, seed), len(data.columns)
    if width <= MOST_CHANNELS:
        return Design.of(data.values[rows], data.kinds)
    if data.values.is_sparse or not is_smooth(data.values[rows[:_SMOOTHNESS_ROWS]]):
        return None
    columns = np.linspace(0, width - 1, _THINNED_COLUMNS).astype(int)
    values = in_blocks(lambda some: data.values[some][:, columns], rows, width)
    return Design.of_some(columns, values, [data.kinds[column] for column in columns])


def fit_strongest(
    data: TrainingData, units: Units, linear: LinearModel, seed: int
) -> Design | None:
    """A design of the scores of the channels that the linear model's leading axes move most."""
    strengths = np.sum(linear.loadings[:LEADING_AXES] ** 2, axis=0)
    chosen, rows = np.argsort(-strengths, kind="stable")[:_STRONGEST], _design_rows(data, seed)
    scores = in_blocks(
        lambda some: units.to_model(data.values[some])[:, chosen],
        rows[:_STRONGEST_ROWS],
        len(data.columns),
    )
    return Design.of_some(chosen, scores, [ColumnKind()] * len(chosen))


def _design_rows(data: TrainingData, seed: int) -> Array:
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(data.values.has_values()))
    return rows[:_DESIGN_ROWS]
