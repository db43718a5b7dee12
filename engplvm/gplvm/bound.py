"""The collapsed variational bound of Titsias and Lawrence (2010), and its gradient."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.columns import Columns
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.psi import Psi, PsiStatistics, psi_statistics, whitened_draws
from engplvm.numerics.fast_exp import filling
from engplvm.numerics.linalg import inverse_factor

ORIGIN = np.zeros(0)
_SCORING_DRAWS = 64


class Collapsed:
    """The bound's likelihood term, with the inducing values integrated out.

    `draws` are standard normal [N, S, Q]. They are None if the kernel has a closed form. A `rough`
    term uses the kernel's stand-in for its psi statistics, and is no bound.
    """

    def __init__(
        self, observed: Observed, fit: Fit, draws: Array | None, *, rough: bool = False
    ) -> None:
        self.observed, self.fit = observed, fit
        kernel = kernel_named(fit.kernel)
        self.inverse_scales = np.divide(1.0, fit.lengthscales, out=np.empty(fit.dim))
        self.mean = _scaled(fit.mean, self.inverse_scales)
        self.variance = _scaled(fit.variance, self.inverse_scales**2)
        self.inducing = _scaled(fit.inducing, self.inverse_scales)
        inputs = self.mean, self.variance, self.inducing, observed.present
        if rough and kernel.rough_psi:
            self.psi: PsiStatistics = kernel.rough_psi(*inputs)
        else:
            self.psi = psi_statistics(*inputs, kernel, fit.shape, draws)
        psi = self.psi.value

        kuu, self.pull_kuu = kernel(self.inducing, self.inducing, fit.shape)
        self.total_signal = float(np.add.reduce(fit.signal))
        self.jitter = fit.jitter * len(fit.signal) / self.total_signal
        self.whitener, _ = inverse_factor(kuu, self.jitter)
        self.c = self.whitener @ psi.two @ self.whitener.T
        self.p = (observed.filled.T @ psi.one).dot(self.whitener.T)
        self.columns = Columns(observed, psi.zero, self.c, self.p, fit.signal, fit.noise)
        self.value = observed.stands_for * self.columns.value

    def gradient(self) -> dict[str, Array]:
        """By each of the fit's parameters."""
        observed, whitener, to = self.observed, self.whitener, self.columns.gradient()
        size = len(whitener)
        to_whitened = to.c.reshape(-1, size).T.dot(self.c.reshape(-1, size))
        to_whitened += 0.5 * to.p.T.dot(self.p)
        to_kuu = whitener.T.dot(-to_whitened).dot(whitener)
        to_one = to.p.dot(whitener).T.dot(observed.filled.T).T  # in the layout of the closed forms
        psi = self.psi.pull(Psi(to.zero, to_one, whitener.T @ to.c @ whitener))
        from_rows, from_columns, to_shape = self.pull_kuu(to_kuu)

        to_lengthscales = np.zeros(len(self.fit.lengthscales))

        def unscaled(to_scaled: Array, scaled: Array, power: int) -> Array:
            gradient = np.array(to_scaled, order="C")
            _unscale(gradient, scaled, self.inverse_scales, power, to_lengthscales)
            return gradient

        gradient = {
            "mean": unscaled(psi.mean, self.mean, 1),
            "variance": unscaled(psi.variance, self.variance, 2),
            "inducing": unscaled(psi.inducing + from_rows + from_columns, self.inducing, 1),
            "lengthscales": to_lengthscales,
            "shape": psi.shape + to_shape,
            "signal": to.signal - to_kuu.trace() * self.jitter / self.total_signal,
            "noise": to.noise,
        }
        if observed.narrowed:
            return {name: observed.stands_for * part for name, part in gradient.items()}
        return gradient


def _scaled(values: Array, factors: Array) -> Array:
    scaled = np.array(values, float, order="C")  # in one layout, so that each loop is compiled once
    scale_axes(scaled, factors, ORIGIN)
    return scaled


@filling
def scale_axes(points: Array, factors: Array, centre: Array) -> None:
    """Overwrite points [P, Q] with (points - centre) × factors. An empty centre stands for 0.

    NumPy takes ten times as long, since it would start a loop for each short row.
    """
    for q in range(len(factors)):
        factor, middle = factors[q], centre[q] if len(centre) else 0.0
        for n in range(len(points)):
            points[n, q] = (points[n, q] - middle) * factor


@filling
def _unscale(
    gradient: Array, scaled: Array, inverse_scales: Array, power: int, to_lengthscales: Array
) -> None:
    """Turn a gradient by x / lengthscales ** power into that by x, and add to `to_lengthscales`."""
    for q in range(len(inverse_scales)):
        inverse, total = inverse_scales[q], 0.0
        factor = inverse if power == 1 else inverse * inverse
        for n in range(len(scaled)):
            total += gradient[n, q] * scaled[n, q]
            gradient[n, q] *= factor
        to_lengthscales[q % len(to_lengthscales)] -= power * total * inverse


def draws_for(fit: Fit, seed: int, count: int = 8) -> Array | None:
    if kernel_named(fit.kernel).closed_form_psi:
        return None
    return whitened_draws(len(fit.mean), fit.dim, seed, count)


def observe(values: Array, fit: Fit) -> Observed:
    return Observed.of(values, shared_variances=len(fit.signal) == len(fit.noise) == 1)


def bound_and_gradient(
    observed: Observed,
    fit: Fit,
    draws: Array | None,
    prior: LatentPrior = STANDARD,
    *,
    rough: bool = False,
) -> tuple[float, dict[str, Array]]:
    likelihood = Collapsed(observed, fit, draws, rough=rough)
    gradient = likelihood.gradient()
    divergence, to_mean, to_variance = prior.divergence_and_gradient(fit.mean, fit.variance)
    gradient["mean"] -= to_mean
    gradient["variance"] -= to_variance
    return likelihood.value - divergence, gradient


def score(observed: Observed, fit: Fit, seed: int, prior: LatentPrior = STANDARD) -> float:
    """The bound, on more draws than training uses and other ones."""
    draws = draws_for(fit, seed + 1, _SCORING_DRAWS)
    return Collapsed(observed, fit, draws).value - prior.divergence(fit.mean, fit.variance)
