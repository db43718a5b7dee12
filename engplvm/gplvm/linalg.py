"""LAPACK without SciPy's checks, which cost more than the sums at these sizes."""

import numpy as np
from scipy.linalg import lapack

from engplvm.arrays import Array


def inverse_factor(matrix: Array) -> tuple[Array, float]:
    """L⁻¹ and log |A|, for a positive definite A = L Lᵀ."""
    factor, problem = lapack.dpotrf(matrix.T, lower=True)
    if problem:
        raise np.linalg.LinAlgError("A covariance is not positive definite.")
    log_determinant = 2 * float(np.log(factor.diagonal()).sum())
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0], log_determinant
