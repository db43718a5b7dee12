"""Projections against exact answers."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, multivariate_t, norm

from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.optimiser import optimise
from engplvm.gplvm.starts import starting_fit
from engplvm.prediction.alignment import Alignment
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.gaussians import Gaussians
from engplvm.prediction.linear import LinearModel, fit_linear
from engplvm.prediction.local import Patchwork
from engplvm.prediction.narrowing import Narrowing


def with_gaps(values, share, rng):
    return np.where(rng.random(values.shape) < share, np.nan, values)


@pytest.mark.parametrize("method", ["project", "opine"])
@pytest.mark.parametrize("seed", range(3))
def test_a_linear_member_is_gaussian_conditioning(seed, method):
    rng = np.random.default_rng(seed)
    member = LinearModel(rng.normal(size=6), rng.normal(size=(3, 6)), rng.uniform(0.1, 1, 6))
    covariance = member.loadings.T @ member.loadings + np.diag(member.noise)
    values = np.c_[rng.normal(size=(20, 2)), with_gaps(rng.normal(size=(20, 4)), 0.3, rng)]
    projection = getattr(member, method)(values)
    for row, centred in enumerate(values - member.centre):
        has = ~np.isnan(centred)
        density = multivariate_normal(cov=covariance[np.ix_(has, has)]).logpdf(centred[has])
        assert projection.log_density[row] == pytest.approx(density)
        for column in range(6):
            rest = has & (np.arange(6) != column)
            gain = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, column])
            mean = gain @ centred[rest]
            variance = covariance[column, column] - gain @ covariance[rest, column]
            if has[column]:
                z = (centred[column] - mean) / np.sqrt(variance)
                assert projection.surprise[row, column] == pytest.approx(z)
            else:
                assert projection.expected[row, column] == pytest.approx(
                    mean + member.centre[column]
                )
                assert projection.variance[row, column] == pytest.approx(variance)


def test_a_linear_member_recovers_a_covariance_through_gaps():
    rng = np.random.default_rng(0)
    covariance = 0.7 ** np.abs(np.subtract.outer(range(5), range(5)))
    values = with_gaps(rng.multivariate_normal(np.zeros(5), covariance, 4000), 0.25, rng)
    member = fit_linear(values, 0.001, 10)
    found = member.loadings.T @ member.loadings + np.diag(member.noise)
    assert np.abs(found - covariance).max() < 0.1  # filling with means is off by 0.3


@pytest.mark.parametrize(("kernel", "training_gaps"), [("rbf", 0), ("rbf", 0.2), ("matern32", 0)])
def test_a_curved_member_agrees_with_quadrature(kernel, training_gaps):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(190, 2))
    values = np.sin(x @ rng.normal(size=(2, 7)) + rng.normal(size=7))
    values += 0.1 * rng.normal(size=values.shape)
    train, new = with_gaps(values[:150], training_gaps, rng), values[150:]
    new[20:] = with_gaps(new[20:], 0.5, rng)
    start = starting_fit(train, x[:150], kernel, 20, per_column=True)
    member = CurvedMember.from_fit(train, optimise(train, start, 50, hold=10).fit)

    line = np.linspace(-4.5, 4.5, 220)
    grid = np.array(np.meshgrid(line, line)).reshape(2, -1).T
    mean, variance = member.mapping.predict(grid)
    log_prior = norm.logpdf(grid).sum(axis=1) + 2 * np.log(line[1] - line[0])
    log_joint = log_prior + [
        np.nansum(norm.logpdf(row, mean, variance**0.5), axis=1) for row in new
    ]
    log_density = logsumexp(log_joint, axis=1)
    weights = np.exp(log_joint - log_density[:, None])
    latent, expected = weights @ grid, weights @ mean
    latent_sd = np.sqrt(weights @ grid**2 - latent**2)
    sd = np.sqrt(weights @ (mean**2 + variance) - expected**2)

    found, gaps = member.project(new), np.isnan(new)
    errors = [
        found.log_density - log_density,
        (found.latents.mean - latent) / latent_sd,
        (found.latents.draws.mean(axis=1) - latent) / latent_sd / 3,
        np.log(np.sqrt(found.latents.variance) / latent_sd),
        ((found.expected - expected) / sd)[gaps],
        np.log(np.sqrt(found.variance) / sd)[gaps],
    ]
    assert max(np.mean(np.abs(error)) for error in errors) < 0.2


def test_a_wide_member_answers_the_same_in_few_columns_as_in_all(monkeypatch):
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(70, 2))
    values = np.sin(latents @ rng.normal(0, 0.6, (2, 90))) + rng.normal(0, 0.5, (70, 90))
    fit = optimise(values[:60], starting_fit(values[:60], latents[:60], "rbf", 12), 60).fit
    member, new = CurvedMember.from_fit(values[:60], fit), values[60:]
    new[[2, 7], 5] = np.nan
    assert Narrowing.suits(member.mapping)
    narrowed = member.project(new)
    np.testing.assert_allclose(member.log_density(new[:2]), narrowed.log_density[:2])
    monkeypatch.setattr(Narrowing, "suits", lambda _: False)
    full = member.project(new)
    np.testing.assert_allclose(narrowed.log_density, full.log_density, atol=0.05)
    np.testing.assert_allclose(narrowed.latents.mean, full.latents.mean, atol=0.02)
    np.testing.assert_allclose(narrowed.surprise, full.surprise, atol=0.05)


@pytest.mark.parametrize("shape", [(60, 400), (500, 200)])
def test_gaps_in_very_many_columns_are_filled_from_the_rest_of_the_table(shape):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    values = with_gaps(signal + rng.normal(0, 0.3, shape), 0.1, rng)
    filled, gaps = with_affordable_gaps(values), np.isnan(values)
    np.testing.assert_array_equal(filled[~gaps], values[~gaps])
    assert np.std((filled - signal)[gaps]) < 0.2 * signal.std()
    assert np.isnan(with_affordable_gaps(values[:, :100])).any()


def test_a_local_member_is_a_mixture_of_student_ts():
    rng = np.random.default_rng(0)
    means, roots = 2 * rng.normal(size=(3, 5)), rng.normal(size=(3, 5, 8))
    covariances, shares = roots @ roots.swapaxes(1, 2) / 8, np.array([0.5, 0.3, 0.2])
    variances = np.einsum("kcc->kc", covariances)
    member = Patchwork(Gaussians.of(means, covariances), variances, shares)
    values = np.c_[rng.normal(size=(10, 2)), with_gaps(rng.normal(size=(10, 3)), 0.5, rng)]
    opinion = member.opine(values)
    for row, cells in enumerate(values):
        has, joint, fills = ~np.isnan(cells), [], []
        for mean, covariance, share in zip(means, covariances, shares, strict=True):
            own = covariance[np.ix_(has, has)]
            joint.append(share * multivariate_t(mean[has], own, df=8).pdf(cells[has]))
            fills.append(mean + covariance[:, has] @ np.linalg.solve(own, (cells - mean)[has]))
        assert opinion.log_density[row] == pytest.approx(np.log(sum(joint)))
        assert opinion.expected[row] == pytest.approx(np.average(fills, axis=0, weights=joint))


def test_a_batch_that_moves_one_kind_of_row_is_aligned_and_one_that_moves_none_is_left():
    rng = np.random.default_rng(0)
    kind, batch = rng.integers(3, size=1500), rng.choice([-1.0, 1.0], (1500, 1))
    truth = 2 * np.eye(3)[kind] + 0.2 * rng.normal(size=(1500, 3))
    moved = truth + 0.4 * batch * (kind == 0)[:, None] * [0, 1, -1]
    aligned = Alignment.fit(moved, batch).apply(moved, batch)
    assert np.std(aligned - truth) < 0.5 * np.std(moved - truth)
    assert Alignment.fit(truth, batch) is None
