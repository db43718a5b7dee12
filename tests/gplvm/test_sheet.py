"""Members under the columns' own likelihoods, against closed forms and quadrature."""

import numpy as np
from scipy import stats
from sklearn.decomposition import FactorAnalysis

from engplvm.gplvm.cells import Cells
from engplvm.gplvm.factors import Products, fit_factors, latent_covariance
from engplvm.gplvm.optimiser import optimise
from engplvm.gplvm.placing import means_at
from engplvm.gplvm.sheet import Sheet, refine
from engplvm.gplvm.starts import start_latents, starting_fit


def exact(z):
    return Cells(z, z, np.zeros(z.shape[1]))


def yes_or_no(z, thresholds):
    yes = z > thresholds
    low, high = np.where(yes, thresholds, -np.inf), np.where(yes, np.inf, thresholds)
    return Cells(low, high, np.zeros(z.shape[1]))


def factor_table(rows):
    rng = np.random.default_rng(0)
    loadings = rng.uniform(-0.65, 0.65, (2, 8))
    covariance = loadings.T @ loadings
    np.fill_diagonal(covariance, 1)
    return rng.multivariate_normal(np.zeros(8), covariance, rows), covariance


def test_correlations_are_recovered_from_lopsided_yes_or_no_answers():
    z, covariance = factor_table(40_000)
    found = latent_covariance(yes_or_no(z, np.linspace(-1.2, 1.2, 8))).matrix
    np.testing.assert_allclose(found, covariance, atol=0.04)


def test_rows_given_as_sums_count_like_the_rest():
    z, _ = factor_table(9000)
    cells = yes_or_no(z, np.linspace(-1, 1, 8)).hiding(
        np.random.default_rng(0).random(z.shape) < 0.2
    )
    whole = latent_covariance(cells)
    parts = latent_covariance(
        cells[:3000], Products.of(cells[3000:5000]) + Products.of(cells[5000:])
    )
    np.testing.assert_array_equal(parts.rows, whole.rows)
    np.testing.assert_allclose(parts.matrix, whole.matrix, atol=0.02)


def test_a_channel_that_varies_only_in_the_summed_rows_gets_no_correlation():
    z, _ = factor_table(3000)
    z[:1000, 0], z[-2:, 0] = 0, 9
    cells = yes_or_no(z, np.r_[3, np.zeros(7)])
    assert not latent_covariance(cells[:1000], Products.of(cells[1000:])).matrix[0, 1:].any()


def test_factors_agree_with_scikit_learn_and_predict_as_a_gaussian_does():
    z, _ = factor_table(5000)
    mapping = fit_factors(latent_covariance(exact(z)), exact(z), 2)
    ours = mapping.weights.T @ mapping.weights + np.diag(mapping.noise)
    np.testing.assert_allclose(ours, FactorAnalysis(2, tol=1e-6).fit(z).get_covariance(), atol=0.02)
    sheet = Sheet(mapping, np.zeros((1, 2)), np.ones((1, 2)))
    mean, variance = sheet.predict(exact(z[:50]).hiding(np.arange(8) == 0))
    slopes = np.linalg.solve(ours[1:, 1:], ours[1:, 0])
    np.testing.assert_allclose(mean[:, 0], z[:50, 1:] @ slopes, atol=0.1)
    np.testing.assert_allclose(variance[:, 0], ours[0, 0] - ours[0, 1:] @ slopes, rtol=0.01)


def curve(rows, columns, seed):
    rng, shape = np.random.default_rng(seed), np.random.default_rng(0)
    speeds, phases = shape.uniform(0.8, 2, columns), shape.uniform(0, 6, columns)
    signal = 1.3 * np.sin(rng.normal(size=(rows, 1)) * speeds + phases)
    return signal + 0.4 * rng.normal(size=signal.shape), signal


def sheet_for(cells):
    rng, scores = np.random.default_rng(0), cells.scores()[:150]
    start = starting_fit(scores, start_latents(scores, "spectral", 1, rng), "rbf", 15)
    member = Sheet.of_member(scores, optimise(scores, start, 80, hold=12).fit)
    return member, refine(member, cells, 25, 8, rng)


def test_a_sheet_predicts_yes_or_no_answers_nearly_as_well_as_the_truth():
    (z, _), (new_z, signal) = curve(600, 30, 1), curve(300, 30, 2)
    new, hidden = yes_or_no(new_z, np.zeros(30)), np.arange(30) < 5

    def log_loss(mean, variance):
        return -new.tilt(mean, variance).log_density[:, hidden].mean()

    start, refined = (log_loss(*s.predict(new.hiding(hidden))) for s in sheet_for(yes_or_no(z, 0)))
    assert log_loss(signal, 0.16) < refined < start
    assert refined < log_loss(signal, 0.16) + 0.08


def test_a_row_that_fits_two_places_gets_their_mean():
    _, sheet = sheet_for(exact(curve(600, 6, 1)[0]))
    rows = curve(100, 6, 2)[0]
    grid = np.linspace(-4, 4, 2001)[:, None]
    means = means_at(sheet.mapping, grid)
    weights = stats.norm.pdf(rows[:, :1], means[:, 0], sheet.variance[0] ** 0.5)
    weights *= stats.norm.pdf(grid.T)
    expected = weights @ means / weights.sum(axis=1, keepdims=True)
    found, _ = sheet.predict(exact(rows).hiding(np.arange(6) > 0))
    at_mode = means[weights.argmax(axis=1)]
    assert np.std(found - expected) < 0.7 * np.std(at_mode - expected)
