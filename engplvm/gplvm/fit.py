"""The state of a member."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array

PARAMETERS = ("mean", "variance", "inducing", "lengthscales", "shape", "signal", "noise")
POSITIVE = ("variance", "lengthscales", "signal", "noise")
JITTER = 1e-6  # GPflow's default


@dataclass(frozen=True)
class Fit:
    """Column d is N(0, signal_d k(X / lengthscales) + noise_d I), and q(X) = N(mean, variance)."""

    kernel: str
    mean: Array  # [N, Q]
    variance: Array  # [N, Q]
    inducing: Array  # [M, Q]
    lengthscales: Array  # [1] if shared, or [Q]
    shape: Array  # the logs of the kernel's other parameters
    signal: Array  # [1] if the columns share it, or [D]
    noise: Array  # likewise
    jitter: float = JITTER  # added to the diagonal of the inducing points' covariance

    @property
    def dim(self) -> int:
        return self.mean.shape[1]

    def per_axis(self) -> "Fit":
        return replace(self, lengthscales=np.resize(self.lengthscales, self.dim))

    def per_column(self, columns: int) -> "Fit":
        return replace(
            self, signal=np.resize(self.signal, columns), noise=np.resize(self.noise, columns)
        )
