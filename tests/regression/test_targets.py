"""Jobs with a numeric target, and the sums beneath them."""

import json

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from engplvm.data import ColumnKind
from engplvm.errors import InputError
from engplvm.regression.intervals import Signs, Widths
from engplvm.regression.panel import fit_weights
from engplvm.regression.relevance import log_evidence
from engplvm.supervision.folds import FOLDS
from tests.supervision.jobs import learn

NOISE = 30


def prices(rows, seed):
    """A curve in one column and a step by category, beside two columns that do not matter."""
    rng = np.random.default_rng(seed)
    values = np.c_[rng.uniform(-2, 2, (rows, 3)), rng.integers(3, size=rows)]
    signal = 1000 + 300 * np.sin(2 * values[:, 0]) + 200 * (values[:, 3] == 1)
    return values, signal + rng.normal(0, NOISE, rows)


def covered(answers, truth):
    return np.mean((answers.prediction_low <= truth) & (truth <= answers.prediction_high))


@pytest.fixture(scope="module")
def priced():
    values, target = prices(250, 0)
    target[:30] = np.nan
    kinds = [ColumnKind()] * 3 + [ColumnKind("categorical", list("abc"), use="covariate")]
    return *learn(values, {"iterations": 100}, target=target, kinds=kinds), target


def test_a_target_is_predicted_to_its_noise_and_the_reported_scores_hold(priced):
    (result, model, target), (new, truth) = priced, prices(600, 1)
    answers, scores = model.predict(new), result["regression"]["cross_validation"]
    error = np.sqrt(np.mean((answers.prediction - truth) ** 2))
    assert error < 1.25 * NOISE
    assert 0.92 < covered(answers, truth) < 0.99
    assert answers.unfamiliar.mean() < 0.03
    assert scores["ensemble"]["rmse"] == pytest.approx(error, rel=0.2)
    assert scores["ensemble"]["rmse"] < scores["ridge"]["rmse"] / 3 < scores["mean"]["rmse"]
    held_out = model.training_answers().prediction[30:]
    assert scores["ensemble"]["mae"] == pytest.approx(np.abs(held_out - target[30:]).mean())
    assert result["regression"]["training_rows"] == 220


def test_gaps_and_far_rows_get_wide_intervals(priced):
    (_, model, target), (new, truth) = priced, prices(200, 2)
    gappy = model.predict(np.where([True, False, False, False], np.nan, new))
    assert covered(gappy, truth) > 0.9
    assert not gappy.unfamiliar.any()
    far = model.predict(new + np.array([0, 25, 0, 0]))
    assert far.unfamiliar.all()
    assert far.prediction == pytest.approx(np.nanmean(target))
    assert covered(far, truth) > 0.9


def test_no_target_reaches_its_own_prediction_and_a_label_may_stand_beside_it():
    values, target = prices(40, 0)
    parts = {"labels": 1 * (values[:, 1] > 0), "classes": ["a", "b"]}
    # Swapping whole numbers leaves their mean and sd to the last bit, so no tree breaks a tie anew.
    target = target.round()
    target[0] -= target.sum() % 40
    model = learn(values, target=target, **parts)[1]
    fold, swapped = model.supervisor.panel.validated_rows[::FOLDS], target.copy()
    swapped[fold] = target[fold[::-1]]
    before = model.training_answers()
    after = learn(values, target=swapped, **parts)[1].training_answers()
    assert np.array_equal(before.prediction[fold], after.prediction[fold])
    assert np.abs(before.prediction - after.prediction).max() > 10
    assert np.array_equal(before.probabilities, after.probabilities)


@pytest.mark.parametrize(
    ("rows", "columns", "limit"), [(10, 1, None), (12, 1200, None), (30, 3, 0)]
)
def test_awkward_tables_get_ordered_and_possible_answers(rows, columns, limit):
    rng = np.random.default_rng(0)
    values, target = 1e7 * rng.normal(size=(rows, columns)), 1e-9 * (np.arange(rows) == 3)
    result, model = learn(values, time_limit=limit, target=target)
    json.dumps(result, allow_nan=False)
    new = np.r_[3 * values, 1e200 * values[:1], np.nan * values[:1]]
    for answers in model.training_answers(), model.predict(new):
        ends = np.array([answers.prediction_low, answers.prediction, answers.prediction_high])
        assert np.isfinite(ends).all() and (np.diff(ends, axis=0, prepend=0) >= 0).all()


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (np.full(30, 2.5), "is 2.5 in every row"),
        (np.r_[np.arange(4), np.full(26, np.nan)], "given in 4 of the rows"),
        (np.r_[1, np.inf, np.arange(28)], "row 2 is infinite"),
    ],
)
def test_targets_that_cannot_be_learnt_are_refused(target, cause):
    with pytest.raises(InputError, match=cause):
        learn(prices(30, 0)[0], target=target)


def test_the_evidence_is_scikit_learns_at_the_best_signal():
    rng = np.random.default_rng(0)
    points, truth, logs = rng.normal(size=(30, 3)), rng.normal(size=30), rng.normal(size=4)
    kernel, noise = Matern(np.exp(logs[1:]), nu=2.5), np.exp(logs[0])
    signal = truth @ np.linalg.solve(kernel(points) + noise * np.eye(30), truth) / 30
    stock = GaussianProcessRegressor(signal * kernel, alpha=signal * noise, optimizer=None)
    value, gradient = log_evidence(points, truth, logs)
    wanted = stock.fit(points, truth).log_marginal_likelihood_value_
    assert value - 15 * np.log(2 * np.pi * np.e) == pytest.approx(wanted)
    numeric = approx_fprime(logs, lambda at: log_evidence(points, truth, at)[0], 1e-6)
    assert gradient == pytest.approx(numeric, abs=1e-3)


def test_independent_voters_are_weighed_by_their_precision():
    errors = np.random.default_rng(0).normal(size=(3, 20_000)) * np.array([[1], [2], [100]])
    assert fit_weights(errors) == pytest.approx([0.8, 0.2, 0], abs=0.01)


def test_intervals_cover_both_quiet_and_noisy_rows():
    rng = np.random.default_rng(0)
    variance = np.tile([1.0, 25.0], 3000)
    signs = Signs(np.c_[np.ones(6000), rng.random(6000), variance], np.zeros(6000))
    errors, new = rng.standard_t(5, (2, 6000)) * np.sqrt(variance)
    inside = np.abs(new) < Widths.fit(signs, errors).half_widths(signs)
    assert inside.reshape(-1, 2).mean(axis=0) == pytest.approx(0.95, abs=0.025)
