"""What each value of a table says about its channel, the Gaussian z = f(x) + noise behind it.

A measurement gives z exactly. A count, a level or a value at a limit gives an interval that holds
it, and a gap gives nothing. So one piece of code serves every type of column.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.numerics.fast_exp import compiled

WILD_SCALE = 2.0  # of the wild part of the noise, a Student-t with 2 degrees of freedom, in sds

_ROOT_2, _ROOT_2PI = math.sqrt(2), math.sqrt(2 * math.pi)
_FAR = 30.0  # sds: past this a Gaussian's tail underflows
_THIN = 1e-4  # sds: an interval this narrow is treated as its midpoint


class Tilted(NamedTuple):
    """Each [N, C], and 0 in a gap. The cell's mean z is `mean + variance * slope`."""

    log_density: Array  # of an exact z, or the log probability of an interval
    slope: Array  # of that, by the mean
    curvature: Array  # the precision that the cell lends the mean; never negative
    spread: Array  # the cell's squared noise, in variances, with a wild cell's tamed


@dataclass(frozen=True)
class Cells:
    low: Array  # [N, C], NaN in a gap
    high: Array  # [N, C], equal to `low` where z is exact
    wild: Array  # [C]: the share of the noise that has heavy tails

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Array | slice) -> "Cells":
        return replace(self, low=self.low[rows], high=self.high[rows])

    @property
    def present(self) -> Array:
        return ~np.isnan(self.low)

    @property
    def exact(self) -> Array:
        return self.low == self.high

    def hiding(self, hidden: Array) -> "Cells":
        return replace(self, low=np.where(hidden, np.nan, self.low))

    def tilt(self, mean: Array | float, variance: Array | float) -> Tilted:
        """Under z ~ N(mean, variance), but for its wild share. Both broadcast to [N, C]."""
        moments = (np.broadcast_to(np.asarray(m, float), self.low.shape) for m in (mean, variance))
        return Tilted(*_tilt(self.low, self.high, self.wild, *moments))

    def scores(self) -> Array:
        """[N, C]: each exact z, and each interval's mean under N(0, 1). NaN in a gap."""
        exact = self.exact
        if np.all(exact | np.isnan(self.low)):
            return self.low
        inside = replace(self, wild=0 * self.wild).tilt(0.0, 1.0).slope
        return np.where(exact | np.isnan(self.low), self.low, inside)


@compiled
def _gaussian_between(a: float, b: float) -> tuple[float, float, float]:
    """The log mass of N(0, 1) in [a, b], and the mean and mean square there."""
    sign = 1.0
    if a < -b:  # the upper tail keeps its digits
        sign, a, b = -1.0, -b, -a
    if a > _FAR:
        return -0.5 * a * a - math.log(a * _ROOT_2PI), sign * (a + 1 / a), a * a + 2
    a = max(a, -_FAR)
    mass, at_a = 0.5 * math.erfc(a / _ROOT_2), math.exp(-0.5 * a * a) / _ROOT_2PI
    first, second = at_a, a * at_a
    if b < 1.2 * _FAR:
        at_b = math.exp(-0.5 * b * b) / _ROOT_2PI
        mass, first, second = mass - 0.5 * math.erfc(b / _ROOT_2), first - at_b, second - b * at_b
    return math.log(mass), sign * first / mass, 1 + second / mass


@compiled
def _wild_tail(t: float) -> float:
    """P(T > t) for t ≥ 0, in a form with no cancellation."""
    root = math.sqrt(2 + t * t)
    return 1 / (root * (root + t))


@compiled
def _wild_between(a: float, b: float) -> float:
    if a < -b:
        a, b = -b, -a
    above_a = _wild_tail(a) if a > 0 else 1 - _wild_tail(-a)
    return max(above_a - _wild_tail(b), 1e-300)


@compiled
def _tilt(low: Array, high: Array, wild: Array, mean: Array, variance: Array) -> Array:
    out = np.zeros((4, *low.shape))
    for n in range(low.shape[0]):
        for c in range(low.shape[1]):
            if math.isnan(low[n, c]):
                continue
            sd, share = math.sqrt(variance[n, c]), wild[c]
            a, b = (low[n, c] - mean[n, c]) / sd, (high[n, c] - mean[n, c]) / sd
            thin = b - a < _THIN
            if thin:
                width, a = (b - a if b > a else 1 / sd), 0.5 * (a + b)
                log_mass, first, second = math.log(width / _ROOT_2PI) - 0.5 * a * a, a, a * a
                bend, nearest = 1.0, a
            else:
                log_mass, first, second = _gaussian_between(a, b)
                bend, nearest = min(max(1 - second + first * first, 0.0), 1.0), min(max(a, 0.0), b)
            if share > 0:
                room = 2 + (nearest / WILD_SCALE) ** 2
                if thin:
                    wild_mass = width / (WILD_SCALE * room * math.sqrt(room))
                else:
                    wild_mass = _wild_between(a / WILD_SCALE, b / WILD_SCALE)
                tame = (1 - share) * math.exp(log_mass)
                total = tame + share * wild_mass
                kept, log_mass = tame / total, math.log(total)
                # The wild part acts as a Gaussian whose precision falls with the distance.
                pull = (1 - kept) * 3 / (WILD_SCALE**2 * room)
                first, bend = kept * first + pull * nearest, kept * bend + pull * (nearest != 0)
                second = kept * second + pull * nearest * nearest
            out[0, n, c], out[1, n, c] = log_mass, first / sd
            out[2, n, c], out[3, n, c] = bend / variance[n, c], second
    return out
