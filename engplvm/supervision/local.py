"""Local planes: a GPLVM with a linear kernel, fitted to the few rows nearest each new one.

Each is flat, and together they follow a curved sheet in as much detail as the rows allow.
"""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array


@dataclass(frozen=True)
class ByClass:
    """Points, sorted by their classes."""

    points: Array
    ends: Array  # [C]

    @classmethod
    def of(cls, points: Array, labels: Array, classes: int = 1) -> "ByClass":
        ends = np.cumsum(np.bincount(labels, minlength=classes))
        return cls(points[np.argsort(labels, kind="stable")], ends)

    def each(self) -> list[Array]:
        return np.split(self.points, self.ends[:-1])


def nearest(squares: Array, count: int) -> Array:
    """[P, count or fewer]: the places of the smallest in each row of [P, N], in no order."""
    count = min(count, squares.shape[1])
    return np.argpartition(squares, count - 1, axis=1)[:, :count]


def place_among(points: Array, neighbours: Array, noise: float) -> tuple[Array, Array]:
    """Each point [P, Q] under the plane of its own neighbours [P, K, Q].

    Gives the weights [P, K] of the neighbours whose sum is the point's posterior mean, and its
    misfit [P]: the squared distance from there, plus the prior's charge for the latent. `noise` is
    a share of the neighbours' variance.
    """
    count, centre = neighbours.shape[1], neighbours.mean(axis=1)
    spokes, offsets = neighbours - centre[:, None], points - centre
    gram = spokes @ spokes.swapaxes(1, 2)
    ridge = noise * np.einsum("pkk->p", gram) / count + 1e-6
    pull = spokes @ offsets[..., None]
    weights = np.linalg.solve(gram + ridge[:, None, None] * np.eye(count), pull)[..., 0]
    misfit = np.sum(offsets**2, axis=1) - np.sum(weights * pull[..., 0], axis=1)
    return weights + 1 / count, np.maximum(misfit, 0)
