"""Geweke's test: redrawing the labels between transitions must leave the prior unchanged.

Many short runs each start from an exact draw, so that their drifts are independent with mean 0.
Steps are large, so that the accept step matters. Each test is repeated with a wrong ratio.
"""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtr, ndtri

from engplvm.mcmc import ep, operators
from engplvm.mcmc.guide import Guide
from engplvm.mcmc.guided import GuidedSampler
from engplvm.mcmc.hyperprior import Hyperprior
from engplvm.mcmc.latents import LatentUpdate
from engplvm.mcmc.links import LINKS
from engplvm.mcmc.process import JITTER, Process
from engplvm.mcmc.schemes import SchemeSampler
from engplvm.mcmc.step_sizes import StepSizes
from engplvm.specs.mcmc import Scheme

INPUTS = np.array([[0.0, 0.0], [0.3, 0.5], [0.9, -0.2]])
OWNERS = np.array([0, 0, 1, 1, 1, 2])
PROBABILITY = {"logistic": expit, "probit": ndtr}
LIMIT = 3.7  # on the largest of ten z-scores: a right sampler passes 99.8% of seeds


def prior_factor(parameters):
    scaled = INPUTS / np.exp(parameters[1:])
    correlation = np.exp(-0.5 * cdist(scaled, scaled, "sqeuclidean")) + JITTER * np.eye(3)
    return np.linalg.cholesky(np.exp(parameters[0]) * correlation)


def statistics(parameters, latents, signs):
    scores = ndtri(np.exp(-np.exp(parameters * [-1, 1, 1])))
    whitened = np.linalg.solve(prior_factor(parameters), latents)
    fit = expit(signs * latents[OWNERS]).mean()
    squares = scores @ scores + whitened @ whitened
    return np.r_[scores, scores**2, whitened @ whitened, squares, fit, np.tanh(latents**2).mean()]


def largest_drift(transition, likelihood, runs, rounds=3):
    def draw_signs(latents, rng):
        return np.where(rng.random(6) < PROBABILITY[likelihood](latents[OWNERS]), 1.0, -1.0)

    drifts = []
    for run in range(runs):
        rng = np.random.default_rng(run)  # its own, so that rounding in one run moves no other
        parameters = np.log(rng.exponential(size=3)) * [-1, 1, 1]
        latents = prior_factor(parameters) @ rng.normal(size=3)
        signs = draw_signs(latents, rng)
        first, later = statistics(parameters, latents, signs), []
        for _ in range(rounds):
            process = Process(INPUTS, OWNERS, signs, LINKS[likelihood], Hyperprior.poster(2))
            with np.errstate(all="ignore"):
                parameters, latents = transition(process, parameters, latents, rng)
            later.append(statistics(parameters, latents, signs))
            signs = draw_signs(latents, rng)
        drifts.append(np.mean(later, axis=0) - first)
        # A drift this far past the limit ends the test early, whichever way that decides it.
        if len(drifts) % 100 == 0 and largest_score(np.array(drifts)) > LIMIT + 0.5:
            break
    return largest_score(np.array(drifts))


def largest_score(drifts):
    assert np.mean(np.abs(drifts[:, 7]) > 1e-3) > 0.7, "The chains must move."
    drifts = drifts[:, drifts.std(axis=0) > 1e-9]
    return np.max(np.abs(drifts.mean(axis=0)) / drifts.std(axis=0)) * math.sqrt(len(drifts))


def latent_operator(name, size):
    def transition(process, parameters, latents, rng):
        update = LatentUpdate(name, process, process.prior(parameters))
        point = update.start(latents)
        for _ in range(2):
            point = update(point, StepSizes({"latents": size}), rng)
        return parameters, point.latents

    return transition


def run_twice(sampler, sizes, rng):
    for _ in range(2):
        sampler.step(StepSizes(dict(sizes)), rng)
    return sampler.parameters, sampler.latents


def scheme(name, parameter_operator, size):
    def transition(process, parameters, latents, rng):
        # Elliptical slices have no ratio, so only the scheme's own can be made wrong.
        choice = Scheme(name, "elliptical_slice", parameter_operator)
        sampler = SchemeSampler(process, parameters, latents, choice)
        return run_twice(sampler, dict.fromkeys(["sa", "aa", "surr", "khr"], size), rng)

    return transition


def default_sampler(process, parameters, latents, rng):
    guide = Guide(ep.first_sites(process), 4.0, np.zeros(3), np.ones(3), np.ones(3))
    return run_twice(GuidedSampler(process, parameters, latents, guide), {"guided": 1.5}, rng)


CASES = {
    "mh_v1": (latent_operator("mh_v1", 1.0), "logistic", 300),
    "mh_v2": (latent_operator("mh_v2", 0.8), "probit", 700),
    "hmc_v1": (latent_operator("hmc_v1", 1.6), "probit", 400),
    "hmc_v2": (latent_operator("hmc_v2", 1.1), "logistic", 600),
    "smmala": (latent_operator("smmala", 1.6), "logistic", 400),
    "elliptical_slice": (latent_operator("elliptical_slice", 1.0), "logistic", 300),
    "sa with mh": (scheme("sa", "mh", 1.2), "logistic", 600),
    "aa with hmc": (scheme("aa", "hmc", 1.1), "logistic", 600),
    "aa with smmala": (scheme("aa", "smmala", 1.6), "logistic", 450),
    "asis with mh": (scheme("asis", "mh", 1.2), "probit", 150),
    "khr with mh": (scheme("khr", "mh", 1.2), "logistic", 250),
    "surr with mh": (scheme("surr", "mh", 1.2), "probit", 300),
    "default": (default_sampler, "logistic", 800),
}


@pytest.mark.parametrize("name", CASES)
def test_the_prior_is_left_unchanged(name):
    assert largest_drift(*CASES[name]) < LIMIT


@pytest.mark.parametrize("name", CASES)
def test_a_wrong_acceptance_ratio_is_caught(name, monkeypatch):
    acceptance, slice_level = operators.acceptance, operators.slice_level
    if name == "elliptical_slice":
        monkeypatch.setattr(operators, "slice_level", lambda at, rng: at + 3 * slice_level(0, rng))
    else:
        monkeypatch.setattr(operators, "acceptance", lambda *given: acceptance(*given) ** (1 / 3))
    assert largest_drift(*CASES[name]) > LIMIT
