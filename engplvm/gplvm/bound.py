"""The collapsed variational bound of Titsias and Lawrence (2010), and its gradient.

With Kuu = L Lᵀ, C = L⁻¹ Ψ2 L⁻ᵀ, p = L⁻¹ Ψ1ᵀ y and r = signal / noise, a column y of n values adds

    -½ [n log(2π noise) + log |I + rC| + (yᵀy - r pᵀ(I + rC)⁻¹p) / noise + r (ψ0 - tr C)].
"""

import contextlib
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.psi import Psi, psi_statistics, whitened_draws
from engplvm.numerics.linalg import inverse_factor

_SCORING_DRAWS = 64


class Solved(NamedTuple):
    """(I + rC)⁻¹ = basis diag(shrinkage) basisᵀ, for each column of one group."""

    basis: Array  # [M, M]
    shrinkage: Array  # [M, columns]
    log_determinant: Array  # [columns]


def _solve(c: Array, ratios: Array) -> Solved:
    if ratios.min() == ratios.max():
        with contextlib.suppress(np.linalg.LinAlgError):  # rounding can leave C just indefinite
            inverse, log_determinant = inverse_factor(np.eye(len(c)) + ratios[0] * c)
            return Solved(inverse.T, np.ones((len(c), len(ratios))), np.full(1, log_determinant))
    eigenvalues, basis = np.linalg.eigh(c)
    growth = 1 + np.outer(np.maximum(eigenvalues, 0), ratios)
    return Solved(basis, 1 / growth, np.log(growth).sum(axis=0))


class Collapsed:
    """The bound's likelihood term, with the inducing values integrated out.

    `draws` are standard normal [N, S, Q]. They are None if the kernel has a closed form.
    """

    def __init__(self, observed: Observed, fit: Fit, draws: Array | None) -> None:
        self.observed, self.fit = observed, fit
        kernel = kernel_named(fit.kernel)
        self.mean = fit.mean / fit.lengthscales
        self.variance = fit.variance / fit.lengthscales**2
        self.inducing = fit.inducing / fit.lengthscales
        inputs = self.mean, self.variance, self.inducing, observed.present
        self.psi = psi_statistics(*inputs, kernel, fit.shape, draws)
        psi = self.psi.value

        kuu, self.pull_kuu = kernel(self.inducing, self.inducing, fit.shape)
        self.jitter = fit.jitter / fit.signal.mean()
        self.whitener, _ = inverse_factor(kuu + self.jitter * np.eye(len(kuu)))
        self.c = self.whitener @ psi.two @ self.whitener.T
        self.p = self.whitener @ (psi.one.T @ observed.filled)

        each_column = np.ones(len(observed.counts))
        self.noise, self.ratios = fit.noise * each_column, fit.signal / fit.noise * each_column
        self.weights = np.empty_like(self.p)  # r (I + rC)⁻¹ p
        self.unexplained, log_determinant = np.empty((2, len(each_column)))
        self.solved = []
        for group, c, zero in zip(observed.groups, self.c, psi.zero, strict=True):
            solved = _solve(c, self.ratios[group])
            along_basis = solved.shrinkage * (solved.basis.T @ self.p[:, group])
            self.weights[:, group] = solved.basis @ along_basis * self.ratios[group]
            self.unexplained[group] = self.ratios[group] * (zero - c.trace())
            log_determinant[group] = solved.log_determinant
            self.solved.append(solved)
        self.misfit = (observed.squares - np.einsum("md,md->d", self.p, self.weights)) / self.noise
        normaliser = observed.counts * np.log(2 * np.pi * self.noise)
        costs = normaliser + log_determinant + self.misfit + self.unexplained
        self.value = -0.5 * observed.stands_for * float(costs.sum())

    def gradient(self) -> dict[str, Array]:
        """By each of the fit's parameters."""
        observed, fit, whitener = self.observed, self.fit, self.whitener
        size, to_p = len(whitener), self.weights / self.noise
        to_c, to_zero = np.empty_like(self.c), np.empty(len(self.c))
        used = np.empty(len(self.ratios))  # tr rC (I + rC)⁻¹
        for g, (group, solved) in enumerate(zip(observed.groups, self.solved, strict=True)):
            ratios, basis = self.ratios[group], solved.basis
            to_zero[g] = -0.5 * ratios.sum()
            inverses = (basis * (solved.shrinkage @ ratios)) @ basis.T
            to_c[g] = -0.5 * (inverses + to_p[:, group] @ self.weights[:, group].T)
            to_c[g].flat[:: size + 1] -= to_zero[g]
            used[group] = size - np.einsum("ij,ij->j", basis, basis) @ solved.shrinkage
        to_whitened = (to_c @ self.c).sum(axis=0) + 0.5 * to_p @ self.p.T
        to_kuu = -whitener.T @ to_whitened @ whitener
        to_one = observed.filled @ (to_p.T @ whitener)
        psi = self.psi.pull(Psi(to_zero, to_one, whitener.T @ to_c @ whitener))
        from_rows, from_columns, to_shape = self.pull_kuu(to_kuu)
        to_inducing = psi.inducing + from_rows + from_columns

        explained = np.einsum("md,md->d", to_p, self.weights) / self.ratios
        to_log_ratio = 0.5 * (explained - used - self.unexplained)
        to_log_noise = 0.5 * (self.misfit - observed.counts) - to_log_ratio
        through_jitter = to_kuu.trace() * self.jitter / fit.signal.sum()
        to_log_lengthscales = -(
            np.einsum("nq,nq->q", psi.mean, self.mean)
            + 2 * np.einsum("nq,nq->q", psi.variance, self.variance)
            + np.einsum("mq,mq->q", to_inducing, self.inducing)
        )
        gradient = {
            "mean": psi.mean / fit.lengthscales,
            "variance": psi.variance / fit.lengthscales**2,
            "inducing": to_inducing / fit.lengthscales,
            "lengthscales": _from_logs(to_log_lengthscales, fit.lengthscales),
            "shape": psi.shape + to_shape,
            "signal": _from_logs(to_log_ratio, fit.signal) - through_jitter,
            "noise": _from_logs(to_log_noise, fit.noise),
        }
        return {name: observed.stands_for * part for name, part in gradient.items()}


def _from_logs(to_logs: Array, parameter: Array) -> Array:
    """A shared parameter gets the sum over all that share it."""
    return (to_logs.sum(keepdims=True) if len(parameter) == 1 else to_logs) / parameter


def draws_for(fit: Fit, seed: int, count: int = 8) -> Array | None:
    if kernel_named(fit.kernel).closed_form_psi:
        return None
    return whitened_draws(len(fit.mean), fit.dim, seed, count)


def observe(values: Array, fit: Fit) -> Observed:
    return Observed.of(values, shared_variances=len(fit.signal) == len(fit.noise) == 1)


def bound_and_gradient(
    observed: Observed, fit: Fit, draws: Array | None, prior: LatentPrior = STANDARD
) -> tuple[float, dict[str, Array]]:
    likelihood = Collapsed(observed, fit, draws)
    gradient = likelihood.gradient()
    to_mean, to_variance = prior.divergence_gradient(fit.mean, fit.variance)
    gradient["mean"] -= to_mean
    gradient["variance"] -= to_variance
    return likelihood.value - prior.divergence(fit.mean, fit.variance), gradient


def score(observed: Observed, fit: Fit, seed: int, prior: LatentPrior = STANDARD) -> float:
    """The bound, on more draws than training uses and other ones."""
    draws = draws_for(fit, seed + 1, _SCORING_DRAWS)
    return Collapsed(observed, fit, draws).value - prior.divergence(fit.mean, fit.variance)
