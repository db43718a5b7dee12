"""Where rows lie under a mapping: Laplace's approximation of p(x | row), for any likelihood."""

from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.climbing import climb
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.priors import STANDARD, LatentPrior

_DIFFERENCE = 1e-5
_LONGEST_STEP = 1.5
_SAFE_STEP = 0.05  # lengthscales, over which the mapping is as good as flat
_BLOCK_NUMBERS = 300_000  # a block's largest array stays in cache


class Placed(NamedTuple):
    """A Gaussian for each row."""

    mean: Array  # [N, Q], the mode
    precision: Array  # [N, Q, Q]
    log_joint: Array  # [N], at the mode, less the prior's constant
    gradient: Array  # [N, Q], of that

    def roots(self) -> Array:
        """[N, Q, Q]: a row's offset from its mode is ε R, for standard ε."""
        return np.linalg.inv(np.linalg.cholesky(self.precision))


def features(mapping: Mapping, latents: Array) -> Array:
    """k(x, Z) [..., M] at latents [..., Q]."""
    points = latents.reshape(-1, latents.shape[-1]) / mapping.lengthscales
    k, _ = kernel_named(mapping.kernel)(
        points, mapping.inducing / mapping.lengthscales, mapping.shape
    )
    return k.reshape(*latents.shape[:-1], len(mapping.inducing))


def means_at(mapping: Mapping, latents: Array) -> Array:
    """The channels' means [..., C] at latents [..., Q]."""
    flat = features(mapping, latents.reshape(-1, latents.shape[-1])) @ mapping.weights
    return flat.reshape(*latents.shape[:-1], mapping.weights.shape[1])


def linear_precision(loadings: Array, precision: Array) -> Array:
    """[N, Q, Q]: what cells of this precision [N, C] say of latents with these loadings [Q, C]."""
    dim = len(loadings)
    products = (loadings[:, None] * loadings).reshape(dim * dim, -1)
    return (precision @ products.T).reshape(-1, dim, dim)


def place(
    mapping: Mapping,
    variance: Array,
    cells: Cells,
    start: Array,
    steps: int = 8,
    prior: LatentPrior = STANDARD,
) -> Placed:
    """Climb from `start` [N, Q], when the channels have this `variance` [C] about their means."""
    size = max(_BLOCK_NUMBERS // ((start.shape[1] + 1) * max(mapping.weights.shape)), 16)
    centre, spread = prior.moments(*start.shape)
    blocks = [slice(first, first + size) for first in range(0, len(start) or 1, size)]
    parts = [
        _climb(mapping, variance, cells[b], start[b].copy(), centre[b], spread[b], steps)
        for b in blocks
    ]
    return Placed(*map(np.concatenate, zip(*parts, strict=True)))


def _climb(
    mapping: Mapping,
    variance: Array,
    cells: Cells,
    start: Array,
    centre: Array,
    spread: Array,
    steps: int,
) -> Placed:
    def linearise(point: Array, rows: Array | slice) -> Placed:
        return _linearise(mapping, variance, cells[rows], point, centre[rows], spread[rows])

    is_linear = kernel_named(mapping.kernel).is_linear
    safe = _LONGEST_STEP if is_linear else min(_SAFE_STEP * mapping.lengthscales.min(), 1)
    return climb(linearise, start, steps, _LONGEST_STEP, safe)


def _linearise(
    mapping: Mapping, variance: Array, cells: Cells, point: Array, centre: Array, spread: Array
) -> Placed:
    """Slopes come from differences, which suit any kernel."""
    dim = point.shape[1]
    if kernel_named(mapping.kernel).is_linear:
        slopes = means_at(mapping, np.eye(dim))
        tilted = cells.tilt(point @ slopes, variance)
        gradient = tilted.slope @ slopes.T
        precision = linear_precision(slopes, tilted.curvature)
    else:
        means = means_at(mapping, point[:, None] + _DIFFERENCE * np.eye(dim + 1, dim, -1))
        slopes = (means[:, 1:] - means[:, :1]) / _DIFFERENCE
        tilted = cells.tilt(means[:, 0], variance)
        gradient = np.einsum("nqc,nc->nq", slopes, tilted.slope)
        precision = (slopes * tilted.curvature[:, None]) @ slopes.swapaxes(1, 2)
    np.einsum("nqq->nq", precision)[...] += 1 / spread
    pull = (point - centre) / spread
    log_joint = tilted.log_density.sum(axis=1) - 0.5 * np.einsum("nq,nq->n", pull, point - centre)
    return Placed(point, precision, log_joint, gradient - pull)
