"""How odd a row is, and which columns make it so.

Two measures are each put in sds of ordinary rows, and the larger is the score. One is how far the
row's density falls short of what its pattern of gaps should have. The other is its oddest value,
judged with that value left out, since a member can often reconstruct a wrong one by moving the
row to an empty part of the latent space.
"""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.density import Blend
from engplvm.prediction.linear import LinearMember
from engplvm.prediction.projection import Projection

ODD = 4.0  # a score above this gets its columns named
_LEAST_SPREADS = np.array([0.5**0.5, 1.0])  # those of a χ and of a z-score
_MOST_SUSPECTS = 8
_CLEARLY_LESS = 5.0  # sds
_Z_90 = 1.28


@dataclass(frozen=True)
class Oddity:
    """What the score is made from, for N rows."""

    present: Array  # [N, D]
    misfit: Array  # [N]: χ² if the mixture were no better than the linear member
    surprise: Array  # [N, D]

    @classmethod
    def of(
        cls, values: Array, spread: Array, blend: Blend, linear: LinearMember, on_linear: Projection
    ) -> "Oddity":
        gain = blend.log_density - on_linear.log_density
        # Two wrong values can vouch for each other, but not against the columns' own ranges.
        by_each = [blend.surprise, on_linear.surprise, values / spread]
        surprise = np.nan_to_num(np.abs(by_each).max(axis=0))
        return cls(~np.isnan(values), linear.misfit(values, on_linear) - 2 * gain, surprise)


@dataclass(frozen=True)
class Ordinary:
    """What held-out training rows are like."""

    gain: float  # the misfit that the curved members save a complete row
    centres: Array  # [2], of the two measures
    spreads: Array  # [2]

    @classmethod
    def of(cls, oddity: Oddity) -> "Ordinary":
        counts = oddity.present.sum(axis=1)
        gain = float(np.median((counts - oddity.misfit) / _gain_share(oddity)))
        middle, high = np.quantile(_measures(oddity, gain), [0.5, 0.9], axis=0)
        return cls(gain, middle, np.maximum((high - middle) / _Z_90, _LEAST_SPREADS))

    def score(self, oddity: Oddity) -> Array:
        """[N], and 0 for a row that is no odder than the median one."""
        scores = (_measures(oddity, self.gain) - self.centres) / self.spreads
        return np.maximum(scores.max(axis=1), 0) * oddity.present.any(axis=1)


def suspects(surprise: Array, present: Array) -> tuple[Array, Array]:
    """The rows, in order, and the columns of the values that could be what makes each row odd."""
    ranked = np.argsort(-np.where(present, surprise, -1), axis=1)[:, :_MOST_SUSPECTS]
    close = present & (surprise >= surprise.max(axis=1, keepdims=True) - _CLEARLY_LESS)
    rows, ranks = np.nonzero(np.take_along_axis(close, ranked, axis=1))
    return rows, ranked[rows, ranks]


def _gain_share(oddity: Oddity) -> Array:
    """Curvature shows between columns, so most of the gain needs most of them."""
    return oddity.present.mean(axis=1) ** 2


def _measures(oddity: Oddity, gain: float) -> Array:
    misfit = np.maximum(oddity.misfit + gain * _gain_share(oddity), 0)
    shortfall = np.sqrt(misfit) - np.sqrt(oddity.present.sum(axis=1))
    return np.column_stack([shortfall, oddity.surprise.max(axis=1)])
