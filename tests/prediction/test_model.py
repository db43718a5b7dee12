"""What a finished job says about rows."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm, spearmanr

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.ensemble.sequential import running_posterior
from engplvm.errors import InputError
from engplvm.gplvm.fit import PARAMETERS, Fit
from engplvm.gplvm.mapping import Mapping
from engplvm.matrix import Matrix
from engplvm.runtime.local import run_search
from engplvm.specs import parse_spec
from tests.prediction.jobs import COLUMNS, QUICK, UNITS, curve, noisy_curve, run

EMPTY, REPEAT, WRONG_UNIT = 3, 4, 5
TRAIN, T = noisy_curve(150, seed=0)
TRAIN[10::9, 2], TRAIN[EMPTY], TRAIN[REPEAT], T[REPEAT] = np.nan, np.nan, TRAIN[0], T[0]
TRAIN[WRONG_UNIT, 3] = 1000
NEW, NEW_T = noisy_curve(300, seed=1)


@pytest.fixture(scope="module")
def job():
    return run(TRAIN, 1 * (T > 0), ["left", "right"], dims=[0, 1], starts=["isomap"], iterations=80)


@pytest.fixture(scope="module")
def model(job):
    return job[1]


def test_new_rows_land_in_order_along_the_curve(model):
    answers = model.predict(NEW)
    assert abs(spearmanr(answers.latent[:, 0], NEW_T).statistic) > 0.99
    decoded = model.decode(answers.latent)
    assert np.sqrt(np.mean(((decoded.values - curve(NEW_T)) / UNITS) ** 2)) < 0.05
    assert np.median(decoded.values_sd / UNITS, axis=0) == pytest.approx([0.05] * 5 + [0], abs=0.02)


def test_gaps_are_filled_in_the_users_units_with_honest_sds(model):
    hidden = np.random.default_rng(0).random(NEW.shape) < 0.2
    answers = model.predict(np.where(hidden, np.nan, NEW))
    assert np.array_equal(answers.values[~hidden], NEW[~hidden])
    assert not answers.values_sd[~hidden].any()
    assert np.all(answers.values[:, 5] == 7)
    errors, hidden[:, 5] = np.abs(answers.values - NEW), False
    assert np.median((errors / UNITS)[hidden]) < 0.06
    assert 0.9 < np.mean(errors[hidden] < 1.96 * answers.values_sd[hidden]) < 0.995


@pytest.mark.parametrize("column", range(5))
def test_the_density_of_one_column_integrates_to_one(model, column):
    line = NEW[:, column].mean() + NEW[:, column].std() * np.linspace(-4, 4, 300)
    rows = np.where(np.arange(6) == column, line[:, None], np.nan)
    densities = np.exp(model.predict(rows, fills=False).log_density)
    assert np.trapz(densities, line) == pytest.approx(1, abs=0.03)


def test_the_density_is_near_the_true_one(model):
    on_curve = curve(np.linspace(-2, 2, 1000))[:, :5]
    given_t = norm.pdf(NEW[:50, None, :5], on_curve, 0.05 * UNITS[:5]).prod(axis=2)
    shortfall = np.log(given_t.mean(axis=1)) - model.predict(NEW[:50]).log_density
    assert -0.2 < shortfall.mean() < 0.7


def test_a_rows_answer_does_not_depend_on_the_others(model):
    rows = np.where(np.random.default_rng(0).random((40, 6)) < 0.15, np.nan, NEW[:40])
    rows[1, 0], rows[2] = 1e300, np.nan
    together = vars(model.predict(rows))
    assert together["probabilities"][1].sum() == pytest.approx(1)
    for row in [0, *range(2, 12)]:  # row 1 is so far out that rounding moves its own answer
        for name, alone in vars(model.predict(rows[[row]])).items():
            if name in ("outlier_columns", "empty"):
                assert alone[0] == together[name][row]
            elif alone is not None:
                np.testing.assert_allclose(alone[0], together[name][row], rtol=1e-5, atol=1e-6)
    assert model.predict(rows[:0]).probabilities.shape == (0, 2)


@pytest.mark.parametrize("factor", [1000, 0.001, -1e250])
def test_a_value_in_the_wrong_unit_is_named(model, factor):
    rows = NEW[:30].copy()
    rows[:, 1] *= factor
    answers = model.predict(rows)
    assert answers.outlier_score.min() > model.predict(NEW).outlier_score.max()
    assert [named[0] for named in answers.outlier_columns] == ["mass"] * 30
    assert np.mean([len(named) for named in answers.outlier_columns]) < 1.2
    assert np.isfinite(np.c_[answers.log_density, answers.latent, answers.probabilities]).all()


def test_a_value_in_range_that_contradicts_its_row_is_named(model):
    rows = NEW[np.abs(np.sin(2 * NEW_T)) > 0.7] * [1, 1, -1, 1, 1, 1]
    assert np.mean([named == ["wave"] for named in model.predict(rows).outlier_columns]) > 0.9


def test_two_wrong_values_and_a_changed_constant_are_named(model):
    [named] = model.predict(NEW[:1] + np.array([0, 0, 1, 0, 50, 1])).outlier_columns
    assert named == ["wave", "ripple", "batch"]


def test_ordinary_rows_are_not_flagged_for_their_gaps(model):
    rows = np.where(np.random.default_rng(0).random(NEW.shape) < 0.4, np.nan, NEW)
    assert np.mean(model.predict(np.r_[NEW, rows]).outlier_score > 4) < 0.01


def test_every_training_row_is_answered(model):
    answers, embedding = model.training_answers(), model.embedding()
    assert np.flatnonzero(embedding.empty).tolist() == [EMPTY]
    assert not embedding.latent[EMPTY].any() and np.all(embedding.latent_sd[EMPTY] == 1)
    assert answers.probabilities[EMPTY, 1] == pytest.approx(np.mean(T > 0), abs=0.01)
    assert np.array_equal(embedding.latent[REPEAT], embedding.latent[0])
    assert answers.outlier_score.argmax() == WRONG_UNIT
    assert answers.outlier_columns[WRONG_UNIT] == ["bowl"]
    assert np.abs(answers.values - curve(T))[10::9, 2].max() < 0.15 * UNITS[2]
    moved = np.abs(model.predict(TRAIN).latent - embedding.latent) / embedding.latent_sd
    assert np.median(moved) < 0.3


def test_the_true_dim_gains_likelihood_and_noise_is_a_gaussian(job):
    result, model = job
    assert [cell["dim"] for cell in result["cells"]] == [0, 1]
    cumulative = result["cumulative_log_likelihood"]
    noise, curved = (cell["values"][-1] for cell in cumulative["cells"])
    assert not cumulative["held_out"] and curved > noise + 5 * len(cumulative["rows"])

    lengths = np.full((50, 6), np.nan)
    lengths[:, 0], ordinary = NEW[:50, 0], np.delete(TRAIN[:, 0], [EMPTY, REPEAT, WRONG_UNIT])
    gaussian = norm.logpdf(NEW[:50, 0], ordinary.mean(), ordinary.std())
    assert model.log_likelihoods(lengths)[:, 0] == pytest.approx(gaussian, abs=0.03)
    assert np.diff(model.log_likelihoods(NEW)).mean() > 2.5


def test_one_bad_row_does_not_move_the_observed_posterior_for_good():
    result, model = run(noisy_curve(120, seed=2)[0], dims=[1, 2], starts=["isomap"], iterations=60)
    bad = NEW[:1] * [1, 1, 1, 0, 1, 1] - [0, 0, 0, 999, 0, 0]
    by_row = model.log_likelihoods(np.r_[bad, NEW])
    assert np.ptp(by_row[0]) <= 3 + 1e-9
    after, without = (running_posterior(result, by_row[first:].sum(axis=0)) for first in (0, 1))
    assert after["best"] == without["best"]


def test_the_best_member_is_a_gpflow_model_that_reproduces_its_rows(model):
    member = model.to_gpflow()
    mean, _ = member.predict_f(member.X_data_mean)
    scores = model.member_arrays(model.projections()[0]["member"])["values"]
    assert np.sqrt(np.nanmean((mean.numpy() - scores) ** 2)) < 0.15


def test_more_rows_fill_a_tangled_curve_better():
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        angles = rng.uniform(0, 6, (rows, 1)) * [1, 3, 5, 8, 13, 17, 21, 26]
        return np.sin(angles + np.arange(8)) + rng.normal(0, 0.05, angles.shape)

    new, hidden = table(200, 1), np.arange(8) == np.arange(200)[:, None] % 8
    fills = [run(table(n, 0))[1].predict(np.where(hidden, np.nan, new)).values for n in (100, 2000)]
    few, many = (np.sqrt(np.mean((values - new)[hidden] ** 2)) for values in fills)
    assert many < min(0.12, few / 2)


def test_samples_and_projections_name_their_rows(job):
    result, model = job
    samples = model.samples("RBF", 1)
    assert np.exp(samples["log_weights"]).sum() == pytest.approx(1)
    assert abs(spearmanr(samples["draws"][0, :, 0], T[samples["rows"]]).statistic) > 0.95
    first = model.projections()[0]
    assert first["member"] == result["best_member"]
    assert first["latent"] == pytest.approx(model.embedding().latent[first["rows"]])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.predict(NEW[:, :3]), "needs 6 numbers"),
        (lambda m: m.predict(np.array([[1, np.inf, 1, 1, 1, 1]])), '"mass", row 1 is infinite'),
        (lambda m: m.decode([[0] * 9]), "one for each axis"),
        (lambda m: m.decode([[0], [0, 1]]), "one for each axis"),
        (lambda m: m.decode(m.embedding().latent * np.nan), "must be numbers"),
        (lambda m: m.member_arrays(-1), "no member -1"),
        (lambda m: m.samples(dim=0), "rbf at dim 1"),
        (lambda m: m.samples("cubic"), "Unknown kernel"),
    ],
)
def test_bad_arguments_name_the_cause(model, call, cause):
    with pytest.raises(InputError, match=cause):
        call(model)


def test_the_documented_lines_load_a_member_into_gpflow(job, tmp_path, monkeypatch):
    result, model = job
    arrays = model.member_arrays(result["best_member"])
    assert arrays["columns"].tolist() == COLUMNS[:5]
    restored, plain = arrays["values"] * arrays["scale"] + arrays["centre"], arrays["scale"] > 0
    assert plain[:3].all()
    np.testing.assert_allclose(restored[:, plain], TRAIN[arrays["rows"], :5][:, plain])
    page = (Path(__file__).parents[2] / "docs" / "new-rows.md").read_text()
    monkeypatch.chdir(tmp_path)
    np.savez("member.npz", **arrays)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    fit = Fit("rbf", *(arrays[name] for name in PARAMETERS))
    ours = Mapping.from_fit(arrays["values"], fit).predict(fit.mean)
    for column in 0, 2:  # the second has gaps
        for stock, own in zip(names["stock_model"](column).predict_y(fit.mean), ours, strict=True):
            np.testing.assert_allclose(stock[:, 0], own[:, column], rtol=0.02, atol=2e-3)


def test_axes_rank_the_columns_that_drive_them():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 2))
    values = x[:, [0, 0, 0, 0, 0, 1, 1]] * np.geomspace(1, 1e4, 7)
    values *= 1 + 0.05 * rng.normal(size=values.shape)
    result, _ = run(values, dims=[2], lengthscales="per_axis", iterations=60)
    leaders = {frozenset(c["name"] for c in axis["columns"][:2]) for axis in result["axes"]}
    assert frozenset(["c5", "c6"]) in leaders and len(leaders) == 2
    assert sum(column["share"] for column in result["axes"][0]["columns"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("rows", "columns", "gaps", "scaling"),
    [
        (5, 1, 0, "standard"),
        (6, 3, 0.2, "none"),
        (12, 200, 0.1, "global"),
        (30, 4, 0.6, "standard"),
    ],
)
def test_awkward_tables_get_finite_answers(rows, columns, gaps, scaling):
    rng = np.random.default_rng(rows)
    values = 1e7 * rng.normal(size=(rows, columns))
    values[5:][rng.random((rows - 5, columns)) < gaps] = np.nan
    labels = np.r_[0, 1, 2, rng.integers(-1, 2, rows - 3)]
    result, model = run(values, labels, "abc", scaling=scaling, iterations=10)
    json.dumps(result, allow_nan=False)
    for answers in model.training_answers(), model.predict(3 * values[::-1]):
        assert all(np.isfinite(a).all() for a in vars(answers).values() if hasattr(a, "shape"))
        assert answers.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("fusion", ["stacking", "vote"])
def test_a_job_that_runs_out_of_time_still_predicts(fusion):
    spec = parse_spec(QUICK | {"fusion": fusion})
    data = TrainingData(Matrix(TRAIN), COLUMNS, 1 * (T > 0), ["left", "right"])
    outcome = run_search(jobs.start_search(spec, data), data, time_limit=0)
    assert len(outcome["result"]["classification"]["voters"]) == 1
    named = jobs.open_model(outcome).predict(NEW).probabilities.argmax(axis=1)
    assert np.mean(named == (NEW_T > 0)) > 0.85
