"""Classifiers of points.

Each is given labels 0 to C - 1, with every class present. Its scores [P, C] are roughly log
probabilities, and are calibrated afterwards.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import minimize

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named, squared_distances
from engplvm.numerics.linalg import inverse_factor
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.supervision.forest import KEPT_STEP, KEPT_TREES, SCORED_STEP, SCORED_TREES, Forest
from engplvm.supervision.learners import Learner, Setting, unchecked
from engplvm.supervision.local import ByClass, nearest, place_among
from engplvm.supervision.process import Process

_MCMC_ROWS, _MCMC_DRAWS = 150, 30  # it is cubic in the rows, and is fitted 16 times a member
_WHOLE_GRAM_ROWS = 4000  # our kernel is quicker than libsvm's, but takes N² of memory
_LOCAL_CLASSES = 3  # the nearest ones; the others are judged by their nearest row alone


class Classifier(Learner):
    """The family that a stored classifier is restored from."""


@dataclass(frozen=True)
class Svm(Classifier):
    lengthscale: float
    points: Array  # the support vectors, by class
    ends: Array
    weights: Array
    intercepts: Array
    kind: str = "svm"

    settings: ClassVar[Sequence[Setting]] = ((0.7, 10), (1.5, 1), (1.5, 30), (0.3, 10))
    most_rows = 10_000

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting, tolerance: float = 0.05) -> Self:
        svm = _fit_svc(points, truth, setting, tolerance)
        sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips the two-class case
        ends, weights = np.cumsum(svm.n_support_), sign * svm.dual_coef_.T
        return cls(setting[0], points[svm.support_], ends, weights, sign * svm.intercept_)

    @classmethod
    def fit_to_keep(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls.fit(points, truth, setting, tolerance=0.003)

    def predict(self, points: Array) -> Array:
        """A class scores the margin of its worst duel with another."""
        scaled, classes = (
            (points / self.lengthscale, self.points / self.lengthscale),
            len(self.ends),
        )
        k = kernel_named("rbf").covariance(*scaled)
        by_class = itertools.starmap(slice, itertools.pairwise([0, *self.ends]))
        sums = np.array([self.weights[part].T @ k[:, part].T for part in by_class])
        first, second = np.triu_indices(classes, 1)
        duels = sums[first, second - 1] + sums[second, first] + self.intercepts[:, None]
        margins = np.full((classes, classes, len(points)), np.inf)
        margins[first, second], margins[second, first] = duels, -duels
        return 2 * margins.min(axis=1).T


@dataclass(frozen=True)
class ShiftedSvm(Svm):
    """It learns again from its support vectors and their shifted copies.

    These are the virtual support vectors of Schölkopf, Burges and Vapnik (1996). It is fitted to
    points [N, copies, Q], whose first copy is the row as it is.
    """

    kind: str = "shifted_svm"

    settings = Svm.settings[:1]

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting, tolerance: float = 0.05) -> Self:
        support = np.sort(_fit_svc(points[:, 0], truth, setting, 0.05).support_)
        copies = points.shape[1] - 1
        copied = support[: (cls.most_rows - len(support)) // copies]
        taught = np.vstack([points[support, 0], *points[copied, 1:]])
        labels = np.r_[truth[support], np.repeat(truth[copied], copies)]
        return super().fit(taught, labels, setting, tolerance)


def _fit_svc(points: Array, truth: Array, setting: Setting, tolerance: float) -> Any:
    from sklearn.svm import SVC

    scaled, cost = points / setting[0], setting[1]
    with unchecked():
        if len(points) > _WHOLE_GRAM_ROWS:
            return SVC(C=cost, gamma=0.5, tol=tolerance).fit(scaled, truth)
        gram = kernel_named("rbf").covariance(scaled, scaled)
        return SVC(C=cost, kernel="precomputed", tol=tolerance).fit(gram, truth)


@dataclass(frozen=True)
class KernelRidge(Classifier):
    """GP regression on the classes' indicators, with an exponential kernel."""

    process: Process
    kind: str = "kernel_ridge"

    settings = ((0.3,), (0.02,), (2,))

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        indicators = np.eye(truth.max() + 1)[truth]
        return cls(Process.fit("exponential", np.array([2.0]), setting[0], points, indicators))

    def predict(self, points: Array) -> Array:
        return 5 * self.process.predict(points)


@dataclass(frozen=True)
class Logistic(Classifier):
    weights: Array
    intercepts: Array
    kind: str = "logistic"

    settings = ((10,), (1,), (100,), (1000,))

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        """Not scikit-learn's, which spends most of so small a fit on its own set-up."""
        indicators, inputs = np.eye(truth.max() + 1)[:, truth], np.c_[points, np.ones(len(points))]
        penalty = np.r_[np.full(points.shape[1], 1 / setting[0]), 0]
        # In these units the loss curves about equally along every axis.
        units = (0.1 * np.sum(inputs**2, axis=0) + penalty) ** -0.5

        def loss(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(-1, len(units)) * units
            scores = weights @ inputs.T
            scores -= scores.max(axis=0)
            chances = np.exp(scores)
            totals, pull = chances.sum(axis=0), penalty * weights
            value = np.log(totals).sum() - np.vdot(indicators, scores) + np.vdot(pull, weights) / 2
            return value, (((chances / totals - indicators) @ inputs + pull) * units).ravel()

        start, options = np.zeros(len(indicators) * len(units)), {"ftol": 1e-5, "maxiter": 100}
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        weights = (found.reshape(-1, len(units)) * units).T
        return cls(weights[:-1], weights[-1])

    def predict(self, points: Array) -> Array:
        scores = points @ self.weights + self.intercepts
        return scores if scores.shape[1] > 1 else scores * [-0.5, 0.5]


@dataclass(frozen=True)
class Gaussians(Classifier):
    """One Gaussian a class, its covariance drawn towards the pooled one and towards a sphere."""

    means: Array
    roots: Array
    heights: Array
    kind: str = "gaussian"

    settings = tuple(itertools.product((1, 0.5, 0.02), (0.4, 0.05, 0.002)))

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        (pooling, rounding), counts, identity = setting, np.bincount(truth), np.eye(points.shape[1])
        means = np.array([points[truth == label].mean(axis=0) for label in range(len(counts))])
        residuals = points - means[truth]
        pooled, roots, heights = residuals.T @ residuals / len(points), [], []
        for label, count in enumerate(counts):
            own = residuals[truth == label]
            covariance = (1 - pooling) * own.T @ own / count + pooling * pooled
            sphere = (covariance.trace() + 1e-4) / len(identity) * identity
            root, log_determinant = inverse_factor((1 - rounding) * covariance + rounding * sphere)
            roots.append(root.T)
            heights.append(np.log(count) - 0.5 * log_determinant)
        return cls(means, np.array(roots), np.array(heights))

    def predict(self, points: Array) -> Array:
        pairs = zip(self.means, self.roots, strict=True)
        distances = np.column_stack([np.sum(((points - m) @ root) ** 2, 1) for m, root in pairs])
        log_joint = self.heights - 0.5 * distances
        # Real classes have heavier tails than Gaussians, so large odds are tamed.
        return -2 * np.log1p(log_joint.max(axis=1, keepdims=True) - log_joint)


@dataclass(frozen=True)
class Neighbours(Classifier):
    """By the mean distance to a class's nearest rows."""

    rows: ByClass
    count: int
    kind: str = "neighbours"

    settings = ((3,), (1,), (10,))
    most_rows = 20_000

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls(ByClass.of(points, truth), int(setting[0]))

    def predict(self, points: Array) -> Array:
        distances = []
        for rows in self.rows.each():
            squares = squared_distances(points, rows)
            near = np.take_along_axis(squares, nearest(squares, self.count), axis=1)
            distances.append(np.sqrt(np.maximum(near, 0) + 1e-4).mean(axis=1))
        return -5 * np.log(np.column_stack(distances))


@dataclass(frozen=True)
class LocalPlanes(Classifier):
    """By a row's misfit under a local plane of each class."""

    rows: ByClass
    count: int
    noise: float
    kind: str = "local"

    settings = ((20, 0.5), (3, 1.0))
    most_rows = 20_000

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls(ByClass.of(points, truth), int(setting[0]), setting[1])

    def predict(self, points: Array) -> Array:
        classes = self.rows.each()
        squares = [squared_distances(points, rows) for rows in classes]
        misfits = np.maximum(np.column_stack([each.min(axis=1) for each in squares]), 0)
        close = nearest(misfits, _LOCAL_CLASSES)
        for label, rows in enumerate(classes):
            asked = np.any(close == label, axis=1)
            neighbours = rows[nearest(squares[label][asked], self.count)]
            misfits[asked, label] = place_among(points[asked], neighbours, self.noise)[1]
        return -2.5 * np.log(misfits + 1e-4)


@dataclass(frozen=True)
class Trees(Classifier):
    forest: Forest
    kind: str = "forest"

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting, trees: int = SCORED_TREES) -> Self:
        return cls(Forest.grow(points, truth, trees, tried=0.4, leaf=1))

    @classmethod
    def fit_to_keep(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls.fit(points, truth, setting, KEPT_TREES)

    def predict(self, points: Array) -> Array:
        return np.log(self.forest.predict(points) + 0.02)


@dataclass(frozen=True)
class BoostedTrees(Classifier):
    """By least squares on the classes' indicators."""

    forest: Forest
    shares: Array
    kind: str = "boosting"

    settings = ((6, 3),)  # the sum of the steps, and the depth

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting, step: float = SCORED_STEP) -> Self:
        (reach, depth), indicators = setting, np.eye(truth.max() + 1)[truth]
        shares = indicators.mean(axis=0)
        forest = Forest.boost(points, indicators - shares, int(reach / step), reach, int(depth))
        return cls(forest, shares)

    @classmethod
    def fit_to_keep(cls, points: Array, truth: Array, setting: Setting) -> Self:
        return cls.fit(points, truth, setting, KEPT_STEP)

    def predict(self, points: Array) -> Array:
        return np.log(np.maximum(self.forest.predict(points) + self.shares, 0) + 0.05)


@dataclass(frozen=True)
class BayesianProcess(Classifier):
    model: Record  # as the MCMC package stores it
    kind: str = "gp_mcmc"

    @classmethod
    def fit(cls, points: Array, truth: Array, setting: Setting) -> Self:
        from engplvm.mcmc.classifier import McmcClassifier

        classifier = McmcClassifier(max_rows=_MCMC_ROWS, draws=_MCMC_DRAWS)
        return cls(classifier.fit(points, truth).to_record())

    def predict(self, points: Array) -> Array:
        from engplvm.mcmc.classifier import McmcClassifier

        return np.log(McmcClassifier.from_record(self.model).predict_proba(points) + 1e-12)


CLASSIFIERS: dict[str, type[Classifier]] = {
    each.kind: each
    for each in (
        Svm,
        ShiftedSvm,
        KernelRidge,
        Logistic,
        Gaussians,
        Neighbours,
        LocalPlanes,
        Trees,
        BoostedTrees,
        BayesianProcess,
    )
}
records.register_family(Classifier, lambda record: CLASSIFIERS[record["kind"]])  # type: ignore[type-abstract]
