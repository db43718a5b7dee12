"""The collapsed variational bound of Titsias and Lawrence (2010), and its gradient."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.columns import Columns
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.psi import Psi, psi_statistics, whitened_draws
from engplvm.numerics.fast_exp import summing
from engplvm.numerics.linalg import inverse_factor

_SCORING_DRAWS = 64


class Collapsed:
    """The bound's likelihood term, with the inducing values integrated out.

    `draws` are standard normal [N, S, Q]. They are None if the kernel has a closed form.
    """

    def __init__(self, observed: Observed, fit: Fit, draws: Array | None) -> None:
        self.observed, self.fit = observed, fit
        kernel = kernel_named(fit.kernel)
        self.inverse_scales = np.full(fit.dim, 1 / fit.lengthscales)
        self.mean, self.inducing = self._scaled(fit.mean, 1), self._scaled(fit.inducing, 1)
        self.variance = self._scaled(fit.variance, 2)
        inputs = self.mean, self.variance, self.inducing, observed.present
        self.psi = psi_statistics(*inputs, kernel, fit.shape, draws)
        psi = self.psi.value

        kuu, self.pull_kuu = kernel(self.inducing, self.inducing, fit.shape)
        self.total_signal = float(fit.signal.sum())
        self.jitter = fit.jitter * len(fit.signal) / self.total_signal
        self.whitener, _ = inverse_factor(kuu, self.jitter)
        self.c = self.whitener @ psi.two @ self.whitener.T
        self.p = observed.filled.T @ psi.one @ self.whitener.T
        self.columns = Columns(observed, psi.zero, self.c, self.p, fit.signal, fit.noise)
        self.value = observed.stands_for * float(self.columns.value)

    def gradient(self) -> dict[str, Array]:
        """By each of the fit's parameters."""
        observed, fit, whitener, to = (
            self.observed,
            self.fit,
            self.whitener,
            self.columns.gradient(),
        )
        size = len(whitener)
        to_whitened = to.c.reshape(-1, size).T @ self.c.reshape(-1, size) + 0.5 * (to.p.T @ self.p)
        to_kuu = whitener.T @ -to_whitened @ whitener
        to_one = observed.filled @ (to.p @ whitener)
        psi = self.psi.pull(Psi(to.zero, to_one, whitener.T @ to.c @ whitener))
        from_rows, from_columns, to_shape = self.pull_kuu(to_kuu)
        to_inducing = psi.inducing + from_rows + from_columns

        to_log_scales = np.zeros(fit.dim)
        through_jitter = to_kuu.trace() * self.jitter / self.total_signal
        gradient = {
            "mean": _unscale(psi.mean, self.mean, self.inverse_scales, 1, to_log_scales),
            "variance": _unscale(
                psi.variance, self.variance, self.inverse_scales, 2, to_log_scales
            ),
            "inducing": _unscale(to_inducing, self.inducing, self.inverse_scales, 1, to_log_scales),
            "lengthscales": _from_logs(to_log_scales, fit.lengthscales),
            "shape": psi.shape + to_shape,
            "signal": _from_logs(to.log_ratios, fit.signal) - through_jitter,
            "noise": _from_logs(to.log_noise, fit.noise),
        }
        if observed.narrowed:
            return {name: observed.stands_for * part for name, part in gradient.items()}
        return gradient

    def _scaled(self, values: Array, power: int) -> Array:
        """In one layout, so that each loop is compiled once."""
        return np.multiply(values, self.inverse_scales**power, order="C")


@summing
def _unscale(
    to_scaled: Array, scaled: Array, inverse_scales: Array, power: int, to_log_scales: Array
) -> Array:
    """From a gradient by x / lengthscales ** power to that by x. Also adds to `to_log_scales`."""
    gradient = np.empty(scaled.shape)
    for q in range(scaled.shape[1]):
        factor, total = inverse_scales[q] ** power, 0.0
        for n in range(len(scaled)):
            gradient[n, q] = factor * to_scaled[n, q]
            total += to_scaled[n, q] * scaled[n, q]
        to_log_scales[q] -= power * total
    return gradient


@summing
def _from_logs(to_logs: Array, parameter: Array) -> Array:
    """A shared parameter gets the sum over all that share it."""
    gradient = np.zeros(len(parameter))
    for i in range(len(to_logs)):
        gradient[i % len(parameter)] += to_logs[i] / parameter[i % len(parameter)]
    return gradient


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
    divergence, to_mean, to_variance = prior.divergence_and_gradient(fit.mean, fit.variance)
    gradient["mean"] -= to_mean
    gradient["variance"] -= to_variance
    return likelihood.value - divergence, gradient


def score(observed: Observed, fit: Fit, seed: int, prior: LatentPrior = STANDARD) -> float:
    """The bound, on more draws than training uses and other ones."""
    draws = draws_for(fit, seed + 1, _SCORING_DRAWS)
    return Collapsed(observed, fit, draws).value - prior.divergence(fit.mean, fit.variance)
