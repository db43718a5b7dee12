"""A rough inverse of the bound's curvature, which is most of what makes training quick.

It has three parts: each variable's rough posterior variance, a factor on that learned from the
steps taken, and the linear maps of the whole latent space, which the GP follows cheaply.
"""

from typing import NamedTuple

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.observed import Observed
from engplvm.numerics.fast_exp import filling

_KEPT = 0.98  # of what was learned, at each step
_TRUST = 0.75  # the power to which a learned factor is raised
_PULL_TO_ONE = 0.02
_SHEAR, _TURN = 0.05, 1.0
_INDUCING = 4  # over the summed precision of the rows that an inducing point serves


class Place(NamedTuple):
    """Where the optimiser's vector stands."""

    fit: Fit
    points: Array  # [N + M, Q]: the fit's means, then its inducing points
    stretch: Array  # [Q]: the vector's latents are the fit's times this


class Preconditioner:
    """For the vector in which each of a fit's parameters has its slice of `places`.

    The rows' means come first in it, and the inducing points straight after them.
    """

    def __init__(self, observed: Observed, start: Fit, places: dict[str, slice]) -> None:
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
        groups = np.arange(len(self.guess))
        for name in "mean", "variance":
            groups[places[name]] = places[name].start + np.arange(start.mean.size) % start.dim
        is_first = groups == np.arange(len(groups))
        self.groups = (np.cumsum(is_first) - 1)[groups]
        self.shares = np.bincount(self.groups) / len(self.groups)
        self.sizes, self.factors = np.zeros((3, len(self.shares))), np.ones(len(self.groups))
        self.rows, self.of_points = len(start.mean), slice(places["inducing"].stop)

    def move_to(self, place: Place) -> None:
        self.place = place
        _guess_points(self.guess, place.fit.variance, place.stretch, len(place.fit.inducing))
        self.variances = self.guess * self.factors

    def learn(self, step: Array, fall: Array) -> None:
        _learn(self.factors, self.sizes, step, fall, self.guess, self.groups, self.shares)

    def __call__(self, gradient: Array) -> Array:
        fit, points, stretch = self.place
        to_map = points.T.dot(gradient[self.of_points].reshape(points.shape))
        step = np.empty(to_map.shape)
        _linear_map(to_map, stretch, fit.lengthscales, self.rows, step)
        direction = self.variances * gradient
        direction[self.of_points] += points.dot(step).ravel()
        return direction


@filling
def _guess_points(guess: Array, variance: Array, stretch: Array, inducing_points: int) -> None:
    rows, dim = variance.shape
    for q in range(dim):
        precision, square = 0.0, stretch[q] * stretch[q]
        for n in range(rows):
            guess[n * dim + q] = variance[n, q] * square
            precision += 1.0 / variance[n, q]
        for m in range(rows, rows + inducing_points):
            guess[m * dim + q] = _INDUCING * square * inducing_points / precision


@filling
def _learn(
    factors: Array,
    sizes: Array,
    step: Array,
    fall: Array,
    guess: Array,
    groups: Array,
    shares: Array,
) -> None:
    """The best diagonal scale is the size of the steps over that of the gradient's falls."""
    steps, falls, by_group = sizes[0], sizes[1], sizes[2]
    for i in range(len(groups)):
        steps[groups[i]] += step[i] * step[i] / guess[i]
        falls[groups[i]] += fall[i] * fall[i] * guess[i]
    all_steps = all_falls = 0.0
    for g in range(len(shares)):
        all_steps += steps[g]
        all_falls += falls[g]
    for g in range(len(shares)):
        pull = _PULL_TO_ONE * shares[g]
        ratio = (steps[g] / all_steps + pull) / (falls[g] / all_falls + pull)
        by_group[g] = ratio ** (_TRUST / 2)
        steps[g] *= _KEPT
        falls[g] *= _KEPT
    for i in range(len(groups)):
        factors[i] = by_group[groups[i]]


@filling
def _linear_map(to_map: Array, stretch: Array, lengthscales: Array, rows: int, step: Array) -> None:
    """Axes turn into each other in lengthscale units, and stiffly where those differ."""
    for i in range(len(step)):
        for j in range(len(step)):
            forth, back = to_map[i, j] * stretch[j] / rows, to_map[j, i] * stretch[i] / rows
            ratio = lengthscales[j] / lengthscales[i] if len(lengthscales) > 1 else 1.0
            ratio *= ratio
            turn = (forth * ratio - back) / (ratio + 1.0 / ratio)
            step[i, j] = (_SHEAR * forth + _TURN * turn) * stretch[j]
