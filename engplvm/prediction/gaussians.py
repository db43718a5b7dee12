"""Rows with gaps under Gaussians with full covariances.

With the precision at hand, a row needs to factorise only the block of its own gaps.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.numerics.fast_exp import filling
from engplvm.numerics.linalg import inverse_factor

_FEW_CHANNELS = 20  # up to here, a call for each Gaussian costs more than its sums
_ROUNDING = 1e-14


class Conditioned(NamedTuple):
    """For P pairs of a row and a Gaussian."""

    expected: Array  # [P, C]: the row, with its gaps at their means
    variance: Array  # [P, C], 0 where the row has a value
    surprise: Array  # [P, C]: each value in sds from what the others suggest, if asked for
    misfit: Array  # [P]: the squared Mahalanobis distance of the values that are present, and
    log_determinant: Array  # [P]: that of their covariance


@dataclass(frozen=True)
class Gaussians:
    means: Array  # [K, C]
    precisions: Array  # [K, C, C]
    log_determinants: Array  # [K], of the covariances

    @classmethod
    def of(cls, means: Array, covariances: Array) -> "Gaussians":
        if means.shape[1] <= _FEW_CHANNELS:
            sizes = 2 * np.log(np.einsum("kcc->kc", np.linalg.cholesky(covariances))).sum(axis=1)
            return cls(np.array(means), np.linalg.inv(covariances), sizes)
        factors = [inverse_factor(covariance) for covariance in covariances]
        precisions = np.array([root.T @ root for root, _ in factors])
        return cls(np.array(means), precisions, np.array([size for _, size in factors]))

    def condition(self, values: Array, chosen: Array, surprises: bool = False) -> Conditioned:
        """Each row [N, C] under each of its `chosen` [N, T] Gaussians, row by row."""
        owners = chosen.ravel().astype(np.int64)
        # Pairs with one Gaussian and the same gaps come together, and share a factorisation.
        patterns = np.isnan(values) @ np.sin(1.0 + np.arange(values.shape[1]))
        order = np.lexsort([np.repeat(patterns, chosen.shape[1]), owners])
        rows, means, precisions = (
            np.require(part, float, ["C", "W"]) for part in (values, self.means, self.precisions)
        )
        width = rows.shape[1]
        by_cell, by_pair = np.zeros((3, len(owners), width)), np.zeros((2, len(owners)))
        room = np.empty(width, np.int64), np.empty((width, width)), *np.empty((3, width))
        _condition(rows, means, precisions, owners, order, surprises, by_cell, by_pair, *room)
        (expected, variance, surprise), (misfit, of_gaps) = by_cell, by_pair
        log_determinant = of_gaps + self.log_determinants[owners]
        return Conditioned(expected, variance, surprise, misfit, log_determinant)


@filling
def _factorise(precision: Array, gaps: Array, count: int, inverse: Array) -> float:
    """Write L⁻¹ for the gaps' block L Lᵀ of the precision. Returns that block's log determinant."""
    log_determinant = 0.0
    for i in range(count):
        left = precision[gaps[i], gaps[i]]
        for j in range(i):  # row i of L, kept above the diagonal
            total = 0.0
            for k in range(j + 1):
                total += inverse[j, k] * precision[gaps[i], gaps[k]]
            inverse[j, i] = total
            left -= total * total
        least = _ROUNDING * precision[gaps[i], gaps[i]]
        left = left if left > least else least  # max() is slow to compile
        log_determinant += math.log(left)
        inverse[i, i] = 1 / math.sqrt(left)
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total += inverse[k, i] * inverse[k, j]
            inverse[i, j] = -total * inverse[i, i]
    return log_determinant


@filling
def _condition(
    values: Array,
    means: Array,
    precisions: Array,
    owners: Array,
    order: Array,
    surprises: bool,
    by_cell: Array,
    by_pair: Array,
    gaps: Array,
    inverse: Array,
    pull: Array,
    alone: Array,
    mixed: Array,
) -> None:
    """Fills `by_cell` and `by_pair`. The arrays after them are room to work in."""
    width, last_owner, last_count, of_gaps = values.shape[1], -1, np.int64(-1), 0.0
    for pair in order:
        row = values[pair * len(values) // len(owners)]
        mean, precision = means[owners[pair]], precisions[owners[pair]]
        count = np.int64(0)  # a plain 0 would compile `_factorise` twice
        as_before = owners[pair] == last_owner
        for c in range(width):
            pull[c], alone[c] = 0.0, precision[c, c]
        for c in range(width):
            if math.isnan(row[c]):
                as_before = as_before and gaps[count] == c
                gaps[count], by_cell[0, pair, c] = c, mean[c]
                count += 1
            else:
                by_cell[0, pair, c], away = row[c], row[c] - mean[c]
                for other in range(width):
                    pull[other] += away * precision[c, other]
        if not as_before or count != last_count:
            of_gaps = _factorise(precision, gaps, count, inverse)
        by_pair[1, pair], last_owner, last_count = of_gaps, owners[pair], count
        for c in range(width):
            if not math.isnan(row[c]):
                by_pair[0, pair] += pull[c] * (row[c] - mean[c])
        for i in range(count):  # each whitened gap in turn is marginalised
            whitened = 0.0
            for j in range(i + 1):
                whitened += inverse[i, j] * pull[gaps[j]]
            by_pair[0, pair] -= whitened * whitened
            for j in range(i + 1):
                by_cell[0, pair, gaps[j]] -= inverse[i, j] * whitened
                by_cell[1, pair, gaps[j]] += inverse[i, j] * inverse[i, j]
            if surprises:
                for c in range(width):
                    mixed[c] = 0.0
                for j in range(i + 1):
                    for c in range(width):
                        mixed[c] += inverse[i, j] * precision[gaps[j], c]
                for c in range(width):
                    by_cell[2, pair, c] -= mixed[c] * whitened
                    alone[c] -= mixed[c] * mixed[c]
        if surprises:
            for c in range(width):
                least = _ROUNDING * precision[c, c]
                scale = math.sqrt(alone[c] if alone[c] > least else least)
                gap = math.isnan(row[c])
                by_cell[2, pair, c] = 0.0 if gap else (by_cell[2, pair, c] + pull[c]) / scale
