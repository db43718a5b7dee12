"""Voters fused into one answer: by stacking, by majority vote or by evidence weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import log_softmax

from engplvm.arrays import Array
from engplvm.classification.calibration import fit_slope, soft_targets
from engplvm.classification.voters import Voter
from engplvm.prediction.projection import Latents
from engplvm.supervision.familiarity import Familiarity

_PULL_TO_EQUAL_WEIGHTS, _PULL_TO_A_SUM_OF_ONE = 40.0, 1.0
_SPARE_VOTE = 0.5  # shared out by mean probability, which also breaks ties


@dataclass(frozen=True)
class Fusion:
    rule: str
    weights: Array  # [voters]
    slope: float
    offsets: Array  # [C]

    @classmethod
    def fit(cls, rule: str, opinions: Array, labels: Array, evidence_weights: Array) -> "Fusion":
        """From the voters' log probabilities [voters, N, C] for rows that they did not see."""
        voters, _, classes = opinions.shape
        if rule == "stacking":
            weights, offsets = _stack(opinions, labels)
            return cls(rule, weights, 1.0, offsets)
        weights = evidence_weights if rule == "evidence" else np.ones(voters)
        plain = cls(rule, weights / weights.sum(), 1.0, np.zeros(classes))
        slope, _ = fit_slope(plain.log_probabilities(opinions), labels)
        return cls(rule, plain.weights, slope, plain.offsets)

    def log_probabilities(self, opinions: Array) -> Array:
        if self.rule == "stacking":
            return log_softmax(np.tensordot(self.weights, opinions, 1) + self.offsets, axis=1)
        shares = np.tensordot(self.weights, np.exp(opinions), 1)
        if self.rule == "vote":
            votes = np.eye(len(self.offsets))[opinions.argmax(axis=2)].sum(axis=0)
            shares = votes + _SPARE_VOTE * shares
        return log_softmax(self.slope * np.log(shares), axis=1)


def _stack(opinions: Array, labels: Array) -> tuple[Array, Array]:
    """Weights of 0 or more on the voters' log probabilities, and an offset for each class."""
    voters, _, classes = opinions.shape
    targets = soft_targets(labels, classes, 0.5)
    prior = np.r_[np.full(voters, 1 / voters), np.zeros(classes)]
    unequal = np.eye(voters) - 1 / voters
    pull = block_diag(_PULL_TO_EQUAL_WEIGHTS * unequal + _PULL_TO_A_SUM_OF_ONE, np.eye(classes))

    def loss(point: Array) -> tuple[float, Array]:
        fused = Fusion("stacking", point[:voters], 1.0, point[voters:]).log_probabilities(opinions)
        errors, away = np.exp(fused) - targets, point - prior
        gradient = np.r_[np.tensordot(opinions, errors, 2), errors.sum(axis=0)]
        return 0.5 * away @ pull @ away - np.vdot(targets, fused), gradient + pull @ away

    bounds = [(0, None)] * voters + [(None, None)] * classes
    point = minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    return point[:voters], point[voters:]


@dataclass(frozen=True)
class Committee:
    voters: list[Voter]
    fusion: Fusion
    class_shares: Array  # [C]
    familiarity: Familiarity | None
    validated_rows: Array
    held_out: Array  # [validated rows, C]: their log probabilities with their own labels hidden

    def predict(self, latents: dict[str, Latents], blank: Array) -> tuple[Array, Array | None]:
        """[N, C] probabilities, and [N] whether each row is unfamiliar.

        With doubt the probabilities fall back to the classes' shares. A `blank` row gets those.
        """
        opinions = [voter.log_probabilities(latents[voter.member].draws) for voter in self.voters]
        probabilities = np.exp(self.fusion.log_probabilities(np.array(opinions)))
        probabilities[blank] = self.class_shares
        if self.familiarity is None:
            return probabilities, None
        doubt, _ = self.familiarity.judge(latents, probabilities)
        probabilities += np.minimum(doubt, 1)[:, None] * (self.class_shares - probabilities)
        return probabilities, (doubt > 0) & ~blank
