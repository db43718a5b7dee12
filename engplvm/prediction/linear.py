"""A GPLVM with a linear kernel, whose fit and projections have closed forms (Lawrence, 2005).

It can afford a hundred dims, so it keeps the faint directions that a member calls noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.starts import principal_scores
from engplvm.numerics.linalg import inverse_factor
from engplvm.prediction.gaussians import Gaussians
from engplvm.prediction.projection import (
    DRAWS_A_ROW,
    Latents,
    Opinion,
    Projection,
    fixed_draws,
    in_blocks,
    surprises,
)

_MOST_DIMS = 100
_LARGEST_DECOMPOSED = 1100  # rows or channels: past this, only the leading axes are sought
_MOST_DENSE_CHANNELS = 300  # past this, a full precision costs more than the low rank


class _Posterior(NamedTuple):
    """Of x*, for any row with one pattern of gaps."""

    root: Array  # [Q, Q]: the covariance is rootᵀ root
    log_determinant: float  # of the precision


@dataclass(frozen=True)
class LinearModel:
    """A row is centre + x loadings + noise, with x ~ N(0, I)."""

    centre: Array  # [D]
    loadings: Array  # [Q, D]
    noise: Array  # [D]

    def shrunk(self, share: float) -> "LinearModel":
        """With this share of each column's signal called noise instead."""
        moved = share * np.sum(self.loadings**2, axis=0)
        return LinearModel(self.centre, self.loadings * np.sqrt(1 - share), self.noise + moved)

    def project(self, values: Array) -> Projection:
        return in_blocks(self._project, values, len(self.centre))

    def opine(self, values: Array) -> Opinion:
        """A projection without the latents, which is far quicker for rows with unlike gaps."""
        if len(self.centre) > _MOST_DENSE_CHANNELS:
            return self.project(values)
        given = self._dense.condition(values, np.zeros((len(values), 1), int), surprises=True)
        constant = np.log(2 * np.pi) * np.sum(~np.isnan(values), axis=1)
        log_density = -0.5 * (constant + given.log_determinant + given.misfit)
        return Opinion(log_density, given.expected, given.variance, given.surprise, given.misfit)

    def log_density(self, values: Array) -> Array:
        return self.opine(values).log_density

    def gap_noise(self, gaps: Array, rng: np.random.Generator) -> Array:
        """[N, C]: standard normals in the gaps, correlated as they are given the other values."""
        latents, noise = (rng.normal(size=(len(gaps), size)) for size in self.loadings.shape)
        drawn = self.centre + latents @ self.loadings + noise * np.sqrt(self.noise)
        opinion = self.opine(np.where(gaps, np.nan, drawn))
        return gaps * (drawn - opinion.expected) / np.sqrt(np.where(gaps, opinion.variance, 1))

    def mean_variance(self) -> Array:
        """[Q]: how the posterior mean varies between complete rows."""
        return np.sum(self._gain * self.loadings.T, axis=0)

    def _project(self, values: Array) -> Projection:
        present, dim = ~np.isnan(values), len(self.loadings)
        centred = np.nan_to_num(values - self.centre)
        pull = centred / self.noise @ self.loadings.T
        mean, variance = np.empty((2, *pull.shape))
        explained, log_determinant = np.empty(values.shape), np.empty(len(values))
        draws, unit = np.empty((len(values), DRAWS_A_ROW, dim)), self._unit_draws
        for rows in _same_gaps(present):
            gaps = ~present[rows[0]]
            root, log_determinant[rows] = self._given(~gaps) if gaps.any() else self._complete
            mean[rows], variance[rows] = pull[rows] @ root.T @ root, np.sum(root**2, axis=0)
            fitted_root = root @ self.loadings
            explained[rows] = np.sum(fitted_root**2, axis=0)
            # A complete row is summed up by its mean. So the draws are the means of completions.
            fills = unit[0] @ fitted_root[:, gaps] + unit[1][:, gaps]
            draws[rows] = mean[rows, None] + fills @ self._gain[gaps]
        fitted = mean @ self.loadings
        residuals = present * (centred - fitted)
        misfit = np.sum(residuals**2 / self.noise, axis=1) + np.sum(mean**2, axis=1)
        return Projection(
            -0.5 * (present @ np.log(2 * np.pi * self.noise) + log_determinant + misfit),
            self.centre + fitted,
            explained + self.noise,
            surprises(residuals, self.noise, explained),
            misfit,
            latents=Latents(mean, variance, draws),
        )

    def _given(self, present: Array) -> _Posterior:
        whitened = self.loadings[:, present] / np.sqrt(self.noise[present])
        return _Posterior(*inverse_factor(whitened @ whitened.T + np.eye(len(whitened))))

    @cached_property
    def _dense(self) -> Gaussians:
        covariance = self.loadings.T @ self.loadings + np.diag(self.noise)
        return Gaussians.of(self.centre[None], covariance[None])

    @cached_property
    def _complete(self) -> _Posterior:
        return self._given(np.ones(len(self.centre), bool))

    @cached_property
    def _gain(self) -> Array:
        """[D, Q]: from a complete, centred row to its posterior mean."""
        return (self.loadings / self.noise).T @ self._complete.root.T @ self._complete.root

    @cached_property
    def _unit_draws(self) -> tuple[Array, Array]:
        """Of a standard latent and of the noise."""
        dim, columns = self.loadings.shape
        unit = fixed_draws(DRAWS_A_ROW, dim + columns)
        return unit[:, :dim], unit[:, dim:] * np.sqrt(self.noise)


def fit_linear(values: Array, shrinkage: float, rounds: int) -> LinearModel:
    """By EM where there are gaps. The variance of a filled gap goes to its column's noise."""
    gaps = np.isnan(values)
    counts = np.maximum(np.sum(~gaps, axis=0), 1)
    filled = np.where(gaps, np.nansum(values, axis=0) / counts, values)
    model = _principal_axes(filled, gaps.mean(axis=0) * np.mean(filled**2, axis=0))
    for _ in range(rounds if gaps.any() else 0):
        opinion = model.shrunk(shrinkage).opine(values)
        filled = np.where(gaps, opinion.expected, values)
        model = _principal_axes(filled, np.mean(gaps * opinion.variance, axis=0))
    return model


def _principal_axes(filled: Array, hidden_variance: Array) -> LinearModel:
    centred = filled - filled.mean(axis=0)
    scores = _leading_scores(centred, max(1, min(_MOST_DIMS, filled.shape[1], len(filled) - 1)))
    lengths = np.linalg.norm(scores, axis=0)
    # The table's rank may be lower. One axis is kept even so.
    kept = max(1, np.sum(lengths > 1e-6 * lengths[0]))
    loadings = (scores[:, :kept] / (lengths[:kept] + 1e-100)).T @ centred / np.sqrt(len(filled))
    variance = np.mean(centred**2, axis=0)
    left_over = np.maximum(variance - np.sum(loadings**2, axis=0), 0)
    # A column that hardly varies among these rows may vary more in others.
    floor = 1e-6 * np.maximum(variance, np.mean(filled**2) or 1.0)
    return LinearModel(filled.mean(axis=0), loadings, left_over + hidden_variance + floor)


def _leading_scores(centred: Array, dim: int) -> Array:
    if min(centred.shape) <= _LARGEST_DECOMPOSED:
        return principal_scores(centred, dim)
    from sklearn.utils.extmath import randomized_svd

    left, sizes, _ = randomized_svd(centred, dim, n_iter=3, random_state=0)
    return left * sizes


def _same_gaps(present: Array) -> list[Array]:
    """The rows, grouped by their pattern of gaps."""
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(present, axis=1)):
        groups.setdefault(pattern.tobytes(), []).append(row)
    return [np.array(rows) for rows in groups.values()]
