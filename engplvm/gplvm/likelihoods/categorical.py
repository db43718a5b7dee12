"""Levels with no order, as a chain of yes-or-no channels.

The first channel asks whether the value is the commonest level, the second whether it is the next
commonest, and so on. A yes ends the chain, and the later channels are gaps. Unlike one indicator a
level, the channels then say nothing about each other, so the column cannot earn a dim by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import Hints, Likelihood


@dataclass(frozen=True, kw_only=True)
class Categorical(Likelihood):
    type: str = "categorical"
    levels: list[float]  # commonest first
    thresholds: list[float]  # one fewer

    @classmethod
    def fit(cls, values: Array, hints: Callable[[], Hints]) -> Self:
        levels, counts = np.unique(values, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        left = np.cumsum(counts[order][::-1])[::-1]
        thresholds = -ndtri(counts[order] / left)[:-1]
        return cls(levels=levels[order].tolist(), thresholds=thresholds.tolist())

    def bounds(self, values: Array) -> tuple[Array, Array]:
        """A value that is no level is a gap."""
        matches = values[:, None] == np.array(self.levels)
        place = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)[:, None]
        channel = np.arange(self.channels)
        low = np.where(channel == place, self.thresholds, -np.inf)
        high = np.where(channel == place, np.inf, self.thresholds)
        return np.where(channel > place, np.nan, low), high

    def value_at(self, z: Array) -> Array:
        yes = z > np.array(self.thresholds)
        return np.array(self.levels)[np.where(yes.any(axis=-1), yes.argmax(axis=-1), -1)]

    @property
    def channels(self) -> int:
        return len(self.thresholds)

    @property
    def possible(self) -> list[float]:
        return sorted(self.levels)
