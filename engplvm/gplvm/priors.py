"""The prior over the latents: its density, and all that training needs to know of it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import gammaln

from engplvm.arrays import Array
from engplvm.gplvm.kernels import squared_distances
from engplvm.numerics.fast_exp import filling
from engplvm.scaling import fit_scaling

# Of a row about its time, where the times have variance 1. With more, many columns outvote the time
# and use its axis for other things. With less, the columns could hardly refine it.
_TIME_VARIANCE = 0.03
_LENDERS = 5  # the nearest rows, from which a row with no time takes its start
_LEADING = 0.1  # of the prior's variance: a mean that varies less is no start


@dataclass(frozen=True)
class LatentPrior:
    """N(mean, variance) on the first A axes, which are anchored, and N(0, 1) on the free rest.

    One prior thus serves every dim from A up. If it is `scale_free`, the variance of the free axes
    is integrated out of the density. The bound keeps that at 1, since the lengthscales absorb it.
    """

    mean: Array = field(default_factory=lambda: np.zeros((0, 0)))  # [N, A]
    variance: Array = field(default_factory=lambda: np.ones((0, 0)))  # [N, A]
    scale_free: bool = False

    @classmethod
    def on_time(cls, times: Array) -> "LatentPrior":
        """The first axis follows standardised times [N]. A row with a gap there has N(0, 1)."""
        scaling = fit_scaling(times[:, None], "standard")
        standard = (times[:, None] - scaling.centre) / scaling.scale
        return cls(np.nan_to_num(standard), np.where(np.isnan(standard), 1.0, _TIME_VARIANCE))

    @classmethod
    def of_moments(cls, mean: Array, variance: Array) -> "LatentPrior":
        """The inverse of `moments`."""
        differs = np.flatnonzero(((mean != 0) | (variance != 1)).any(axis=0))
        anchored = differs.max(initial=-1) + 1
        return cls(mean[:, :anchored].copy(), variance[:, :anchored].copy())

    @property
    def anchored(self) -> int:
        return self.mean.shape[1]

    def of_rows(self, rows: Array | slice) -> "LatentPrior":
        if not self.anchored:
            return self
        return replace(self, mean=self.mean[rows], variance=self.variance[rows])

    def moments(self, rows: int, dim: int) -> tuple[Array, Array]:
        """[N, Q] each: GPflow's X_prior_mean and X_prior_var."""
        mean, variance = np.zeros((rows, dim)), np.ones((rows, dim))
        if self.anchored:
            mean[:, : self.anchored], variance[:, : self.anchored] = self.mean, self.variance
        return mean, variance

    def log_density(self, latents: Array) -> tuple[float, Array]:
        """Log p(X) and its gradient, for latents [N, Q].

        The scale-free one is eq. 7 corrected: p(X) = Γ(NQ/2) (π ‖X‖²)^(-NQ/2), from p(s²) ∝ 1/s².
        """
        free = latents[:, self.anchored :]
        half_size, squares = free.size / 2, float(np.vdot(free, free))
        if self.scale_free and free.size:
            value = gammaln(half_size) - half_size * np.log(np.pi * squares)
            gradient = -free.size / squares * free
        else:
            value, gradient = -squares / 2 - half_size * np.log(2 * np.pi), -free
        if not self.anchored:
            return value, gradient
        offsets = latents[:, : self.anchored] - self.mean
        value -= 0.5 * np.sum(offsets**2 / self.variance + np.log(2 * np.pi * self.variance))
        return value, np.hstack([-offsets / self.variance, gradient])

    def costs(self, latents: Array) -> Array:
        """[N]: -2 log p(x) of each row at its own latents [N, Q], less a constant a row."""
        mean, variance = self.moments(*latents.shape)
        return np.sum((latents - mean) ** 2 / variance, axis=1)

    def costs_at(self, places: Array) -> Array:
        """The same for each row at each of the places [P, Q]: [N, P], or [P] if rows are alike."""
        if not self.anchored:
            return np.sum(places**2, axis=1)
        mean, variance = self.moments(len(self.mean), places.shape[1])
        own = np.sum(mean**2 / variance, axis=1, keepdims=True)
        return (1 / variance) @ (places**2).T - 2 * (mean / variance) @ places.T + own

    def divergence(self, mean: Array, variance: Array) -> float:
        """KL(q(X) ‖ p(X)), for q(X) = N(mean, variance)."""
        return self.divergence_and_gradient(mean, variance)[0]

    def divergence_and_gradient(self, mean: Array, variance: Array) -> tuple[float, Array, Array]:
        to_mean, to_variance = np.empty(mean.shape), np.empty(mean.shape)
        value = _divergence(*self._with_own(mean, variance), to_mean, to_variance)
        return value, to_mean, to_variance

    def best_frame(
        self, mean: Array, variance: Array, *, shift: bool, alike: bool
    ) -> tuple[Array, Array]:
        """The centre c and stretch s, each [Q], for which (X - c) / s has the least divergence.

        The centre is 0 unless `shift`, and the axes share one stretch if `alike`. With weights
        w = 1 / prior variance, s solves s² + s mean(w m μ) = mean(w (m² + v)), for centred m and μ.
        """
        frame = np.zeros((5, mean.shape[1]))
        _best_frame(*self._with_own(mean, variance), shift, alike, frame)
        return frame[0], frame[1]

    def anchor(self, latents: Array) -> Array:
        """Starting latents [N, Q]: the prior's mean on each axis where that sets the rows apart.

        The other axes take what it leaves unexplained of the given latents.
        """
        if not self.anchored:
            return latents
        start, variance = self.moments(*latents.shape)
        led = start.var(axis=0) > _LEADING * variance.mean(axis=0)
        sure = (variance[:, led] < 1).all(axis=1)
        if sure.any():  # started at 0, a row with no time would bend the sheet to keep it there
            near = squared_distances(latents[~sure], latents[sure]).argsort(axis=1)[:, :_LENDERS]
            start[np.ix_(~sure, led)] = np.median(start[np.ix_(sure, led)][near], axis=1)
        known = np.column_stack([start[:, led], np.ones(len(latents))])
        left = latents - known @ np.linalg.lstsq(known, latents, rcond=None)[0]
        axes = np.linalg.svd(left, full_matrices=False)[0][:, : np.count_nonzero(~led)]
        start[:, ~led] += axes * np.sqrt(len(latents) * variance[:, ~led])
        return start

    def _with_own(self, mean: Array, variance: Array) -> tuple[Array, Array, Array, Array]:
        """In one layout, so that each loop is compiled once."""
        laid_out = np.ascontiguousarray
        return laid_out(mean), laid_out(variance), laid_out(self.mean), laid_out(self.variance)


@filling
def _divergence(
    mean: Array,
    variance: Array,
    prior_mean: Array,
    prior_variance: Array,
    to_mean: Array,
    to_variance: Array,
) -> float:
    total = 0.0
    for n in range(len(mean)):
        for q in range(mean.shape[1]):
            is_free = q >= prior_mean.shape[1]
            offset = mean[n, q] if is_free else mean[n, q] - prior_mean[n, q]
            weight = 1.0 if is_free else 1 / prior_variance[n, q]
            total += weight * (offset * offset + variance[n, q]) - 1
            total -= math.log(weight * variance[n, q])
            to_mean[n, q], to_variance[n, q] = weight * offset, 0.5 * (weight - 1 / variance[n, q])
    return 0.5 * total


@filling
def _best_frame(
    mean: Array,
    variance: Array,
    prior_mean: Array,
    prior_variance: Array,
    shift: bool,
    alike: bool,
    frame: Array,
) -> None:
    """Fill `frame` [5, Q], which starts as 0, with the centre, the stretch and three sums."""
    (rows, dim), anchored = mean.shape, prior_mean.shape[1]
    centre, stretch, prior_centre = frame[0], frame[1], frame[2]
    spread, pull = frame[3], frame[4]  # if alike, all axes add to the first
    for q in range(dim):
        weights = means = prior_means = squares = products = 0.0
        for n in range(rows):
            w, mu = (1 / prior_variance[n, q], prior_mean[n, q]) if q < anchored else (1.0, 0.0)
            weights, means, prior_means = weights + w, means + w * mean[n, q], prior_means + w * mu
            squares += w * (mean[n, q] * mean[n, q] + variance[n, q])
            products += w * mean[n, q] * mu
        if shift:
            centre[q], prior_centre[q] = means / weights, prior_means / weights
        slot, count = (0, rows * dim) if alike else (q, rows)
        spread[slot] += (squares - centre[q] * means) / count
        pull[slot] += (products - centre[q] * prior_means) / (2 * count)
    for q in range(dim):
        slot = 0 if alike else q
        stretch[q] = math.sqrt(spread[slot] + pull[slot] * pull[slot]) - pull[slot]
        centre[q] -= prior_centre[q] * stretch[q]


STANDARD = LatentPrior()
SCALE_FREE = LatentPrior(scale_free=True)
