"""A float64 exponential that compiles to vector instructions.

Most of a bound's time goes on exponentials. NumPy 1 has no vector code for them in float64 short
of AVX-512, and float32 is too coarse once Ψ2 is multiplied by an ill-conditioned Kuu⁻¹.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from engplvm.arrays import Array
from engplvm.numerics.caches import ensure_cache_folder, in_turns

ensure_cache_folder()
_jit: Any = functools.partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)
# For scalar functions within compiled loops. Each compiles once, and keeps its order of sums.
inlined = _jit(forceinline=True, fastmath={"contract"}, no_cpython_wrapper=True)


def filling(loop: Callable) -> Any:
    """Compile a loop that only fills the arrays that it is given.

    With no allocation and no reference counts it compiles in half the time. Its sums vectorise,
    since they may be reordered.
    """
    return in_turns(_jit(loop, cache=True, fastmath={"contract", "reassoc"}, _nrt=False))


_LOWEST = -300.0  # stands in for 0, and a product of two is still not a slow subnormal
_HIGHEST = 709.0
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
_ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves the biased exponent in the lowest bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


@inlined
def exp(x: float) -> Any:
    """exp(x) = 2ᵏ exp(r), with |r| ≤ ln(2) / 2. For use inside compiled loops."""
    x = _LOWEST if x < _LOWEST else x
    x = _HIGHEST if x > _HIGHEST else x
    rounded = np.float64(x * _LOG2_E + _ROUNDER)
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    c, r2 = _TAYLOR, r * r
    even = c[2] + r2 * (c[4] + r2 * (c[6] + r2 * (c[8] + r2 * (c[10] + r2 * c[12]))))
    odd = c[1] + r2 * (c[3] + r2 * (c[5] + r2 * (c[7] + r2 * (c[9] + r2 * c[11]))))
    return (1 + r * (odd + r * even)) * np.int64(rounded.view(np.int64) << 52).view(np.float64)


@filling
def _exp_each(flat: Array) -> None:
    for i in range(flat.size):
        flat[i] = exp(flat[i])


def exp_in_place(values: Array) -> Array:
    """Overwrite a contiguous float64 array with its exponential, and return it."""
    if not values.flags.forc:
        raise ValueError("The array must be contiguous.")
    _exp_each(values.ravel(order="K"))
    return values


def cache_was_empty() -> bool:
    """Whether this process had to compile the exponential, which every job needs."""
    exp_in_place(np.zeros(1))
    return bool(_exp_each.stats.cache_misses)
