"""The rational quadratic kernel: a mixture of RBF kernels of many lengthscales."""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels.radial import Radial
from engplvm.numerics.fast_exp import exp_in_place


class RationalQuadratic(Radial):
    """k = (1 + r² / 2α)^-α."""

    initial_shape = (0.5,)

    def profile(self, r2: Array, shape: Array) -> tuple[Array, Array, Array]:
        alpha = np.exp(shape[0])
        base = 1 + r2 / (2 * alpha)
        log_base = np.log(base)
        k = exp_in_place(-alpha * log_base)
        return k, k / base, alpha * k * (1 - 1 / base - log_base)
