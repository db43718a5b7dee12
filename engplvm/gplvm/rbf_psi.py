"""The RBF kernel's psi statistics, in closed form.

For a row with q(x) = N(μ, S), w = 1 / (1 + 2S) and u = Sw, each summed over the axes,

    E k(z, x) k(x, z') = exp(a(z) + a(z') + u z z'),
    a(z) = w μ z - (w + 1) z²/4 - w μ²/2 + log(w)/4.

So a pair of inducing points costs a row Q multiplications and one exponential. The compiled loops
run along the rows, which are the last axis here, and take the latent axes a few at a time.
"""

import functools
from collections.abc import Iterator

import numba
import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.psi import KEPT_ENTRIES, Psi, PsiGradient
from engplvm.numerics.fast_exp import compiled, exp, exp_in_place

_BLOCK_ROWS = 256  # a block's share of u, and of its gradient, stays in the first-level cache
_WIDENING = np.array([1.0, 2.0])[:, None, None]  # the first axis is (Ψ1, Ψ2)

_summing = numba.njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy")


@compiled
def _pair_terms(a: Array, u: Array, z: Array, terms: Array) -> None:
    """Fill terms [M(M+1)/2, n] from a [M, n], u [Q, n] and z [M, Q]."""
    pair, rows = 0, a.shape[1]
    for i in range(len(z)):
        for j in range(i, len(z)):
            for n in range(rows):
                terms[pair, n] = a[i, n] + a[j, n]
            for q in range(0, len(u), 4):
                c0, c1 = z[i, q] * z[j, q], z[i, q + 1] * z[j, q + 1]
                c2, c3 = z[i, q + 2] * z[j, q + 2], z[i, q + 3] * z[j, q + 3]
                term, u0, u1, u2, u3 = terms[pair], u[q], u[q + 1], u[q + 2], u[q + 3]
                for n in range(rows):
                    term[n] += c0 * u0[n] + c1 * u1[n] + c2 * u2[n] + c3 * u3[n]
            for n in range(rows):
                terms[pair, n] = exp(terms[pair, n])
            pair += 1


@_summing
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
def _pairs(count: int) -> tuple[Array, Array, Array, Array]:
    """Each unordered pair's two points, its index by [M, M] place, and how many places it has."""
    first, second = np.triu_indices(count)
    index = np.empty((count, count), int)
    index[first, second] = index[second, first] = np.arange(len(first))
    return first, second, index, np.where(first == second, 1.0, 2.0)


class RbfPsi:
    def __init__(self, mean: Array, variance: Array, inducing: Array, present: Array) -> None:
        self.mean, self.present = np.ascontiguousarray(mean.T), present
        (size, dim), rows = inducing.shape, len(mean)
        # Both log Ψ1 and a are linear in (z, z², 1), with w = 1 / (1 + S) for the first.
        self.powers = np.concatenate([inducing, inducing**2, np.ones((size, 1))], axis=1)
        self.w = 1 / (1 + _WIDENING * np.ascontiguousarray(variance.T))
        self.weighted = self.w * self.mean
        offset = np.einsum("kqn,qn->kn", self.weighted, self.mean)[:, None]
        offset -= np.log(self.w.prod(axis=1, keepdims=True)) / _WIDENING
        squares = -0.5 * (self.w + (_WIDENING - 1)) / _WIDENING
        self.factors = np.concatenate([self.weighted, squares, -0.5 * offset], axis=1)

        padded = -(-dim // 4) * 4
        self.z, self.u = np.zeros((size, padded)), np.zeros((padded, rows))
        self.z[:, :dim], self.u[:dim] = inducing, (1 - self.w[1]) / 2
        first, _, index, _ = _pairs(size)
        self.keep = rows * len(first) <= KEPT_ENTRIES
        self.store = np.empty((rows if self.keep else _BLOCK_ROWS) * len(first))
        sums = sum(terms @ present[block] for block, _, terms in self._blocks(compute=True))
        one = exp_in_place(self.factors[0].T @ self.powers.T)
        self.value = Psi(present.sum(axis=0), one, np.transpose(sums)[:, index])

    def _blocks(self, compute: bool) -> Iterator[tuple[slice, Array, Array]]:
        pairs = len(_pairs(len(self.z))[0])
        for first in range(0, len(self.present), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            u = np.ascontiguousarray(self.u[:, block])
            terms = self.store[first * pairs * self.keep :][: pairs * u.shape[1]].reshape(pairs, -1)
            if compute:
                _pair_terms(self.powers @ self.factors[1, :, block], u, self.z, terms)
            yield block, u, terms

    def pull(self, gradient: Psi) -> PsiGradient:
        first, second, _, places = _pairs(len(self.z))
        dim, to_sums = len(self.mean), gradient.two[:, first, second] * places
        complete = len(to_sums) == 1 and self.present.all()
        to_exponents = np.empty((2, *self.value.one.T.shape))
        to_exponents[0] = (gradient.one * self.value.one).T
        to_u, to_z = np.empty_like(self.u), np.zeros_like(self.z)
        for block, u, terms in self._blocks(compute=not self.keep):
            weights = to_sums[0] if complete else np.ones(len(places))
            weighted = terms if complete else terms * (to_sums.T @ self.present[block].T)
            to_exponents[1, :, block], to_u[:, block] = _pull_pair_terms(
                weighted, weights, u, self.z, dim, to_z
            )

        to_factors = self.powers.T @ to_exponents
        to_linear, to_square, total = to_factors[:, :dim], to_factors[:, dim:-1], to_factors[:, -1:]
        to_mean = self.w * to_linear - self.weighted * total
        to_w = self.mean * (to_linear - 0.5 * self.mean * total)
        to_w += 0.5 * (total / self.w - to_square) / _WIDENING
        to_w[1] -= 0.5 * to_u[:dim]
        to_variance = -_WIDENING * self.w**2 * to_w
        to_powers = (to_exponents @ self.factors.transpose(0, 2, 1)).sum(axis=0)
        to_inducing = (
            to_z[:, :dim] + to_powers[:, :dim] + 2 * self.z[:, :dim] * to_powers[:, dim:-1]
        )
        return PsiGradient(
            to_mean.sum(axis=0).T, to_variance.sum(axis=0).T, to_inducing, np.zeros(0)
        )
