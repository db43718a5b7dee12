import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, special_ortho_group

from engplvm.evidence.clusters import cluster_draws
from engplvm.evidence.columns import fit_levels
from engplvm.evidence.exact import Exact, Hyperparameters
from engplvm.evidence.gaussian import Gaussian, curvature
from engplvm.evidence.mixture import Generation
from engplvm.evidence.neighbours import filled_dims
from engplvm.evidence.polish import log_rotations, step_hyperparameters
from engplvm.gplvm.observed import Observed


def problem(gaps=0.0, rows=70, kernel="rbf", shape=()):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 4))
    values[rng.random(values.shape) < gaps] = np.nan
    levels = np.array([3.0, 20.0]), np.array([0, 1, 1, 0])
    hyper = Hyperparameters(
        kernel, np.array([1.0, 2.0]), np.array(shape), *levels, rng.uniform(0.2, 1, 4)
    )
    return values, Observed.of(values, shared_variances=False), hyper, rng.normal(size=(rows, 2))


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_likelihood_is_the_normal_density_of_the_contrasts_that_are_present(gaps):
    values, observed, hyper, latents = problem(gaps)
    expected = 0
    for column, level, noise in zip(values.T, hyper.level, hyper.noise, strict=True):
        points = (latents / hyper.lengthscales)[~np.isnan(column)]
        k = np.exp(-0.5 * cdist(points, points) ** 2)
        covariance = noise * (hyper.ratios[level] * k + np.eye(len(k)))
        contrasts = null_space(np.ones((1, len(k)))).T
        density = multivariate_normal(cov=contrasts @ covariance @ contrasts.T)
        expected += density.logpdf(contrasts @ column[~np.isnan(column)])
        expected -= 0.5 * np.log(2 * np.pi * noise)  # what the mean's direction costs pure noise
    assert Exact(observed, hyper, latents).value == pytest.approx(expected)


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_gradient_matches_differences(gaps):
    _, observed, hyper, latents = problem(gaps, kernel="matern32+exponential", shape=[0.3, -1])
    to_latents, to_hyper = Exact(observed, hyper, latents).gradient()
    rng = np.random.default_rng(1)
    shift, change = 1e-4 * rng.normal(size=latents.shape), 1e-4 * rng.normal(size=5)
    up, down = (
        Exact(observed, step_hyperparameters(hyper, sign * change), latents + sign * shift).value
        for sign in (1, -1)
    )
    expected = np.vdot(to_latents, shift) + to_hyper @ (change * [0.5, 1, 1, 2, 2])
    assert (up - down) / 2 == pytest.approx(expected, rel=1e-3)


def test_a_wide_table_keeps_its_likelihood_when_narrowed():
    rng = np.random.default_rng(2)
    values, latents, found = rng.normal(size=(12, 90)), rng.normal(size=(12, 2)), []
    for shared in False, True:
        observed = Observed.of(values, shared_variances=shared)
        columns = len(observed.counts)
        each = np.zeros(columns, int), np.full(columns, 0.5)
        hyper = Hyperparameters("rbf", np.ones(1), np.zeros(0), np.array([2.0]), *each)
        found.append(Exact(observed, hyper, latents).value)
    assert columns == 12
    assert found[0] == pytest.approx(found[1])


def test_junk_columns_get_a_level_of_their_own():
    rng = np.random.default_rng(3)
    latents = rng.normal(size=(120, 1))
    values = np.hstack([np.sin(latents * [1, 1.5, 2]), np.zeros((120, 3))])
    values += rng.normal(size=values.shape) * [0.05, 0.05, 0.05, 1, 1, 1]
    hyper = Hyperparameters(
        "rbf", np.ones(1), np.zeros(0), np.array([10.0]), np.zeros(6, int), np.ones(6)
    )
    exact = Exact(Observed.of(values, shared_variances=False), hyper, latents)
    fitted = fit_levels(exact, np.ones(6))
    assert fitted.ratios[fitted.level][3:].max() < 0.2 < 50 < fitted.ratios[fitted.level][:3].min()
    np.testing.assert_allclose(fitted.noise**0.5, [0.05] * 3 + [1] * 3, rtol=0.25)


@pytest.mark.parametrize("joint", [False, True])
def test_gaussian_draws_follow_its_density(joint):
    _, observed, hyper, latents = problem(rows=4)
    q = Gaussian.with_prior(latents, curvature(Exact(observed, hyper, latents), joint=joint))
    root = np.array([q.offset(basis.reshape(4, 2)).ravel() for basis in np.eye(8)])
    draw = q.draw(np.random.default_rng(4))
    expected = multivariate_normal(latents.ravel(), root.T @ root).logpdf(draw.ravel())
    assert q.log_density(draw) == pytest.approx(expected)


def test_rotations_of_a_plane_are_two_circles():
    circle, mode = 2 * np.pi * np.sqrt(2 * 200), np.sqrt(2 * np.pi * np.e)
    assert log_rotations(200, 2) == pytest.approx(np.log(2 * circle / mode))
    assert log_rotations(200, 1) == pytest.approx(np.log(2))


def test_turned_copies_share_a_cluster_and_other_modes_do_not():
    rng = np.random.default_rng(5)
    first, other = rng.normal(size=(2, 50, 3))
    means = [first, -first @ special_ortho_group.rvs(3, random_state=0), other]
    sources = np.arange(90) % 3
    draws = np.array(means)[sources] + 0.1 * rng.normal(size=(90, 50, 3))
    variances = [np.full((50, 3), 0.01)] * 3
    both, alone = cluster_draws(Generation(draws, np.zeros(90), sources), means, variances)
    np.testing.assert_allclose([both.weight, *both.shares], [2 / 3, 0.5, 0.5, 0])
    np.testing.assert_allclose(both.mean, means[both.source], atol=0.06)
    np.testing.assert_allclose(alone.mean, other, atol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_a_sphere_fills_two_dims_and_a_ball_three(seed):
    rng = np.random.default_rng(seed)
    ball = rng.normal(size=(200, 3))
    sphere = ball / np.linalg.norm(ball, axis=1, keepdims=True) + 0.01 * rng.normal(size=(200, 3))
    assert filled_dims(sphere, 3) < 2.55  # the search asks for 85% of the dims
    for solid in ball, rng.uniform(size=(200, 3)):
        assert filled_dims(solid, 3) > 2.55
    assert filled_dims(saddle(ball), 3) < 2.55


def saddle(points):
    return np.column_stack([points[:, :2], 0.3 * points[:, 0] * points[:, 1]])
