"""A mixand of the adaptive proposal: one Gaussian over all latents, fitted by its draws."""

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.exact import Exact
from engplvm.evidence.gaussian import Gaussian, curvature
from engplvm.evidence.hmc import state_at
from engplvm.evidence.target import Target

JOINT_SIZE = 1500  # the most latent values for which all covariances are kept
_CURVATURE_DRAWS = 6
_PAIRS = 12  # of mirrored draws a round
_RATE = 0.55


def joint_mixand(target: Target, q: Gaussian, rounds: int, rng: np.random.Generator) -> Gaussian:
    """From one that treats the rows as independent."""
    if q.mean.size > JOINT_SIZE:
        return q
    at_draws = (Exact(target.observed, target.hyper, q.draw(rng)) for _ in range(_CURVATURE_DRAWS))
    total = sum(curvature(exact, joint=True) for exact in at_draws)
    q = Gaussian.with_prior(q.mean, np.asarray(total) / _CURVATURE_DRAWS)
    for _ in range(rounds):
        q = _refit(target, q, rng.normal(size=(_PAIRS, *q.mean.shape)))
    return q


def _refit(target: Target, q: Gaussian, standard: Array) -> Gaussian:
    """Where q is the posterior, log p - log q has no slope.

    Its mean slope moves the mean. Its slope against a row's own offset is the curvature that
    Gauss-Newton missed there, and stretches that row.
    """
    (rows, dim), [precision] = q.mean.shape, q.precision
    ahead, behind = (
        np.array([state_at(target, q, draw).gradient for draw in side])
        for side in (standard, -standard)
    )
    offsets, odd = (np.array([q.offset(each) for each in s]) for s in (standard, ahead - behind))
    slopes = (odd.reshape(len(odd), -1) @ precision).reshape(odd.shape) / 2
    scatter = np.einsum("snq,snr->nqr", offsets, offsets)
    missed = -np.einsum("snq,snr->nqr", slopes, offsets) @ np.linalg.inv(scatter)

    by_row = precision.reshape(rows, dim, rows, dim)
    root = np.linalg.cholesky(np.einsum("nqnr->nqr", by_row))
    whitener = np.linalg.inv(root)
    relative = whitener @ (missed + missed.swapaxes(1, 2)) @ whitener.swapaxes(1, 2) / 2
    sizes, axes = np.linalg.eigh(relative)
    factors = np.sqrt(np.clip(1 + _RATE * sizes, 0.5, 2))
    stretch = root @ (axes * factors[:, None]) @ axes.swapaxes(1, 2) @ whitener
    stretched = np.einsum("nab,nbmc,mdc->namd", stretch, by_row, stretch, optimize=True)
    shift = q.offset((ahead + behind).mean(axis=0) / 2)
    return Gaussian(
        q.mean + _RATE * np.clip(shift, -0.3, 0.3), stretched.reshape(q.precision.shape)
    )
