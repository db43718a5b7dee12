"""Whether a row is like the rows that were learnt from.

A row is measured against the nearest training rows of the class that it would be given, since one
class may be far more scattered than another. A numeric target has one class.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.kernels import squared_distances
from engplvm.prediction.projection import Latents, in_blocks
from engplvm.supervision.folds import Labelled
from engplvm.supervision.local import ByClass, nearest, place_among
from engplvm.supervision.views import Source, turned

_REFERENCE_ROWS, _REFERENCE_NUMBERS = 2500, 800_000
_NEAREST, _NEIGHBOURHOOD, _PLANE_ROWS = 3, 10, 20
_PLANE_NOISE = 0.5
_CLOSE = 0.15  # of the table's radius: no distance counts as less
_COPY = 1e-10  # a squared distance
_FAR_SHARE = 0.005  # of ordinary rows, which pass the limit
_NARROWEST_FADE, _WIDEST_FADE = np.log(1.2), np.log(2.5)
_LEAST_SPREAD = 0.01
_CONFIDENCE = 8.0  # sds, between a class of probability 0 and one of 1
_EDGE_FADE, _MOST_EDGE_DOUBT = 6.0, 0.5  # a small branch of a taught class lies at its edge too


class _Test(NamedTuple):
    weights: tuple[float, float, float]  # of the three distances
    surest: float  # past this probability, a surer class adds nothing to the score
    share: float  # of ordinary rows, which fail it


# Past a tip of a class, which suits noisy columns, and beside its sheet, which suits clean ones.
_TIP, _SIDE = _Test((1, 0, 1), 1.0, 0.035), _Test((0, 1, 0), 0.8, 0.03)


@dataclass(frozen=True)
class Reference:
    """Training rows, in one view."""

    member: str
    view: Array
    rows: ByClass

    def measure(self, latents: Latents, classes: Array, skip_copies: bool = False) -> Array:
        """[N, 3], the logs of three distances. A target has only the first.

        They are from a row to its nearest rows, from the row to their local plane, and from those
        rows to the centre of their class. The last is a steadier guide to where a row lies in its
        class than its own distance from the centre, which mostly tells how noisy the row is.
        """
        points, by_class = turned(latents.mean, self.view), self.rows.each()
        squares = np.empty((len(classes), 3 if len(by_class) > 1 else 1))
        for label in np.unique(classes):
            own = by_class[label] if len(by_class[label]) > skip_copies else self.rows.points
            measured = partial(_squares, own, skip_copies, len(by_class) > 1)
            numbers = max(len(own), _PLANE_ROWS * points.shape[1])
            squares[classes == label] = in_blocks(measured, points[classes == label], numbers)
        # Filled gaps may land between clusters, and that is no fault of the row.
        squares[:, :2] -= 2 * turned(latents.draws, self.view).var(axis=1).sum(axis=1)[:, None]
        return 0.5 * np.log(np.maximum(squares, 0) + _CLOSE**2)


def _squares(rows: Array, skip_copies: bool, all_three: bool, points: Array) -> Array:
    each = squared_distances(points, rows)
    if skip_copies:
        each[each < _COPY] = np.inf
    around = nearest(each, max(1, min(_PLANE_ROWS, len(rows) - skip_copies)))
    around = np.take_along_axis(around, np.take_along_axis(each, around, 1).argsort(axis=1), 1)
    near = np.take_along_axis(each, around[:, :_NEAREST], axis=1)
    found = np.isfinite(near)
    to_rows = np.sum(near, axis=1, where=found) / np.maximum(found.sum(axis=1), 1)
    if not all_three:
        return to_rows[:, None]
    to_centre = np.log(np.sum((rows - rows.mean(axis=0)) ** 2, axis=1) + _CLOSE**2)
    to_plane = place_among(points, rows[around], _PLANE_NOISE)[1]
    return np.c_[to_rows, to_plane, np.exp(to_centre[around[:, :_NEIGHBOURHOOD]].mean(axis=1))]


@dataclass(frozen=True)
class Far:
    """Finds a row that is far from every other."""

    usual: Array  # [C], the log distance
    limit: float  # of the excess over that

    def excess(self, measures: Array, classes: Array) -> Array:
        return measures[:, 0] - self.usual[classes]

    def doubt(self, excess: Array) -> Array:
        fade = np.clip(self.limit, _NARROWEST_FADE, _WIDEST_FADE)
        return np.maximum((excess - self.limit) / fade, 0)


@dataclass(frozen=True)
class Edge:
    """Finds a row at the edge of its class, which is where a class that was never taught lands.

    The surer a row's class is, the more it would mislead, and so the sooner the row is flagged.
    """

    usual: Array  # [C, 3], of the measures, and
    weights: Array  # [C, 3]
    surest: float
    limit: float

    @classmethod
    def fit(cls, test: _Test, measures: Array, given: Array) -> "Edge":
        """From the measures and the probabilities [N, C] of held-out rows."""
        named, (count, classes) = given.argmax(axis=1), given.shape
        usual = _by_class(measures, named, classes, 3)
        variance = _by_class((measures - usual[named]) ** 2, named, classes, 10)
        edge = cls(usual, test.weights / np.sqrt(variance + _LEAST_SPREAD**2), test.surest, 0.0)
        limit = np.quantile(edge.score(measures, given), 1 - test.share) + 35 / count
        return replace(edge, limit=float(limit))

    def score(self, measures: Array, probabilities: Array) -> Array:
        classes = probabilities.argmax(axis=1)
        sds = (measures - self.usual[classes]) * self.weights[classes]
        return sds.sum(axis=1) + _CONFIDENCE * np.minimum(probabilities.max(axis=1), self.surest)

    def doubt(self, measures: Array, probabilities: Array) -> Array:
        past = np.maximum(self.score(measures, probabilities) - self.limit, 0)
        return np.minimum((past / _EDGE_FADE) ** 2, _MOST_EDGE_DOUBT)


@dataclass(frozen=True)
class Familiarity:
    reference: Reference
    far: Far
    side: Edge | None = None  # in the same view
    tip: tuple[Reference, Edge] | None = None

    def judge(self, latents: dict[str, Latents], probabilities: Array) -> tuple[Array, Array]:
        """[N] each: the doubt, and the distance from other rows as a multiple of the usual one.

        The doubt is 0 for a familiar row, and passes 1 where nothing is known of a row.
        """
        own, classes = latents[self.reference.member], probabilities.argmax(axis=1)
        measures = self.reference.measure(own, classes)
        excess = self.far.excess(measures, classes)
        doubts = [self.far.doubt(excess)]
        if self.side and self.tip:
            reference, tip = self.tip
            doubts.append(self.side.doubt(measures, probabilities))
            doubts.append(tip.doubt(reference.measure(own, classes), probabilities))
        return np.max(doubts, axis=0), np.exp(excess)


@dataclass(frozen=True)
class Gauged:
    familiarity: Familiarity
    distances: Array  # [validated rows]: as `judge` gives them, with each row itself left out


def gauge_rows(
    data: TrainingData, labelled: Labelled, source: Source, view: str, given: Array | None
) -> Gauged:
    """`given` holds the validated rows' held-out probabilities, or is None for a target."""
    rows, count = labelled.rows[:_REFERENCE_ROWS], len(labelled.folds)
    if given is None or data.labels is None:
        labels, given = np.zeros(len(rows), int), np.ones((count, 1))
    else:
        labels = data.labels[rows]
    latents, named, classes = source.latents_at(data.values, rows), given.argmax(1), given.shape[1]
    held = Latents(latents.mean[:count], latents.variance[:count], latents.draws[:count])

    def measured(kind: str) -> tuple[Reference, Array]:
        axes = source.view(kind)
        points = turned(latents.mean[: _REFERENCE_NUMBERS // axes.shape[-1]], axes)
        own = labels[: len(points)]
        distinct = np.unique(np.c_[points.round(8), own], axis=0, return_index=True)[1]
        known = Reference(source.name, axes, ByClass.of(points[distinct], own[distinct], classes))
        return known, known.measure(held, named, skip_copies=True)

    known, measures = measured(view)
    # A few rows show little of the tail, so their limits are wider.
    far = Far(_by_class(measures, named, classes, 30)[:, 0], 0.0)
    excess = far.excess(measures, named)
    far = replace(far, limit=max(float(np.quantile(excess, 1 - _FAR_SHARE)), 0.05) + 3 / count)
    if classes == 1:
        return Gauged(Familiarity(known, far), np.exp(excess))
    plain, in_plain = measured("plain")
    side, tip = Edge.fit(_SIDE, measures, given), Edge.fit(_TIP, in_plain, given)
    return Gauged(Familiarity(known, far, side, (plain, tip)), np.exp(excess))


def _by_class(values: Array, classes: Array, count: int, pull: float) -> Array:
    """Means [C, K] of values [N, K], each drawn towards that of all classes by `pull` rows."""
    members = np.eye(count)[:, classes]
    return (members @ values + pull * values.mean(axis=0)) / (members.sum(axis=1)[:, None] + pull)
