"""Whether a row is like the rows that were learnt from.

A row is measured against the nearest training rows of the class that it would be given, since one
class may be far more scattered than another. A numeric target has one class.
"""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.kernels import squared_distances
from engplvm.prediction.projection import Latents
from engplvm.supervision.folds import Labelled
from engplvm.supervision.local import ByClass, nearest
from engplvm.supervision.views import Source, turned

_REFERENCE_ROWS = 2500
_CLOSE = 0.15  # of the table's radius: no distance counts as less
_COPY = 1e-10  # a squared distance
_PRIOR_ROWS = 30  # the pull of a class's usual distance towards that of all classes
_NARROWEST_FADE, _WIDEST_FADE = np.log(1.2), np.log(2.5)


@dataclass(frozen=True)
class Rule:
    neighbours: int
    flagged: float  # the share of ordinary rows that pass the limit
    most_doubt: float


# The first finds a row that is far from every other. The second finds one at the thin edge of its
# class, where a class that was never taught tends to land, but so may a small branch of this one.
FAR, FRINGE = Rule(3, 0.005, 1.0), Rule(10, 0.02, 0.5)


@dataclass(frozen=True)
class Gauge:
    """Log distances in one view of the rows."""

    member: str
    view: Array
    rule: Rule
    rows: ByClass
    usual: Array  # [C]
    limit: float  # of the excess over the usual

    def excess(self, latents: Latents, classes: Array) -> Array:
        logs = _log_distances(self.rows, self.view, self.rule, latents, classes)
        return logs - self.usual[classes]

    def doubt(self, excess: Array) -> Array:
        fade = np.clip(self.limit, _NARROWEST_FADE, _WIDEST_FADE)
        return np.clip((excess - self.limit) / fade, 0, self.rule.most_doubt)


@dataclass(frozen=True)
class Familiarity:
    gauges: list[Gauge]

    def judge(self, latents: dict[str, Latents], classes: Array) -> tuple[Array, Array]:
        """[N] each: the doubt, and the first gauge's distance as a multiple of the usual one.

        The doubt is 0 for a familiar row, and rises to 1 as an unfamiliar one lies farther off.
        """
        excesses = [gauge.excess(latents[gauge.member], classes) for gauge in self.gauges]
        doubts = list(map(Gauge.doubt, self.gauges, excesses))
        return np.max(doubts, axis=0), np.exp(excesses[0])


@dataclass(frozen=True)
class Gauged:
    familiarity: Familiarity
    distances: Array  # [validated rows]: as `judge` gives them, with each row itself left out


def gauge_rows(
    data: TrainingData,
    labelled: Labelled,
    views: list[tuple[Source, str, Rule]],
    given: Array | None,
) -> Gauged:
    """`given` holds the classes that the validated rows got when held out, or None for a target."""
    rows, count = labelled.rows[:_REFERENCE_ROWS], len(labelled.folds)
    if given is None or data.labels is None:
        labels, given, classes = np.zeros(len(rows), int), np.zeros(count, int), 1
    else:
        labels, classes = data.labels[rows], len(data.classes)
    gauges, excesses = [], []
    for source, kind, rule in views:
        view, latents = source.view(kind), source.latents_at(data.values, rows)
        points = turned(latents.mean, view)
        distinct = np.unique(np.c_[points.round(8), labels], axis=0, return_index=True)[1]
        known = ByClass.of(points[distinct], labels[distinct], classes)
        held = Latents(latents.mean[:count], latents.variance[:count], latents.draws[:count])
        logs = _log_distances(known, view, rule, held, given, skip_copies=True)
        usual = _usual(logs, given, classes)
        excesses.append(logs - usual[given])
        # A few rows show little of the tail, so their limit is wider.
        limit = max(np.quantile(excesses[-1], 1 - rule.flagged), 0.05) + 3 / count
        gauges.append(Gauge(source.name, view, rule, known, usual, limit))
    return Gauged(Familiarity(gauges), np.exp(excesses[0]))


def _log_distances(
    known: ByClass,
    view: Array,
    rule: Rule,
    latents: Latents,
    classes: Array,
    skip_copies: bool = False,
) -> Array:
    points, squares = turned(latents.mean, view), np.empty(len(classes))
    for label, rows in enumerate(known.each()):
        asked = classes == label
        each = squared_distances(points[asked], rows if len(rows) > skip_copies else known.points)
        if skip_copies:
            each[each < _COPY] = np.inf
        near = np.take_along_axis(each, nearest(each, rule.neighbours), axis=1)
        found = np.isfinite(near)
        squares[asked] = np.sum(near, axis=1, where=found) / np.maximum(found.sum(axis=1), 1)
    # Filled gaps may land between clusters, and that is no fault of the row.
    squares -= 2 * turned(latents.draws, view).var(axis=1).sum(axis=1)
    return 0.5 * np.log(np.maximum(squares, 0) + _CLOSE**2)


def _usual(logs: Array, classes: Array, count: int) -> Array:
    totals = np.bincount(classes, logs, count) + _PRIOR_ROWS * logs.mean()
    return totals / (np.bincount(classes, minlength=count) + _PRIOR_ROWS)
