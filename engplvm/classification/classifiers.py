"""Classifiers of latent points, which have a total variance of about 1.

A fitted classifier is a record of arrays, so it is stored without pickles and applied without
scikit-learn. It is given labels 0 to C - 1, with every class present. Its scores [P, C] are
roughly log probabilities, and are calibrated afterwards.
"""

import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from engplvm.arrays import Array
from engplvm.classification import forest
from engplvm.gplvm.kernels import kernel_named, squared_distances
from engplvm.numerics.linalg import inverse_factor
from engplvm.runtime.records import Record

_RIDGE_LENGTHSCALE = 2.0
_MCMC_ROWS, _MCMC_DRAWS = 150, 30  # it is cubic in the rows, and is fitted 16 times a member


class Classifier(NamedTuple):
    fit: Callable[..., Record]  # (points, labels, *setting)
    score: Callable[[Record, Array], Array]
    settings: Sequence[tuple[Any, ...]]  # to choose from; the first is the safest


def _covariance(kernel: str, points: Array, others: Array, lengthscale: float) -> Array:
    return kernel_named(kernel)(points / lengthscale, others / lengthscale, np.zeros(0))[0]


def _fit_svm(points: Array, labels: Array, lengthscale: float, cost: float) -> Record:
    from sklearn.svm import SVC

    gram = _covariance("rbf", points, points, lengthscale)
    svm = SVC(C=cost, kernel="precomputed").fit(gram, labels)
    sign = -1 if len(svm.classes_) == 2 else 1  # scikit-learn flips the two-class case
    return {
        "lengthscale": lengthscale,
        "points": points[svm.support_],
        "ends": np.cumsum(svm.n_support_),
        "weights": sign * svm.dual_coef_.T,
        "intercepts": sign * svm.intercept_,
    }


def _score_svm(svm: Record, points: Array) -> Array:
    """A class scores the margin of its worst duel with another."""
    k, classes = _covariance("rbf", points, svm["points"], svm["lengthscale"]), len(svm["ends"])
    by_class = itertools.starmap(slice, itertools.pairwise([0, *svm["ends"]]))
    sums = np.array([svm["weights"][part].T @ k[:, part].T for part in by_class])
    first, second = np.triu_indices(classes, 1)
    duels = sums[first, second - 1] + sums[second, first] + svm["intercepts"][:, None]
    margins = np.full((classes, classes, len(points)), np.inf)
    margins[first, second], margins[second, first] = duels, -duels
    return 2 * margins.min(axis=1).T


def _fit_ridge(points: Array, labels: Array, noise: float) -> Record:
    """GP regression on the classes' indicators, with an exponential kernel."""
    indicators = np.eye(labels.max() + 1)[labels]
    shares = indicators.mean(axis=0)
    gram = _covariance("exponential", points, points, _RIDGE_LENGTHSCALE)
    gram.flat[:: len(gram) + 1] += noise
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    weights = cho_solve(factor, indicators - shares, check_finite=False)
    return {"points": points, "weights": weights, "shares": shares}


def _score_ridge(ridge: Record, points: Array) -> Array:
    k = _covariance("exponential", points, ridge["points"], _RIDGE_LENGTHSCALE)
    return 5 * (k @ ridge["weights"] + ridge["shares"])


def _fit_logistic(points: Array, labels: Array, cost: float) -> Record:
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore"):  # stopping early only regularises a little more
        fitted = LogisticRegression(C=cost).fit(points, labels)
    return {"weights": fitted.coef_.T, "intercepts": fitted.intercept_}


def _score_logistic(logistic: Record, points: Array) -> Array:
    scores = points @ logistic["weights"] + logistic["intercepts"]
    return scores if scores.shape[1] > 1 else scores * [-0.5, 0.5]


def _fit_gaussians(points: Array, labels: Array, pooling: float, rounding: float) -> Record:
    """One Gaussian a class, its covariance drawn towards the pooled one and towards a sphere."""
    counts, identity = np.bincount(labels), np.eye(points.shape[1])
    means = np.array([points[labels == label].mean(axis=0) for label in range(len(counts))])
    residuals = points - means[labels]
    pooled, roots, heights = residuals.T @ residuals / len(points), [], []
    for label, count in enumerate(counts):
        own = residuals[labels == label]
        covariance = (1 - pooling) * own.T @ own / count + pooling * pooled
        sphere = (covariance.trace() + 1e-4) / len(identity) * identity
        root, log_determinant = inverse_factor((1 - rounding) * covariance + rounding * sphere)
        roots.append(root.T)
        heights.append(np.log(count) - 0.5 * log_determinant)
    return {"means": means, "roots": np.array(roots), "heights": np.array(heights)}


def _score_gaussians(gaussians: Record, points: Array) -> Array:
    pairs = zip(gaussians["means"], gaussians["roots"], strict=True)
    distances = np.column_stack([np.sum(((points - m) @ root) ** 2, axis=1) for m, root in pairs])
    log_joint = gaussians["heights"] - 0.5 * distances
    # Real classes have heavier tails than Gaussians, so large odds are tamed.
    return -2 * np.log1p(log_joint.max(axis=1, keepdims=True) - log_joint)


def _fit_neighbours(points: Array, labels: Array, count: int) -> Record:
    order = np.argsort(labels, kind="stable")
    return {"points": points[order], "ends": np.cumsum(np.bincount(labels)), "count": count}


def _score_neighbours(neighbours: Record, points: Array) -> Array:
    """By the mean distance to a class's nearest rows."""
    distances = []
    for rows in np.split(neighbours["points"], neighbours["ends"][:-1]):
        squares, count = squared_distances(points, rows), min(neighbours["count"], len(rows))
        squares.partition(count - 1, axis=1)
        distances.append(np.sqrt(np.maximum(squares[:, :count], 0) + 1e-4).mean(axis=1))
    return -5 * np.log(np.column_stack(distances))


def _fit_mcmc(points: Array, labels: Array) -> Record:
    from engplvm.mcmc.classifier import McmcClassifier

    return McmcClassifier(max_rows=_MCMC_ROWS, draws=_MCMC_DRAWS).fit(points, labels).to_record()


def _score_mcmc(record: Record, points: Array) -> Array:
    from engplvm.mcmc.classifier import McmcClassifier

    return np.log(McmcClassifier.from_record(record).predict_proba(points) + 1e-12)


def _grid(*choices: Sequence[float]) -> list[tuple[float, ...]]:
    return list(itertools.product(*choices))


CLASSIFIERS = {
    "svm": Classifier(_fit_svm, _score_svm, _grid((0.7, 1.3, 2.2, 0.35), (10, 1, 100))),
    "kernel_ridge": Classifier(_fit_ridge, _score_ridge, _grid((0.3, 0.02, 2))),
    "logistic": Classifier(_fit_logistic, _score_logistic, _grid((10, 1, 100, 1000))),
    "gaussian": Classifier(
        _fit_gaussians, _score_gaussians, _grid((1, 0.5, 0.02), (0.4, 0.05, 0.002))
    ),
    "neighbours": Classifier(_fit_neighbours, _score_neighbours, _grid((3, 1, 10))),
    "forest": Classifier(forest.fit, forest.score, [()]),
    "gp_mcmc": Classifier(_fit_mcmc, _score_mcmc, [()]),
}
