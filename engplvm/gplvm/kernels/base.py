"""What a kernel computes, and what it declares about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from engplvm.arrays import Array

if TYPE_CHECKING:
    from engplvm.gplvm.psi import ClosedFormPsi

Pull = Callable[[Array], tuple[Any, Any, Array]]
Evaluated = tuple[Array, Pull]

NO_SHAPE = np.zeros(0)


class Kernel(ABC):
    """A kernel with unit signal, on points in lengthscale units. Each trait's default is safe."""

    initial_shape: tuple[float, ...] = ()  # the logs of its other parameters
    shift_invariant = False
    rotation_invariant = False
    is_linear = False  # its functions are linear maps, so the model is factor analysis
    smoothness = np.inf  # Matérn's ν: its functions have fewer than ν derivatives
    closed_form_psi: "type[ClosedFormPsi] | None" = None  # without one, they are sampled
    # A cheaper stand-in for them on a table with no gaps, which training uses at first.
    rough_psi: "type[ClosedFormPsi] | None" = None
    # The class in gpflow.kernels that equals it, given a variance and lengthscales.
    gpflow_name: str | None = None

    @abstractmethod
    def __call__(self, x: Array, z: Array | None, shape: Array) -> Evaluated:
        """The covariances [P, M] of x [P, Q] and z [M, Q], or the variances [P] if z is None.

        With them comes a function that pulls a gradient of those back to (x, z, shape).
        """

    def covariance(self, x: Array, z: Array) -> Array:
        """[P, M], at the initial shape."""
        return self(x, z, np.array(self.initial_shape))[0]
