"""The estimators against quadrature, on three rows of one dim."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

from engplvm.evidence import tracking
from engplvm.evidence.annealing import anneal
from engplvm.evidence.bridge import NODES, slope_at
from engplvm.evidence.exact import MEAN_VARIANCE, Hyperparameters
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.mixture import anneal_generation, draw_generation
from engplvm.evidence.target import Target
from engplvm.evidence.weights import summarise
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.priors import SCALE_FREE

VALUES = np.array([[1.2, -0.7, 0.4, 1.0], [1.1, -0.8, 0.6, 0.9], [-1.0, 0.8, -0.3, -1.4]])
NOISE, RATIO = 0.05, 20.0
CORRELATIONS = {"rbf": lambda r: np.exp(-(r**2) / 2), "exponential": lambda r: np.exp(-r)}


def target_for(kernel):
    hyper = Hyperparameters(
        kernel, np.ones(1), np.zeros(0), np.array([RATIO]), np.zeros(4, int), np.full(4, NOISE)
    )
    return Target(Observed.of(VALUES, shared_variances=False), hyper)


def integrated(kernel):
    """The likelihood sees only the two differences between the latents, which are Gaussian."""
    axis = np.linspace(-7, 7, 401)
    gaps = np.array(list(itertools.product(axis, axis)))
    latents = np.column_stack([np.zeros(len(gaps)), gaps])
    distances = np.abs(latents[:, :, None] - latents[:, None])
    covariance = NOISE * (RATIO * CORRELATIONS[kernel](distances) + np.eye(3) + MEAN_VARIANCE)
    misfit = np.einsum("nd,gnm,md->g", VALUES, np.linalg.inv(covariance), VALUES)
    likelihood = -0.5 * (4 * np.linalg.slogdet(2 * np.pi * covariance)[1] + misfit)
    likelihood += 0.5 * 4 * np.log1p(3 * MEAN_VARIANCE)
    prior = multivariate_normal([0, 0], [[2, 1], [1, 2]]).logpdf(gaps)
    return logsumexp(likelihood + prior) + 2 * np.log(axis[1] - axis[0])


def gaussian(mean, sd):
    return Gaussian(np.array(mean, float)[:, None], np.full((3, 1, 1), sd**-2))


def assert_agrees(log_weights, kernel):
    estimate = summarise(np.array(log_weights))
    assert estimate.standard_error < 0.2
    assert abs(estimate.log_evidence - integrated(kernel)) < 3 * estimate.standard_error


@pytest.mark.parametrize("kernel", CORRELATIONS)
def test_importance_sampling_from_an_uneven_mixture(kernel):
    mixands = [gaussian([0.4, 0.4, -0.8], 0.9), gaussian([-0.4, -0.4, 0.8], 1.0)]
    rng = np.random.default_rng(0)
    generation = draw_generation(target_for(kernel), mixands, np.array([0.8, 0.2]), 2500, rng)
    assert_agrees(generation.log_weights, kernel)


@pytest.mark.parametrize(("kernel", "chains"), [("rbf", 300), ("exponential", 1500)])
def test_annealing(kernel, chains):
    target, q, rng = target_for(kernel), gaussian([0.2, 0, -0.3], 1.1), np.random.default_rng(1)
    assert_agrees([anneal(target, q, 4, 0.3, rng).log_weight for _ in range(chains)], kernel)


def test_annealing_from_an_uneven_mixture():
    mixands = [gaussian([0.4, 0.4, -0.8], 0.9), gaussian([-0.4, -0.4, 0.8], 1.0)]
    rng, weights = np.random.default_rng(0), np.array([0.8, 0.2])
    generation = anneal_generation(target_for("rbf"), mixands, weights, 900, 2, 0.3, rng)
    assert_agrees(generation.log_weights, "rbf")


def test_bridge_between_kernels(monkeypatch):
    start, rng = target_for("rbf"), np.random.default_rng(2)
    monkeypatch.setattr(tracking, "_RATE", 0.0)
    monkeypatch.setattr(tracking, "fit_noise", lambda *_: (np.full(4, NOISE), 0.0))
    end, q = replace(start.hyper, kernel="exponential"), gaussian([0.5, 0.5, -1], 0.4)
    slopes = [slope_at(t, start, end, q, np.ones(4), 500, rng)[0] for t in NODES]
    expected = integrated("exponential") - integrated("rbf")
    assert abs(expected) > 0.6
    assert np.mean(slopes) == pytest.approx(expected, abs=0.3)


def test_scale_free_prior_is_the_integral_over_the_variance():
    latents = np.random.default_rng(3).normal(size=(4, 2))
    integral, _ = quad(lambda s2: norm.pdf(latents, 0, s2**0.5).prod() / s2, 0, np.inf, epsabs=0)
    value, gradient = SCALE_FREE.log_density(latents)
    assert value == pytest.approx(np.log(integral))
    nudged, _ = SCALE_FREE.log_density(latents + 1e-7 * gradient)
    assert nudged - value == pytest.approx(1e-7 * np.sum(gradient**2), rel=1e-4)
