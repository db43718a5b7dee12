"""A voter is one classifier on one member's latents, with calibrated probabilities (eq. 17)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from engplvm.arrays import Array
from engplvm.classification.classifiers import CLASSIFIERS
from engplvm.prediction.projection import in_blocks
from engplvm.runtime.records import Record

_FAR = 4.0  # times the typical radius of the latents
_LEAST_PROBABILITY = 1e-12


def viewed(latents: Array, view: Array) -> Array:
    """Latents [..., Q] as a classifier sees them. Far ones are pulled in, or they would rule it."""
    points = latents @ view
    beyond = np.maximum(np.linalg.norm(points, axis=-1, keepdims=True) / _FAR, 1)
    return points * (1 + np.log(beyond)) / beyond


@dataclass(frozen=True)
class Trained:
    """A classifier that copes with classes it has no rows of."""

    classifier: str
    state: Record | None  # None if it saw fewer than two classes
    seen: Array  # [C] bool

    @classmethod
    def fit(
        cls, classifier: str, setting: Any, points: Array, labels: Array, classes: int
    ) -> "Trained":
        seen = np.bincount(labels, minlength=classes) > 0
        if seen.sum() < 2:
            return cls(classifier, None, seen)
        state = CLASSIFIERS[classifier].fit(points, (np.cumsum(seen) - 1)[labels], *setting)
        return cls(classifier, state, seen)

    def scores(self, points: Array) -> Array:
        """[P, C]. An unseen class scores a little below the worst."""
        if self.state is None or not len(points):
            return np.tile(1.0 * self.seen, (len(points), 1))
        state, score = self.state, CLASSIFIERS[self.classifier].score
        known = in_blocks(lambda block: score(state, block), points, max(2000, len(self.seen) ** 2))
        scores = np.repeat(known.min(axis=1, keepdims=True) - 1, len(self.seen), axis=1)
        scores[:, self.seen] = known
        return scores

    def log_probabilities(self, slope: float, draws: Array) -> Array:
        """[N, C]: the log of the mean probability over each row's draws [N, J, Q]."""
        probabilities = np.empty((len(draws), len(self.seen)))
        spread = np.any(draws != draws[:, :1], axis=(1, 2))
        for rows, points in (spread, draws[spread]), (~spread, draws[~spread, :1]):
            each = softmax(slope * self.scores(points.reshape(-1, draws.shape[2])), axis=1)
            probabilities[rows] = each.reshape(*points.shape[:2], len(self.seen)).mean(axis=1)
        return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


@dataclass(frozen=True)
class Voter:
    member: str
    view: Array  # [Q, Q]
    trained: Trained
    slope: float

    def log_probabilities(self, draws: Array) -> Array:
        return self.trained.log_probabilities(self.slope, viewed(draws, self.view))
