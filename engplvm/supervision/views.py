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
from engplvm.prediction.projection import Latents, in_blocks
from engplvm.prediction.units import Units
from engplvm.supervision.design import Design
from engplvm.supervision.folds import Labelled

COLUMNS = "columns"  # stands for the design where a member's name is wanted
MOST_COLUMNS = 60  # that are given a lengthscale each

_FAINT = 0.1  # of a column's variance: an axis weaker than this is not whitened in full
_LEADING_AXES = 20
_FAR = 4.0  # times the typical radius of the points


class Seen(NamedTuple):
    view: Array
    points: Array  # [labelled rows, Q]: posterior means, which teach
    draws: Array  # [validated rows, J, Q], by which rows are judged


@dataclass(frozen=True)
class Source:
    """A member with its units, or the design."""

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
        if self.design:
            return self.design.latents(values)
        assert self.member and self.units
        return latents_of(self.member, self.units.to_model(values))

    def latents_at(self, values: Matrix, rows: Array) -> Latents:
        """A table that is too wide for a design is read a few rows at a time."""
        if self.design:
            return self.latents(values[rows])
        return in_blocks(lambda some: self.latents(values[some]), rows, values.shape[1])

    def view(self, kind: str) -> Array:
        """[Q, axes], or [Q] for a stretch, after which the total variance is about 1."""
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

        def means(rows: Array) -> Array:
            return viewed(self.latents(values[rows]).mean, view)

        points = [viewed(first.mean, view)]
        if len(labelled.rows) > count:
            points.append(in_blocks(means, labelled.rows[count:], values.shape[1]))
        spread = np.any(first.draws != first.draws[:, :1])
        return Seen(view, np.vstack(points), viewed(first.draws[:, : None if spread else 1], view))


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
    axes = _LEADING_AXES if kind == "leading" else None
    wanted[axes or len(wanted) :] = 0
    if kind == "whitened":
        strength = wanted * len(member.noise) / (wanted.sum() + 1e-100)
        wanted = strength / (strength + _FAINT)
    view = np.sqrt(wanted / (wanted.sum() * variance + 1e-100))
    return np.diag(view)[:, :axes] if axes else view


def _design_view(design: Design, kind: str) -> Array:
    loadings = design.model.loadings
    if kind == "plain":
        return np.full(loadings.shape[1], (np.sum(loadings**2) + design.model.noise.sum()) ** -0.5)
    stretch = 1 / design.channels.span if kind == "ranged" else np.ones(loadings.shape[1])
    _, sds, axes = np.linalg.svd(loadings * stretch, full_matrices=False)
    if kind == "whitened":
        sds, axes = sds[:_LEADING_AXES], axes[:_LEADING_AXES]
        return axes.T / (sds + 1e-100) / np.sqrt(len(sds))
    return stretch[:, None] * axes.T / (np.linalg.norm(sds) + 1e-100)
