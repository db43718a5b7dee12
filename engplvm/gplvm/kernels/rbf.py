"""The RBF kernel, also called the squared exponential."""

from engplvm.arrays import Array
from engplvm.gplvm.kernels.radial import Radial
from engplvm.gplvm.rbf_psi import RbfPsi
from engplvm.numerics.fast_exp import exp_in_place


class Rbf(Radial):
    """k = exp(-r² / 2)."""

    closed_form_psi = RbfPsi
    gpflow_name = "SquaredExponential"

    def profile(self, r2: Array, shape: Array) -> tuple[Array, Array, None]:
        r2 *= -0.5
        return exp_in_place(r2), r2, None
