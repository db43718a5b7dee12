"""Psi statistics: a kernel's expectations under q(X), in lengthscale units and with unit signal.

ψ0 = Σₙ E k(xₙ, xₙ), Ψ1 = E k(xₙ, z) and Ψ2 = Σₙ E k(z, xₙ) k(xₙ, z'), where each sum is over the
rows that a group of columns has. Rows go in blocks that stay in cache.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import Evaluated, Kernel

_BLOCK_ENTRIES = 60_000
KEPT_ENTRIES = 3_500_000  # beyond this, blocks are computed again for the gradient


class Psi(NamedTuple):
    zero: Array  # [G]
    one: Array  # [N, M]
    two: Array  # [G, M, M]


class PsiGradient(NamedTuple):
    mean: Array
    variance: Array
    inducing: Array
    shape: Array


class PsiStatistics(Protocol):
    value: Psi

    def pull(self, gradient: Psi) -> PsiGradient: ...


class ClosedFormPsi(PsiStatistics, Protocol):
    def __init__(self, mean: Array, variance: Array, inducing: Array, present: Array) -> None: ...


def _row_blocks(rows: int, entries_a_row: int) -> list[slice]:
    size = max(_BLOCK_ENTRIES // entries_a_row, 16)
    return [slice(first, first + size) for first in range(0, rows, size)]


def whitened_draws(rows: int, dim: int, seed: int, count: int = 8) -> Array:
    """[N, S, Q] with S = max(count, 2Q): a row's have mean 0 and covariance I exactly."""
    half = max(count // 2, dim)
    basis = np.linalg.qr(np.random.default_rng(seed).normal(size=(rows, half, dim)))[0]
    return np.sqrt(half) * np.concatenate([basis, -basis], axis=1)


class SampledPsi:
    """For any kernel, as averages over fixed standard draws [N, S, Q]."""

    def __init__(
        self,
        mean: Array,
        variance: Array,
        inducing: Array,
        present: Array,
        kernel: Kernel,
        shape: Array,
        draws: Array,
    ) -> None:
        self.inducing, self.present, self.kernel, self.shape = inducing, present, kernel, shape
        self.draws, self.sd = draws, np.sqrt(variance)
        self.points = mean[:, None] + self.sd[:, None] * draws
        (rows, count, dim), size = draws.shape, len(inducing)
        self.kept = list(self._blocks()) if rows * count * size <= KEPT_ENTRIES else None
        one, two = np.empty((rows, size)), np.zeros((present.shape[1], size, size))
        self.complete = present.shape[1] == 1 and present.all()
        for block, (k, _) in self.kept or self._blocks():
            by_row = k.reshape(-1, count, size)
            one[block] = np.einsum("nsm->nm", by_row) / count
            if self.complete:
                two += k.T @ k
            else:
                two += np.tensordot(present[block].T, by_row.transpose(0, 2, 1) @ by_row, 1)
        diagonal, self.pull_diagonal = kernel(self.points.reshape(-1, dim), None, shape)
        self.value = Psi(diagonal.reshape(rows, count).mean(axis=1) @ present, one, two / count)

    def _blocks(self) -> Iterator[tuple[slice, Evaluated]]:
        rows, count, dim = self.points.shape
        for block in _row_blocks(rows, 2 * count * len(self.inducing)):
            yield block, self.kernel(self.points[block].reshape(-1, dim), self.inducing, self.shape)

    def pull(self, gradient: Psi) -> PsiGradient:
        rows, count, dim = self.points.shape
        to_diagonal = np.repeat(self.present @ gradient.zero / count, count)
        from_diagonal, _, to_shape = self.pull_diagonal(to_diagonal)
        to_points = (np.zeros((rows * count, dim)) + from_diagonal).reshape(rows, count, dim)
        to_inducing, to_two = np.zeros_like(self.inducing), gradient.two * (2 / count)
        for block, (k, pull) in self.kept or self._blocks():
            by_row = k.reshape(-1, count, k.shape[1])
            if self.complete:
                to_k = (k @ to_two[0]).reshape(by_row.shape)
            else:
                to_k = by_row @ np.tensordot(self.present[block], to_two, 1)
            to_k += gradient.one[block, None] / count
            to_x, to_z, to_own = pull(to_k.reshape(k.shape))
            to_points[block] += to_x.reshape(-1, count, dim)
            to_inducing += to_z
            to_shape = to_shape + to_own
        to_sd = np.einsum("nsq,nsq->nq", to_points, self.draws)
        to_variance = to_sd / (2 * np.maximum(self.sd, 1e-100))
        return PsiGradient(to_points.sum(axis=1), to_variance, to_inducing, to_shape)


def psi_statistics(
    mean: Array,
    variance: Array,
    inducing: Array,
    present: Array,
    kernel: Kernel,
    shape: Array,
    draws: Array | None,
) -> PsiStatistics:
    """As averages over the draws, or in the kernel's closed form if there are none."""
    if draws is not None:
        return SampledPsi(mean, variance, inducing, present, kernel, shape, draws)
    assert kernel.closed_form_psi
    return kernel.closed_form_psi(mean, variance, inducing, present)
