"""A table as a patchwork of Gaussians, each a linear GPLVM of the rows near its centre.

More rows buy more and smaller patches, so the detail grows with the table. A patch has few rows
for its covariance, and there are two ways to make do. Sharp patches keep their rows to themselves,
and are drawn toward the average of all the patches: that suits clumps and repeats. Smooth patches
share their rows, and keep only the directions that stand above the noise: that suits a sheet.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, logsumexp

from engplvm.arrays import Array
from engplvm.gplvm.kernels import squared_distances
from engplvm.prediction.gaussians import Conditioned, Gaussians
from engplvm.prediction.projection import Opinion, in_blocks

_NEAREST, _MOST_NEAREST = 5, 10  # patches that a row is tried under
_PATCHES_A_TRY = 80  # among many small patches, the quick ranking more often misses the right one
_FEW_VALUES = 3  # a row with no more fits many patches, and their diagonals describe it well
_FREEDOM = 8.0  # each patch is a Student-t, so that a row between patches is not sure of one
_PRIOR_ROWS_A_CHANNEL = 0.5
_LEAST_VARIANCE = 1e-3  # of a channel's: levels and repeated values would let a patch collapse
_SHARING = 0.15  # the power of its weights by which a row is shared among smooth patches
_SPARE_NOISE = 1.2  # for the error in a smooth patch's centre and directions
_FEWEST_ROWS = 2.5  # or an outlier would have a patch to itself
_SEEDING_ROUNDS, _CLUSTERING_ROUNDS = 12, 3
_REMOTENESS = 1.5  # the power of its squared distance by which a row is drawn as a centre


@dataclass(frozen=True)
class Moments:
    """Sums over the rows of K patches."""

    counts: Array  # [K]
    sums: Array  # [K, C]
    squares: Array  # [K, C, C]

    @classmethod
    def of(
        cls, patches: int, owners: Array, weights: Array, rows: Array, doubt: Array
    ) -> "Moments":
        """From P weighted rows [P, C] whose gaps are filled, with the variances of those fills."""
        sums, squares = np.zeros((patches, rows.shape[1])), np.zeros((patches, *2 * rows.shape[1:]))
        order = np.argsort(owners, kind="stable")
        ends = np.cumsum(np.bincount(owners, minlength=patches))
        for patch, own in enumerate(np.split(order, ends[:-1])):
            weighted = rows[own].T * weights[own]
            sums[patch], squares[patch] = weighted.sum(axis=1), weighted @ rows[own]
            np.einsum("cc->c", squares[patch])[:] += weights[own] @ doubt[own]
        return cls(np.bincount(owners, weights, patches), sums, squares)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*map(np.add, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Patchwork:
    patches: Gaussians
    variances: Array  # [K, C]: their diagonals, by which a row finds its nearest patches
    shares: Array  # [K]

    @classmethod
    def from_moments(
        cls, moments: Moments, spread: Array, shrinkage: float, smooth: bool
    ) -> "Patchwork":
        """`spread` [C] is the channels' sd, and `shrinkage` the share of correlations to drop."""
        kept = moments.counts >= min(_FEWEST_ROWS, moments.counts.max())
        counts, sums = moments.counts[kept], moments.sums[kept]
        means = sums / counts[:, None]
        scatter = moments.squares[kept] - sums[:, :, None] * means[:, None]
        pooled, least = scatter.sum(axis=0) / counts.sum(), _LEAST_VARIANCE * spread**2
        if smooth:
            covariances = _above_noise(scatter, counts, np.sqrt(pooled.diagonal() + least))
        else:
            usual = (1 - shrinkage) * pooled + np.diag(shrinkage * pooled.diagonal() + least)
            rows = _PRIOR_ROWS_A_CHANNEL * len(spread)
            covariances = (scatter + rows * usual) / (counts + rows)[:, None, None]
        variances = np.einsum("kcc->kc", covariances).copy()
        return cls(Gaussians.of(means, covariances), variances, counts / counts.sum())

    def opine(self, scores: Array) -> Opinion:
        return in_blocks(self._opine, scores, self._numbers_a_row)

    def moments(self, scores: Array, smooth: bool) -> Moments:
        """The E step."""
        near = in_blocks(lambda run: self._nearest(run, _NEAREST), scores, self._numbers_a_row)
        given, weights, _ = self._weigh(scores, near)
        if smooth:
            weights = (weights / weights.max(axis=1, keepdims=True)) ** _SHARING
        used = weights.ravel() > 0.03
        parts = near.ravel(), weights.ravel(), given.expected, given.variance
        return Moments.of(len(self.shares), *(part[used] for part in parts))

    def _opine(self, scores: Array) -> Opinion:
        near = self._nearest(scores, self._tries)
        given, weights, log_density = self._weigh(scores, near)
        expected, variance = scores.copy(), np.zeros(scores.shape)
        if (gaps := np.isnan(scores).any(axis=1)).any():
            counts = np.sum(~np.isnan(scores), axis=1, keepdims=True)
            widening = (_FREEDOM + given.misfit.reshape(near.shape)) / (_FREEDOM + counts)
            means, variances = (
                part.reshape(*near.shape, scores.shape[1])[gaps] for part in given[:2]
            )
            expected[gaps] = np.einsum("nt,ntc->nc", weights[gaps], means)
            variances = variances * widening[gaps, :, None] + (means - expected[gaps, None]) ** 2
            variance[gaps] = np.einsum("nt,ntc->nc", weights[gaps], variances)
            few = np.flatnonzero(gaps & (counts[:, 0] <= _FEW_VALUES))
            if len(few) and len(self.shares) > near.shape[1]:
                own = Opinion(log_density[few], expected[few], variance[few])
                log_density[few], expected[few], variance[few] = self._with_the_rest(
                    scores[few], near[few], own
                )
        return Opinion(log_density, expected, variance)

    def _with_the_rest(self, scores: Array, near: Array, own: Opinion) -> tuple[Array, ...]:
        """The fields of the near patches' opinion, once all the others have had their say."""
        present, means, variances = ~np.isnan(scores), self.patches.means, self.variances
        log_determinant = present @ np.log(variances).T
        misfit = self._costs(scores) - log_determinant
        log_joint = np.log(self.shares) + _log_student(misfit, log_determinant, present)
        np.put_along_axis(log_joint, near, -np.inf, axis=1)
        total = np.logaddexp(own.log_density, logsumexp(log_joint, axis=1))
        kept, weights = np.exp(own.log_density - total)[:, None], np.exp(log_joint - total[:, None])
        mean = kept * own.expected + weights @ means
        square = kept * (own.variance + own.expected**2) + weights @ (variances + means**2)
        return total, np.where(present, scores, mean), ~present * np.maximum(square - mean**2, 0)

    def _costs(self, scores: Array) -> Array:
        """[N, K]: the misfit plus the log determinant, if a patch's channels were independent."""
        filled = np.nan_to_num(scores)
        return np.hstack([~np.isnan(scores), filled, filled**2]) @ self._cost_terms

    def _nearest(self, scores: Array, count: int) -> Array:
        """[N, T]."""
        costs, count = self._costs(scores), min(count, len(self.shares))
        near = np.empty((len(scores), count), int)
        for rank in range(count):  # far quicker than a partition
            near[:, rank] = costs.argmin(axis=1)
            costs[np.arange(len(scores)), near[:, rank]] = np.inf
        return near

    def _weigh(self, scores: Array, near: Array) -> tuple[Conditioned, Array, Array]:
        """The rows under their patches, the patches' weights [N, T], and the log densities [N]."""
        given = self.patches.condition(scores, near)
        misfit, log_determinant = (part.reshape(near.shape) for part in given[3:])
        log_joint = _log_student(misfit, log_determinant, ~np.isnan(scores))
        log_joint += np.log(self.shares[near])
        total = logsumexp(log_joint, axis=1, keepdims=True)
        return given, np.exp(log_joint - total), total[:, 0]

    @cached_property
    def _cost_terms(self) -> Array:
        means, variances = self.patches.means, self.variances
        constant = means**2 / variances + np.log(variances)
        return np.hstack([constant, -2 * means / variances, 1 / variances]).T

    @property
    def _tries(self) -> int:
        return int(np.clip(len(self.shares) // _PATCHES_A_TRY, _NEAREST, _MOST_NEAREST))

    @property
    def _numbers_a_row(self) -> int:
        return max(len(self.shares), self._tries * self.variances.shape[1])


def _log_student(misfit: Array, log_determinant: Array, present: Array) -> Array:
    """[N, T]: the log density of the values that are `present` [N, C], under T patches."""
    counts = present.sum(axis=1, keepdims=True)
    half = (_FREEDOM + counts) / 2
    constant = gammaln(half) - gammaln(_FREEDOM / 2) - counts / 2 * np.log(_FREEDOM * np.pi)
    return constant - log_determinant / 2 - half * np.log1p(np.maximum(misfit, 0) / _FREEDOM)


def first_moments(filled: Array, doubt: Array, patches: int, rng: np.random.Generator) -> Moments:
    """Of k-means clusters of rows [n, C] whose gaps are filled, with those fills' variances."""
    centres = _far_apart(filled, patches, rng)
    for _ in range(_CLUSTERING_ROUNDS):
        owners = _nearest_centres(filled, centres)
        counts = np.bincount(owners, minlength=patches)[:, None]
        sums = np.column_stack([np.bincount(owners, column, patches) for column in filled.T])
        centres = np.where(counts > 0, sums / np.maximum(counts, 1), centres)
    return Moments.of(patches, owners, np.ones(len(filled)), filled, doubt)


def _far_apart(rows: Array, count: int, rng: np.random.Generator) -> Array:
    """Some rows, each drawn by its distance from those before it, as in k-means++.

    Most of the error of fills lies where rows are few, and even draws would put no patch there.
    """
    chosen, squares = [], np.ones(len(rows))
    for index, batch in enumerate(np.array_split(range(count), min(count, _SEEDING_ROUNDS))):
        chances = squares**_REMOTENESS
        chosen.append(rng.choice(len(rows), len(batch), replace=False, p=chances / chances.sum()))
        to_new = squared_distances(rows, rows[chosen[-1]]).min(axis=1).clip(1e-9)
        squares = np.minimum(squares, to_new) if index else to_new
    return rows[np.concatenate(chosen)]


def _nearest_centres(rows: Array, centres: Array) -> Array:
    return in_blocks(lambda run: squared_distances(run, centres).argmin(axis=1), rows, len(centres))


def _above_noise(scatter: Array, counts: Array, units: Array) -> Array:
    """Covariances [K, C, C] that keep only the directions which noise alone would not give.

    Those of n rows of noise with variance s reach s (1 + √(C / n))² (Marchenko and Pastur).
    """
    freedom, squares = np.maximum(counts - 1, 1)[:, None], np.outer(units, units)
    sizes, axes = np.linalg.eigh(scatter / freedom[:, :, None] / squares)
    noise, edges = 1.0, (1 + np.sqrt(len(units) / freedom)) ** 2
    for _ in range(6):
        faint = sizes <= np.maximum(noise * edges, sizes.min())
        noise = max(np.average(sizes, weights=faint * freedom), _LEAST_VARIANCE)
    sizes = np.where(faint, _SPARE_NOISE * noise, np.maximum(sizes, noise))
    return (axes * sizes[:, None]) @ axes.swapaxes(1, 2) * squares
