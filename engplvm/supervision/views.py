"""What a voter sees of the rows: a member's latents or the columns, stretched and turned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.matrix import Matrix
from engplvm.prediction.answerers import Projector, latents_of
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.linear import LinearModel
from engplvm.prediction.projection import DRAWS_A_ROW, Latents, in_blocks
from engplvm.prediction.units import Units
from engplvm.supervision.curves import shifted
from engplvm.supervision.design import Design
from engplvm.supervision.folds import Labelled

# The sources that are no member: the design, its curves' shapes, and a wide table's best channels.
COLUMNS, SHAPES, STRONGEST = "columns", "shapes", "strongest"
LEADING_AXES = 20
MOST_COLUMNS = 60  # that are given a lengthscale each

_FAINT = 0.1  # of a column's variance: an axis weaker than this is not whitened in full
_FAR = 4.0  # times the typical radius of the points


class Seen(NamedTuple):
    view: Array
    points: Array  # [labelled rows, Q]: posterior means, which teach
    draws: Array  # [validated rows, J, Q], by which rows are judged


@dataclass(frozen=True)
class Source:
    """A member with its units, or a design. A design with units is one of scores."""

    name: str
    member: Projector | None = None
    units: Units | None = None
    design: Design | None = None

    @property
    def is_curved(self) -> bool:
        if not isinstance(self.member, CurvedMember):
            return False
        return not kernel_named(self.member.mapping.kernel).is_linear

    def latents(self, values: Array) -> Latents:
        if self.design and self.units:
            return self.design.latents(self.units.to_model(values))
        if self.design:
            return design_latents(self.design, values)[self.name]
        assert self.member and self.units
        return latents_of(self.member, self.units.to_model(values))

    def latents_at(self, values: Matrix, rows: Array) -> Latents:
        """A wide table is read a few rows at a time."""
        if self.name == COLUMNS:
            return self.latents(values[rows])

        def with_all_draws(some: Array) -> Latents:
            found = self.latents(values[some])
            draws = np.broadcast_to(found.draws, (len(some), DRAWS_A_ROW, found.mean.shape[1]))
            return Latents(found.mean, found.variance, draws)

        return in_blocks(with_all_draws, rows, values.shape[1])

    def view(self, kind: str) -> Array:
        """[Q, axes], or [Q] for a stretch, after which the total variance is about 1."""
        if self.design and self.design.shapes and self.name == SHAPES:
            axes = self.design.shapes.axes.shape[1]
            return np.full(axes, axes**-0.5)
        if self.design:
            return _design_view(self.design, kind)
        if isinstance(self.member, CurvedMember):
            wanted, variance = self.member.effects().sum(axis=1), self.member.anchors.var(axis=0)
            return np.sqrt(wanted / (wanted @ variance + 1e-100))
        assert self.member
        return _linear_view(self.member, kind)

    def see(self, kind: str, values: Matrix, labelled: Labelled) -> Seen:
        view, count = self.view(kind), len(labelled.folds)
        first = self.latents_at(values, labelled.validated)

        points = [viewed(first.mean, view)]
        if len(labelled.rows) > count:
            points.append(self._points(view, values, labelled.rows[count:]))
        spread = np.any(first.draws != first.draws[:, :1])
        return Seen(view, np.vstack(points), viewed(first.draws[:, : None if spread else 1], view))

    def shifted_copies(self, view: Array, values: Matrix, rows: Array) -> Array:
        """[N, copies, Q]: the rows as they are, and then moved each way by each of the shifts."""
        assert self.design
        shifts = [0, *self.design.shifts, *(-by for by in self.design.shifts)]
        return np.stack([self._points(view, values, rows, by) for by in shifts], axis=1)

    def _points(self, view: Array, values: Matrix, rows: Array, shift: int = 0) -> Array:
        def means(some: Array) -> Array:
            return viewed(self.latents(shifted(values[some], shift)).mean, view)

        return in_blocks(means, rows, values.shape[1])


def design_latents(design: Design, values: Array) -> dict[str, Latents]:
    """By the name of each source that the design gives."""
    columns = design.latents(values)
    return {COLUMNS: columns} | ({SHAPES: design.shapes.latents(columns)} if design.shapes else {})


def turned(latents: Array, view: Array) -> Array:
    return latents * view if view.ndim == 1 else latents @ view


def viewed(latents: Array, view: Array) -> Array:
    """Latents [..., Q] as a voter sees them. Far ones are pulled in, or they would rule it."""
    points = turned(latents, view)
    beyond = np.maximum(np.linalg.norm(points, axis=-1, keepdims=True) / _FAR, 1)
    return points * (1 + np.log(beyond)) / beyond


def over_draws(predict: Callable[[Array], Array], draws: Array, numbers_a_point: int) -> Array:
    """[N, J, outputs] for draws [N, J, Q]. A row whose draws are all one is worked out once."""
    spread = np.any(draws != draws[:, :1], axis=(1, 2))
    points = np.r_[draws[~spread, 0], draws[spread].reshape(-1, draws.shape[2])]
    once, each = np.split(in_blocks(predict, points, numbers_a_point), [np.sum(~spread)])
    answers = np.empty((*draws.shape[:2], once.shape[1]))
    answers[~spread], answers[spread] = once[:, None], each.reshape(-1, *answers.shape[1:])
    return answers


def _linear_view(member: LinearModel, kind: str) -> Array:
    """ "plain" stretches each axis by its effect on the columns, so unused axes vanish."""
    wanted, variance = np.sum(member.loadings**2, axis=1), member.mean_variance()
    if kind == "columns" and member.loadings.shape[1] > MOST_COLUMNS:
        kind = "leading"
    if kind == "columns":
        return member.loadings / np.sqrt(wanted @ variance + 1e-100)
    axes = LEADING_AXES if kind == "leading" else None
    wanted[axes or len(wanted) :] = 0
    if kind == "whitened":
        strength = wanted * len(member.noise) / (wanted.sum() + 1e-100)
        wanted = strength / (strength + _FAINT)
    view = np.sqrt(wanted / (wanted.sum() * variance + 1e-100))
    return np.diag(view)[:, :axes] if axes else view


def _design_view(design: Design, kind: str) -> Array:
    """New rows lie nearer the centre of the principal components than the rows that chose them.

    So "all ranged", which keeps every channel, is the view in which to compare the two.
    """
    loadings, ranged = design.model.loadings, kind in ("ranged", "all ranged")
    stretch = 1 / design.channels.span if ranged else np.ones(loadings.shape[1])
    if kind in ("plain", "all ranged"):
        return stretch / np.sqrt(stretch**2 @ (np.sum(loadings**2, axis=0) + design.model.noise))
    _, sds, axes = np.linalg.svd(loadings * stretch, full_matrices=False)
    if kind == "whitened":
        sds, axes = sds[:LEADING_AXES], axes[:LEADING_AXES]
        return axes.T / (sds + 1e-100) / np.sqrt(len(sds))
    return stretch[:, None] * axes.T / (np.linalg.norm(sds) + 1e-100)
