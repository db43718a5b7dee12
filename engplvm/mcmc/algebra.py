"""Dense algebra. Every O(N³) operation goes through `Cubic`, which counts them."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from engplvm.arrays import Array
from engplvm.numerics.linalg import cholesky

_BLOCK = 96


def multiply(factor: Array, vector: Array, transposed: bool = False) -> Array:
    """L v, or Lᵀ v."""
    return blas.dtrmv(factor, vector, lower=True, trans=transposed)


def divide(factor: Array, vector: Array, transposed: bool = False) -> Array:
    """L⁻¹ v, or L⁻ᵀ v."""
    return blas.dtrsv(factor, vector, lower=True, trans=transposed)


def solve(factor: Array, vector: Array) -> Array:
    """(L Lᵀ)⁻¹ v."""
    return divide(factor, divide(factor, vector), transposed=True)


def half_log_determinant(factor: Array) -> float:
    return float(np.log(factor.diagonal()).sum())


def diagonal_of(matrix: Array) -> Array:
    """A writeable view."""
    return np.einsum("ii->i", matrix)


def plus_diagonal(matrix: Array, diagonal: Array | float) -> Array:
    total = matrix.copy()
    diagonal_of(total)[:] += diagonal
    return total


@dataclass
class Cubic:
    """A factorisation, inverse, triangular solve or product of N x N matrices counts as one."""

    count: int = 0

    def cholesky(self, matrix: Array) -> Array:
        self.count += 1
        return cholesky(matrix)[0]

    def lower_inverse(self, factor: Array) -> Array:
        """The lower triangle of (L Lᵀ)⁻¹, with zeros above."""
        self.count += 1
        return lapack.dpotri(factor, lower=True)[0]

    def gram(self, matrix: Array) -> Array:
        self.count += 1
        return matrix.T @ matrix

    def whiten(self, factor: Array, matrix: Array) -> Array:
        """L⁻¹ A L⁻ᵀ for a symmetric A."""
        self.count += 1
        lower = np.tril(lapack.dsygst(matrix.T, factor, lower=True)[0])
        return lower + np.tril(lower, -1).T

    def through_cholesky(self, factor: Array, left: Array, right: Array) -> Array:
        """The gradient of leftᵀ L right in the lower triangle of K = L Lᵀ, with zeros above.

        This is the blocked factorisation run backwards, at a third of the cost of two solves.
        """
        self.count += 1
        gradient = np.outer(right, left).T
        for start in reversed(range(0, len(factor), _BLOCK)):
            before, block = slice(start), slice(start, start + _BLOCK)
            after = slice(start + _BLOCK, None)
            diagonal = factor[block, block]
            inverse = lapack.dtrtri(diagonal, lower=True)[0]
            halved = _halved_triangle(len(diagonal))
            below = gradient[after, block] = gradient[after, block] @ inverse
            # What lies above the diagonal of the middle term never reaches the lower triangle.
            middle = diagonal.T @ (gradient[block, block] - below.T @ factor[after, block])
            both = inverse.T @ (middle * halved) @ inverse
            both = both + both.T
            gradient[block, block] = both * halved
            gradient[before, block] = 0
            if start:
                row = factor[block, before]
                gradient[after, before] -= (row.T @ below.T).T
                gradient[block, before] -= (row.T @ both + factor[after, before].T @ below).T
        return gradient


@functools.cache
def _halved_triangle(size: int) -> Array:
    return np.tri(size) - np.eye(size) / 2
