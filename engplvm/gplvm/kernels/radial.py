"""Kernels that depend only on the distance r between two points."""

from abc import abstractmethod

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE, Evaluated, Kernel


def squared_distances(x: Array, z: Array) -> Array:
    """[P, M], as one matrix product. Rounding may leave an entry just below 0."""
    left, right = np.ones((len(x), x.shape[1] + 2)), np.ones((len(z), x.shape[1] + 2))
    left[:, 2:], left[:, 0] = x, np.einsum("pq,pq->p", x, x)
    right[:, 2:], right[:, 1] = -2 * z, np.einsum("mq,mq->m", z, z)
    return left @ right.T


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
            to_x = weights @ np.column_stack([z, np.ones(len(z))])
            to_z = weights.T @ np.column_stack([x, np.ones(len(x))])
            return (
                to_x[:, :-1] - to_x[:, -1:] * x,
                to_z[:, :-1] - to_z[:, -1:] * z,
                NO_SHAPE if by_shape is None else np.array([np.vdot(gradient, by_shape)]),
            )

        return k, pull
