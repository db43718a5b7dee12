"""Whether a row is like the rows that were learnt from.

A row is measured against the nearest training rows of the class that it would be given, since one
class may be far more scattered than another. A numeric target has one class.
"""

from dataclasses import dataclass, replace
from functools import partial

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
_FAR_SHARE, _EDGE_SHARE = 0.005, 0.045  # of ordinary rows, which pass each limit
_NARROWEST_FADE, _WIDEST_FADE = np.log(1.2), np.log(2.5)
_LEAST_SPREAD = 0.01
_TIP_WEIGHT = 0.6  # puts a sum of two measures on the scale of one
_SURE, _UNSURE_SDS = 0.8, 15.0  # below this probability, a score falls by so much a unit
_SIZE_SDS = 0.3  # for each factor of e in a class's rows
_EDGE_FADE, _MOST_EDGE_DOUBT = 5.0, 0.5  # a small branch of a taught class lies at its edge too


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

    Such a row lies past a tip of the class, or beside its sheet. An unsure answer misleads nobody,
    so it is flagged later. So is a row of a large class, where a false alarm is likelier.
    """

    usual: Array  # [C, 3], of the measures, and
    spread: Array  # [C, 3]
    sizes: Array  # [C], in rows
    limit: float

    def score(self, measures: Array, probabilities: Array) -> Array:
        classes = probabilities.argmax(axis=1)
        to_rows, to_plane, to_centre = ((measures - self.usual[classes]) / self.spread[classes]).T
        unsure = np.maximum(_SURE - probabilities.max(axis=1), 0)
        excuse = _UNSURE_SDS * unsure + _SIZE_SDS * np.log1p(self.sizes[classes])
        return np.maximum(_TIP_WEIGHT * (to_rows + to_centre), to_plane) - excuse

    def doubt(self, measures: Array, probabilities: Array) -> Array:
        past = np.maximum(self.score(measures, probabilities) - self.limit, 0)
        return np.minimum((past / _EDGE_FADE) ** 2, _MOST_EDGE_DOUBT)


@dataclass(frozen=True)
class Familiarity:
    reference: Reference
    far: Far
    edge: Edge | None = None

    def judge(self, latents: dict[str, Latents], probabilities: Array) -> tuple[Array, Array]:
        """[N] each: the doubt, and the distance from other rows as a multiple of the usual one.

        The doubt is 0 for a familiar row, and passes 1 where nothing is known of a row.
        """
        classes = probabilities.argmax(axis=1)
        measures = self.reference.measure(latents[self.reference.member], classes)
        excess = self.far.excess(measures, classes)
        at_edge = self.edge.doubt(measures, probabilities) if self.edge else 0.0
        return np.maximum(self.far.doubt(excess), at_edge), np.exp(excess)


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
    axes = source.view(view)
    points = turned(latents.mean[: _REFERENCE_NUMBERS // axes.shape[-1]], axes)
    distinct = np.unique(np.c_[points.round(8), labels[: len(points)]], True, axis=0)[1]
    known = Reference(source.name, axes, ByClass.of(points[distinct], labels[distinct], classes))
    held = Latents(latents.mean[:count], latents.variance[:count], latents.draws[:count])
    measures = known.measure(held, named, skip_copies=True)

    # A few rows show little of the tail, so their limits are wider.
    far = Far(_by_class(measures, named, classes, 30)[:, 0], 0.0)
    excess = far.excess(measures, named)
    far = replace(far, limit=max(float(np.quantile(excess, 1 - _FAR_SHARE)), 0.05) + 3 / count)
    if classes == 1:
        return Gauged(Familiarity(known, far), np.exp(excess))
    usual = _by_class(measures, named, classes, 3)
    variance = _by_class((measures - usual[named]) ** 2, named, classes, 10)
    sizes = np.bincount(labels, minlength=classes)
    edge = Edge(usual, np.sqrt(variance + _LEAST_SPREAD**2), sizes, 0.0)
    limit = float(np.quantile(edge.score(measures, given), 1 - _EDGE_SHARE)) + 35 / count
    return Gauged(Familiarity(known, far, replace(edge, limit=limit)), np.exp(excess))


def _by_class(values: Array, classes: Array, count: int, pull: float) -> Array:
    """Means [C, K] of values [N, K], each drawn towards that of all classes by `pull` rows."""
    members = np.eye(count)[:, classes]
    return (members @ values + pull * values.mean(axis=0)) / (members.sum(axis=1)[:, None] + pull)
