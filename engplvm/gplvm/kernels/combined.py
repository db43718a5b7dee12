"""Sums and products of kernels."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import Evaluated, Kernel


class Combined(Kernel):
    """first(x, z) × second(x / s, z / s), or first + w × second if it is a sum.

    The shape is the first's, then the second's, then log s, then log w for a sum.
    """

    def __init__(self, first: Kernel, second: Kernel, is_sum: bool) -> None:
        self.first, self.second, self.is_sum = first, second, is_sum
        own = (0.5, -1.0) if is_sum else (0.5,)
        self.initial_shape = (*first.initial_shape, *second.initial_shape, *own)
        self.shift_invariant = first.shift_invariant and second.shift_invariant
        self.rotation_invariant = first.rotation_invariant and second.rotation_invariant
        self.is_linear = is_sum and first.is_linear and second.is_linear
        self.smoothness = min(first.smoothness, second.smoothness)

    def split(self, shape: Array) -> list[Array]:
        sizes = [len(self.first.initial_shape), len(self.second.initial_shape)]
        return np.split(shape, np.cumsum(sizes))

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        first_shape, second_shape, own = self.split(shape)
        stretch, weight = np.exp(own[0]), np.exp(own[-1])
        a, pull_a = self.first(x, z, first_shape)
        b, pull_b = self.second(x / stretch, None if z is None else z / stretch, second_shape)

        def pull(gradient: Array) -> tuple[Array, Array, Array]:
            a_x, a_z, a_shape = pull_a(gradient if self.is_sum else gradient * b)
            b_x, b_z, b_shape = pull_b(gradient * (weight if self.is_sum else a))
            to_own = [-(np.sum(b_x * x) + (0 if z is None else np.sum(b_z * z))) / stretch]
            if self.is_sum:
                to_own.append(weight * np.vdot(gradient, b))
            return a_x + b_x / stretch, a_z + b_z / stretch, np.r_[a_shape, b_shape, to_own]

        return (a + weight * b if self.is_sum else a * b), pull
