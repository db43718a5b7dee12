"""Expectation propagation, and its fit at the most probable (MAP) parameters."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from engplvm.arrays import Array
from engplvm.mcmc.process import Prior, Process
from engplvm.mcmc.regression import Regression

_DAMPING = 0.6
_TOLERANCE = 1e-4
_MAX_SWEEPS = 100


def first_sites(process: Process) -> Array:
    """Sites [2, labels]: the shift and precision of each label's Gaussian stand-in."""
    zeros = np.zeros(len(process.signs))
    return np.array([process.signs * process.link.slope(zeros), process.link.curvature(zeros)])


def condition(process: Process, prior: Prior, sites: Array) -> Regression:
    return Regression.from_sites(prior, process.total(sites[0]), process.total(sites[1]))


def cavities(process: Process, regression: Regression, sites: Array) -> Array:
    """The shift and precision [2, labels] of each label's latent, given all other labels."""
    mean, variance = regression.left_out
    totals = np.array([process.total(sites[0]), process.total(sites[1])])
    return (np.array([mean / variance, 1 / variance]) + totals)[:, process.owners] - sites


def sweep(
    process: Process, regression: Regression, sites: Array, scale: float = 1.0
) -> tuple[Array, float]:
    """Update all sites at once, for latents = scale x the regression's. Also EP's log evidence."""
    others = cavities(process, regression, sites)
    mean, variance = others[0] / others[1], 1 / others[1]
    signed = scale * process.signs
    log_average, slope, curvature = process.link.tilt(signed * mean, scale**2 * variance)
    slope, curvature = signed * slope, np.maximum(scale**2 * curvature, 0)
    updated = np.array([slope + mean * curvature, curvature]) / (1 - variance * curvature)

    log_site_average = _log_normaliser(others + sites) - _log_normaliser(others)
    log_evidence = regression.log_evidence() - regression.log_fit(np.zeros(len(process.inputs)))
    return updated, log_evidence + np.sum(log_average - log_site_average)


def _log_normaliser(natural: Array) -> Array:
    return 0.5 * (natural[0] ** 2 / natural[1] - np.log(natural[1]))


@dataclass
class EpFit:
    process: Process
    regression: Regression
    sites: Array
    log_evidence: float

    def log_posterior(self) -> float:
        parameters = self.regression.prior.parameters
        return self.log_evidence + self.process.hyperprior.log_density(parameters)

    def predict(self, inputs: Array) -> Array:
        """The probability [P] of the positive class at new rows [P, D]."""
        return self.process.link.average(*self.regression.predict(inputs))


def fit_ep(
    process: Process, parameters: Array, sites: Array, tolerance: float = _TOLERANCE
) -> EpFit:
    prior = process.prior(parameters)
    for _ in range(_MAX_SWEEPS):
        regression = condition(process, prior, sites)
        updated, log_evidence = sweep(process, regression, sites)
        change = updated - sites
        if np.abs(change).max() < tolerance:
            break
        sites = sites + _DAMPING * change
    return EpFit(process, regression, sites, log_evidence)


def fit_ep_at_map(process: Process) -> EpFit:
    """Maximises EP's evidence times the prior of the log parameters, from two starts."""
    typical = process.typical_parameters()
    # From long lengthscales alone, a fine pattern is taken for noise.
    fits = [_climb(process, start) for start in (typical, np.r_[typical[0], typical[1:] - 1.5])]
    return max(fits, key=EpFit.log_posterior)


def _climb(process: Process, start: Array) -> EpFit:
    sites = first_sites(process)

    def loss(parameters: Array) -> tuple[float, Array]:
        nonlocal sites
        fit = fit_ep(process, parameters, sites)
        sites = fit.sites
        gradient = fit.regression.evidence_gradient() + process.hyperprior.slope(parameters)
        return -fit.log_posterior(), -gradient

    bounds = [(-8, 12)] * len(start)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    return fit_ep(process, best.x, sites)
