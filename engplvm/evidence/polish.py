"""The polish: fit the hyperparameters and a Gaussian over the latents to the exact GP."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from engplvm.arrays import Array
from engplvm.evidence.columns import fit_levels, fit_noise
from engplvm.evidence.exact import Exact, Hyperparameters
from engplvm.evidence.gaussian import Gaussian, curvature
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.observed import Observed

_STEPS_A_ROUND = 10
_MEAN_RATE = 0.3
_HYPER_RATE = 0.06


@dataclass(frozen=True)
class Polished:
    hyper: Hyperparameters
    q: Gaussian
    noise_charge: float


def hyperparameters_of(fit: Fit, columns: int) -> Hyperparameters:
    """With the typical ratio for every column."""
    ratio = np.exp(np.median(np.log(fit.signal / fit.noise), keepdims=True))
    noise = np.resize(fit.noise, columns)
    return Hyperparameters(
        fit.kernel, fit.lengthscales, fit.shape, ratio, np.zeros(columns, int), noise
    )


def polish(
    observed: Observed, fit: Fit, units: Array, rounds: int, rng: np.random.Generator
) -> Polished:
    """Stochastic variational steps on mirrored pairs of draws: Newton's for the mean, else Adam's.

    Each round takes the Gaussian's width from the curvature, and every other one regroups columns.
    """
    hyper, mean = hyperparameters_of(fit, len(observed.counts)), fit.mean
    offset, bend = np.sqrt(fit.variance) * rng.normal(size=mean.shape), np.zeros(1)
    for round_ in range(rounds + 1):
        if round_ in (0, 2) and round_ < rounds:
            hyper = fit_levels(Exact(observed, hyper, mean + offset), units)
            adam = Adam()
        fresh = np.mean([curvature(Exact(observed, hyper, mean + o)) for o in (offset, -offset)], 0)
        bend = fresh if round_ < 2 else (bend + fresh) / 2
        q = Gaussian.with_prior(mean, bend)
        for step in range(_STEPS_A_ROUND if round_ < rounds else 0):
            rate = 1.0 if round_ < rounds - 1 else 1 - step / _STEPS_A_ROUND
            offset = q.offset(rng.normal(size=mean.shape))
            pair = [Exact(observed, hyper, mean + o) for o in (offset, -offset)]
            to_latents, to_hyper = (
                (a + b) / 2 for a, b in zip(*(exact.gradient() for exact in pair), strict=True)
            )
            noise, charge = fit_noise(observed, (pair[0].misfits + pair[1].misfits) / 2, units)
            newton = q.offset(q.pull(to_latents - mean))
            mean = mean + np.clip(rate * _MEAN_RATE * newton, -0.3, 0.3)
            stretch = np.sqrt(np.mean(mean**2 + offset**2))
            mean = mean / stretch
            hyper = step_hyperparameters(hyper, rate * _HYPER_RATE * adam(to_hyper))
            hyper = replace(
                hyper, lengthscales=hyper.lengthscales / stretch, noise=np.sqrt(hyper.noise * noise)
            )
    return Polished(hyper, q, charge)


def step_hyperparameters(hyper: Hyperparameters, change: Array) -> Hyperparameters:
    """`change` is in the order of `Exact.gradient`, and each part moves by its rough sd."""
    to_scale, to_shape, to_ratios = np.split(change, [1, 1 + len(hyper.shape)])
    return replace(
        hyper,
        lengthscales=hyper.lengthscales * np.exp(0.5 * to_scale),
        shape=hyper.shape + to_shape,
        ratios=hyper.ratios * np.exp(2 * to_ratios),
    )


class Adam:
    def __init__(self) -> None:
        self.steps, self.first, self.second = 0, np.zeros(1), np.zeros(1)

    def __call__(self, gradient: Array) -> Array:
        self.steps += 1
        self.first = 0.7 * self.first + 0.3 * gradient
        self.second = 0.9 * self.second + 0.1 * gradient**2
        size = np.sqrt(self.second / (1 - 0.9**self.steps)) + 1e-6
        return self.first / (1 - 0.7**self.steps) / size


def log_rotations(rows: int, dim: int) -> float:
    """How many modes like one Gaussian it takes to cover all rotations and reflections of it.

    The volume of O(Q), on an orbit of radius √(2N), over the Gaussian's √(2πe) in each plane.
    """
    halves = np.arange(1, dim + 1) / 2
    volume = np.sum(np.log(2) + halves * np.log(np.pi) - gammaln(halves))
    return float(volume + dim * (dim - 1) / 4 * np.log(rows / (np.pi * np.e)))
