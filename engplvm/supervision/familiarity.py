"""Whether a row is like the rows that were learnt from.

A row is measured against the nearest training rows of the class that it would be given, since one
class may be far more scattered than another. A numeric target has one class.
"""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.gplvm.kernels import squared_distances
from engplvm.prediction.projection import Latents
from engplvm.supervision.folds import Labelled
from engplvm.supervision.local import ByClass, nearest
from engplvm.supervision.views import Source, turned

_REFERENCE_ROWS, _REFERENCE_NUMBERS = 2500, 800_000
_NEAREST, _NEIGHBOURHOOD = 3, 10  # rows
_CLOSE = 0.15  # of the table's radius: no distance counts as less
_COPY = 1e-10  # a squared distance
_FAR_SHARE, _EDGE_SHARE = 0.005, 0.035  # of ordinary rows, which pass each limit
_NARROWEST_FADE, _WIDEST_FADE = np.log(1.2), np.log(2.5)
_LEAST_SPREAD = 0.01
_CONFIDENCE = 8.0  # sds, between a class of probability 0 and one of 1
_EDGE_FADE, _MOST_EDGE_DOUBT = 6.0, 0.5  # a small branch of a taught class lies at its edge too


@dataclass(frozen=True)
class Reference:
    """Training rows, in one view."""

    member: str
    view: Array
    rows: ByClass

    def measure(self, latents: Latents, classes: Array, skip_copies: bool = False) -> Array:
        """[N, 2], in logs: each row's distance from its nearest rows, and theirs from their centre.

        The second is a steadier guide to where a row lies in its class than its own distance from
        the centre, which among many columns mostly tells how noisy the row is.
        """
        points, squares = turned(latents.mean, self.view), np.empty((len(classes), 2))
        for label, own in enumerate(self.rows.each()):
            asked, rows = classes == label, own if len(own) > skip_copies else self.rows.points
            each = squared_distances(points[asked], rows)
            if skip_copies:
                each[each < _COPY] = np.inf
            around = nearest(each, _NEIGHBOURHOOD)
            near = np.sort(np.take_along_axis(each, around, axis=1), axis=1)[:, :_NEAREST]
            found = np.isfinite(near)
            squares[asked, 0] = np.sum(near, axis=1, where=found) / np.maximum(found.sum(axis=1), 1)
            from_centre = np.sum((rows - rows.mean(axis=0)) ** 2, axis=1) + _CLOSE**2
            squares[asked, 1] = np.exp(np.log(from_centre)[around].mean(axis=1))
        # Filled gaps may land between clusters, and that is no fault of the row.
        from_gaps = 2 * turned(latents.draws, self.view).var(axis=1).sum(axis=1)
        squares[:, 0] = np.maximum(squares[:, 0] - from_gaps, 0) + _CLOSE**2
        return 0.5 * np.log(squares)


@dataclass(frozen=True)
class Far:
    """Finds a row that is far from every other."""

    reference: Reference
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

    reference: Reference
    usual: Array  # [C, 2], of the measures, and
    spread: Array  # [C, 2]
    limit: float

    def score(self, measures: Array, probabilities: Array) -> Array:
        classes = probabilities.argmax(axis=1)
        sds = (measures - self.usual[classes]) / self.spread[classes]
        return sds.sum(axis=1) + _CONFIDENCE * probabilities.max(axis=1)

    def doubt(self, latents: Latents, probabilities: Array) -> Array:
        measures = self.reference.measure(latents, probabilities.argmax(axis=1))
        past = np.maximum(self.score(measures, probabilities) - self.limit, 0)
        return np.minimum((past / _EDGE_FADE) ** 2, _MOST_EDGE_DOUBT)


@dataclass(frozen=True)
class Familiarity:
    far: Far
    edge: Edge | None = None

    @property
    def member(self) -> str:
        """Whose latents it judges."""
        return self.far.reference.member

    def judge(self, latents: dict[str, Latents], probabilities: Array) -> tuple[Array, Array]:
        """[N] each: the doubt, and the distance from other rows as a multiple of the usual one.

        The doubt is 0 for a familiar row, and passes 1 where nothing is known of a row.
        """
        own, classes = latents[self.member], probabilities.argmax(axis=1)
        excess = self.far.excess(self.far.reference.measure(own, classes), classes)
        at_edge = self.edge.doubt(own, probabilities) if self.edge else 0.0
        return np.maximum(self.far.doubt(excess), at_edge), np.exp(excess)


@dataclass(frozen=True)
class Gauged:
    familiarity: Familiarity
    distances: Array  # [validated rows]: as `judge` gives them, with each row itself left out


def gauge_rows(
    data: TrainingData, labelled: Labelled, source: Source, views: list[str], given: Array | None
) -> Gauged:
    """`given` holds the validated rows' held-out probabilities, or is None for a target.

    The `views` are those in which a far row and the edge of a class are sought.
    """
    rows, count = labelled.rows[:_REFERENCE_ROWS], len(labelled.folds)
    if given is None or data.labels is None:
        labels, given = np.zeros(len(rows), int), np.ones((count, 1))
    else:
        labels = data.labels[rows]
    latents, named, classes = source.latents_at(data.values, rows), given.argmax(1), given.shape[1]
    held = Latents(latents.mean[:count], latents.variance[:count], latents.draws[:count])

    def measured(kind: str) -> tuple[Reference, Array]:
        view = source.view(kind)
        points = turned(latents.mean[: _REFERENCE_NUMBERS // view.shape[-1]], view)
        own = labels[: len(points)]
        distinct = np.unique(np.c_[points.round(8), own], axis=0, return_index=True)[1]
        known = Reference(source.name, view, ByClass.of(points[distinct], own[distinct], classes))
        return known, known.measure(held, named, skip_copies=True)

    # A few rows show little of the tail, so their limits are wider.
    reference, measures = measured(views[0])
    far = Far(reference, _by_class(measures, named, classes, 30)[:, 0], 0.0)
    excess = far.excess(measures, named)
    far = replace(far, limit=max(float(np.quantile(excess, 1 - _FAR_SHARE)), 0.05) + 3 / count)
    if classes == 1:
        return Gauged(Familiarity(far), np.exp(excess))
    reference, measures = measured(views[1])
    usual = _by_class(measures, named, classes, 3)
    variance = _by_class((measures - usual[named]) ** 2, named, classes, 10)
    edge = Edge(reference, usual, np.sqrt(variance + _LEAST_SPREAD**2), 0.0)
    limit = float(np.quantile(edge.score(measures, given), 1 - _EDGE_SHARE)) + 20 / count
    return Gauged(Familiarity(far, replace(edge, limit=limit)), np.exp(excess))


def _by_class(values: Array, classes: Array, count: int, pull: float) -> Array:
    """Means [C, K] of values [N, K], each drawn towards that of all classes by `pull` rows."""
    members = np.eye(count)[:, classes]
    return (members @ values + pull * values.mean(axis=0)) / (members.sum(axis=1)[:, None] + pull)
