"""Whether the rows fall into clusters with empty space between them."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components

from engplvm.arrays import Array
from engplvm.gplvm.kernels import squared_distances

_PIECES = 12  # at most, and each has about as many rows at least
_APART = 3.0  # between two centres, over the sum of their sds. Halves of an even stretch have 1.7.
_LEAST_BETWEEN = 0.2  # of the variance. The thin end of a curve breaks off with less.


def cluster_rows(points: Array) -> Array:
    """Each row's cluster, from 0. The rows are cut into pieces, and those that touch are joined."""
    tree = hierarchy.linkage(points, "ward")
    piece = hierarchy.fcluster(tree, min(_PIECES, len(points) // _PIECES + 1), "maxclust")
    # A few strays are no cluster, so they join the nearest piece.
    centres = _centres([part for part in _parts(points, piece) if len(part) >= _PIECES // 2])
    if len(centres) < 2:
        return 0 * piece
    piece = np.unique(squared_distances(points, centres).argmin(axis=1), return_inverse=True)[1]
    parts = _parts(points, piece)
    lines = _centres(parts)[:, None] - _centres(parts)
    spreads = np.array([np.std(p @ line.T, axis=0) for p, line in zip(parts, lines, strict=True)])
    touch = np.sum(lines**2, axis=2) <= _APART * (spreads + spreads.T)
    cluster = connected_components(touch, directed=False)[1][piece]
    return cluster * (share_between(points, cluster) > _LEAST_BETWEEN)


def share_between(points: Array, cluster: Array) -> float:
    """The share of the variance that the clusters' centres account for."""
    within = sum(len(part) * part.var(axis=0).sum() for part in _parts(points, cluster))
    return float(1 - within / (len(points) * points.var(axis=0).sum()))


def _parts(points: Array, labels: Array) -> list[Array]:
    return [points[labels == label] for label in np.unique(labels)]


def _centres(parts: list[Array]) -> Array:
    return np.array([part.mean(axis=0) for part in parts])
