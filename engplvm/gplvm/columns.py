"""What each column adds to the collapsed bound, given the whitened psi statistics.

With Kuu = L Lᵀ, C = L⁻¹ Ψ2 L⁻ᵀ, p = L⁻¹ Ψ1ᵀ y and r = signal / noise, a column y of n values adds

    -½ [n log(2π noise) + log |I + rC| + (yᵀy - r pᵀ(I + rC)⁻¹p) / noise + r (ψ0 - tr C)].
"""

import contextlib
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.observed import Observed
from engplvm.numerics.fast_exp import summing
from engplvm.numerics.linalg import inverse_factor


class ColumnsGradient(NamedTuple):
    zero: Array  # [G]
    c: Array  # [G, M, M]
    p: Array  # [D, M]
    log_ratios: Array  # [D]
    log_noise: Array  # [D], with the signal fixed


class Columns:
    """For ψ0 [G], C [G, M, M], p [D, M], and signal and noise [1] or [D].

    A column of group g has (I + rC)⁻¹ = Rᵀ diag(shrinkage) R, where R is `roots[g]`.
    """

    def __init__(
        self, observed: Observed, zero: Array, c: Array, p: Array, signal: Array, noise: Array
    ) -> None:
        self.observed = observed
        self.noise, self.ratios, log_determinants = np.empty((3, len(p)))
        self.noise[:], self.ratios[:] = noise, signal / noise
        self.roots, self.shrinkage = np.empty_like(c), np.ones_like(p)
        is_shared = len(signal) == len(noise) == 1
        for index, group in enumerate(observed.groups):
            are_alike = is_shared or len(group) == 1
            log_determinants[group] = self._invert(index, c[index], are_alike)
        self.weights = _weights(
            self.roots, observed.group_of_column, self.shrinkage, self.ratios, p
        )
        self.unexplained = self.ratios * (zero - c.trace(0, 1, 2))[observed.group_of_column]
        self.misfit = (observed.squares - np.einsum("dm,dm->d", p, self.weights)) / self.noise
        normaliser = observed.counts @ np.log(2 * np.pi * self.noise)
        self.value = -0.5 * (normaliser + (log_determinants + self.misfit + self.unexplained).sum())

    def gradient(self) -> ColumnsGradient:
        to_p = self.weights / self.noise[:, None]
        group = self.observed.group_of_column
        to_c, inverses, to_zero, fitted = _pull(
            self.roots, group, self.shrinkage, self.ratios, self.weights, to_p
        )
        to_c += self.roots.transpose(0, 2, 1) @ inverses
        to_log_ratios = 0.5 * (fitted - self.unexplained)
        to_log_noise = 0.5 * (self.misfit - self.observed.counts) - to_log_ratios
        return ColumnsGradient(to_zero, to_c, to_p, to_log_ratios, to_log_noise)

    def _invert(self, index: int, c: Array, are_alike: bool) -> Array | float:
        """Set a group's root and shrinkage, and return its columns' log |I + rC|."""
        group = self.observed.groups[index]
        if are_alike:
            with contextlib.suppress(np.linalg.LinAlgError):  # rounding can leave C just indefinite
                self.roots[index], log_determinant = inverse_factor(self.ratios[group[0]] * c, 1.0)
                return log_determinant
        eigenvalues, vectors = np.linalg.eigh(c)
        growth = 1 + self.ratios[group, None] * np.maximum(eigenvalues, 0)
        self.roots[index], self.shrinkage[group] = vectors.T, 1 / growth
        return np.log(growth).sum(axis=1)


@summing
def _weights(roots: Array, group: Array, shrinkage: Array, ratios: Array, p: Array) -> Array:
    """[D, M]: r (I + rC)⁻¹ p."""
    weights = np.zeros(p.shape)
    for d in range(len(p)):
        for i in range(p.shape[1]):
            row, along = roots[group[d], i], 0.0
            for j in range(len(row)):
                along += row[j] * p[d, j]
            along *= ratios[d] * shrinkage[d, i]
            for j in range(len(row)):
                weights[d, j] += along * row[j]
    return weights


@summing
def _pull(
    roots: Array, group: Array, shrinkage: Array, ratios: Array, weights: Array, to_p: Array
) -> tuple:
    """The gradient by C as A + Rᵀ B, that by ψ0, and twice that of the fit by each log r."""
    groups, size, _ = roots.shape
    a, b = np.zeros(roots.shape), np.empty(roots.shape)
    summed, lengths = np.zeros((groups, size)), np.zeros((groups, size))
    to_zero, fitted = np.zeros(groups), np.zeros(len(group))
    for d in range(len(group)):
        to_zero[group[d]] -= 0.5 * ratios[d]
        for i in range(size):
            summed[group[d], i] -= 0.5 * ratios[d] * shrinkage[d, i]
            row, factor = a[group[d], i], -0.5 * to_p[d, i]
            for j in range(size):
                row[j] += factor * weights[d, j]
    for g in range(groups):
        for i in range(size):
            a[g, i, i] -= to_zero[g]
            length = 0.0
            for j in range(size):
                b[g, i, j] = summed[g, i] * roots[g, i, j]
                length += roots[g, i, j] * roots[g, i, j]
            lengths[g, i] = length
    for d in range(len(group)):
        for i in range(size):
            used = 1 - lengths[group[d], i] * shrinkage[d, i]  # sums to tr rC (I + rC)⁻¹
            fitted[d] += to_p[d, i] * weights[d, i] / ratios[d] - used
    return a, b, to_zero, fitted
