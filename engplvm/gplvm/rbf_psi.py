"""The RBF kernel's psi statistics, in closed form.

For a row with q(x) = N(μ, S), w = 1 / (1 + 2S) and u = Sw, each summed over the axes,

    E k(z, x) k(x, z') = exp(a(z) + a(z') + u z z'),
    a(z) = w μ z - (w + 1) z²/4 - w μ²/2 + log(w)/4.

So a pair of inducing points costs a row Q multiplications and one exponential. The compiled loops
run along the rows, which are the last axis here, and take the latent axes a few at a time.
"""

import functools
from collections.abc import Iterator

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE
from engplvm.gplvm.psi import KEPT_ENTRIES, Psi, PsiGradient
from engplvm.numerics.fast_exp import exp, exp_in_place, filling

_BLOCK_ROWS = 320  # a block's share of u, and of its gradient, stays in the first-level cache
_WIDENING = np.array([1.0, 2.0])[:, None, None]  # of S, in Ψ1 and in Ψ2


class _Rows:
    """Both log Ψ1 and a are linear in (z, z², 1), with w = 1 / (1 + S) for the first.

    Their `factors` are [2, 2Q + 1, N], and u is [padded, N].
    """

    def __init__(self, mean: Array, variance: Array, padded: int) -> None:
        self.mean, variance, (rows, dim) = mean.T.copy(), variance.T.copy(), mean.shape
        self.w = w = 1 / (1 + _WIDENING * variance)
        self.factors, self.u = np.empty((2, 2 * dim + 1, rows)), np.zeros((padded, rows))
        self.factors[:, :dim] = pulls = w * self.mean
        self.factors[:, dim:-1] = (1 - _WIDENING - w) / (2 * _WIDENING)
        offsets = np.add.reduce(pulls * self.mean, 1)
        self.factors[:, -1] = (np.log(np.multiply.reduce(w, 1)) / _WIDENING[:, 0] - offsets) / 2
        self.u[:dim] = variance * w[1]

    def pull(self, to_factors: Array, to_u: Array) -> tuple[Array, Array]:
        """The gradients [N, Q] by the means and by the variances."""
        mean, w, dim = self.mean, self.w, len(self.mean)
        to_linear, to_square, total = to_factors[:, :dim], to_factors[:, dim:-1], to_factors[:, -1:]
        to_pulls = to_linear - mean * total
        to_w = mean * (to_linear + to_pulls) * _WIDENING + total / w - to_square  # times 2 and 4
        to_w[1] -= 2 * to_u[:dim]
        return np.add.reduce(to_pulls * w).T, -0.5 * np.add.reduce(to_w * w * w).T


@filling
def _pair_terms(a: Array, u: Array, z: Array, power: Array, terms: Array, sums: Array) -> None:
    """Fill terms [M(M+1)/2, n] from a [M, n], u [Q, n] and z [M, Q], and add them to `sums`.

    `power` [n] is scratch.
    """
    pair, rows = 0, a.shape[1]
    for i in range(len(z)):
        for j in range(i, len(z)):
            term, a0, a1 = terms[pair], a[i], a[j]
            for q in range(0, len(u), 4):
                c0, c1 = z[i, q] * z[j, q], z[i, q + 1] * z[j, q + 1]
                c2, c3 = z[i, q + 2] * z[j, q + 2], z[i, q + 3] * z[j, q + 3]
                u0, u1, u2, u3 = u[q], u[q + 1], u[q + 2], u[q + 3]
                if q == 0:
                    for n in range(rows):
                        power[n] = a0[n] + a1[n] + c0 * u0[n] + c1 * u1[n] + c2 * u2[n] + c3 * u3[n]
                else:
                    for n in range(rows):
                        power[n] += c0 * u0[n] + c1 * u1[n] + c2 * u2[n] + c3 * u3[n]
            total = 0.0
            for n in range(rows):
                value = exp(power[n])
                term[n] = value
                total += value
            sums[pair] += total
            pair += 1


@filling
def _pull_pair_terms(
    terms: Array,
    weights: Array,
    u: Array,
    z: Array,
    dim: int,
    to_a: Array,
    to_u: Array,
    to_z: Array,
    by_axis: Array,
) -> None:
    """Add the gradient of Σ weights[pair] terms[pair, n] to each `to`. `by_axis` is scratch."""
    pair, rows = 0, terms.shape[1]
    for i in range(len(z)):
        for j in range(i, len(z)):
            term, weight, to_first, to_second = terms[pair], weights[pair], to_a[i], to_a[j]
            for n in range(rows):
                by_axis[n] = weight * term[n]
                to_first[n] += by_axis[n]
            for n in range(rows):
                to_second[n] += by_axis[n]
            for q in range(0, dim, 2):
                c0, c1 = z[i, q] * z[j, q], z[i, q + 1] * z[j, q + 1]
                u0, u1, to_u0, to_u1, sum0, sum1 = u[q], u[q + 1], to_u[q], to_u[q + 1], 0.0, 0.0
                for n in range(rows):
                    h = by_axis[n]
                    sum0 += h * u0[n]
                    sum1 += h * u1[n]
                    to_u0[n] += h * c0
                    to_u1[n] += h * c1
                to_z[i, q] += sum0 * z[j, q]
                to_z[j, q] += sum0 * z[i, q]
                to_z[i, q + 1] += sum1 * z[j, q + 1]
                to_z[j, q + 1] += sum1 * z[i, q + 1]
            pair += 1


@functools.cache
def _pairs(count: int) -> tuple[Array, Array, Array]:
    """Each unordered pair's flat place in [M, M], each place's pair, and each pair's places."""
    first, second = np.triu_indices(count)
    index = np.empty((count, count), int)
    index[first, second] = index[second, first] = np.arange(len(first))
    return first * count + second, index, np.where(first == second, 1.0, 2.0)


class RbfPsi:
    def __init__(self, mean: Array, variance: Array, inducing: Array, present: Array) -> None:
        self.present = present
        (size, dim), rows = inducing.shape, len(mean)
        self.z = np.zeros((size, -(-dim // 4) * 4))
        self.z[:, :dim] = inducing
        self.powers = np.empty((size, 2 * dim + 1))
        self.powers[:, :dim], self.powers[:, dim:-1], self.powers[:, -1] = inducing, inducing**2, 1
        self.rows = _Rows(mean, variance, self.z.shape[1])
        self.factors, self.u = self.rows.factors, self.rows.u

        self.pairs, self.block_rows = size * (size + 1) // 2, -(-rows // -(-rows // _BLOCK_ROWS))
        self.keep = rows * self.pairs <= KEPT_ENTRIES
        self.store = np.empty((rows if self.keep else self.block_rows) * self.pairs)
        self.is_complete = present.shape[1] == 1 and present.all()
        totals, sums = np.zeros(self.pairs), np.zeros((self.pairs, present.shape[1]))
        for block, _, terms in self._blocks(totals):
            if not self.is_complete:
                sums += terms @ present[block]
        sums = totals[None] if self.is_complete else sums.T
        one = exp_in_place(self.powers @ self.factors[0]).T
        self.value = Psi(present.sum(axis=0), one, sums.take(_pairs(size)[1], axis=1))

    def _blocks(self, totals: Array | None) -> Iterator[tuple[slice, Array, Array]]:
        """The terms are computed, and added to `totals`, unless that is None."""
        for first in range(0, len(self.present), self.block_rows):
            block, start = slice(first, first + self.block_rows), first * self.pairs * self.keep
            u = np.ascontiguousarray(self.u[:, block])
            terms = self.store[start : start + self.pairs * u.shape[1]].reshape(self.pairs, -1)
            if totals is not None:
                a = self.powers @ self.factors[1, :, block]
                _pair_terms(a, u, self.z, np.empty(u.shape[1]), terms, totals)
            yield block, u, terms

    def pull(self, gradient: Psi) -> PsiGradient:
        (dim, rows), (flat, _, places) = self.rows.mean.shape, _pairs(len(self.z))
        to_sums = gradient.two.reshape(len(gradient.two), -1).take(flat, axis=1) * places
        to_exponents = np.empty((2, len(self.z), rows))
        np.multiply(gradient.one.T, self.value.one.T, out=to_exponents[0])
        to_u, to_z = np.empty(self.u.shape), np.zeros(self.z.shape)
        for block, u, terms in self._blocks(None if self.keep else np.zeros(self.pairs)):
            weights, weighted = to_sums[0], terms
            if not self.is_complete:
                weights, weighted = np.ones(self.pairs), to_sums.T @ self.present[block].T
                weighted *= terms
            to_a, to_own = np.zeros((len(self.z), u.shape[1])), np.zeros(u.shape)
            _pull_pair_terms(
                weighted, weights, u, self.z, dim, to_a, to_own, to_z, np.empty(u.shape[1])
            )
            to_exponents[1, :, block], to_u[:, block] = to_a, to_own

        to_rows = self.rows.pull(self.powers.T @ to_exponents, to_u)
        to_powers = to_exponents[0] @ self.factors[0].T + to_exponents[1] @ self.factors[1].T
        to_inducing = to_powers[:, :dim] + 2 * self.powers[:, :dim] * to_powers[:, dim:-1]
        return PsiGradient(to_rows[0], to_rows[1], to_inducing + to_z[:, :dim], NO_SHAPE)
