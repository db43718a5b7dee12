"""Gaps in more columns than a fit can afford to marginalise.

Each pattern of gaps costs the bound a factorisation an iteration. A table that has so many columns
also says enough about each row for a low-rank fill to be close.
"""

import numpy as np

from engplvm.arrays import Array

MOST_PATTERNS = 150
_RANKS = 1, 2, 3, 3, 5, 8, 12, 20, 30  # a high rank too early would learn the first, poor fill
_ABOVE_NOISE = 3.0  # times the median eigenvalue


def with_affordable_gaps(values: Array) -> Array:
    """The centred values [N, D] as they are, or with every gap filled."""
    gaps = np.isnan(values)
    if len({column.tobytes() for column in gaps[:, gaps.any(axis=0)].T}) <= MOST_PATTERNS:
        return values
    filled = np.where(gaps, 0.0, values)
    tall = filled.T if len(filled) < filled.shape[1] else filled
    for rank in _RANKS:
        eigenvalues, vectors = np.linalg.eigh(tall.T @ tall)
        strong = vectors[:, eigenvalues > _ABOVE_NOISE * np.median(eigenvalues)][:, -rank:]
        fitted = tall @ strong @ strong.T
        np.copyto(filled, fitted if tall is filled else fitted.T, where=gaps)
    return filled
