"""Training past the first optimum, for as long as the iterations last.

Optima differ in which axes are used, in their directions, and in where the inducing points sit.
"""

import copy
import itertools
from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.optimiser import Trained, optimise
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.starts import principal_scores, starting_fit

_LEG = 100  # iterations between looks at the unused axes
_WORTH_A_HOP = 60  # iterations
_UNUSED_VARIANCE = 0.8
_FRUITLESS_HOPS = 6
_WORTHWHILE = 0.5  # nats
_SHAKE = 3.0  # posterior sds


def optimise_and_hop(
    values: Array, start: Fit, iterations: int, seed: int, hold: int, prior: LatentPrior = STANDARD
) -> Trained:
    if not hold and iterations >= _WORTH_A_HOP and not np.ptp(start.variance, axis=0).any():
        # An untrained start's scales are guesses, and from GPflow's defaults axes are lost early.
        start = _afresh(values, start, start.mean, prior)
    is_long = iterations >= max(hold, _LEG) + _WORTH_A_HOP
    may_revive = is_long and len(start.lengthscales) > 1
    best = optimise(
        values, start, max(hold, _LEG) if may_revive else iterations, seed, hold=hold, prior=prior
    )
    rng, hops = np.random.default_rng(seed), itertools.cycle([_turn, _shake])
    left, fruitless = iterations - best.iterations, 0
    while left >= (_WORTH_A_HOP if best.converged else 2) and fruitless < _FRUITLESS_HOPS:
        unused = _unused_axes(best.fit, prior)
        may_revive = may_revive and len(unused) > 0 and left >= _WORTH_A_HOP
        if may_revive:
            fit = _revive(values, best.fit, unused[0], rng)
        else:
            fit = next(hops)(values, best.fit, rng, prior) if best.converged else best.fit
        try:
            landed = optimise(
                values, fit, min(left, _LEG) if may_revive else left, seed, prior=prior
            )
        except (np.linalg.LinAlgError, FloatingPointError):
            break
        left -= landed.iterations
        fruitless = 0 if landed.bound > best.bound + _WORTHWHILE else fruitless + 1
        revived = len(_unused_axes(landed.fit, prior)) < len(unused)
        may_revive = may_revive and not fruitless and revived
        if landed.bound > best.bound or fit is best.fit:
            best = landed
    return replace(best, iterations=iterations - left)


def _unused_axes(fit: Fit, prior: LatentPrior) -> Array:
    axes = np.flatnonzero(fit.variance.mean(axis=0) > _UNUSED_VARIANCE)
    return axes[axes >= prior.anchored]


def _revive(values: Array, fit: Fit, axis: int, rng: np.random.Generator) -> Fit:
    """An axis that was given up while the noise was high takes what is still unexplained."""
    scores = principal_scores(values - Mapping.from_fit(values, fit).predict(fit.mean)[0], 1)[:, 0]
    size, revived = scores.std() + 1e-9, copy.deepcopy(fit)
    revived.mean[:, axis], revived.variance[:, axis] = scores / size, 0.2
    revived.inducing[:, axis] = rng.normal(size=len(fit.inducing))
    revived.lengthscales[axis] = np.sqrt(fit.signal.mean() * values.shape[1]) / size
    return revived


def _turn(values: Array, fit: Fit, rng: np.random.Generator, prior: LatentPrior) -> Fit:
    turn = np.linalg.qr(rng.normal(size=(fit.dim, fit.dim)))[0]
    return _afresh(values, fit, fit.mean / (fit.mean.std(axis=0) + 1e-9) @ turn, prior)


def _afresh(values: Array, fit: Fit, latents: Array, prior: LatentPrior) -> Fit:
    latents = latents / (latents.std(axis=0) + 1e-9)
    per_axis, per_column, points = len(fit.lengthscales) > 1, len(fit.noise) > 1, len(fit.inducing)
    fresh = starting_fit(
        values, latents, fit.kernel, points, per_axis=per_axis, per_column=per_column, prior=prior
    )
    return replace(fresh, jitter=fit.jitter)


def _shake(_values: Array, fit: Fit, rng: np.random.Generator, _prior: LatentPrior) -> Fit:
    mean = fit.mean + _SHAKE * np.sqrt(fit.variance) * rng.normal(size=fit.mean.shape)
    return replace(fit, mean=mean, inducing=rng.permutation(mean)[: len(fit.inducing)])
