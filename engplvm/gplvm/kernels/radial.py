"""Kernels that depend only on the distance r between two points."""

from abc import abstractmethod

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE, Evaluated, Kernel
from engplvm.numerics.fast_exp import compiled


def squared_distances(x: Array, z: Array) -> Array:
    """[P, M], as one matrix product. Rounding may leave an entry just below 0."""
    left, right = (np.ascontiguousarray(points, float) for points in (x, z))
    return _with_norms(left, 1.0, 0) @ _with_norms(right, -2.0, 1).T


@compiled
def _with_norms(points: Array, factor: float, place: int) -> Array:
    """[P, 2 + Q]: each point's squared length at this place, a 1 beside it, and its multiple."""
    wide = np.empty((len(points), 2 + points.shape[1]))
    for p in range(len(points)):
        length = 0.0
        for q in range(points.shape[1]):
            wide[p, 2 + q] = factor * points[p, q]
            length += points[p, q] ** 2
        wide[p, place], wide[p, 1 - place] = length, 1.0
    return wide


class Radial(Kernel):
    shift_invariant = rotation_invariant = True

    @abstractmethod
    def profile(self, r2: Array, shape: Array) -> tuple[Array, Array, Array | None]:
        """k(r²) with k(0) = 1, then -2 dk/dr², then dk/dshape if any. It may overwrite r²."""

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        if z is None:
            return np.ones(len(x)), lambda _: (0.0, 0.0, np.zeros(len(shape)))
        k, decline, by_shape = self.profile(squared_distances(x, z), shape)

        def pull(gradient: Array) -> tuple[Array, Array, Array]:
            weights = gradient * decline
            return (
                weights @ z - (weights @ np.ones(len(z)))[:, None] * x,
                weights.T @ x - (np.ones(len(x)) @ weights)[:, None] * z,
                NO_SHAPE if by_shape is None else np.array([np.vdot(gradient, by_shape)]),
            )

        return k, pull
