from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from engplvm.gplvm import moves
from engplvm.gplvm.member import Member
from engplvm.gplvm.priors import SCALE_FREE, STANDARD, LatentPrior
from engplvm.gplvm.starts import start_latents, starting_fit
from tests.gplvm.fits import random_fit

rng = np.random.default_rng(0)
ANCHORED = LatentPrior(rng.normal(1, 1, size=(6, 2)), rng.uniform(0.1, 2, (6, 2)))
LATENTS = rng.normal(size=(6, 3))


@pytest.mark.parametrize("prior", [STANDARD, ANCHORED])
def test_density_and_costs_are_those_of_independent_normals(prior):
    mean, variance = prior.moments(6, 3)
    by_row = stats.norm(mean, np.sqrt(variance)).logpdf
    assert prior.log_density(LATENTS)[0] == pytest.approx(by_row(LATENTS).sum())
    at_places = np.array([by_row(place).sum(axis=1) for place in LATENTS]).T
    differences = at_places + 0.5 * prior.costs_at(LATENTS)
    np.testing.assert_allclose(differences.diagonal() - differences.T, 0, atol=1e-12)
    np.testing.assert_allclose(
        np.broadcast_to(prior.costs_at(LATENTS), (6, 6)).diagonal(), prior.costs(LATENTS)
    )


def test_the_scale_free_density_integrates_the_variance_out():
    def density(log_variance):
        return stats.norm(0, np.exp(log_variance / 2)).pdf(LATENTS).prod()

    expected = np.log(integrate.quad(density, -5, 5, epsabs=0)[0])
    assert SCALE_FREE.log_density(LATENTS)[0] == pytest.approx(expected)


@pytest.mark.parametrize("prior", [SCALE_FREE, ANCHORED, replace(ANCHORED, scale_free=True)])
def test_density_gradient_matches_differences(prior):
    expected = optimize.approx_fprime(
        LATENTS.ravel(), lambda x: prior.log_density(x.reshape(6, 3))[0]
    )
    np.testing.assert_allclose(prior.log_density(LATENTS)[1].ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("prior", [STANDARD, ANCHORED])
@pytest.mark.parametrize("shift", [False, True])
@pytest.mark.parametrize("alike", [False, True])
def test_no_frame_beats_the_best(prior, shift, alike):
    def divergence(centre, stretch):
        return prior.divergence((LATENTS - centre) / stretch, np.full((6, 3), 0.3) / stretch**2)

    found = optimize.minimize(
        lambda x: divergence(shift * x[:3], np.exp(x[3:])), np.zeros(4 if alike else 6)
    )
    frame = prior.best_frame(LATENTS, np.full((6, 3), 0.3), shift=shift, alike=alike)
    assert divergence(*frame) == pytest.approx(found.fun)


@pytest.mark.parametrize("per_axis", [False, True])
def test_a_prior_on_time_puts_the_true_time_on_the_first_axis(per_axis):
    rng = np.random.default_rng(1)
    truth = rng.normal(size=(120, 2))
    values = np.sin(truth * [0.5, 1] @ rng.normal(0, 0.7, (2, 12)) + rng.uniform(0, 6, 12))
    values += 0.05 * rng.normal(size=values.shape) - values.mean(axis=0)
    recorded = 40 + 7 * (truth[:, 0] + 0.4 * rng.normal(size=120))
    recorded[:10] = np.nan
    prior = LatentPrior.on_time(recorded)
    latents = start_latents(values, "pca", 2, rng)
    start = starting_fit(values, latents, "rbf", 20, per_axis=per_axis, prior=prior)
    fit = Member(values, start, prior=prior).train(150, hold=15).fit
    fit = moves.principal_axes(moves.relocate(values, fit, rng, prior), prior)
    assert np.corrcoef(recorded[10:], truth[10:, 0])[0, 1] < 0.94
    assert np.corrcoef(fit.mean[:, 0], truth[:, 0])[0, 1] > 0.98


def test_added_rows_go_where_their_prior_is():
    values, fit = random_fit()
    mean = np.concatenate([fit.mean, fit.mean[[7, 3]]])
    prior = LatentPrior(mean, np.full(mean.shape, 1e-4))
    np.testing.assert_array_equal(moves.add_rows(np.r_[values, values[:2]], fit, prior).mean, mean)


def test_a_prior_on_time_ignores_the_unit_of_time():
    times = np.array([0.0, 1, 3, np.nan])
    expected = np.nan_to_num(stats.zscore(times, nan_policy="omit"))
    for unit in 1e-200, 1, 1e200:
        np.testing.assert_allclose(LatentPrior.on_time(unit * times).mean[:, 0], expected)
