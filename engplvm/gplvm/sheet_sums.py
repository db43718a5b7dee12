"""One round of a sheet's EM. It needs only sums over the rows, so shards of them can be added."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.placing import features, means_at
from engplvm.numerics.linalg import inverse_factor

LEAST_NOISE, LEAST_STEPPED_NOISE = 1e-4, 0.05  # of an exact channel, and of one seen in steps

_JITTER = 1e-6
_BLOCK_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Sums:
    """Over rows, of their means over their draws. The features are k(x, Z) of one mapping."""

    rows: int
    gram: Array  # [M, M]: features times features
    products: Array  # [M, C]: features times the sites' values
    precision: Array  # [C], as are the rest
    squares: Array  # of the noise
    counts: Array  # of values
    least_noise: Array

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(**{name: part + vars(other)[name] for name, part in vars(self).items()})


@dataclass(frozen=True)
class Sites:
    """A Gaussian stand-in for each cell, at each of S draws of its row's latents."""

    cells: Cells
    draws: Array  # [N × S, Q]
    values: Array  # [N × S, C]
    precision: Array  # [C]
    squares: Array  # [C]

    @classmethod
    def about(cls, mapping: Mapping, cells: Cells, latents: Array, offsets: Array) -> "Sites":
        """The E step. Each row's latents [N, Q] are moved both ways by its offsets [N, S/2, Q]."""
        draws = latents[:, None] + np.concatenate([offsets, -offsets], axis=1)
        each, draws = draws.shape[1], draws.reshape(-1, latents.shape[1])
        means = means_at(mapping, draws)
        tilted = cells[np.repeat(np.arange(len(cells)), each)].tilt(means, mapping.noise)
        # One precision a channel lets all share a factorisation. Half the highest keeps it stable.
        precision = np.maximum(tilted.curvature.mean(axis=0), tilted.curvature.max(axis=0) / 2)
        precision = np.maximum(precision, 1e-6)
        squares = mapping.noise * tilted.spread.sum(axis=0) / each
        return cls(cells, draws, means + tilted.slope / precision, precision, squares)

    def sums(self, mapping: Mapping) -> Sums:
        """The mapping may have other inducing points and lengthscales than that of the E step."""
        points, rows = len(mapping.inducing), len(self.cells)
        gram, products = np.zeros((points, points)), np.zeros((points, len(self.precision)))
        size, each = _BLOCK_NUMBERS // points, len(self.draws) // rows
        for first in range(0, len(self.draws), size):
            k = features(mapping, self.draws[first : first + size])
            gram, products = gram + k.T @ k, products + k.T @ self.values[first : first + size]
        return Sums(
            rows,
            gram / each,
            products / each,
            rows * self.precision,
            self.squares,
            self.cells.present.sum(axis=0),
            rows * np.where(self.cells.stepped, LEAST_STEPPED_NOISE, LEAST_NOISE),
        )


class Regression(NamedTuple):
    mapping: Mapping
    log_evidence: float  # up to a constant


def regress(mapping: Mapping, sums: Sums) -> Regression:
    """The M step: Bayesian linear regression on whitened features, with new signal and noise."""
    # A kernel with no derivative turns the rounding of a short distance into a far larger error.
    is_rough = kernel_named(mapping.kernel).smoothness < 1
    kuu, precision = features(mapping, mapping.inducing), sums.precision / sums.rows
    whitener, _ = inverse_factor(kuu, _JITTER * (100 if is_rough else 1))
    sizes, basis = np.linalg.eigh(whitener @ sums.gram @ whitener.T)
    strengths = np.maximum(sizes, 0)[:, None] * precision
    pulls, signal = basis.T @ whitener @ sums.products * precision, mapping.signal
    for _ in range(3):  # MacKay's update, drawn toward the channels' common signal
        posterior = 1 / (strengths + 1 / signal)
        squares, used = np.sum((posterior * pulls) ** 2, 0), np.sum(strengths * posterior, 0)
        signal = np.clip((squares + squares.sum() / (used.sum() + 1e-9)) / (used + 1), 1e-6, 1e3)
    posterior = 1 / (strengths + 1 / signal)
    log_evidence = 0.5 * np.sum(posterior * pulls**2 + np.log(posterior / signal))
    freedom = np.maximum(sums.counts * (1 - np.sum(strengths * posterior, axis=0) / sums.rows), 0)
    noise = (sums.squares + mapping.noise) / (freedom + 1)
    fitted = replace(
        mapping,
        signal=signal,
        noise=np.maximum(noise, sums.least_noise / sums.rows),
        weights=whitener.T @ basis @ (posterior * pulls),
        whitener=whitener,
        group=np.zeros(len(signal), int),
        bases=basis[None],
        shrinkage=posterior / signal,
    )
    return Regression(fitted, float(log_evidence))
