"""Jumps that gradient steps cannot make: each turns one fit into the start of another."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.bound import observe
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.mapping import Mapping
from engplvm.gplvm.priors import STANDARD, LatentPrior
from engplvm.gplvm.starts import principal_scores, spread_out

_MOST_PLACES = 400
_WORTH_MOVING = 0.5  # nats


def _costs(values: Array, mapping: Mapping, places: Array, prior: LatentPrior) -> Array:
    """[N, P]: -2 log posterior of each row at each latent place, up to a constant a row."""
    mean, variance = mapping.predict(places)
    present = ~np.isnan(values)
    filled, pulls = np.where(present, values, 0.0), mean / variance
    squares, precision, own = filled**2, 1 / variance, mean * pulls + np.log(variance)
    if present.all():
        present, own = present[:, :1], own.sum(axis=1, keepdims=True)
    if (variance == variance[:, :1]).all():
        squares, precision = squares.sum(axis=1, keepdims=True), precision[:, :1]
    costs = np.hstack([squares, filled, present]) @ np.hstack([precision, -2 * pulls, own]).T
    costs += prior.costs_at(places)
    return costs


def relocate(
    values: Array, fit: Fit, rng: np.random.Generator, prior: LatentPrior = STANDARD
) -> Fit:
    """Move each stranded row to a better place, if some other row is near one."""
    if (observed := observe(values, fit)).narrowed:
        values = observed.filled
    mapping, others = Mapping.from_fit(values, fit), fit.mean[:_MOST_PLACES]
    places = np.concatenate([others, others + 0.3 * rng.normal(size=others.shape)])
    costs = _costs(values, mapping, places, prior)
    best = costs.argmin(axis=1)
    mean, variance = mapping.predict(fit.mean)
    staying = np.nansum((values - mean) ** 2 / variance + np.log(variance), axis=1)
    gains = (staying + prior.costs(fit.mean) - costs[np.arange(len(best)), best]) / 2
    return replace(fit, mean=np.where(gains[:, None] > _WORTH_MOVING, places[best], fit.mean))


def add_rows(values: Array, fit: Fit, prior: LatentPrior = STANDARD) -> Fit:
    """From a fit of the first rows to one of all, each new row beside its likeliest old one."""
    known = len(fit.mean)
    mapping = Mapping.from_fit(values[:known], fit)
    new = slice(known, None)
    nearest = _costs(values[new], mapping, fit.mean, prior.of_rows(new)).argmin(axis=1)
    rows = np.concatenate([np.arange(known), nearest])
    return replace(fit, mean=fit.mean[rows], variance=fit.variance[rows])


def with_inducing_points(fit: Fit, count: int) -> Fit:
    if min(count, len(fit.mean)) == len(fit.inducing):
        return fit
    return replace(fit, inducing=spread_out(fit.mean / fit.lengthscales, count) * fit.lengthscales)


def with_kernel(fit: Fit, kernel: str) -> Fit:
    shape = np.array(kernel_named(kernel).initial_shape, float)
    return replace(fit, kernel=kernel, shape=shape, lengthscales=1.5 * fit.lengthscales)


def principal_axes(fit: Fit, prior: LatentPrior = STANDARD) -> Fit:
    """The fit with its free axes strongest first. Only a shared lengthscale lets them be turned."""
    free, turn = slice(prior.anchored, None), np.eye(fit.dim)
    if len(fit.lengthscales) > 1 or not kernel_named(fit.kernel).rotation_invariant:
        strength = fit.mean.var(axis=0) / fit.lengthscales**2
        turn[:, free] = turn[:, free][:, np.argsort(-strength[free], kind="stable")]
    else:
        turn[free, free] = np.linalg.eigh(fit.mean[:, free].T @ fit.mean[:, free])[1][:, ::-1]
    return replace(
        fit,
        mean=fit.mean @ turn,
        variance=fit.variance @ turn**2,
        inducing=fit.inducing @ turn,
        lengthscales=fit.lengthscales @ turn if len(fit.lengthscales) > 1 else fit.lengthscales,
    )


def latents_at_dim(values: Array, fit: Fit, dim: int, rng: np.random.Generator) -> Array:
    """The fit's strongest axes, then the strongest directions of what it leaves unexplained."""
    latents = principal_axes(fit).mean[:, :dim]
    if dim > fit.dim:
        mean, _ = Mapping.from_fit(values, fit).predict(fit.mean)
        latents = np.column_stack([latents, principal_scores(values - mean, dim - fit.dim)])
    latents = latents + 1e-6 * rng.normal(size=latents.shape)
    return latents / latents.std(axis=0)
