"""Answers for a table of every type of column, against the process that made it."""

import itertools

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import spearmanr

from engplvm.data import ColumnKind, TrainingData
from engplvm.matrix import Matrix
from tests.prediction.jobs import run_on

KINDS = {
    "height": ColumnKind(),
    "width": ColumnKind(),
    "depth": ColumnKind(),
    "total": ColumnKind(),
    "dose": ColumnKind("positive"),
    "visits": ColumnKind("count"),
    "smoker": ColumnKind("binary", ["no", "yes"]),
    "pain": ColumnKind("ordinal"),
    "site": ColumnKind("categorical", ["east", "north", "south"]),
}
HEIGHT, WIDTH, DEPTH, TOTAL, DOSE, VISITS, SMOKER, PAIN, SITE = range(9)


def table(rows, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 1)) * [1, 1, 1, 1, 1, -1, 1, 1] + 0.5 * rng.normal(size=(rows, 8))
    steps = [
        rng.poisson(np.exp(0.5 + 0.7 * z[:, 4])),
        z[:, 5] > 0.3,
        np.array([1, 2, 4, 8])[np.digitize(z[:, 6], [-1, 0, 1])],
        np.array([2, 0, 1])[np.digitize(z[:, 7], [-0.5, 0.5])],
    ]
    return np.column_stack([z[:, :3], z[:, :3].sum(axis=1), np.exp(z[:, 3]), *steps])


def hide(values, share, seed=0):
    return np.where(np.random.default_rng(seed).random(values.shape) < share, np.nan, values)


NEW = table(1200, seed=1)
GAPS = np.isnan(hide(NEW, 0.2))


@pytest.fixture(scope="module")
def job():
    data = TrainingData(Matrix(hide(table(500, 0), 0.05)), list(KINDS), kinds=list(KINDS.values()))
    return run_on(data, kernels=["linear"])


@pytest.fixture(scope="module")
def model(job):
    return job[1]


@pytest.fixture(scope="module")
def answers(model):
    return model.predict(hide(NEW, 0.2))


def assert_possible(values):
    assert np.all(values[..., DOSE] > 0) and np.all(values[..., VISITS] >= 0)
    assert not np.any(values[..., VISITS] % 1)
    assert set(values[..., SMOKER].flat) == {0, 1} and set(values[..., PAIN].flat) == {1, 2, 4, 8}


def test_fills_and_their_intervals_are_possible_values(model, answers):
    decoded = model.decode(np.linspace(-8, 8, 50)[:, None])
    for each in answers, decoded:
        assert_possible(np.array([each.values, each.values_low, each.values_high]))
        assert set(each.values[:, SITE]) <= {0, 1, 2} and np.isnan(each.values_low[:, SITE]).all()
    assert np.array_equal(answers.values[~GAPS], NEW[~GAPS])


def test_intervals_cover_each_ordered_column(answers):
    inside = (answers.values_low <= NEW) & (answers.values_high >= NEW)
    covered = (np.sum(inside & GAPS, axis=0) / GAPS.sum(axis=0))[:SITE]
    assert covered.min() > 0.9 and covered[[DOSE, VISITS]].max() < 0.995


def test_the_probabilities_of_levels_are_calibrated(model, answers):
    levels = {"smoker": ["no", "yes"], "pain": ["1", "2", "4", "8"], "site": KINDS["site"].levels}
    assert model.level_names == levels
    chances = answers.value_probabilities[GAPS[:, SITE], -3:]
    truth = NEW[GAPS[:, SITE], SITE]
    assert chances.sum(axis=1) == pytest.approx(1)
    right = np.mean(chances.argmax(axis=1) == truth)
    assert right > 0.6 and right == pytest.approx(chances.max(axis=1).mean(), abs=0.08)


def test_a_total_and_its_parts_settle_each_other(model, answers):
    values, alone = answers.values, GAPS[:, :4].sum(axis=1) == 1
    assert values[:, :3].sum(axis=1) == pytest.approx(values[:, TOTAL])
    assert values[alone, :4] == pytest.approx(NEW[alone, :4])
    assert model.predict(NEW[:1] + 3 * np.eye(9)[TOTAL]).outlier_columns == [["total"]]


def test_a_value_that_its_column_cannot_hold_is_named(model):
    row = NEW[:1].copy()
    row[0, VISITS] = -2
    answers = model.predict(row)
    assert "visits" in answers.outlier_columns[0] and answers.outlier_p[0] < 0.01


def test_the_probabilities_of_all_levels_sum_to_the_density_without_them(model):
    rows = np.full((25, 9), np.nan)
    rows[:, HEIGHT] = 0.4
    rows[1:, SMOKER:] = list(itertools.product([0, 1], [1, 2, 4, 8], [0, 1, 2]))
    without, *with_levels = np.exp(model.predict(rows).log_density)
    assert sum(with_levels) == pytest.approx(without, rel=0.05)


def test_outlier_p_is_calibrated_and_rare_rows_name_columns(model, answers):
    for each in answers, model.predict(NEW, fills=False), model.training_answers(fills=False):
        assert 0.02 < np.mean(each.outlier_p < 0.05) < 0.08
        assert all(each.outlier_columns[row] for row in np.flatnonzero(each.outlier_p < 0.01))


def test_completed_tables_keep_the_relations_between_columns(model):
    given = hide(NEW, 0.7)
    drawn = model.draw_completions(given, 2, seed=3)
    assert_possible(drawn)
    assert np.array_equal(drawn[1][~np.isnan(given)], given[~np.isnan(given)])
    assert drawn[..., :3].sum(axis=2) == pytest.approx(drawn[..., TOTAL])
    assert np.abs(spearmanr(drawn[0]).statistic - spearmanr(NEW).statistic).max() < 0.13
    assert drawn[0, :, :3].std(axis=0) == pytest.approx(NEW[:, :3].std(axis=0), rel=0.1)
    assert np.array_equal(drawn[0], model.draw_completions(given, 1, seed=3)[0])
    assert not np.array_equal(drawn[0], drawn[1])


def test_loadings_have_the_signs_and_sizes_of_the_true_correlations(job):
    loadings = {name: on_axes[0] for name, on_axes in job[0]["loadings"].items()}
    assert list(loadings) == [*list(KINDS)[:SITE], "site=east", "site=north", "site=south"]
    assert loadings["height"] == pytest.approx(1.25**-0.5, abs=0.05)
    assert max(loadings["smoker"], loadings["site=south"]) < -0.5 < 0.5 < loadings["site=north"]


def test_sparse_rows_and_pages_get_the_same_answers(model):
    sparse, dense = model.predict(Matrix(csr_array(NEW[:20])), fills=False), model.predict(NEW[:20])
    assert sparse.values is None and np.array_equal(sparse.latent, dense.latent)
    page, whole = model.training_answers(slice(40, 90)), model.training_answers()
    assert page.values == pytest.approx(whole.values[40:90])
    assert page.outlier_columns == whole.outlier_columns[40:90]


def test_the_first_axis_gives_a_time_to_rows_that_have_none():
    rng = np.random.default_rng(0)
    day, other = rng.uniform(10, 30, 200), rng.normal(size=200)
    signal = np.c_[(day - 20) / 6, 2 * other] @ rng.normal(size=(2, 8))
    values = np.c_[signal + 0.2 * rng.normal(size=signal.shape), day]
    values[100:, 8] = np.nan
    kinds = [ColumnKind()] * 8 + [ColumnKind(use="time")]
    data = TrainingData(Matrix(values[:150]), [*"abcdefgh", "day"], kinds=kinds)
    answers = run_on(data, dims=[2], time="day")[1].predict(values[100:])
    assert np.sqrt(np.mean((answers.pseudotime - day[100:]) ** 2)) < 0.35 * day.std()
    assert np.all((answers.pseudotime_sd > 0.01) & (answers.pseudotime_sd < 0.5 * day.std()))


def test_a_huge_sparse_table_is_embedded_from_its_most_telling_columns(monkeypatch):
    monkeypatch.setattr("engplvm.ensemble.prepare.SEARCHED_CHANNELS", 30)
    monkeypatch.setattr("engplvm.ensemble.predictors._WIDE", 30)
    monkeypatch.setattr("engplvm.ensemble.predictors.MOST_MODELLED", 1000)
    rng = np.random.default_rng(0)
    cause = rng.normal(size=100)
    counts = Matrix(
        csr_array(1.0 * rng.poisson(np.exp(np.outer(cause, rng.normal(0, 0.6, 40)) - 1)))
    )
    data = TrainingData(counts, [f"gene {i}" for i in range(40)], kinds=[ColumnKind("count")] * 40)
    result, model = run_on(data, kernels=["linear"])
    assert abs(spearmanr(model.embedding().latent[:, 0], cause).statistic) > 0.85
    assert len(result["loadings"]) == 40
    assert np.isfinite(model.decode([[0.0]]).values).sum() == 30
    assert np.array_equal(model.training_answers(slice(5)).values, counts[:5])
