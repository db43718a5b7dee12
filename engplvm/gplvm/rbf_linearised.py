"""A cheap stand-in for the RBF kernel's psi statistics, on which short runs mostly train.

Under a row's q(x) = N(μ, S), k(x, z) is replaced by its best linear fit in x. That has the same
mean, ψ(z) = Π √w exp(-w (z - μ)² / 2) with w = 1 / (1 + S), and it gives

    E k(z, x) k(x, z') ≈ ψ(z) ψ(z') + Σ f(z) f(z'),    f(z) = √S w (z - μ) ψ(z),

with the sum over the axes. So Ψ2 is one matrix product, and a row needs M exponentials, not M²/2.
What is left out is of order S², and the bound charges for it as it does for all that the inducing
points miss. The compiled loops run along the rows, which are the last axis here.
"""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE
from engplvm.gplvm.psi import Psi, PsiGradient
from engplvm.numerics.fast_exp import exp, filling


@filling
def _features(mean: Array, w: Array, gain: Array, height: Array, z: Array, out: Array) -> None:
    """Fill out [M, 1 + Q, N] with ψ and then each f. The gain is √S w, and the height Π √w."""
    dim, rows = mean.shape
    for m in range(len(z)):
        psi = out[m, 0]
        for n in range(rows):
            psi[n] = 0.0
        for q in range(dim):
            at = z[m, q]
            for n in range(rows):
                offset = at - mean[q, n]
                psi[n] += w[q, n] * offset * offset
        for n in range(rows):
            psi[n] = height[n] * exp(-0.5 * psi[n])
        for q in range(dim):
            at, f = z[m, q], out[m, q + 1]
            for n in range(rows):
                f[n] = gain[q, n] * (at - mean[q, n]) * psi[n]


@filling
def _pull_features(
    mean: Array,
    w: Array,
    gain: Array,
    z: Array,
    features: Array,
    to: Array,
    out: Array,
    to_z: Array,
) -> None:
    """Add the gradients by μ and by log S to out [2, Q, N], and fill to_z. It overwrites `to`."""
    dim, rows = mean.shape
    for m in range(len(z)):
        psi, to_log_psi = features[m, 0], to[m, 0]
        for n in range(rows):
            to_log_psi[n] *= psi[n]
        for q in range(1, dim + 1):
            for n in range(rows):
                to_log_psi[n] += to[m, q, n] * features[m, q, n]
        for q in range(dim):
            at, total = z[m, q], 0.0
            to_f, to_mean, to_log_variance = to[m, q + 1], out[0, q], out[1, q]
            for n in range(rows):
                offset, weight = at - mean[q, n], w[q, n]
                through_f, through_psi = to_f[n] * psi[n] * gain[q, n], to_log_psi[n]
                to_offset = through_f - through_psi * weight * offset
                total += to_offset
                to_mean[n] -= to_offset
                by_psi = 0.5 * (1.0 - weight) * (weight * offset * offset - 1.0)
                to_log_variance[n] += through_f * offset * (weight - 0.5) + through_psi * by_psi
            to_z[m, q] = total


class LinearisedRbfPsi:
    """For a table with no gaps."""

    def __init__(self, mean: Array, variance: Array, inducing: Array, present: Array) -> None:
        (rows, dim), size = mean.shape, len(inducing)
        self.variance = np.ascontiguousarray(variance.T)
        w = 1 / (1 + self.variance)
        self.rows, self.z = (mean.T.copy(), w, np.sqrt(self.variance) * w), inducing
        self.features = np.empty((size, 1 + dim, rows))
        _features(*self.rows, np.sqrt(np.multiply.reduce(w)), inducing, self.features)
        self.flat = self.features.reshape(size, -1)
        two = self.flat.dot(self.flat.T)
        self.value = Psi(np.array([float(rows)]), self.features[:, 0].T, two[None])

    def pull(self, gradient: Psi) -> PsiGradient:
        to = (2 * gradient.two[0]).dot(self.flat).reshape(self.features.shape)
        to[:, 0] += gradient.one.T
        out, to_z = np.zeros((2, *self.variance.shape)), np.empty(self.z.shape)
        _pull_features(*self.rows, self.z, self.features, to, out, to_z)
        return PsiGradient(out[0].T, (out[1] / self.variance).T, to_z, NO_SHAPE)
