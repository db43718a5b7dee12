"""A member's posterior over the functions from latents to columns."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.bound import Collapsed, draws_for
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.observed import Observed

MAPPING_DRAWS = 32  # a row, for a kernel whose psi statistics are sampled


@dataclass(frozen=True)
class Mapping:
    kernel: str
    inducing: Array  # [M, Q]
    lengthscales: Array
    shape: Array
    signal: Array  # [D]
    noise: Array  # [D]
    weights: Array  # [M, D]: the mean is k(x, Z) @ weights
    whitener: Array  # [M, M]: L⁻¹
    group: Array  # [D]: each column's pattern of gaps
    bases: Array  # [G, M, M] and
    shrinkage: Array  # [M, D]: a column's whitened posterior covariance is B diag(s) Bᵀ

    @classmethod
    def from_fit(cls, values: Array, fit: Fit) -> "Mapping":
        observed = Observed.of(values, shared_variances=False)
        posterior = Collapsed(observed, fit, draws_for(fit, seed=0, count=MAPPING_DRAWS))
        columns = posterior.columns
        return cls(
            fit.kernel,
            fit.inducing,
            fit.lengthscales,
            fit.shape,
            np.resize(fit.signal, values.shape[1]),
            np.resize(fit.noise, values.shape[1]),
            posterior.whitener.T @ columns.weights.T,
            posterior.whitener,
            observed.group_of_column,
            columns.roots.transpose(0, 2, 1).copy(),
            columns.shrinkage.T.copy(),
        )

    def predict(self, latents: Array) -> tuple[Array, Array]:
        """The columns' mean and variance [P, D], noise included, at latents [P, Q]."""
        kernel, points = kernel_named(self.kernel), latents / self.lengthscales
        k, _ = kernel(points, self.inducing / self.lengthscales, self.shape)
        whitened = k @ self.whitener.T
        off_inducing = kernel(points, None, self.shape)[0] - np.sum(whitened**2, axis=1)
        relative = np.empty((len(latents), len(self.noise)))
        for index, basis in enumerate(self.bases):
            columns = self.group == index if len(self.bases) > 1 else slice(None)
            relative[:, columns] = (whitened @ basis) ** 2 @ self.shrinkage[:, columns]
        relative += np.maximum(off_inducing, 0)[:, None]
        return k @ self.weights, self.signal * relative + self.noise
