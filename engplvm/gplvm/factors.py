"""A linear cell's member is factor analysis, which needs only the channels' covariance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.linalg import eigh
from scipy.special import factorial, ndtri

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.sheet_sums import LEAST_NOISE, LEAST_STEPPED_NOISE

_TERMS = 12  # of the Hermite series
_MOST_ROUNDS = 60
_SPARE_AXES = 8  # followed from round to round beside those that are used
_SETTLED = 0.001  # the mean change in the log of the noise


@dataclass(frozen=True)
class Products:
    """Sums over rows for each pair of channels [C, C]. Those of separate rows add up."""

    scores: Array  # of their centred scores
    counts: Array  # of the rows that have both

    @classmethod
    def of(cls, cells: Cells) -> "Products":
        present, filled = 1.0 * cells.present, np.nan_to_num(_tamed_scores(cells))
        filled -= present * filled.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
        return cls(filled.T @ filled, present.T @ present)

    def __add__(self, other: "Products") -> "Products":
        return Products(self.scores + other.scores, self.counts + other.counts)


class Covariance(NamedTuple):
    matrix: Array  # [C, C]
    rows: Array  # [C]: how many values each channel had


def _tamed_scores(cells: Cells) -> Array:
    """A channel that keeps its own units may be much wider than 1."""
    scores = cells.scores()
    reach = 4.5 * np.maximum(np.median(np.abs(np.nan_to_num(scores[:200])), axis=0), 1)
    return scores.clip(-reach, reach)


def latent_covariance(cells: Cells, more: Products | None = None) -> Covariance:
    """Of the Gaussians behind the cells: polychoric correlations, where they are steps.

    Two functions of Gaussians with correlation ρ have covariance Σ aₖ bₖ ρᵏ, for their Hermite
    coefficients a and b. That is solved for ρ, on the rows that each pair shares.
    There may be `more` rows like these, of which only the sums are given.
    """
    sums = Products.of(cells) + more if more else Products.of(cells)
    covariance, rows = sums.scores / (sums.counts + 1), sums.counts.diagonal()
    variances = covariance.diagonal().copy()
    stepped = np.flatnonzero((cells.present & ~cells.exact).any(axis=0) & (variances > 0))
    if not len(stepped):
        return Covariance(covariance, rows)
    scores, present = _tamed_scores(cells), cells.present
    series = np.zeros((_TERMS, len(variances)))
    series[0] = np.sqrt(variances)
    for channel in stepped:
        series[:, channel] = _hermite(scores[present[:, channel], channel])
    # An interval's score lacks the variance of z inside it.
    inside = np.where(cells.exact, 0, present - cells.tilt(0.0, 1.0).curvature).clip(0)
    sds = np.sqrt(variances + inside.sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    products = series[:, :, None] * series[:, None]
    correlation = np.clip(covariance / np.maximum(products[0], 1e-12), -0.9, 0.9)
    for _ in range(6):
        value, slope = np.zeros((2, *covariance.shape))
        for power in range(_TERMS, 0, -1):
            value = (value + products[power - 1]) * correlation
            slope = slope * correlation + power * products[power - 1]
        slope = np.maximum(slope, 0.2 * products[0] + 1e-12)
        correlation = np.clip(correlation - (value - covariance) / slope, -1, 1)
    correlation[products[0] < 1e-12] = 0  # a rare channel may vary only in the summed rows
    np.fill_diagonal(correlation, 1)
    return Covariance(correlation * sds * sds[:, None], rows)


def _hermite(scores: Array) -> Array:
    """E g(z) Heₖ(z) / √k! for k from 1, where g is the staircase that makes z into these scores."""
    distinct, counts = np.unique(scores, return_counts=True)
    edges = ndtri(np.cumsum(counts)[:-1] / len(scores))
    jumps = np.diff(distinct) * np.exp(-0.5 * edges**2) / np.sqrt(2 * np.pi)
    return jumps @ hermevander(edges, _TERMS - 1) / np.sqrt(factorial(np.arange(1, _TERMS + 1)))


def fit_factors(covariance: Covariance, cells: Cells, dim: int, shared: bool = False) -> Mapping:
    """Maximum likelihood, by turns between the loadings and the noise.

    Steps and gaps make a channel's covariances less sure. It is weighed as if they were noise.
    With `shared` noise this is probabilistic PCA, in which a channel counts by its size.
    """
    total, rows = np.maximum(covariance.matrix.diagonal(), LEAST_NOISE), covariance.rows
    floor = total * np.where(cells.stepped, LEAST_STEPPED_NOISE, LEAST_NOISE)
    blur = total * (1 / np.maximum(cells.told, 0.01) - 1)
    blurred, ridge = (
        covariance.matrix + np.diag(blur),
        total * (len(total) / (rows + 1) + LEAST_NOISE),
    )
    # What the other channels leave of each. From an even guess, faint axes lose to single channels.
    unpredicted = 1 / np.abs(np.linalg.inv(blurred + np.diag(ridge)).diagonal())
    noise = np.clip(unpredicted - blur - ridge, np.maximum(floor, ridge.clip(max=total) / 2), total)
    axes = None

    def pooled(noise: Array) -> Array:
        return np.maximum(noise.mean(), floor) if shared else noise

    for _ in range(_MOST_ROUNDS):
        sds = np.sqrt(pooled(noise) + blur)
        sizes, axes = _strongest(blurred / sds / sds[:, None], dim + _SPARE_AXES, axes)
        loadings = (axes * np.sqrt(np.maximum(sizes - 1, 1e-9)) * sds[:, None]).T[::-1][:dim]
        left = np.maximum(total - np.sum(loadings**2, axis=0), floor)
        # A few rows' worth of the average keeps one channel from taking an axis for itself.
        belief = (2 + dim) / (rows * cells.told + 2 + dim)
        noise = pooled(left + belief * (total * np.mean(left / total) - left))
        if np.mean(np.abs(np.log((noise + blur) / sds**2))) < _SETTLED:
            break
    loadings = np.pad(loadings, [(0, dim - len(loadings)), (0, 0)])  # axes past the channels
    identity, ones = np.eye(dim), np.ones(len(total))
    return Mapping(
        kernel="linear",
        inducing=identity,
        lengthscales=np.ones(1),
        shape=np.zeros(0),
        signal=ones / dim,
        noise=noise,
        weights=loadings,
        whitener=identity,
        group=np.zeros(len(total), int),
        bases=identity[None],
        shrinkage=np.tile(dim * noise / (rows + 1), (dim, 1)),
    )


def _strongest(matrix: Array, count: int, last: Array | None) -> tuple[Array, Array]:
    """Its highest eigenvalues, rising, and their vectors. A large one's start from the last."""
    if last is None or len(matrix) < 4 * count:
        return eigh(matrix, subset_by_index=(max(len(matrix) - count, 0), len(matrix) - 1))
    basis = np.linalg.qr(np.hstack([last, matrix @ last]))[0]
    sizes, turn = np.linalg.eigh(basis.T @ matrix @ basis)
    return sizes[-count:], basis @ turn[:, -count:]
