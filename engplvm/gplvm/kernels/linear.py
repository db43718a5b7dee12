"""The linear kernel."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE, Evaluated, Kernel


class Linear(Kernel):
    """k = x·z."""

    is_linear = rotation_invariant = True

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        if z is None:
            return np.sum(x * x, axis=1), lambda g: (2 * g[:, None] * x, 0.0, NO_SHAPE)
        return x @ z.T, lambda g: (g @ z, g.T @ x, NO_SHAPE)
