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
from engplvm.numerics.fast_exp import compiled, exp, exp_in_place, summing

_BLOCK_ROWS = 320  # a block's share of u, and of its gradient, stays in the first-level cache


@compiled
def _row_factors(mean: Array, variance: Array, padded: int) -> tuple:
    """Both log Ψ1 and a are linear in (z, z², 1), with w = 1 / (1 + S) for the first.

    These are their factors [2, 2Q + 1, N], and u [padded, N].
    """
    rows, dim = mean.shape
    factors, u = np.empty((2, 2 * dim + 1, rows)), np.zeros((padded, rows))
    for k in range(2):
        for n in range(rows):
            offset, product = 0.0, 1.0
            for q in range(dim):
                w = 1 / (1 + (k + 1) * variance[n, q])
                factors[k, q, n], factors[k, dim + q, n] = w * mean[n, q], -(w + k) / (2 + 2 * k)
                offset, product = offset + w * mean[n, q] ** 2, product * w
                u[q, n] = variance[n, q] * w  # that of Ψ2, which comes last, stays
            factors[k, -1, n] = np.log(product) / (2 + 2 * k) - offset / 2
    return factors, u


@compiled
def _pull_row_factors(mean: Array, variance: Array, to_factors: Array, to_u: Array) -> tuple:
    (rows, dim), to_mean, to_variance = mean.shape, np.zeros(mean.shape), np.zeros(mean.shape)
    for k in range(2):
        for q in range(dim):
            for n in range(rows):
                to_linear, to_square = to_factors[k, q, n], to_factors[k, dim + q, n]
                m, widened, total = mean[n, q], 1 + (k + 1) * variance[n, q], to_factors[k, -1, n]
                to_w = m * (to_linear - m * total / 2) - k * to_u[q, n] / 2
                to_w += (total * widened - to_square) / (2 + 2 * k)
                to_mean[n, q] += (to_linear - m * total) / widened
                to_variance[n, q] -= (k + 1) * to_w / widened**2
    return to_mean, to_variance


@compiled
def _pair_terms(a: Array, u: Array, z: Array, terms: Array) -> None:
    """Fill terms [M(M+1)/2, n] from a [M, n], u [Q, n] and z [M, Q]."""
    pair, rows, power = 0, a.shape[1], np.empty(a.shape[1])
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
            for n in range(rows):
                term[n] = exp(power[n])
            pair += 1


@summing
def _pull_pair_terms(
    terms: Array, weights: Array, u: Array, z: Array, dim: int, to_z: Array
) -> tuple:
    """The gradient of Σ weights[pair] terms[pair, n] by a and by u. That by z is added to to_z."""
    pair, rows = 0, terms.shape[1]
    to_a, to_u, by_axis = np.zeros((len(z), rows)), np.zeros(u.shape), np.empty(rows)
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
    return to_a, to_u


@functools.cache
def _pairs(count: int) -> tuple[Array, Array, Array]:
    """Each unordered pair's flat place in [M, M], each place's pair, and each pair's places."""
    first, second = np.triu_indices(count)
    index = np.empty((count, count), int)
    index[first, second] = index[second, first] = np.arange(len(first))
    return first * count + second, index, np.where(first == second, 1.0, 2.0)


class RbfPsi:
    def __init__(self, mean: Array, variance: Array, inducing: Array, present: Array) -> None:
        self.mean, self.variance, self.present = mean, variance, present
        (size, dim), rows = inducing.shape, len(mean)
        self.z = np.zeros((size, -(-dim // 4) * 4))
        self.z[:, :dim] = inducing
        self.powers = np.empty((size, 2 * dim + 1))
        self.powers[:, :dim], self.powers[:, dim:-1], self.powers[:, -1] = inducing, inducing**2, 1
        self.factors, self.u = _row_factors(mean, variance, self.z.shape[1])

        self.pairs, self.block_rows = size * (size + 1) // 2, -(-rows // -(-rows // _BLOCK_ROWS))
        self.keep = rows * self.pairs <= KEPT_ENTRIES
        self.store = np.empty((rows if self.keep else self.block_rows) * self.pairs)
        sums = sum(terms @ present[block] for block, _, terms in self._blocks(compute=True))
        one = exp_in_place(self.factors[0].T @ self.powers.T)
        self.value = Psi(present.sum(axis=0), one, np.transpose(sums).take(_pairs(size)[1], axis=1))

    def _blocks(self, compute: bool) -> Iterator[tuple[slice, Array, Array]]:
        for first in range(0, len(self.present), self.block_rows):
            block, start = slice(first, first + self.block_rows), first * self.pairs * self.keep
            u = np.ascontiguousarray(self.u[:, block])
            terms = self.store[start : start + self.pairs * u.shape[1]].reshape(self.pairs, -1)
            if compute:
                _pair_terms(self.powers @ self.factors[1, :, block], u, self.z, terms)
            yield block, u, terms

    def pull(self, gradient: Psi) -> PsiGradient:
        (rows, dim), (flat, _, places) = self.mean.shape, _pairs(len(self.z))
        to_sums = gradient.two.reshape(len(gradient.two), -1).take(flat, axis=1) * places
        is_complete = len(to_sums) == 1 and self.value.zero[0] == rows
        to_exponents = np.empty((2, len(self.z), rows))
        np.multiply(gradient.one.T, self.value.one.T, out=to_exponents[0])
        to_u, to_z = np.empty(self.u.shape), np.zeros(self.z.shape)
        for block, u, terms in self._blocks(compute=not self.keep):
            weights, weighted = to_sums[0], terms
            if not is_complete:
                weights, weighted = np.ones(self.pairs), to_sums.T @ self.present[block].T
                weighted *= terms
            to_exponents[1, :, block], to_u[:, block] = _pull_pair_terms(
                weighted, weights, u, self.z, dim, to_z
            )

        to_rows = _pull_row_factors(self.mean, self.variance, self.powers.T @ to_exponents, to_u)
        to_powers = to_exponents[0] @ self.factors[0].T + to_exponents[1] @ self.factors[1].T
        to_inducing = to_powers[:, :dim] + 2 * self.powers[:, :dim] * to_powers[:, dim:-1]
        return PsiGradient(to_rows[0], to_rows[1], to_inducing + to_z[:, :dim], NO_SHAPE)
