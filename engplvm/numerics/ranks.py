"""Ranks. SciPy's are the same, but importing them takes a second of a cold start."""

import numpy as np

from engplvm.arrays import Array


def column_ranks(values: Array) -> Array:
    """[N, D], from 1 in each column. Ties share their mean rank, and a gap stays NaN."""
    ranks = np.empty(values.shape)
    for place, (column, ordered) in enumerate(zip(values.T, np.sort(values.T), strict=True)):
        ranks[:, place] = ordered.searchsorted(column) + ordered.searchsorted(column, "right")
    return np.where(np.isnan(values), np.nan, (ranks + 1) / 2)
