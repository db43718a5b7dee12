"""Counts: a warp of z, rounded to a whole number of 0 or more.

The warp and the noise are fitted apart, so the spread need not be a Poisson's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import WILD_SHARE, Hints, Likelihood
from engplvm.gplvm.likelihoods.warp import Warp, choose_warp, normal_scores

_MOST_TIED = 0.15  # if one count is commoner than this, the steps matter more than the noise
_HEAP = 0.05


@dataclass(frozen=True, kw_only=True)
class Count(Likelihood):
    type: str = "count"
    warp: Warp
    least: float = 0.0  # the count that takes the whole lower tail
    most: float = math.inf  # and the upper, if many rows reach the top of a scale

    @classmethod
    def fit(cls, values: Array, hints: Callable[[], Hints]) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        if counts.max() <= _MOST_TIED * len(values):
            return cls(warp=choose_warp(values, hints), wild=WILD_SHARE)
        logarithm = Warp(float(distinct[0]), 0.5, bent=True)
        cuts = np.where(distinct[:-1] == 0, 0.5, distinct[:-1] / 2 + distinct[1:] / 2)
        heaped = counts > max(_HEAP * len(values), 5)
        return cls(
            warp=normal_scores(values, logarithm, cuts),
            least=float(distinct[0]) if heaped[0] else 0.0,
            most=float(distinct[-1]) if heaped[-1] else math.inf,
            wild=WILD_SHARE,
        )

    def bounds(self, values: Array) -> tuple[Array, Array]:
        whole, places = np.clip(np.round(values), self.least, self.most), None
        if (top := whole.max(initial=0)) < len(whole) / 2:  # each count is then warped only once
            whole, places = np.arange(top + 1), whole.astype(int)
        low, high = self.warp(whole + np.array([[-0.5], [0.5]]))
        low[whole == self.least], high[whole == self.most] = -np.inf, np.inf
        if places is not None:
            low, high = low[places], high[places]
        return low[:, None], high[:, None]

    def value_at(self, z: Array) -> Array:
        return np.clip(np.floor(self.warp.inverse(z[..., 0]) + 0.5), self.least, self.most)
