"""A voter is one classifier on one view of the rows, with calibrated probabilities (eq. 17)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from engplvm.arrays import Array
from engplvm.classification.classifiers import Classifier
from engplvm.supervision.learners import Setting
from engplvm.supervision.views import over_draws, viewed

_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Trained:
    """A classifier that copes with classes it has no rows of."""

    classifier: Classifier | None  # None if it saw fewer than two classes
    seen: Array  # [C] bool

    @classmethod
    def fit(
        cls,
        fit: Callable[[Array, Array, Setting], Classifier],
        setting: Setting,
        points: Array,
        labels: Array,
        classes: int,
    ) -> "Trained":
        seen = np.bincount(labels, minlength=classes) > 0
        if seen.sum() < 2:
            return cls(None, seen)
        return cls(fit(points, (np.cumsum(seen) - 1)[labels], setting), seen)

    def scores(self, draws: Array) -> Array:
        """[N, J, C] for draws [N, J, Q]. An unseen class scores a little below the worst."""
        if self.classifier is None or not len(draws):
            return np.tile(1.0 * self.seen, (*draws.shape[:2], 1))
        known = over_draws(self.classifier.predict, draws, max(2000, len(self.seen) ** 2))
        scores = np.repeat(known.min(axis=2, keepdims=True) - 1, len(self.seen), axis=2)
        scores[..., self.seen] = known
        return scores


def calibrated(slope: float, scores: Array) -> Array:
    """[N, C]: the log of the mean probability over each row's draws, from scores [N, J, C]."""
    return np.log(np.maximum(softmax(slope * scores, axis=2).mean(axis=1), _LEAST_PROBABILITY))


@dataclass(frozen=True)
class Voter:
    member: str
    view: Array
    trained: Trained
    slope: float

    def log_probabilities(self, draws: Array) -> Array:
        return calibrated(self.slope, self.trained.scores(viewed(draws, self.view)))
