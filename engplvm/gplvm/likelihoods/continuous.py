"""Measurements and amounts: a warp of z, which may be cut off at either end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import WILD_SHARE, Hints, Likelihood
from engplvm.gplvm.likelihoods.warp import Warp, centre_and_scale, normal_scores
from engplvm.gplvm.likelihoods.warp_choice import choose_warp

_HEAP_SHARE, _FEWEST_IN_A_HEAP = 0.08, 5
_HEAP_OVER_NEXT = 3.0  # a rounded column repeats all its values, and a heap only one


@dataclass(frozen=True)
class Heap:
    """Many rows hold one value at an end of the column, such as 0. So does any z past `edge`."""

    value: float
    edge: float  # in the column's units


@dataclass(frozen=True, kw_only=True)
class Continuous(Likelihood):
    type: str = "continuous"
    warp: Warp
    floor: Heap | None = None
    ceiling: Heap | None = None

    @classmethod
    def plain(cls, centre: float, scale: float, wild: float = 0.0) -> Self:
        """Gaussian noise in the column's own units."""
        return cls(warp=Warp(centre, scale), wild=wild)

    @classmethod
    def fit(cls, values: Array, hints: Callable[[], Hints]) -> Self:
        distinct, counts = np.unique(values, return_counts=True)
        floor, ceiling = _heap(distinct, counts), _heap(distinct[::-1], counts[::-1])
        guard = 0.0 if floor else cls._guard(distinct)
        if floor or ceiling:
            centre, scale = centre_and_scale(values)
            base = Warp(floor.value if floor else centre, scale, guard, bent=True)
            warp = normal_scores(distinct, counts, base)
        else:
            warp = choose_warp(values, hints, guard)
        return cls(
            warp=warp, floor=floor or cls._rare_floor(distinct), ceiling=ceiling, wild=WILD_SHARE
        )

    def bounds(self, values: Array) -> tuple[Array, Array]:
        low, high = self._edges
        z = self.warp(np.clip(values, low, high))[:, None]
        below, above = (values <= low)[:, None], (values >= high)[:, None]
        return np.where(below, -np.inf, z), np.where(above, np.inf, z)

    def value_at(self, z: Array) -> Array:
        values = self.warp.inverse(z[..., 0])
        if self.floor:
            values = np.where(values <= self.floor.edge, self.floor.value, values)
        if self.ceiling:
            values = np.where(values >= self.ceiling.edge, self.ceiling.value, values)
        return values

    def log_jacobian(self, values: Array) -> Array:
        low, high = self._edges
        return np.where((low < values) & (values < high), self.warp.log_slope(values), 0.0)

    @property
    def affine(self) -> tuple[float, float] | None:
        warp = self.warp
        if self.floor or self.ceiling or warp.guard or warp.bent or warp.knots:
            return None
        return warp.centre, warp.scale

    @property
    def _edges(self) -> tuple[float, float]:
        return (
            self.floor.edge if self.floor else -np.inf,
            self.ceiling.edge if self.ceiling else np.inf,
        )

    @staticmethod
    def _guard(distinct: Array) -> float:
        return 0.0

    @staticmethod
    def _rare_floor(distinct: Array) -> Heap | None:
        return None


@dataclass(frozen=True, kw_only=True)
class Positive(Continuous):
    """No z gives a negative value, and none gives 0 unless a training row held it."""

    type: str = "positive"

    @staticmethod
    def _guard(distinct: Array) -> float:
        return max(float(distinct[0]) / 2, 0.0)

    @staticmethod
    def _rare_floor(distinct: Array) -> Heap | None:
        return Heap(0.0, 0.0) if distinct[0] == 0 else None


def _heap(distinct: Array, counts: Array) -> Heap | None:
    """At the first of the distinct values."""
    enough = max(_HEAP_SHARE * counts.sum(), _FEWEST_IN_A_HEAP, _HEAP_OVER_NEXT * counts[1])
    if counts[0] < enough:
        return None
    return Heap(float(distinct[0]), float(distinct[0] / 2 + distinct[1] / 2))
