"""The periodic kernel."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.base import NO_SHAPE, Evaluated, Kernel
from engplvm.gplvm.kernels.rbf import Rbf


class Periodic(Kernel):
    """k = exp(-2ρ² Σ sin²((x - z) / 2ρ)): an RBF on each axis wound round a circle of radius ρ."""

    initial_shape = (0.0,)
    shift_invariant = True

    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        if z is None:
            return Rbf()(x, z, shape)
        radius = np.exp(shape[0])
        wound = [radius * np.hstack([np.cos(p / radius), np.sin(p / radius)]) for p in (x, z)]
        k, pull_wound = Rbf()(wound[0], wound[1], NO_SHAPE)

        def pull(gradient: Array) -> tuple[Array, Array, Array]:
            to_points, to_shape = [], 0.0
            for points, circle, to_circle in zip((x, z), wound, pull_wound(gradient), strict=False):
                (cos, sin), (to_cos, to_sin) = np.hsplit(circle, 2), np.hsplit(to_circle, 2)
                to_points.append((to_sin * cos - to_cos * sin) / radius)
                to_shape += np.vdot(to_circle, circle) - np.vdot(to_points[-1], points)
            return to_points[0], to_points[1], np.array([to_shape])

        return k, pull
