"""The RBF kernel, also called the squared exponential."""

from engplvm.arrays import Array
from engplvm.gplvm.kernels.radial import Radial
from engplvm.gplvm.rbf_linearised import LinearisedRbfPsi
from engplvm.gplvm.rbf_psi import RbfPsi
from engplvm.numerics.fast_exp import exp, filling

_FARTHEST = 80.0  # of r²: a smaller k would put subnormal numbers, which are slow, in a factor


@filling
def _rbf_each(r2: Array) -> None:
    for i in range(r2.size):
        capped = _FARTHEST if r2[i] > _FARTHEST else r2[i]
        r2[i] = exp(0.0 if capped < 0 else -0.5 * capped)


class Rbf(Radial):
    """k = exp(-r² / 2)."""

    closed_form_psi, rough_psi = RbfPsi, LinearisedRbfPsi
    gpflow_name = "SquaredExponential"

    def profile(self, r2: Array, shape: Array) -> tuple[Array, Array, None]:
        _rbf_each(r2.ravel())
        return r2, r2, None
