"""The Matérn kernels, whose functions are rougher than the RBF kernel's."""

import math

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.radial import Radial
from engplvm.numerics.fast_exp import exp, filling

_TOUCHING = 1e-12  # a squared distance this small is rounding error


@filling
def _matern_each(r2: Array, decline: Array, order: int) -> None:
    for i in range(r2.size):
        r = math.sqrt(0.0 if r2[i] < 0 else order * r2[i])
        decay = exp(-r)
        if order == 5:
            r2[i], decline[i] = (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay
        elif order == 3:
            r2[i], decline[i] = (1 + r) * decay, 3 * decay
        else:
            apart = r2[i] > _TOUCHING
            r2[i], decline[i] = (decay if apart else 1.0), (decay / r if apart else 0.0)


class _Matern(Radial):
    def profile(self, r2: Array, shape: Array) -> tuple[Array, Array, None]:
        decline = np.empty_like(r2)
        _matern_each(r2.ravel(), decline.ravel(), round(2 * self.smoothness))
        return r2, decline, None


class Matern52(_Matern):
    """k = (1 + √5 r + 5r² / 3) exp(-√5 r)."""

    smoothness = 2.5
    gpflow_name = "Matern52"


class Matern32(_Matern):
    """k = (1 + √3 r) exp(-√3 r)."""

    smoothness = 1.5
    gpflow_name = "Matern32"


class Exponential(_Matern):
    """k = exp(-r)."""

    smoothness = 0.5
    gpflow_name = "Matern12"  # GPflow's Exponential doubles the lengthscale
