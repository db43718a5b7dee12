"""New rows under a sparse GPLVM with any kernel (eqs. 15 and 16).

A row starts at the anchor that explains it best and climbs to a mode of p(x* | y*). Draws from a
Gaussian there and draws from the prior are then weighed as one importance sample: the first find
a sharp posterior, the second a broad or many-peaked one.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import squared_distances
from engplvm.gplvm.mapping import Mapping
from engplvm.numerics.fast_exp import exp_in_place
from engplvm.prediction.modes import (
    LOG_2PI,
    Local,
    differences,
    find_mode,
    linearise,
    log_likelihood,
    log_prior,
    predict_each,
    surprise_at,
)
from engplvm.prediction.narrowing import Narrowing
from engplvm.prediction.projection import (
    DRAWS_A_ROW,
    Latents,
    Projection,
    fixed_draws,
    in_blocks,
    join,
)

_LOCAL_DRAWS = 32
_WIDENING = 1.1  # of the Gaussian at the mode: a proposal should err on the wide side


class _Sample(NamedTuple):
    mode: Local
    log_density: Array  # [N]
    draws: Array  # [N, J, Q], about the mode
    moments: tuple[Array, Array]  # [N, J, D]: the columns' mean and variance at those
    weights: Array  # [N, J], and
    prior_weights: Array  # [N, prior draws]: together they sum to 1


@dataclass(frozen=True)
class CurvedMember:
    mapping: Mapping
    anchors: Array  # [A, Q]: where training rows lie
    blur: Array  # [D]: the mean square by which a column differs between neighbouring anchors

    @classmethod
    def from_fit(cls, values: Array, fit: Fit) -> "CurvedMember":
        mapping = Mapping.from_fit(values, fit)
        anchors = fit.mean[: _affordable(1000, values.shape[1])]
        decoded, _ = mapping.predict(anchors)
        distances = squared_distances(decoded, decoded)
        np.fill_diagonal(distances, np.inf)
        return cls(mapping, anchors, np.mean((decoded - decoded[distances.argmin(1)]) ** 2, 0))

    def project(self, values: Array) -> Projection:
        def in_full(rows: Array) -> Projection:
            return in_blocks(self._project, rows, _LOCAL_DRAWS * max(values.shape[1], 100))

        narrows = ~np.isnan(values).any(axis=1) & Narrowing.suits(self.mapping)
        if not narrows.any():
            return in_full(values)
        numbers_a_row = self.anchors.shape[1] * values.shape[1]
        parts = [in_blocks(self._project_narrowed, values[narrows], numbers_a_row)]
        parts += [] if narrows.all() else [in_full(values[~narrows])]
        return join(parts, np.argsort(np.argsort(~narrows, kind="stable")))

    opine = project

    def log_density(self, values: Array) -> Array:
        """[N], without the work that only the rest of a projection needs."""
        if np.isnan(values).any() or not Narrowing.suits(self.mapping):
            return self.project(values).log_density
        narrowing, member = self._narrowed
        return member._sample(*narrowing.rows(values)).log_density

    def effects(self) -> Array:
        """[Q, D]: the mean square slope of each column along each axis, where the rows lie."""
        return np.mean(differences(self.mapping, self.anchors[:300])[2] ** 2, axis=0)

    def _project(self, values: Array) -> Projection:
        sample = self._sample(np.nan_to_num(values), ~np.isnan(values))
        expected, variance = _mix(sample, sample.moments, self._prior_moments)
        latents, surprise = self._latents(sample), surprise_at(sample.mode)
        return Projection(sample.log_density, expected, variance, surprise, latents=latents)

    def _project_narrowed(self, values: Array) -> Projection:
        narrowing, member = self._narrowed
        sample = member._sample(*narrowing.rows(values))
        mode = linearise(self.mapping, sample.mode.mean, values, np.ones(values.shape))
        moments, latents = (values - mode.residuals, mode.variance), member._latents(sample)
        return Projection(sample.log_density, *moments, surprise_at(mode), latents=latents)

    def _latents(self, sample: _Sample) -> Latents:
        mean, spread = _mix(sample, (sample.draws, 0), (self._prior_draws, 0))
        return Latents(mean, spread, self._resample(sample))

    def _resample(self, sample: _Sample) -> Array:
        passed = np.cumsum(np.hstack([sample.weights, sample.prior_weights]), axis=1)
        # Uneven, so that no quantile ties with a sum of equal weights.
        quantiles = (np.arange(DRAWS_A_ROW) + 2**-1.1) / DRAWS_A_ROW
        chosen = np.sum(passed[:, None, :] < quantiles[:, None], axis=2)
        local = np.take_along_axis(sample.draws, chosen[..., None] % _LOCAL_DRAWS, axis=1)
        distant = self._prior_draws[np.maximum(chosen - _LOCAL_DRAWS, 0)]
        return np.where(chosen[..., None] < _LOCAL_DRAWS, local, distant)

    def _sample(self, filled: Array, present: Array) -> _Sample:
        prior, dim = self._prior_draws, self.anchors.shape[1]
        starts = np.r_[prior, self.anchors]
        at_starts = np.hstack([present, present * filled, present * filled**2]) @ self._start_terms
        best = np.argmax(at_starts + log_prior(starts), axis=1)
        mode = find_mode(self._quick_mapping, starts[best], filled, present)

        root = np.linalg.cholesky(mode.precision) / _WIDENING
        unit = fixed_draws(_LOCAL_DRAWS, dim)
        draws = mode.mean[:, None] + unit @ np.linalg.inv(root)
        moments = predict_each(self.mapping, draws)
        at_draws = log_likelihood(filled[:, None] - moments[0], moments[1], present[:, None])

        # Each draw is weighed against the whole proposal: likelihood × prior / Σ count × density.
        log_height = np.log(np.einsum("nqq->nq", root)).sum(axis=1, keepdims=True)
        local_to_prior = log_height + np.hstack(
            [
                log_prior(unit) - log_prior(draws),
                _log_gaussians(prior, mode.mean, root) - log_prior(prior),
            ]
        )
        counts = len(unit) * exp_in_place(np.minimum(local_to_prior, 500)) + len(prior)
        log_likelihoods = np.hstack([at_draws, at_starts[:, : len(prior)]])
        highest = log_likelihoods.max(axis=1, keepdims=True)
        weights = exp_in_place(log_likelihoods - highest) / counts
        total = weights.sum(axis=1, keepdims=True)
        log_density, weights = (highest + np.log(total))[:, 0], weights / total
        # Moments from a few heavy draws are noisy, so lean on the Gaussian by 1 / ESS.
        doubt = np.sum(weights**2, axis=1, keepdims=True)
        local, distant = np.hsplit(weights * (1 - doubt), [len(unit)])
        return _Sample(mode, log_density, draws, moments, local + doubt / len(unit), distant)

    @cached_property
    def _narrowed(self) -> tuple[Narrowing, "CurvedMember"]:
        narrowing = Narrowing(self.mapping)
        blur = np.full(len(narrowing.mapping.noise), self.blur.mean())
        return narrowing, CurvedMember(narrowing.mapping, self.anchors, blur)

    @cached_property
    def _prior_draws(self) -> Array:
        dim = self.anchors.shape[1]
        # Past a few dims, the prior seldom hits a posterior however often it is drawn from.
        return fixed_draws(_affordable(512 if dim <= 4 else 128, len(self.mapping.noise)), dim)

    @cached_property
    def _prior_moments(self) -> tuple[Array, Array]:
        return self.mapping.predict(self._prior_draws)

    @cached_property
    def _start_terms(self) -> Array:
        """[3D, starts]: the log likelihood at a start is linear in a row's (present, y, y²)."""
        mean, variance = self.mapping.predict(np.r_[self._prior_draws, self.anchors])
        # Unblurred, a sharp anchor beside the row would lose to a vague draw far from all rows.
        variance[len(self._prior_draws) :] += self.blur
        constant = -0.5 * (LOG_2PI + np.log(variance) + mean**2 / variance)
        return np.hstack([constant, mean / variance, -0.5 / variance]).T

    @cached_property
    def _quick_mapping(self) -> Mapping:
        """One basis for all columns' variances, where training gaps gave each its own.

        It only steers the climb. The draws are weighed with the true mapping.
        """
        mapping = self.mapping
        if len(mapping.bases) == 1:
            return mapping
        groups = [(basis, mapping.group == index) for index, basis in enumerate(mapping.bases)]
        pooled = sum(b * mapping.shrinkage[:, columns].sum(1) @ b.T for b, columns in groups)
        common, shrinkage = np.linalg.eigh(pooled)[1], np.empty_like(mapping.shrinkage)
        for basis, columns in groups:
            shrinkage[:, columns] = (common.T @ basis) ** 2 @ mapping.shrinkage[:, columns]
        return replace(mapping, group=0 * mapping.group, bases=common[None], shrinkage=shrinkage)


def on_channels(fit: Fit, channels: int) -> Fit:
    """A fit to some of a wide table's channels has its variances shared by them all."""
    if len(fit.noise) in (1, channels):
        return fit
    return replace(fit, signal=fit.signal.mean(keepdims=True), noise=fit.noise.mean(keepdims=True))


def _affordable(points: int, columns: int) -> int:
    return min(points, max(64, 1_000_000 // columns))


def _log_gaussians(points: Array, centres: Array, roots: Array) -> Array:
    """[N, P]: -½ (x - c)ᵀ R Rᵀ (x - c) for points [P, Q] and N Gaussians, as one matrix product."""
    precisions = roots @ roots.swapaxes(1, 2)
    pulls = np.einsum("nqr,nr->nq", precisions, centres)
    squares = (points[:, :, None] * points[:, None]).reshape(len(points), -1)
    by_row = np.hstack([-0.5 * precisions.reshape(-1, squares.shape[1]), pulls])
    return by_row @ np.hstack([squares, points]).T - 0.5 * np.sum(pulls * centres, 1)[:, None]


def _mix(sample: _Sample, local: tuple, distant: tuple) -> tuple[Array, Array]:
    """The mean and variance over all draws, of something that has a mean and variance at each."""

    def average(at_local: Array, at_distant: Array) -> Array:
        return (sample.weights[:, None] @ at_local)[:, 0] + sample.prior_weights @ at_distant

    mean = average(local[0], distant[0])
    square = average(local[0] ** 2 + local[1], distant[0] ** 2 + distant[1])
    return mean, np.maximum(square - mean**2, 0)
