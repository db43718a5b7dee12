"""Regressors weighed into one prediction, with its interval."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from engplvm.arrays import Array
from engplvm.prediction.projection import Latents
from engplvm.regression.intervals import COVERAGE, Signs, Widths
from engplvm.regression.regressors import Regressor
from engplvm.supervision.familiarity import Familiarity
from engplvm.supervision.views import over_draws, viewed

_PULL_TO_EQUAL_WEIGHTS = 3.0  # in rows' worth of the best voter's squared error
_FEW_DRAWS = 2.0  # a variance from four pairs of draws is a rough one: this is (t₄ / z)² at 95%


@dataclass(frozen=True)
class Target:
    """The training rows' targets, in the user's units."""

    mean: float
    sd: float
    low: float  # 95% of them lie between these
    high: float
    lowest: float

    @classmethod
    def of(cls, target: Array) -> "Target":
        known, tail = target[~np.isnan(target)], (1 - COVERAGE) / 2
        low, high = np.quantile(known, [tail, 1 - tail], method="weibull")
        return cls(known.mean(), known.std(), low, high, known.min())

    def standardised(self, target: Array | float) -> Array:
        return (np.asarray(target) - self.mean) / self.sd

    def possible(self, predicted: Array) -> Array:
        """An amount that was never negative is not predicted to be."""
        return np.maximum(predicted, 0) if self.lowest >= 0 else predicted

    def interval(self, centre: Array, half_width: Array) -> Array:
        """[3, N] in the user's units: the prediction, and its low and high ends."""
        return self.possible(self.mean + self.sd * (centre + np.outer([0, -1, 1], half_width)))


@dataclass(frozen=True)
class Voter:
    member: str
    view: Array
    regressor: Regressor

    def opinions(self, draws: Array) -> Array:
        return opinions_of(self.regressor, viewed(draws, self.view))


def opinions_of(regressor: Regressor, draws: Array) -> Array:
    """[N, 2]: the mean and sd of the predictions at each row's draws [N, J, Q]."""
    each = over_draws(regressor.predict, draws, 2000)[..., 0]
    return np.c_[each.mean(axis=1), each.std(axis=1)]


def fit_weights(errors: Array) -> Array:
    """Weights of 0 or more that sum to 1, from the voters' errors [voters, N] on unseen rows."""
    voters, least = len(errors), np.mean(errors**2, axis=1).min() + 1e-30
    system = np.r_[errors.T / np.sqrt(least), np.sqrt(_PULL_TO_EQUAL_WEIGHTS) * np.eye(voters)]
    # The minimum of a quadratic form over the simplex is this solution, rescaled.
    weights = nnls(np.r_[system, np.ones((1, voters))], np.r_[np.zeros(len(system)), 1.0])[0]
    return weights / weights.sum()


def consensus(
    weights: Array, opinions: Array, distances: Array, target: Target
) -> tuple[Array, Signs]:
    """The standardised prediction [N] from opinions [voters, N, 2], and the signs of its error."""
    centre, from_gaps = np.tensordot(weights, opinions, 1).T
    disagreement = weights @ (opinions[..., 0] - centre) ** 2
    size = np.maximum(centre - target.standardised(target.lowest), 0)
    hints = np.c_[np.ones(len(centre)), disagreement, distances**2, size**2]
    return centre, Signs(hints, _FEW_DRAWS * from_gaps**2)


@dataclass(frozen=True)
class Panel:
    voters: list[Voter]
    weights: Array
    widths: Widths
    target: Target
    familiarity: Familiarity
    validated_rows: Array
    held_out: Array  # [3, validated rows]: what they were told with their own targets hidden

    def predict(self, latents: dict[str, Latents], blank: Array) -> tuple[Array, Array]:
        """[3, N] predictions and their intervals, and [N] whether each row is unfamiliar.

        With doubt the interval widens to hold the training rows' targets too. Only then does the
        prediction fall back to their mean, since a trend often holds some way past the rows that
        showed it. A `blank` row gets just those.
        """
        opinions = np.array([voter.opinions(latents[voter.member].draws) for voter in self.voters])
        doubt, distances = self.familiarity.judge(latents, np.ones((len(blank), 1)))
        centre, signs = consensus(self.weights, opinions, distances, self.target)
        own = self.target.interval(centre, self.widths.half_widths(signs))
        usual = np.array([[self.target.mean], [self.target.low], [self.target.high]])
        wary = np.array(
            [usual[0] + 0 * centre, np.minimum(own[1], usual[1]), np.maximum(own[2], usual[2])]
        )
        answers = own + (wary - own) * np.clip([doubt - 1, doubt, doubt], 0, 1)
        answers[1:] = np.minimum(answers[0], answers[1]), np.maximum(answers[0], answers[2])
        return np.where(blank, usual, answers), (doubt > 0) & ~blank
