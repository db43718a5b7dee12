"""The exact GP likelihood p(Y | X), with gaps marginalised.

Column d is N(m_d, noise_d (r K + I)). Columns share a few levels of the ratio r of signal to noise,
so that each level costs one Cholesky factor.

The mean m_d is integrated out under a wide prior, and what that costs pure noise is given back.
Taking a centred column's mean for 0 would count against long lengthscales and rough kernels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed
from engplvm.numerics.linalg import inverse_factor

MEAN_VARIANCE = 1e6  # over the noise


@dataclass(frozen=True)
class Hyperparameters:
    kernel: str
    lengthscales: Array  # [1] or [Q]
    shape: Array
    ratios: Array  # [levels]
    level: Array  # [D]: each column's index into `ratios`
    noise: Array  # [D]


class Level:
    """The columns that share one ratio."""

    def __init__(self, observed: Observed, k: Array, ratio: float, columns: Array) -> None:
        covariance = ratio * k
        covariance += MEAN_VARIANCE
        covariance.flat[:: len(k) + 1] += 1
        self.ratio, self.columns = ratio, columns
        self.whitener, log_determinant = inverse_factor(covariance)
        self.log_determinants = log_determinant - np.log1p(MEAN_VARIANCE * observed.counts[columns])
        values = observed.filled[:, columns]
        self.gap_covariance: Array | None = None
        if not observed.present.all():
            self._marginalise(observed, values)
        whitened = self.whitener @ values
        self.misfits = np.einsum("nd,nd->d", whitened, whitened)
        self.weights = self.whitener.T @ whitened

    @cached_property
    def precision(self) -> Array:
        return self.whitener.T @ self.whitener

    def summed_precision(self) -> Array:
        """Over the columns, each the precision of the values that it has."""
        total = len(self.columns) * self.precision
        if self.gap_covariance is not None:
            total -= self.precision @ self.gap_covariance @ self.precision
        return total

    def _marginalise(self, observed: Observed, values: Array) -> None:
        """p(present) = p(present, gaps) / p(gaps | present), with the gaps at their mean."""
        self.gap_covariance = total = np.zeros_like(self.precision)
        pulls = self.precision @ values
        place = np.full(len(observed.counts), -1)
        place[self.columns] = np.arange(len(self.columns))
        for group, present in zip(observed.groups, observed.present.T, strict=True):
            gaps, here = np.flatnonzero(present == 0)[:, None], place[group][place[group] >= 0]
            if gaps.size and here.size:
                whitener, log_determinant = inverse_factor(self.precision[gaps, gaps.T])
                covariance = whitener.T @ whitener
                values[gaps, here] = -covariance @ pulls[gaps, here]
                self.log_determinants[here] += log_determinant
                total[gaps, gaps.T] += len(here) * covariance


def column_log_likelihoods(
    observed: Observed, log_determinants: Array, misfits: Array, noise: Array
) -> Array:
    costs = observed.counts * np.log(2 * np.pi * noise) + log_determinants + misfits / noise
    return -0.5 * observed.stands_for * costs


class Exact:
    """The likelihood at latents [N, Q]."""

    def __init__(self, observed: Observed, hyper: Hyperparameters, latents: Array) -> None:
        self.observed, self.hyper, self.points = observed, hyper, latents / hyper.lengthscales
        self.k, self.pull = kernel_named(hyper.kernel)(self.points, self.points, hyper.shape)
        self.levels = [
            Level(observed, self.k, ratio, np.flatnonzero(hyper.level == index))
            for index, ratio in enumerate(hyper.ratios)
        ]
        self.misfits, log_determinants = np.empty((2, len(hyper.noise)))
        for level in self.levels:
            self.misfits[level.columns] = level.misfits
            log_determinants[level.columns] = level.log_determinants
        by_column = column_log_likelihoods(observed, log_determinants, self.misfits, hyper.noise)
        self.value = float(by_column.sum())

    def gradient(self) -> tuple[Array, Array]:
        """By the latents, and by (the log of all lengthscales at once, shape, log ratios)."""
        by_level = []
        for level in self.levels:
            to_k = (level.weights / self.hyper.noise[level.columns]) @ level.weights.T
            to_k -= level.summed_precision()
            to_k *= 0.5 * level.ratio * self.observed.stands_for
            by_level.append(to_k)
        to_rows, to_columns, to_shape = self.pull(sum(by_level[1:], by_level[0]))
        to_points = to_rows + to_columns
        to_ratios = [np.vdot(to_k, self.k) for to_k in by_level]
        to_hyper = np.concatenate([[-np.vdot(to_points, self.points)], to_shape, to_ratios])
        return to_points / self.hyper.lengthscales, to_hyper
