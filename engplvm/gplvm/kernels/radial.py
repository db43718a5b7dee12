"""Kernels that depend only on the distance r between two points."""

from abc import abstractmethod

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE, Evaluated, Kernel
from engplvm.numerics.fast_exp import filling


def squared_distances(x: Array, z: Array) -> Array:
    """[P, M], as one matrix product. Rounding may leave an entry just below 0."""
    left, right = np.empty((len(x), 2 + x.shape[1])), np.empty((len(z), 2 + z.shape[1]))
    _with_norms(np.ascontiguousarray(x, float), 1.0, 0, left)
    _with_norms(np.ascontiguousarray(z, float), -2.0, 1, right)
    return left @ right.T


@filling
def _with_norms(points: Array, factor: float, place: int, wide: Array) -> None:
    """Fill [P, 2 + Q]: a point's squared length at this place, a 1 beside it, and its multiple."""
    for p in range(len(points)):
        length = 0.0
        for q in range(points.shape[1]):
            value = points[p, q]
            wide[p, 2 + q] = factor * value
            length += value * value
        wide[p, place] = length
        wide[p, 1 - place] = 1.0


def _toward(weights: Array, others: Array, points: Array) -> Array:
    """Σ weights × (other - point) for each point."""
    with_ones = np.empty((others.shape[1] + 1, len(others)))  # so the weights are read only once
    with_ones[:-1], with_ones[-1] = others.T, 1.0
    sums = with_ones.dot(weights.T)
    return (sums[:-1] - sums[-1] * points.T).T.copy()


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
                _toward(weights, z, x),
                _toward(weights.T, x, z),
                NO_SHAPE if by_shape is None else np.array([np.vdot(gradient, by_shape)]),
            )

        return k, pull
