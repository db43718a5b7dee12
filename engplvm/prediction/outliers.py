"""How odd a row is, and which columns make it so.

Three measures are each put in sds of ordinary rows, and the largest is the score:

- how far the row's density falls short of what its pattern of gaps should have;
- its oddest value, judged with that value left out, since an answerer can often reconstruct a wrong
  one by moving the row to an empty part of the latent space;
- its distance from the table's centre, since odd rows that are alike make each other likely.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.answerers import LINEAR, SHEET
from engplvm.prediction.density import mixed_log_density
from engplvm.prediction.projection import Opinion
from engplvm.prediction.units import Coded

ODD = 4.0  # a score above this gets its columns named, however common it is
RARE = 0.01  # and so does a p-value below this

_LEAST_SPREADS = np.array([0.5**0.5, 1.0, 0.5**0.5])  # those of a χ and of a z-score
_HANDICAPS = np.array([0.0, 1.0, 0.5])  # sds: the first measure finds most, so it gets most alarms
_POWER = 0.01
_MOST_SUSPECTS, _MANY_CHANNELS = 8, 40
_CLEARLY_LESS = 5.0  # sds
_Z_90 = 1.28
_TAIL_DECAY = 2.0  # of the log p-value, for each unit of score past the oddest ordinary row
_FARTHEST = 1e6  # sds


@dataclass(frozen=True)
class Oddity:
    """What the score is made from, for N rows."""

    present: Array  # [N, C]
    log_density: Array  # [N], by the jury
    misfit: Array  # [N]: χ² if the jury were no better than the linear model
    surprise: Array  # [N, C]
    distance: Array  # [N]


@dataclass(frozen=True)
class Jury:
    """The answerers that judge rows."""

    weights: dict[str, float]
    power: float  # of the mean of their densities
    witnesses: dict[str, float]  # the weight of each one's word on how surprising a value is
    offsets: Array  # [C]: what each value adds, to make a log probability like a log density

    @classmethod
    def of(cls, judges: list[str], rows: Coded, spread: Array) -> "Jury":
        """The sheet has half the say. No one judge can excuse a row, as it could in a mixture."""
        others = [name for name in judges if name not in (LINEAR, SHEET)] or [LINEAR]
        weights = {SHEET: 0.5} | dict.fromkeys(others, 0.5 / len(others))
        as_scores = -0.5 * ((rows.scores / spread) ** 2 + np.log(2 * np.pi * spread**2))
        stepped = rows.cells.present & ~rows.cells.exact
        apart = np.where(stepped, as_scores - rows.cells.tilt(0.0, 1.0).log_density, 0)
        offsets = apart.sum(axis=0) / np.maximum(np.sum(~np.isnan(rows.scores), axis=0), 1)
        return cls(weights, _POWER, {SHEET: 1.0}, weights[SHEET] * offsets)

    @property
    def names(self) -> list[str]:
        return list({LINEAR: 1.0} | self.weights | self.witnesses)

    def oddity(self, rows: Coded, spread: Array, opinions: Mapping[str, Opinion]) -> Oddity:
        linear, present = opinions[LINEAR], ~np.isnan(rows.scores)
        assert linear.misfit is not None and linear.surprise is not None
        log_density = mixed_log_density(self.weights, opinions, self.power) + present @ self.offsets
        said = np.abs(np.array([opinions[name].surprise for name in self.witnesses]))
        surprise = np.tensordot(list(self.witnesses.values()), said, 1)
        # Two wrong values can vouch for each other, but not against the columns' own ranges.
        untamed = np.abs(rows.untamed) / np.where(rows.cells.exact, spread, 1)
        surprise = np.fmax(np.maximum(surprise, abs(linear.surprise)), untamed.clip(0, _FARTHEST))
        misfit = linear.misfit - 2 * (log_density - linear.log_density)
        distance = np.sqrt(np.nansum((rows.scores / spread) ** 2, axis=1))
        return Oddity(present, log_density, misfit, surprise, distance)


@dataclass(frozen=True)
class Ordinary:
    """What training rows are like."""

    gain: float  # the misfit that the other answerers save a complete row
    centres: Array  # [3]: where each measure scores 0
    spreads: Array  # [3]
    scores: Array  # those rows' own, in rising order
    odd: float = ODD  # the score above which a row's columns are named

    @classmethod
    def of(cls, oddity: Oddity) -> "Ordinary":
        counts = oddity.present.sum(axis=1)
        gain = float(np.median((counts - oddity.misfit) / _gain_share(oddity)))
        middle, high = np.quantile(_measures(oddity, gain), [0.5, 0.9], axis=0)
        spreads = np.maximum((high - middle) / _Z_90, _LEAST_SPREADS)
        ordinary = cls(gain, middle + _HANDICAPS * spreads, spreads, scores=np.zeros(0))
        ordinary = replace(ordinary, scores=np.sort(ordinary.score(oddity)))
        scores, log_shares = ordinary._tail
        rare = float(np.interp(-np.log(RARE), -log_shares, scores))
        return replace(ordinary, odd=min(ODD, rare))

    def score(self, oddity: Oddity) -> Array:
        """[N]: about 0 for the median row, and lowest for one with no values."""
        scores = (_measures(oddity, self.gain) - self.centres) / self.spreads
        return np.where(oddity.present.any(axis=1), scores.max(axis=1), -np.inf)

    def p_value(self, scores: Array) -> Array:
        """The share of ordinary rows that score as high."""
        return np.exp(np.interp(scores, *self._tail, left=0.0))

    @property
    def _tail(self) -> tuple[Array, Array]:
        """Rising scores, and the log share of rows that reach each."""
        distinct, below = np.unique(self.scores, return_index=True)
        log_shares = np.log((len(self.scores) - below) / (len(self.scores) + 1))
        last = distinct[-1] + 100, log_shares[-1] - 100 * _TAIL_DECAY
        return np.r_[distinct, last[0]], np.r_[log_shares, last[1]]


def suspects(surprise: Array, present: Array, heavy_tails: bool) -> tuple[Array, Array]:
    """The rows, in order, and the channels of the values that could be what makes each row odd.

    Under heavy tails a few sound values can take the blame for a wrong one, so none is cleared.
    Among many channels they are outvoted, and the oddest two are enough.
    """
    slack = np.inf if heavy_tails else _CLEARLY_LESS
    most = 2 if heavy_tails and present.shape[1] > _MANY_CHANNELS else _MOST_SUSPECTS
    ranked = np.argsort(-np.where(present, surprise, -1), axis=1)[:, :most]
    close = present & (surprise >= surprise.max(axis=1, keepdims=True) - slack)
    rows, ranks = np.nonzero(np.take_along_axis(close, ranked, axis=1))
    return rows, ranked[rows, ranks]


def _gain_share(oddity: Oddity) -> Array:
    """Curvature shows between columns, so most of the gain needs most of them."""
    return oddity.present.mean(axis=1) ** 2


def _measures(oddity: Oddity, gain: float) -> Array:
    misfit = np.maximum(oddity.misfit + gain * _gain_share(oddity), 0)
    usual = np.sqrt(oddity.present.sum(axis=1))
    measures = np.sqrt(misfit) - usual, oddity.surprise.max(axis=1), oddity.distance - usual
    return np.column_stack(measures)
