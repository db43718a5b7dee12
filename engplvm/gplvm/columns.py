"""What each column adds to the collapsed bound, given the whitened psi statistics.

With Kuu = L Lᵀ, C = L⁻¹ Ψ2 L⁻ᵀ, p = L⁻¹ Ψ1ᵀ y and r = signal / noise, a column y of n values adds

    -½ [n log(2π noise) + log |I + rC| + (yᵀy - r pᵀ(I + rC)⁻¹p) / noise + r (ψ0 - tr C)].
"""

import math
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.observed import Observed
from engplvm.numerics.fast_exp import filling
from engplvm.numerics.linalg import inverse_factor


class ColumnsGradient(NamedTuple):
    zero: Array  # [G]
    c: Array  # [G, M, M]
    p: Array  # [D, M]
    signal: Array
    noise: Array


class Columns:
    """For ψ0 [G], C [G, M, M], p [D, M], and signal and noise [1] or [D].

    A column of group g has (I + rC)⁻¹ = Rᵀ diag(shrinkage) R, where R is `roots[g]`.
    """

    def __init__(
        self, observed: Observed, zero: Array, c: Array, p: Array, signal: Array, noise: Array
    ) -> None:
        self.ratios = np.divide(signal, noise, out=np.empty(len(p)))
        self.roots, self.shrinkage = np.empty(c.shape), np.empty(p.shape)
        self.weights = np.empty(p.shape)  # r (I + rC)⁻¹ p
        self._groups: list = observed.groups if len(c) > 1 else [slice(None)]
        log_determinants, is_shared = 0.0, len(signal) == len(noise) == 1
        for index, group in enumerate(self._groups):
            log_determinants += self._solve(index, c[index], p[group], is_shared)
        self._to_p, self._to_signal = np.empty(p.shape), np.zeros(len(signal))
        self._to_noise = np.zeros(len(noise))
        self.value = -0.5 * log_determinants + _other_terms(
            observed.group_of_column,
            observed.counts,
            observed.squares,
            zero - c.trace(0, 1, 2),
            np.einsum("gij,gij->gi", self.roots, self.roots),
            p,
            self.weights,
            self.shrinkage,
            signal,
            noise,
            self._to_p,
            self._to_signal,
            self._to_noise,
        )

    def gradient(self) -> ColumnsGradient:
        to_zero, to_c = np.empty(len(self.roots)), np.empty(self.roots.shape)
        for index, group in enumerate(self._groups):
            root, ratios = self.roots[index], self.ratios[group]
            total = np.add.reduce(ratios)
            twice = (root.T * ratios.dot(self.shrinkage[group])).dot(root)
            twice += self._to_p[group].T.dot(self.weights[group])
            twice.ravel()[:: len(root) + 1] -= total
            to_zero[index] = -0.5 * total
            np.multiply(twice, -0.5, out=to_c[index])
        return ColumnsGradient(to_zero, to_c, self._to_p, self._to_signal, self._to_noise)

    def _solve(self, index: int, c: Array, p: Array, is_shared: bool) -> float:
        """Set a group's root, shrinkage and weights, and return its summed log |I + rC|."""
        group = self._groups[index]
        ratios = self.ratios[group]
        if is_shared or len(p) == 1:
            try:
                root, log_determinant = inverse_factor(ratios[0] * c, 1.0)
            except np.linalg.LinAlgError:
                pass  # rounding can leave C just indefinite
            else:
                self.roots[index], self.shrinkage[group] = root, 1.0
                self.weights[group] = ratios[0] * p.dot(root.T).dot(root)
                return len(p) * log_determinant
        eigenvalues, vectors = np.linalg.eigh(c)
        shrinkage = 1 / (1 + ratios[:, None] * np.maximum(eigenvalues, 0))
        self.roots[index], self.shrinkage[group] = vectors.T, shrinkage
        self.weights[group] = (ratios[:, None] * shrinkage * p.dot(vectors)).dot(vectors.T)
        return -float(np.log(shrinkage).sum())


@filling
def _other_terms(
    group: Array,
    counts: Array,
    squares: Array,
    missed: Array,
    lengths: Array,
    p: Array,
    weights: Array,
    shrinkage: Array,
    signals: Array,
    noises: Array,
    to_p: Array,
    to_signal: Array,
    to_noise: Array,
) -> float:
    """All terms but the determinants, and the gradient of all by p, signal and noise.

    `missed` [G] is ψ0 - tr C, and `lengths` [G, M] are the squared lengths of the roots' rows.
    """
    value = 0.0
    for d in range(len(p)):
        g, own_signal, own_noise = group[d], d % len(signals), d % len(noises)
        signal, noise = signals[own_signal], noises[own_noise]
        explained = size = used = 0.0  # the last sums to tr rC (I + rC)⁻¹
        for m in range(p.shape[1]):
            weight = weights[d, m]
            to_p[d, m] = weight / noise
            explained += p[d, m] * weight
            size += weight * weight
            used += 1.0 - lengths[g, m] * shrinkage[d, m]
        misfit, unexplained = (squares[d] - explained) / noise, signal / noise * missed[g]
        value -= 0.5 * (counts[d] * math.log(math.tau * noise) + misfit + unexplained)
        to_log_ratio = 0.5 * (size / signal - used - unexplained)
        to_signal[own_signal] += to_log_ratio / signal
        to_noise[own_noise] += (0.5 * (misfit - counts[d]) - to_log_ratio) / noise
    return value
