"""The model's pieces against quadrature, finite differences and dense formulas."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, ndtr
from sklearn.gaussian_process.kernels import RBF

from engplvm.mcmc import ep
from engplvm.mcmc.guide import first_guide
from engplvm.mcmc.guided import GuidedPoint
from engplvm.mcmc.hyperprior import Hyperprior
from engplvm.mcmc.latents import LatentUpdate, Whitened
from engplvm.mcmc.links import LINKS
from engplvm.mcmc.parameters import Ancillary, Sufficient, Surrogate
from engplvm.mcmc.process import make_process
from engplvm.mcmc.regression import Regression
from engplvm.mcmc.step_sizes import StepSizes

PROBABILITY = {"logistic": expit, "probit": ndtr}
PARAMETERS = np.array([0.7, -0.6, -0.3, 0.1])


def example(rows, likelihood="logistic"):
    rng = np.random.default_rng(rows)
    inputs = rng.normal(size=(rows, 3))
    inputs[1] = inputs[0]
    signs = np.sign(inputs[:, 0] + rng.normal(size=rows) / 2)
    return make_process(inputs, signs, likelihood, Hyperprior.scaled(np.ones(3), 3)), rng


def differences(function, at, directions, step=1e-5):
    changes = [function(at + step * way) - function(at - step * way) for way in directions]
    return np.array(changes) / (2 * step)


@pytest.mark.parametrize("name", LINKS)
@pytest.mark.parametrize(("mean", "sd"), [(0.3, 0.01), (-2, 1.5), (4, 30)])
def test_a_link_averages_as_quadrature_does(name, mean, sd):
    def integrand(normal):
        return PROBABILITY[name](mean + sd * normal) * stats.norm.pdf(normal)

    expected = integrate.quad(integrand, -9, 9, limit=200)[0]
    assert LINKS[name].average(np.array([mean]), np.array([sd**2])) == pytest.approx(expected)


@pytest.mark.parametrize("link", LINKS.values())
def test_a_links_derivatives_hold_in_both_tails(link):
    margins = np.array([-60, -3, 0, 2, 60.0])
    assert link.slope(margins) == pytest.approx(differences(link.log_probability, margins, [1])[0])
    expected = -differences(link.slope, margins, [1])[0]
    assert link.curvature(margins) == pytest.approx(expected, abs=1e-7)


def test_the_prior_is_the_stated_one():
    process, _ = example(12)
    expected = np.exp(0.7) * RBF(np.exp(PARAMETERS[1:]))(process.inputs)
    assert len(process.inputs) == 11
    assert process.prior(PARAMETERS).covariance == pytest.approx(expected, abs=1e-5)
    variance, *lengthscales = np.exp(PARAMETERS)
    stated = {
        stats.gamma(1): Hyperprior.poster(3),
        stats.invgamma(1, scale=2 * 3**0.5): process.hyperprior,
    }
    for distribution, hyperprior in stated.items():
        density = stats.invgamma(1).logpdf(variance) + distribution.logpdf(lengthscales).sum()
        assert hyperprior.log_density(PARAMETERS) == pytest.approx(density + PARAMETERS.sum())
        assert hyperprior.from_scores(hyperprior.to_scores(PARAMETERS)) == pytest.approx(PARAMETERS)


@pytest.mark.parametrize("rows", [15, 230])  # one block of the Cholesky gradient, and three
@pytest.mark.parametrize("kind", ["latents", "sa", "aa", "surr", "default"])
def test_gradients_equal_finite_differences(kind, rows):
    process, rng = example(rows)
    prior, normals = process.prior(PARAMETERS), rng.normal(size=(2, rows - 1))
    guide, scores = first_guide(process, PARAMETERS), process.hyperprior.to_scores(PARAMETERS)
    point = {
        "latents": Whitened(process, prior, normals[0]),
        "sa": Sufficient(process, prior, prior.factor @ normals[0]),
        "aa": Ancillary(process, prior, normals[0]),
        "surr": Surrogate.around(process, prior, prior.factor @ normals[0], rng),
        "default": GuidedPoint(process, guide, np.r_[scores, normals.ravel()]),
    }[kind]
    gradient = point.gradient - (np.r_[0 * scores, normals.ravel()] if kind == "default" else 0)
    directions = rng.normal(size=(4, len(gradient)))
    expected = differences(lambda at: point.moved(at).log_density, point.position, directions)
    assert directions @ gradient == pytest.approx(expected, rel=1e-4)


def test_metrics_are_fishers_information():
    process, rng = example(10)
    prior, axes = process.prior(PARAMETERS), np.eye(4)
    changes = differences(lambda at: process.prior(at).covariance, PARAMETERS, axes)
    solved = np.linalg.solve(prior.covariance[None], changes)
    point = Ancillary(process, prior, rng.normal(size=9))
    expected = np.einsum("aij,bji->ab", solved, solved) / 2
    assert Sufficient(process, prior, point.latents).information() == pytest.approx(expected)
    jacobian = differences(lambda at: point.moved(at).latents, PARAMETERS, axes)
    expected = jacobian * process.curvature(point.latents) @ jacobian.T
    assert point.information() == pytest.approx(expected)


def test_draws_have_the_regressions_covariance():
    process, rng = example(8)
    prior, noise = process.prior(PARAMETERS), rng.uniform(0.2, 3, 7)
    regression = Regression(prior, rng.normal(size=7), noise)
    units = np.eye(14).reshape(14, 2, 7)
    root = np.array([regression.draw(unit).latents - regression.mean for unit in units])
    expected = np.linalg.inv(np.linalg.inv(prior.covariance) + np.diag(1 / noise))
    assert root.T @ root == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("name", "count"), [("mh_v2", 1), ("hmc_v2", 1), ("hmc_v1", 3)])
def test_cubic_operations_are_the_posters(name, count):
    process, rng = example(10)
    update = LatentUpdate(name, process, process.prior(PARAMETERS))
    point = update.start(np.zeros(9))
    for _ in range(20):
        point = update(point, StepSizes(), rng)
    assert process.cubic.count == count


@pytest.mark.parametrize(("name", "target"), [("mh_v1", 0.25), ("hmc_v2", 0.75), ("smmala", 0.6)])
def test_step_sizes_adapt_in_warm_up_only(name, target):
    process, rng = example(30)
    update, steps = LatentUpdate(name, process, process.prior(PARAMETERS)), StepSizes()
    point, sizes = update.start(np.zeros(29)), []
    for iteration in range(1200):
        steps.schedule(iteration, 600)
        point = update(point, steps, rng)
        sizes.append(steps.size("latents"))
    assert len(set(sizes[600:])) == 1
    assert steps.accepted["latents"] / 600 == pytest.approx(target, abs=0.08)


@pytest.mark.parametrize("likelihood", LINKS)
def test_ep_is_close_to_importance_sampling(likelihood):
    process, rng = example(8, likelihood)
    fit = ep.fit_ep(process, PARAMETERS, ep.first_sites(process))
    new = process.inputs[:1] + 0.3
    covariance = np.exp(0.7) * RBF(np.exp(PARAMETERS[1:]))(np.r_[process.inputs, new])
    chances = PROBABILITY[likelihood](rng.multivariate_normal(np.zeros(8), covariance, 200_000))
    given = chances[:, process.owners]
    weights = np.where(process.signs > 0, given, 1 - given).prod(axis=1)
    assert fit.log_evidence == pytest.approx(np.log(weights.mean()), abs=0.03)
    assert fit.predict(new) == pytest.approx(np.average(chances[:, -1], weights=weights), abs=0.01)


def test_no_nearby_parameters_beat_the_map():
    process, rng = example(40)
    best = ep.fit_ep_at_map(process)

    def log_posterior(parameters):
        return ep.fit_ep(process, parameters, best.sites).log_posterior()

    found = best.regression.prior.parameters
    nearby = [log_posterior(found + way) for way in rng.normal(size=(10, 4)) / 20]
    assert max(nearby) < log_posterior(found)


def test_the_map_finds_a_fine_pattern():
    inputs = np.linspace(-1.7, 1.7, 60)[:, None]
    signs = np.sign(np.sin(11 * inputs[:, 0] + 0.1))
    fit = ep.fit_ep_at_map(
        make_process(inputs, signs, "logistic", Hyperprior.scaled(np.ones(1), 1))
    )
    assert np.mean((fit.predict(inputs) > 0.5) == (signs > 0)) > 0.95
