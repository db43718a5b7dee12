"""Counts: a warp of z, rounded to a whole number of 0 or more.

The warp and the noise are fitted apart, so the spread need not be a Poisson's.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import WILD_SHARE, Hints, Likelihood
from engplvm.gplvm.likelihoods.warp import Warp, normal_scores
from engplvm.gplvm.likelihoods.warp_choice import choose_warp

_MOST_TIED = 0.15  # if one count is commoner than this, the steps matter more than the noise
_HEAP = 0.05
_TABULATED = 64  # counts below this are warped once, and then looked up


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
        cuts, heap = distinct[:-1] / 2 + distinct[1:] / 2, max(_HEAP * len(values), 5)
        cuts[distinct[:-1] == 0] = 0.5
        return cls(
            warp=normal_scores(distinct, counts, logarithm, cuts),
            least=float(distinct[0]) if counts[0] > heap else 0.0,
            most=float(distinct[-1]) if counts[-1] > heap else math.inf,
            wild=WILD_SHARE,
        )

    def bounds(self, values: Array) -> tuple[Array, Array]:
        whole = np.minimum(np.maximum(np.rint(values), self.least), self.most)
        if whole.max(initial=0) < _TABULATED:
            low, high = self._table.take(whole.astype(int), axis=1)
        else:
            low, high = self._edges(whole)
        return low[:, None], high[:, None]

    def value_at(self, z: Array) -> Array:
        return np.clip(np.floor(self.warp.inverse(z[..., 0]) + 0.5), self.least, self.most)

    @cached_property
    def _table(self) -> Array:
        return self._edges(np.arange(_TABULATED))

    def _edges(self, whole: Array) -> Array:
        """[2, N]: the lowest and highest z of each count."""
        edges = self.warp(whole + np.array([[-0.5], [0.5]]))
        edges[0, whole == self.least], edges[1, whole == self.most] = -np.inf, np.inf
        return edges
