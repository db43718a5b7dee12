"""The posterior mean of a Gaussian process, exact or through inducing points."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve

from engplvm.arrays import Array
from engplvm.gplvm.kernels import kernel_named
from engplvm.numerics.linalg import cholesky

_EXACT_ROWS = {np.float64: 4000, np.float32: 7500}
_BLOCK_ROWS = 128
_INDUCING_POINTS = 2000
_ROUNDING = 1e-6  # ten times that of a single-precision number


@dataclass(frozen=True)
class Process:
    kernel: str
    lengthscales: Array  # [Q] or [1]
    points: Array  # [M, Q]
    weights: Array  # [M, outputs]
    mean: Array  # [outputs]

    @classmethod
    def fit(
        cls, kernel: str, lengthscales: Array, noise: float, points: Array, outputs: Array
    ) -> "Process":
        """`noise` is a share of the signal's variance. Points come in random order."""
        covariance, scaled = kernel_named(kernel).covariance, points / lengthscales
        mean = outputs.mean(axis=0)
        # Single precision takes half the time and memory, and is enough beside much noise.
        precision = np.float32 if noise > _ROUNDING * len(points) else np.float64
        if len(points) <= _EXACT_ROWS[precision]:
            system: Array = np.zeros((len(points), len(points)), precision)
            pull: Array = (outputs - mean).astype(precision)
            for first in range(0, len(points), _BLOCK_ROWS):  # only one triangle is read
                rows = slice(first, first + _BLOCK_ROWS)
                system[rows, first:] = covariance(scaled[rows], scaled[first:])
            np.fill_diagonal(system, system.diagonal() + noise)
        else:
            inducing = scaled[:_INDUCING_POINTS]
            system = noise * covariance(inducing, inducing)
            pull = np.zeros((len(inducing), len(mean)))
            for block in np.array_split(np.arange(len(points)), len(points) // 2000):
                cross = covariance(scaled[block], inducing)
                system += cross.T @ cross
                pull += cross.T @ (outputs[block] - mean)
            system.flat[:: len(system) + 1] += 1e-13 * system.trace()
        weights = cho_solve((cholesky(system)[0], True), pull, check_finite=False)
        return cls(kernel, lengthscales, points[: len(weights)], weights.astype(float), mean)

    def predict(self, points: Array) -> Array:
        scaled = points / self.lengthscales, self.points / self.lengthscales
        return kernel_named(self.kernel).covariance(*scaled) @ self.weights + self.mean
