"""Ordered levels: z cut at thresholds, which is the ordered probit model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import Hints, Likelihood


@dataclass(frozen=True, kw_only=True)
class Ordinal(Likelihood):
    type: str = "ordinal"
    levels: list[float]
    thresholds: list[float]  # one fewer

    @classmethod
    def fit(cls, values: Array, hints: Callable[[], Hints]) -> Self:
        levels, counts = np.unique(values, return_counts=True)
        thresholds = ndtri(np.cumsum(counts)[:-1] / len(values))
        return cls(levels=levels.tolist(), thresholds=thresholds.tolist())

    def bounds(self, values: Array) -> tuple[Array, Array]:
        """A value that is no level counts as the nearest one."""
        levels, edges = np.array(self.levels), np.array([-np.inf, *self.thresholds, np.inf])
        place = np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, values)[:, None]
        return np.where(np.isnan(values)[:, None], np.nan, edges[place]), edges[place + 1]

    def value_at(self, z: Array) -> Array:
        return np.array(self.levels)[np.searchsorted(self.thresholds, z[..., 0])]

    @property
    def possible(self) -> list[float]:
        return self.levels


@dataclass(frozen=True, kw_only=True)
class Binary(Ordinal):
    type: str = "binary"
