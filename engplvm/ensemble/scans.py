"""Passes over a whole table, a few megabytes at a time. A sparse one stays sparse."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.matrix import Matrix

_BLOCK_VALUES = 500_000


class Extremes(NamedTuple):
    """Each column's lowest and highest value [D], or NaN if it has none."""

    low: Array
    high: Array


def extremes(values: Matrix) -> Extremes:
    if not values.is_sparse:
        return Extremes(np.fmin.reduce(values.stored), np.fmax.reduce(values.stored))
    rows, columns = values.shape
    (low, high), stored = np.full((2, columns), np.nan), np.zeros(columns, int)
    for block in _sparse_blocks(values):
        numbers = block.data.astype(float, copy=False)
        np.fmin.at(low, block.indices, numbers)
        np.fmax.at(high, block.indices, numbers)
        stored += np.bincount(block.indices, minlength=columns)
    unstored = np.where(stored < rows, 0.0, np.nan)
    return Extremes(np.fmin(low, unstored), np.fmax(high, unstored))


def varying_features(data: TrainingData, ends: Extremes) -> Array:
    """[D] bool."""
    return (ends.high > ends.low) & np.array([kind.use == "feature" for kind in data.kinds])


def row_digests(values: Matrix, columns: Array) -> Array:
    """[N]: equal for rows that are equal in these columns [D] bool, and 0 for only gaps."""
    keys = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64) * 2 + 1
    keys *= columns
    if values.is_sparse:
        parts = [
            type(block)((_mixed(block.data), block.indices, block.indptr), shape=block.shape) @ keys
            for block in _sparse_blocks(values)
        ]
    else:
        parts = [_mixed(block) @ keys for block in values.blocks()]
    return np.concatenate(parts) - _mixed(np.full(len(keys), np.nan)) @ keys


def _mixed(numbers: Array) -> Array:
    """A round number ends in 52 zero bits, which would leave few of a product's to differ."""
    bits = np.where(np.isnan(numbers), np.inf, numbers.astype(float, copy=False) + 0.0)  # -0 is 0
    bits = bits.view(np.uint64)
    return bits ^ (bits >> np.uint64(29)) ^ (bits >> np.uint64(52))


def _sparse_blocks(values: Matrix) -> Iterator[Any]:
    stored = values.stored
    firsts = stored.indptr.searchsorted(np.arange(0, stored.nnz + 1, _BLOCK_VALUES))
    for first, stop in itertools.pairwise(np.unique([*firsts, len(values)]).tolist()):
        yield stored[first:stop]
