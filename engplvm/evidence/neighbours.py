"""What the nearest rows say of the dim. They know best where there is little noise.

A closed or tightly rolled sheet has no good flat map, so a member needs a spare dim to hold it. And
a column of a sphere cannot be predicted from the others at all. Up close, both are flat.
"""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import squared_distances

_CENTRES = 1000
_PATCHES = 300
_SIZES = 8, 12, 20, 32, 50  # rows in a patch
_MOST_AXES = 40
_GROWTH_ERROR = 0.65  # of the log of a growth dim, times the root of the rows
_ROUNDING = 1e-12  # of the table's variance
_SCALES = (1, 4), (2, 8)  # the ranks of the neighbours whose distances are compared


@dataclass(frozen=True)
class Neighbourhoods:
    """What patches of near rows look like."""

    # By dim from 1: how much more sharply a patch's variance falls after that many axes than it
    # does by chance or just before, as a ratio.
    cliffs: list[float]
    # By dim from 1: the share of the columns that lean out of a patch of that many axes.
    leaning: list[float]
    growth_dims: list[float]  # the power at which the number of neighbours grows, at two scales
    dependence: float  # by how many standard errors those are lower than for shuffled columns


def describe_neighbourhoods(points: Array) -> Neighbourhoods:
    """For complete rows [N, C] in a random order."""
    centred = points - points.mean(axis=0)
    sizes, axes = np.linalg.eigh(centred.T @ centred)
    axes = axes[:, sizes > _ROUNDING * sizes.sum()][:, ::-1][:, :_MOST_AXES]
    turned, rank = centred @ axes, axes.shape[1]
    squares, nearest = _nearest(turned, min(_SIZES[-1], len(points) // 4))
    cliffs, leaning = np.zeros((2, min(points.shape[1], _MOST_AXES)))
    rng = np.random.default_rng(0)
    for size in (size for size in _SIZES if size <= nearest.shape[1]):
        variances, directions = _patch_axes(turned[nearest[:_PATCHES, :size]])
        chance, _ = _patch_axes(rng.normal(size=(_PATCHES // 4, size, rank)))
        falls = variances[:-1] / variances[1:] / (chance[:-1] / chance[1:])
        for dim in range(1, min(rank, size // 2 - 1)):
            cliff = falls[dim - 1] / max(falls[dim - 2] if dim > 1 else 1, 1)
            # A larger patch sees only the strongest axes, unless all past them is even noise.
            is_small = size <= 5 * dim + 4
            is_even = dim + 2 < len(falls) and falls[dim : dim + 3].max() < 1.3
            if (is_small or is_even) and cliff > cliffs[dim - 1]:
                inside = np.mean(np.sum((directions[:, :dim] @ axes.T) ** 2, axis=1), axis=0)
                cliffs[dim - 1], leaning[dim - 1] = cliff, _spread(1 - inside)
    if rank < len(cliffs):  # the whole table is flat
        cliffs[rank - 1], leaning[rank - 1] = np.inf, _spread(1 - np.sum(axes**2, axis=1))
    growth = _growth_dims(squares)
    shuffled = [_nearest(rng.permuted(points, axis=0), _SCALES[-1][1])[0] for _ in range(2)]
    thinning = np.mean(np.log(np.divide(_growth_dims(np.vstack(shuffled)), growth)))
    dependence = float(thinning * np.sqrt(len(squares)) / _GROWTH_ERROR) * (rank < _MOST_AXES)
    return Neighbourhoods(cliffs.tolist(), leaning.tolist(), growth, dependence)


def within_span(points: Array, dim: int) -> Array:
    """The rows along the table's `dim` strongest directions, which are made equal."""
    return np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0][:, :dim]


def filled_dims(points: Array, dim: int) -> float:
    """How many dims of that span the table fills."""
    equal = within_span(points[:_CENTRES], dim)
    full = np.random.default_rng(0).uniform(size=equal.shape)
    found, expected = (_growth_dims(_nearest(each, _SCALES[-1][1])[0])[0] for each in (equal, full))
    return dim * found / expected


def _nearest(points: Array, count: int) -> tuple[Array, Array]:
    """The squared distances and the indices [centres, count] of other rows, nearest first."""
    found = []
    for first in range(0, min(len(points), _CENTRES), 200):
        squares = squared_distances(points[first : first + 200], points)
        squares[np.arange(len(squares)), first + np.arange(len(squares))] = np.inf
        near = np.argpartition(squares, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(squares, near, 1).argsort(axis=1), 1)
        found.append((np.take_along_axis(squares, near, 1), near))
    squares, near = map(np.vstack, zip(*found, strict=True))
    return squares, near


def _growth_dims(squares: Array) -> list[float]:
    """Levina and Bickel's estimate: E log(r_k / r_j) = (1/j + ... + 1/(k - 1)) / dim."""
    logs = 0.5 * np.log(np.maximum(squares, 1e-300))
    return [
        float(np.sum(1 / np.arange(j, k)) / max(np.mean(logs[:, k - 1] - logs[:, j - 1]), 1e-9))
        for j, k in _SCALES
    ]


def _patch_axes(patches: Array) -> tuple[Array, Array]:
    """The median share of a patch's variance along each of its axes, and each patch's axes."""
    centred = patches - patches.mean(axis=1, keepdims=True)
    _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
    shares = sizes**2 / (np.sum(sizes**2, axis=1, keepdims=True) + 1e-300)
    return np.maximum(np.median(shares, axis=0), 1e-15), directions


def _spread(shares: Array) -> float:
    """1 if all are equal, and 1 / C if one has it all."""
    return float(shares.sum() ** 2 / (np.sum(shares**2) + 1e-300) / len(shares))
