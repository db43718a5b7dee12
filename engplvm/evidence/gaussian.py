"""A Gaussian over the latents, shaped by the exact GP's curvature."""

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.exact import Exact
from engplvm.gplvm.kernels import kernel_named
from engplvm.numerics.linalg import inverse_factor

_NUDGE = 1e-5


def curvature(exact: Exact, *, joint: bool = False) -> Array:
    """Gauss-Newton: moving the latents by δ moves column d by J_d δ, at a cost of ½ |J_d δ|²_Σ⁻¹.

    One block [1, NQ, NQ] if `joint`, or else a block a row, [N, Q, Q]. The joint one knows that
    neighbours drift together at little cost, since the GP bends to follow them.
    """
    hyper, (rows, dim) = exact.hyper, exact.points.shape
    slopes, total = _kernel_slopes(exact), 0.0
    for level in exact.levels:
        scale = level.ratio * np.sqrt(exact.observed.stands_for / hyper.noise[level.columns])
        jacobian = (slopes @ (level.weights * scale)).transpose(1, 0, 2)
        jacobian *= exact.observed.mask[:, None, level.columns]
        if joint:
            flat = jacobian.reshape(rows * dim, -1)
            total += (flat @ flat.T * level.precision.repeat(dim, 0).repeat(dim, 1))[None]
        else:
            by_row = jacobian @ jacobian.transpose(0, 2, 1)
            total += by_row * level.precision.diagonal()[:, None, None]
    return np.asarray(total)


def _kernel_slopes(exact: Exact) -> Array:
    """∂k(x_i, x_j) / ∂x_iq as [Q, N, N], by central differences."""
    kernel, hyper, points = kernel_named(exact.hyper.kernel), exact.hyper, exact.points
    nudges = _NUDGE * np.eye(points.shape[1]) / hyper.lengthscales
    ahead, behind = (
        np.array([kernel(points + nudge, points, hyper.shape)[0] for nudge in side])
        for side in (nudges, -nudges)
    )
    return (ahead - behind) / (2 * _NUDGE)


class Gaussian:
    """X = mean + L⁻ᵀ ε for standard ε, where L Lᵀ is the precision, given in diagonal blocks."""

    def __init__(self, mean: Array, precision: Array) -> None:
        self.mean, self.precision = mean, precision
        roots, log_determinants = zip(*map(inverse_factor, precision), strict=True)
        self.roots = np.array(roots)
        self.log_normaliser = 0.5 * (sum(log_determinants) - mean.size * np.log(2 * np.pi))

    @classmethod
    def with_prior(cls, mean: Array, curvature: Array) -> "Gaussian":
        return cls(mean, curvature + np.eye(curvature.shape[1]))

    def offset(self, standard: Array) -> Array:
        """From the mean, for ε [N, Q]."""
        return (standard.reshape(len(self.roots), 1, -1) @ self.roots).reshape(self.mean.shape)

    def pull(self, gradient: Array) -> Array:
        """A gradient by the latents, as one by ε."""
        return (self.roots @ gradient.reshape(len(self.roots), -1, 1)).reshape(self.mean.shape)

    def draw(self, rng: np.random.Generator) -> Array:
        return self.mean + self.offset(rng.normal(size=self.mean.shape))

    def log_density(self, latents: Array) -> float:
        offset = (latents - self.mean).reshape(len(self.roots), 1, -1)
        return self.log_normaliser - 0.5 * float(np.vdot(offset @ self.precision, offset))

    def mean_covariance(self) -> Array:
        """[Q, Q]: a row's covariance, averaged over the rows."""
        by_axis = self.roots.reshape(-1, self.mean.shape[1])
        return by_axis.T @ by_axis / len(self.mean)
