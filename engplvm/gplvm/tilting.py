"""The probability of a value or an interval under the noise, with its slopes.

Most of the time of placing rows goes here. So the loops have no branch and call no library, which
lets them compile to vector instructions.
"""

import math
from typing import Any

import numpy as np
from scipy.special import erfcx

from engplvm.arrays import Array
from engplvm.numerics.fast_exp import exp, filling, inlined

WILD_SCALE = 2.0  # of the wild part of the noise, a Student-t with 2 degrees of freedom, in sds

_HEIGHT = 1 / math.sqrt(2 * math.pi)
_FAR = 22.0  # sds: past this a Gaussian's density would underflow
_THIN = 1e-3  # sds: an interval this narrow is treated as its midpoint
_ENDLESS = 1e15
_RUN = 520  # cells that are worked on at a time, so that all stays in cache
_HALF = 7 * _RUN


def _mills_series() -> tuple[float, ...]:
    """P(Z > x) / φ(x) = t Σ cₖ (2t - 1)ᵏ, with t = 4 / (4 + x), to about ten digits."""

    def ratio(u: Array) -> Array:
        t = (u + 1) / 2
        return math.sqrt(math.pi / 2) * erfcx((4 / t - 4) / math.sqrt(2)) / t

    return tuple(
        np.polynomial.chebyshev.cheb2poly(np.polynomial.chebyshev.chebinterpolate(ratio, 14))
    )


_MILLS = _mills_series()


@inlined
def _lower(a: float, b: float) -> Any:
    return a if a < b else b  # min() compiles far more slowly


@inlined
def _higher(a: float, b: float) -> Any:
    return a if a > b else b


@inlined
def _mills(x: float) -> Any:
    t, c = 4 / (4 + x), _MILLS
    u = 2 * t - 1
    high = c[8] + u * (c[9] + u * (c[10] + u * (c[11] + u * (c[12] + u * (c[13] + u * c[14])))))
    middle = c[4] + u * (c[5] + u * (c[6] + u * (c[7] + u * high)))
    return t * (c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * middle))))


@inlined
def _wild_tail(x: float) -> Any:
    """P(noise > x) for x ≥ 0, in a form with no cancellation."""
    t = x / WILD_SCALE
    root = math.sqrt(2 + t * t)
    return 1 / (root * (root + t))


@inlined
def _mix(
    tame: float, wild: float, first: float, second: float, bend: float, nearest: float
) -> tuple[Any, Any, Any]:
    """The wild part acts as a Gaussian whose precision falls with the distance."""
    kept = tame / (tame + wild)
    pull = (1 - kept) * 3 / (2 * WILD_SCALE**2 + nearest * nearest)
    bend = kept * bend + (pull if nearest != 0 else 0.0)
    return kept * first + pull * nearest, kept * second + pull * nearest * nearest, bend


@inlined
def _exact(a: float, share: float) -> tuple[Any, Any, Any, Any, Any]:
    """For noise of `a` sds: the density over exp(excess), slope, curvature, spread and excess."""
    room, near = 2 + a * a / WILD_SCALE**2, _lower(abs(a), _FAR)
    tame = (1 - share) * _HEIGHT * exp(-0.5 * near * near)
    heavy = share / (WILD_SCALE * room * math.sqrt(room))
    slope, spread, bend = _mix(tame, heavy, a, a * a, 1.0, a)
    return tame + heavy, slope, bend, spread, 0.0 if share > 0 else 0.5 * (near * near - a * a)


@inlined
def _between(lower: float, upper: float, share: float) -> tuple[Any, Any, Any, Any, Any]:
    """The same for noise in an interval."""
    lower, upper = _higher(lower, -_ENDLESS), _lower(upper, _ENDLESS)
    # Mirrored so that the interval leans to the upper tail, which keeps its digits.
    sign, a = math.copysign(1.0, lower + upper), _higher(lower, -upper)
    width = _higher(upper, -lower) - a
    b = a + _higher(width, _THIN * _higher(1.0, 1e-6 * a))
    shift = _higher(a - _FAR, 0.0)
    near, far = _higher(a - shift, -_FAR), _lower(b - shift, _FAR + 2)
    at_a, at_b = _HEIGHT * exp(-0.5 * near * near), _HEIGHT * exp(-0.5 * far * far)
    side, crosses = math.copysign(1.0, a), 0.5 - math.copysign(0.5, a)
    inside = crosses + side * at_a * _mills(abs(near)) - at_b * _mills(far)
    heavy = share * (crosses + side * _wild_tail(abs(a)) - _wild_tail(b))
    first, second = (at_a - at_b) / inside, 1 + (near * at_a - far * at_b) / inside
    bend = _lower(_higher(1 - second + first * first, 0.0), 1.0)
    second, tame = second + shift * (2 * first + shift), (1 - share) * inside
    slope, spread, bend = _mix(tame, heavy, first + shift, second, bend, _higher(a, 0.0))
    excess = 0.0 if share > 0 else -shift * (_FAR + 0.5 * shift)
    return (tame + heavy) * (_higher(width, 1e-15) / (b - a)), sign * slope, bend, spread, excess


@inlined
def _store(run: Array, i: int, fields: tuple[float, ...]) -> None:
    run[i], run[_RUN + i], run[2 * _RUN + i], run[3 * _RUN + i], run[4 * _RUN + i] = fields


@filling
def _tilt_all(
    low: Array, high: Array, wild: Array, mean: Array, sharp: Array, run: Array, out: Array
) -> None:
    """Exact cells are gathered into the first half of `run`, and intervals into the second.

    A half's seven fields lie at fixed distances, from which the compiler sees that none overlap.
    `mean` and `sharp`, which is 1 / sd, have a row for each of the table's or one for all.
    """
    rows, channels = low.shape
    row = channel = 0
    while row < rows:
        exacts = intervals = 0
        while exacts + intervals < _RUN and row < rows:
            z, top = low[row, channel], high[row, channel]
            at = mean[row if len(mean) > 1 else 0, channel]
            s = sharp[row if len(sharp) > 1 else 0, channel]
            i = _HALF + intervals if z < top else exacts
            _store(run, i, ((z - at) * s, (top - at) * s, wild[channel], 0.0, 0.0))
            run[5 * _RUN + i], run[6 * _RUN + i] = s, row * channels + channel
            exacts, intervals = exacts + (z == top), intervals + (z < top)
            row, channel = (row, channel + 1) if channel + 1 < channels else (row + 1, 0)
        for i in range(exacts):
            _store(run, i, _exact(run[i], run[2 * _RUN + i]))
            run[i] *= run[5 * _RUN + i]
        for i in range(intervals):
            j = _HALF + i
            _store(run, j, _between(run[j], run[_RUN + j], run[2 * _RUN + j]))
        for k in range(exacts + intervals):
            i = k if k < exacts else _HALF + k - exacts
            s, cell = run[5 * _RUN + i], int(run[6 * _RUN + i])
            out[0, cell], out[1, cell] = run[i], run[_RUN + i] * s
            out[2, cell] = run[2 * _RUN + i] * s * s
            out[3, cell], out[4, cell] = run[3 * _RUN + i], run[4 * _RUN + i]


def tilt(
    low: Array, high: Array, wild: Array, mean: Array | float, variance: Array | float
) -> list[Array]:
    """The fields of `Tilted`."""
    out = np.zeros((5, low.size))
    out[0] = 1
    if low.size:
        across = np.zeros((1, len(wild)))
        mean, sharp = (
            m if np.shape(m) == low.shape else m + across for m in (mean, variance**-0.5)
        )
        # One layout for all callers, so that the loop is compiled once.
        parts = (np.require(part, float, ["C", "W"]) for part in (low, high, wild, mean, sharp))
        _tilt_all(*parts, np.empty(2 * _HALF), out)
    mass, *slopes, excess = out.reshape(5, *low.shape)
    return [np.log(mass) + excess, *slopes]
