"""What one answerer says about rows, and the sums that every kind of answerer shares."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.matrix import Matrix

Rows = TypeVar("Rows")

DRAWS_A_ROW = 8
_AS_THEY_COME = slice(None)
_BLOCK_SIZE = 500_000  # numbers in a block's largest array


@dataclass(frozen=True)
class Latents:
    """The posterior p(x* | y*) of N rows."""

    mean: Array  # [N, Q]
    variance: Array  # [N, Q]
    draws: Array  # [N, DRAWS_A_ROW, Q], of equal weight, for a classifier to average over


@dataclass(frozen=True)
class Opinion:
    """What one answerer says of N rows of scores."""

    log_density: Array  # [N], of the values that are present
    expected: Array  # [N, C]: in a gap, the score's mean and
    variance: Array  # [N, C]: its variance, given the rest of the row
    surprise: Array | None = (
        None  # [N, C]: each value in sds from what the rest of its row suggests
    )
    misfit: Array | None = None  # [N]: the squared Mahalanobis distance, under a linear model


@dataclass(frozen=True, kw_only=True)
class Projection(Opinion):
    latents: Latents


def join(parts: Sequence[Any], order: Array | slice = _AS_THEY_COME) -> Any:
    """One array, list or dataclass of them, from several that hold consecutive rows.

    Arrays' rows can be put in another `order`.
    """
    first = parts[0]
    if first is None or len(parts) == 1:
        return first
    if isinstance(first, list):
        return [row for part in parts for row in part]
    if is_dataclass(first):
        kind: Any = type(first)
        names = [field.name for field in fields(first)]
        return kind(**{n: join([getattr(part, n) for part in parts], order) for n in names})
    return np.concatenate(parts)[order]


def in_blocks(answer: Callable[[Array], Rows], rows: Array | Matrix, numbers_a_row: int) -> Rows:
    """The answer for all rows, from runs of them that are small enough to work on at once."""
    size = max(1, _BLOCK_SIZE // numbers_a_row)
    return join([answer(rows[start : start + size]) for start in range(0, len(rows) or 1, size)])


@functools.cache
def fixed_draws(count: int, dim: int) -> Array:
    """Antithetic N(0, I) draws [count, dim], whitened as far as their number allows.

    Every row gets the same ones, so that its answer does not depend on the rows beside it.
    """
    half = count // 2
    strata = np.tile(np.arange(half)[:, None] + 0.5, dim) / count
    rng = np.random.default_rng(0)
    draws = ndtri(rng.permuted(strata, axis=0)) * rng.choice([-1, 1], strata.shape)
    left, _, right = np.linalg.svd(draws, full_matrices=False)
    draws = left @ right * np.sqrt(max(half, dim))
    return np.r_[draws, -draws]


def surprises(residuals: Array, noise: Array, explained: Array) -> Array:
    """Leave-one-out z-scores in a linear Gaussian model, from the fit to the whole row.

    `explained` is the posterior variance of each fitted value.
    """
    return residuals / np.sqrt(np.maximum(noise - explained, 1e-9 * noise))
