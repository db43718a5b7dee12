"""The probability of a value or an interval under the noise, with its slopes.

Most of the time of placing rows goes here. So the loops have no branch and call no library, which
lets them compile to vector instructions.
"""

import math
from typing import Any

import numba
import numpy as np
from scipy.special import erfcx

from engplvm.arrays import Array
from engplvm.numerics.fast_exp import compiled, exp

WILD_SCALE = 2.0  # of the wild part of the noise, a Student-t with 2 degrees of freedom, in sds

_HEIGHT = 1 / math.sqrt(2 * math.pi)
_FAR = 22.0  # sds: past this a Gaussian's density would underflow
_THIN = 1e-3  # sds: an interval this narrow is treated as its midpoint
_ENDLESS = 1e15
_RUN = 512  # cells


def _mills_series() -> tuple[float, ...]:
    """P(Z > x) / φ(x) = t Σ cₖ (2t - 1)ᵏ, with t = 4 / (4 + x), to about ten digits."""

    def ratio(u: Array) -> Array:
        t = (u + 1) / 2
        return math.sqrt(math.pi / 2) * erfcx((4 / t - 4) / math.sqrt(2)) / t

    return tuple(
        np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(ratio, 14))
    )


_MILLS = _mills_series()
_inlined = numba.njit(inline="always")


@_inlined
def _mills(x: float) -> Any:
    t, c = 4 / (4 + x), _MILLS
    u = 2 * t - 1
    high = c[8] + u * (c[9] + u * (c[10] + u * (c[11] + u * (c[12] + u * (c[13] + u * c[14])))))
    middle = c[4] + u * (c[5] + u * (c[6] + u * (c[7] + u * high)))
    return t * (c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * middle))))


@_inlined
def _wild_tail(x: float) -> Any:
    """P(noise > x) for x ≥ 0, in a form with no cancellation."""
    t = x / WILD_SCALE
    root = math.sqrt(2 + t * t)
    return 1 / (root * (root + t))


@_inlined
def _mix(
    tame: float, wild: float, first: float, second: float, bend: float, nearest: float
) -> tuple[Any, Any, Any]:
    """The wild part acts as a Gaussian whose precision falls with the distance."""
    kept = tame / (tame + wild)
    pull = (1 - kept) * 3 / (2 * WILD_SCALE**2 + nearest * nearest)
    bend = kept * bend + (pull if nearest != 0 else 0.0)
    return kept * first + pull * nearest, kept * second + pull * nearest * nearest, bend


@compiled
def _exact(low: Array, wild: Array, mean: Array, sharpness: Array) -> tuple[Array, ...]:
    """The density over exp(excess), the slope, the curvature, the spread and that excess."""
    size = len(low)
    mass, slope, curvature = np.empty(size), np.empty(size), np.empty(size)
    spread, excess = np.empty(size), np.empty(size)
    for i in range(size):
        z, share, at, s = low[i], wild[i], mean[i], sharpness[i]
        a = (z - at) * s if z == z else 0.0
        room, near = 2 + (a / WILD_SCALE) ** 2, min(abs(a), _FAR)
        tame = (1 - share) * _HEIGHT * exp(-0.5 * near * near)
        heavy = share / (WILD_SCALE * room * math.sqrt(room))
        first, spread[i], bend = _mix(tame, heavy, a, a * a, 1.0, a)
        mass[i] = (tame + heavy) * s if z == z else 1.0
        slope[i], curvature[i] = first * s, (bend * s * s if z == z else 0.0)
        excess[i] = 0.0 if share > 0 else 0.5 * (near * near - a * a)
    return mass, slope, curvature, spread, excess


@compiled
def _between(
    low: Array, high: Array, wild: Array, mean: Array, sharpness: Array
) -> tuple[Array, ...]:
    """The same for intervals."""
    size = len(low)
    mass, slope, curvature = np.empty(size), np.empty(size), np.empty(size)
    spread, excess = np.empty(size), np.empty(size)
    for i in range(size):
        share, s = wild[i], sharpness[i]
        lower = max((low[i] - mean[i]) * s, -_ENDLESS)
        upper = min((high[i] - mean[i]) * s, _ENDLESS)
        # Mirrored so that the interval leans to the upper tail, which keeps its digits.
        sign, a = math.copysign(1.0, lower + upper), max(lower, -upper)
        width = max(upper, -lower) - a
        b = a + max(width, _THIN * max(1.0, 1e-6 * a))
        shift = max(a - _FAR, 0.0)
        near, far = max(a - shift, -_FAR), min(b - shift, _FAR + 2)
        at_a, at_b = _HEIGHT * exp(-0.5 * near * near), _HEIGHT * exp(-0.5 * far * far)
        side, crosses = math.copysign(1.0, a), 0.5 - math.copysign(0.5, a)
        inside = crosses + side * at_a * _mills(abs(near)) - at_b * _mills(far)
        heavy = share * (crosses + side * _wild_tail(abs(a)) - _wild_tail(b))
        first, second = (at_a - at_b) / inside, 1 + (near * at_a - far * at_b) / inside
        bend = min(max(1 - second + first * first, 0.0), 1.0)
        second, tame = second + shift * (2 * first + shift), (1 - share) * inside
        first, spread[i], bend = _mix(tame, heavy, first + shift, second, bend, max(a, 0.0))
        mass[i] = (tame + heavy) * (max(width, 1e-15) / (b - a))
        slope[i], curvature[i] = sign * first * s, bend * s * s
        excess[i] = 0.0 if share > 0 else -shift * (_FAR + 0.5 * shift)
    return mass, slope, curvature, spread, excess


@compiled
def _in_runs(low: Array, high: Array, wild: Array, mean: Array, sharpness: Array) -> Array:
    """Short runs of rows at a time, with their intervals gathered, so that all stays in cache."""
    rows, channels = low.shape
    out, run = np.empty((5, low.size)), max(_RUN // channels, 1)
    given, between = np.empty((4, run * channels)), np.empty((5, run * channels))
    places = np.empty(run * channels, np.int64)
    exact_places = np.empty(run * channels, np.int64)
    for first in range(0, rows, run):
        exacts = intervals = 0
        for n in range(first, min(first + run, rows)):
            for c in range(channels):
                z, top, place = low[n, c], high[n, c], n * channels + c
                given[0, exacts], given[1, exacts], exact_places[exacts] = z, wild[c], place
                given[2, exacts], given[3, exacts] = mean[n, c], sharpness[n, c]
                between[0, intervals], between[1, intervals], places[intervals] = z, top, place
                between[2, intervals], between[3, intervals] = wild[c], mean[n, c]
                between[4, intervals] = sharpness[n, c]
                intervals, exacts = intervals + (z < top), exacts + (not z < top)
        e, k = exacts, intervals
        _scatter(
            out, exact_places[:e], _exact(given[0, :e], given[1, :e], given[2, :e], given[3, :e])
        )
        parts = _between(
            between[0, :k], between[1, :k], between[2, :k], between[3, :k], between[4, :k]
        )
        _scatter(out, places[:k], parts)
    return out


@compiled
def _scatter(out: Array, places: Array, parts: tuple[Array, ...]) -> None:
    for field in range(len(parts)):
        target, part = out[field], parts[field]
        for i in range(len(places)):
            target[places[i]] = part[i]


def tilt(
    low: Array, high: Array, wild: Array, mean: Array | float, variance: Array | float
) -> list[Array]:
    """The fields of `Tilted`."""
    # One layout for all callers, so that the loops are compiled once.
    low, high, mean, sharpness = (
        np.require(part, float, ["C", "W"])
        if np.shape(part) == low.shape
        else np.full(low.shape, part, float)
        for part in (low, high, mean, 1 / np.sqrt(variance))
    )
    if np.any(low < high):
        parts = tuple(_in_runs(low, high, np.require(wild, float, ["C", "W"]), mean, sharpness))
    else:
        parts = _exact(low.ravel(), np.tile(wild, len(low)), mean.ravel(), sharpness.ravel())
    mass, *slopes, excess = (part.reshape(low.shape) for part in parts)
    return [np.log(mass) + excess, *slopes]
