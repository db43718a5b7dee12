"""LAPACK without SciPy's checks, which cost more than the sums at these sizes."""

import math

import numpy as np
from scipy.linalg import blas, lapack

from engplvm.arrays import Array


def cholesky(matrix: Array, jitter: float = 0.0) -> tuple[Array, float]:
    """L and log |A|, for a positive definite A = matrix + jitter I = L Lᵀ."""
    copy = matrix.copy()
    copy.ravel()[:: len(copy) + 1] += jitter
    potrf = lapack.spotrf if copy.dtype == np.float32 else lapack.dpotrf
    factor, problem = potrf(copy.T, lower=True, overwrite_a=True)
    log_determinant = np.nan if problem else 2 * float(np.log(factor.diagonal(), dtype=float).sum())
    if not math.isfinite(log_determinant):  # LAPACK lets NaN through
        raise np.linalg.LinAlgError("A covariance is not positive definite.")
    return factor, log_determinant


def inverse_factor(matrix: Array, jitter: float = 0.0) -> tuple[Array, float]:
    """L⁻¹ and log |A|."""
    factor, log_determinant = cholesky(matrix, jitter)
    return _invert_lower(factor), log_determinant


def _invert_lower(factor: Array) -> Array:
    """By halves, since triangular products are much faster than LAPACK's trtri."""
    half = len(factor) // 2
    if half < 32:
        return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    first, second = _invert_lower(factor[:half, :half]), _invert_lower(factor[half:, half:])
    below = blas.dtrmm(1.0, first, factor[half:, :half], side=1, lower=True)
    factor[half:, :half] = blas.dtrmm(-1.0, second, below, lower=True, overwrite_b=True)
    factor[:half, :half], factor[half:, half:] = first, second
    return factor
