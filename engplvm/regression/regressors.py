"""Regressors of points. The target that they see has a mean near 0 and an sd near 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import squared_distances
from engplvm.regression.relevance import KERNEL
from engplvm.runtime import records
from engplvm.supervision.forest import KEPT_STEP, KEPT_TREES, SCORED_STEP, SCORED_TREES, Forest
from engplvm.supervision.learners import Learner, Setting
from engplvm.supervision.local import nearest, place_among
from engplvm.supervision.process import Process


class Regressor(Learner):
    """The family that a stored regressor is restored from."""


@dataclass(frozen=True)
class Ridge(Regressor):
    weights: Array
    intercept: float
    kind: str = "ridge"

    settings = tuple((penalty,) for penalty in (1, 100, 10, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6))

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        centre = points.mean(axis=0)
        centred, penalty = points - centre, setting[0] * np.eye(len(centre))
        weights = np.linalg.solve(centred.T @ centred + penalty, centred.T @ truth)
        return cls(weights, truth.mean() - centre @ weights)

    def predict(self, points: Array) -> Array:
        return points @ self.weights[:, None] + self.intercept


@dataclass(frozen=True)
class SmoothProcess(Regressor):
    """A Gaussian process with a lengthscale for each axis. Its setting is the noise and those."""

    process: Process
    kind: str = "gp"

    settings = ((0.05, 2.0),)

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls(Process.fit(KERNEL, np.array(setting[1:]), setting[0], points, truth[:, None]))

    def predict(self, points: Array) -> Array:
        return self.process.predict(points)


@dataclass(frozen=True)
class RoughProcess(Regressor):
    """A Gaussian process with an exponential kernel."""

    process: Process
    kind: str = "kernel_ridge"

    settings = ((0.1,), (0.01,), (1,))

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls(Process.fit("exponential", np.array([2.0]), setting[0], points, truth[:, None]))

    def predict(self, points: Array) -> Array:
        return self.process.predict(points)


@dataclass(frozen=True)
class LocalPlanes(Regressor):
    """The target as one more column of each row's local plane."""

    points: Array
    truth: Array
    count: int
    noise: float
    kind: str = "local"

    settings = ((30, 1.0), (30, 0.01), (8, 1.0))
    most_rows = 20_000

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls(points, truth, int(setting[0]), setting[1])

    def predict(self, points: Array) -> Array:
        near = nearest(squared_distances(points, self.points), self.count)
        weights, _ = place_among(points, self.points[near], self.noise)
        return np.sum(weights * self.truth[near], axis=1, keepdims=True)


@dataclass(frozen=True)
class Trees(Regressor):
    """Grown in full, with twice a classifier's trees: a mean of single rows needs many."""

    forest: Forest
    kind: str = "forest"

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting, trees: int = SCORED_TREES) -> Self:
        return cls(Forest.grow(points, truth, 2 * trees, tried=0.6, leaf=1))

    @classmethod
    def fit_to_keep(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls.fit(points, truth, setting, KEPT_TREES)

    def predict(self, points: Array) -> Array:
        return self.forest.predict(points)


@dataclass(frozen=True)
class BoostedTrees(Regressor):
    forest: Forest
    mean: float
    kind: str = "boosting"

    settings = ((4, 4), (20, 6))  # the sum of the steps, and the depth

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting, step: float = SCORED_STEP) -> Self:
        (reach, depth), mean = setting, truth.mean()
        forest = Forest.boost(points, truth[:, None] - mean, int(reach / step), reach, int(depth))
        return cls(forest, mean)

    @classmethod
    def fit_to_keep(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls.fit(points, truth, setting, KEPT_STEP)

    def predict(self, points: Array) -> Array:
        return self.forest.predict(points) + self.mean


REGRESSORS: dict[str, type[Regressor]] = {
    each.kind: each
    for each in (Ridge, SmoothProcess, RoughProcess, LocalPlanes, Trees, BoostedTrees)
}
records.register_family(Regressor, lambda record: REGRESSORS[record["kind"]])  # type: ignore[type-abstract]
