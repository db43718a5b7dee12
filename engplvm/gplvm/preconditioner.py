"""A rough inverse of the bound's curvature, which is most of what makes training quick.

It has three parts: each variable's rough posterior variance, a factor on that learned from the
steps taken, and the linear maps of the whole latent space, which the GP follows cheaply.
"""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.observed import Observed

_KEPT = 0.98  # of what was learned, at each step
_TRUST = 0.75  # the power to which a learned factor is raised
_PULL_TO_ONE = 0.02
_SHEAR, _TURN = 0.05, 1.0
_INDUCING = 4  # over the summed precision of the rows that an inducing point serves


class Preconditioner:
    """For the vector in which each of a fit's parameters has its slice of `places`."""

    def __init__(self, observed: Observed, start: Fit, places: dict[str, slice]) -> None:
        self.places = places
        columns = len(observed.counts) * observed.stands_for
        values = observed.counts.sum() * observed.stands_for
        fixed = {
            "variance": 2.0,
            "lengthscales": 0.03**2,
            "shape": 0.05**2,
            "signal": 0.1 * len(start.signal) / columns,
            "noise": 2 * len(start.noise) / values,
        }
        self.guess = np.empty(places["noise"].stop)
        for name, variance in fixed.items():
            self.guess[places[name]] = variance
        # The rows share a factor for each axis, and every other variable has its own.
        axes = np.arange(start.mean.size) % start.dim
        others = np.arange(len(self.guess) - 2 * len(axes))
        self.groups = np.concatenate([axes, start.dim + axes, 2 * start.dim + others])
        self.shares = np.bincount(self.groups) / len(self.groups)
        self.sizes, self.factors = np.zeros((2, len(self.shares))), np.ones(len(self.groups))

    def move_to(self, place: tuple[Fit, Array]) -> None:
        """The vector's latents are the fit's times the stretch."""
        fit, self.stretch = place
        precision = np.einsum("nq->q", 1 / fit.variance) / len(fit.inducing)
        self.guess[self.places["mean"]] = (fit.variance * self.stretch**2).ravel()
        self.guess[self.places["inducing"]].reshape(-1, fit.dim)[:] = (
            _INDUCING * self.stretch**2 / precision
        )
        self.variances = self.guess * self.factors
        self.rows, self.points = len(fit.mean), np.concatenate([fit.mean, fit.inducing])
        # Axes turn into each other in lengthscale units, and stiffly where those differ.
        self.squared_ratios = (fit.lengthscales / fit.lengthscales[:, None]) ** 2

    def learn(self, step: Array, fall: Array) -> None:
        """The best diagonal scale is the size of the steps over that of the gradient's falls."""
        self.sizes *= _KEPT
        self.sizes[0] += np.bincount(self.groups, step**2 / self.guess)
        self.sizes[1] += np.bincount(self.groups, fall**2 * self.guess)
        steps, falls = self.sizes / self.sizes.sum(axis=1)[:, None] + _PULL_TO_ONE * self.shares
        self.factors = ((steps / falls) ** (_TRUST / 2))[self.groups]

    def __call__(self, gradient: Array) -> Array:
        mean, inducing, ratios = self.places["mean"], self.places["inducing"], self.squared_ratios
        to_points = np.concatenate([gradient[mean], gradient[inducing]]).reshape(self.points.shape)
        to_map = self.points.T @ to_points * (self.stretch / self.rows)
        turn = (to_map * ratios - to_map.T) / (ratios + ratios.T)
        moves = self.points @ ((_SHEAR * to_map + _TURN * turn) * self.stretch)
        direction = self.variances * gradient
        direction[mean] += moves[: self.rows].ravel()
        direction[inducing] += moves[self.rows :].ravel()
        return direction
