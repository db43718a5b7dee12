"""The likelihood of one column."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from engplvm.arrays import Array

WILD_SHARE = 0.02  # costs Gaussian noise under 0.01 nats a value, and stops a bad cell's pull


class Hints(NamedTuple):
    """What the other columns say of this one, on a sample of the rows that have it."""

    values: Array  # [n]
    neighbours: Array  # [n, k]: the rows that are nearest by the other columns
    is_linear: bool  # the other columns give it almost exactly, so a warp could only hurt
    is_one_of_many: bool = False  # of thousands of columns, so it is worth only a short search


@dataclass(frozen=True, kw_only=True)
class Likelihood(ABC):
    """A column's value is a fixed function of its channels, z = f(x) + noise.

    Each channel has mean 0 and variance 1 over the training rows, or nearly. Fields are plain
    numbers and lists, since a wide table stores thousands of these.
    """

    type: str  # its name in `LIKELIHOODS`
    wild: float = 0.0  # the share of the noise that has heavy tails

    @classmethod
    @abstractmethod
    def fit(cls, values: Array, hints: Callable[[], Hints]) -> Self:
        """From the column's values [N], with no gaps and at least two that differ."""

    @abstractmethod
    def bounds(self, values: Array) -> tuple[Array, Array]:
        """The lowest and highest z [N, channels] that give values [N]. NaN says nothing."""

    @abstractmethod
    def value_at(self, z: Array) -> Array:
        """The values [...] at z [..., channels]. With one channel they rise with z."""

    def log_jacobian(self, values: Array) -> Array:
        """[N]: log dz/dy where z is exact, and 0 elsewhere."""
        return np.zeros(len(values))

    @property
    def channels(self) -> int:
        return 1

    @property
    def possible(self) -> list[float] | None:
        """Every value that it can take, in rising order, if there are only a few."""
        return None

    @property
    def affine(self) -> tuple[float, float] | None:
        """The centre and scale, if z is always exactly (value - centre) / scale."""
        return None
