"""The `gp_mcmc` job, from a spec to its result, predictions and draws."""

import itertools
import json
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.metrics import log_loss

from engplvm import jobs
from engplvm.data import ColumnKind, TrainingData
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.mcmc import checks, costs
from engplvm.mcmc.classifier import McmcClassifier
from engplvm.mcmc.diagnostics import load_arviz
from engplvm.mcmc.problem import Assumptions, pose
from engplvm.runtime import records
from engplvm.runtime.local import run_search
from engplvm.runtime.search import SearchFailed
from engplvm.runtime.tasks import Failure, execute
from engplvm.specs.mcmc import LatentOperator, McmcSpec

arviz = load_arviz()
SHORT = {"chains": 2, "warmup": 20, "draws": 30}


def blobs(classes=2, rows=36, seed=0):
    labels = np.arange(rows) % classes
    centres = 3 * np.c_[np.cos(2.1 * labels), np.sin(2.1 * labels)]
    values = centres + np.random.default_rng(seed).normal(size=(rows, 2))
    return TrainingData(Matrix(values), ["a", "b"], labels, list("xyz")[:classes])


def run(data, **fields):
    spec = McmcSpec(**fields)
    jobs.check_job(spec, data)
    outcome = run_search(jobs.start_search(spec, data), data)
    return stored(outcome)


def stored(outcome):
    outcome = records.loads(records.dumps(outcome))
    json.dumps(outcome["result"], allow_nan=False)
    return outcome["result"], jobs.open_model(outcome)


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


@pytest.fixture
def short_segments(monkeypatch):
    monkeypatch.setattr(costs, "_SEGMENT_SECONDS", 0.06)


@pytest.mark.parametrize(("hyperprior", "tau"), [("scaled", lambda e: 2 / e), ("poster", np.abs)])
def test_the_posterior_and_predictions_equal_importance_sampling(short_segments, hyperprior, tau):
    values = np.array([-1.5, -1, -0.8, 0, 0, 0.7, 1.1, 1.6])
    labels = np.array([0, 0, 0, 1, 1, 1, 1, 0])
    data = TrainingData(Matrix(values[:, None]), ["a"], labels, ["x", "y"])
    result, model = run(data, chains=2, warmup=60, draws=500, ep=True, hyperprior=hyperprior)

    rng, count = np.random.default_rng(0), 150_000
    variances, lengthscales = 1 / rng.exponential(size=count), tau(rng.exponential(size=count))
    points = np.r_[values, 0.4, -1.2] / values.std()
    gaps = (points[:, None] - points) / lengthscales[:, None, None]
    factors = np.linalg.cholesky(np.exp(-0.5 * gaps**2) + 1e-6 * np.eye(10))
    latents = np.einsum("s,sij,sj->si", variances**0.5, factors, rng.normal(size=(count, 10)))
    weights = expit((2 * labels - 1) * latents[:, :8]).prod(axis=1)

    assert result["converged"] and codes(result) <= {"no_better_than_guessing"}
    for found, drawn in zip(result["parameters"].values(), (variances, lengthscales), strict=True):
        expected = np.average(np.log(drawn), weights=weights)
        assert found["mean"] == pytest.approx(expected, abs=4 * found["sd"] / found["ess"] ** 0.5)
    expected = np.average(expit(latents[:, 8:]), axis=0, weights=weights)
    predicted = model.predict(np.array([[0.4], [-1.2]])).probabilities[:, 1]
    assert predicted == pytest.approx(expected, abs=0.04)
    own = expit((2 * labels - 1) * latents[:, :8])
    left_out = weights.sum() / (weights[:, None] / np.maximum(own, 1e-300)).sum(axis=0)
    assert result["held_out"]["log_loss"] == pytest.approx(-np.log(left_out).mean(), abs=0.04)
    assert result["ep"]["parameters"].keys() == result["parameters"].keys()


def test_one_seed_gives_one_answer_in_any_order_of_tasks(short_segments):
    search, waiting = jobs.start_search(McmcSpec(**SHORT), blobs()), []
    while search.outcome is None:
        waiting += search.ask()
        newest = waiting.pop()
        search.tell(newest.key, execute(newest, blobs()))
    assert search.progress()[0] > 4
    assert stored(search.outcome)[0] == run(blobs(), **SHORT)[0]
    assert stored(search.outcome)[0] != run(blobs(), seed=1, **SHORT)[0]


def test_default_chains_go_on_until_they_converge(monkeypatch):
    monkeypatch.setattr(McmcSpec, "lengths", lambda spec: (30, spec.draws or 60))
    fixed, _ = run(blobs(rows=10), chains=2, draws=60)
    result, model = run(blobs(rows=10), chains=2)
    assert not fixed["converged"] and fixed["draws"] == 60
    assert result["converged"] and result["draws"] > 60 and not result["partial"]
    assert model.predict(np.array([[3.0, 0]])).probabilities[0, 0] > 0.5


def test_every_scheme_runs_with_every_operator():
    pairs = itertools.product(["sa", "aa", "asis", "khr", "surr"], ["mh", "hmc", "smmala"])
    for (scheme, parameter), latent in zip(pairs, itertools.cycle(get_args(LatentOperator))):
        choice = {"scheme": scheme, "latent_operator": latent, "parameter_operator": parameter}
        result, _ = run(blobs(rows=10), chains=1, warmup=15, draws=15, **choice)
        assert result["sampler"] == choice
        assert result["cubic_operations"] >= 30
        assert min(result["acceptance"].values()) > 0


@pytest.mark.parametrize("draws", [1, 40])
def test_chains_that_have_not_converged_say_so(draws):
    result, model = run(blobs(), scheme="sa", warmup=0, draws=draws)
    assert not result["converged"]
    assert "not_converged" in codes(result)
    assert "did not converge" in result["summary"]
    assert model.predict(np.zeros((1, 2))).probabilities.sum() == pytest.approx(1)


def test_an_untidy_table_of_three_classes(tmp_path):
    data, test = blobs(3), blobs(3, seed=1)
    values = np.c_[data.values[:] * [1e9, 1e-9], np.full(36, 7.0)]
    values[3], values[4, 0], values[5], data.labels[6] = values[0], np.nan, np.nan, -1
    result, model = run(
        replace(data, values=Matrix(values), kinds=[], columns=["a", "b", "c"]), **SHORT
    )
    assert {"rows_left_out", "constant_columns", "missing_values"} <= codes(result)
    assert result["rows"] == 34

    new = np.c_[test.values[:] * [1e9, 1e-9], np.zeros(36)]
    new[0], new[1, 1] = np.nan, 1e300
    answers = model.predict(new)
    assert np.mean(answers.probabilities.argmax(axis=1) == test.labels) > 0.85
    assert answers.probabilities[:2] == pytest.approx(1 / 3, abs=0.12)
    assert answers.empty.tolist() == [True] + [False] * 35
    assert model.predict(new[7:8]).probabilities == pytest.approx(answers.probabilities[7:8])

    (tmp_path / "draws.nc").write_bytes(model.draws_netcdf())
    draws = arviz.from_netcdf(tmp_path / "draws.nc")
    chosen = {"class": "y", "column": "b"}
    described = result["parameters"]["log_lengthscale[y, b]"]
    assert arviz.rhat(draws).log_lengthscale.sel(chosen) == pytest.approx(described["r_hat"])
    traces = np.array(model.traces()["log_lengthscale[y, b]"])
    assert traces == pytest.approx(draws.posterior.log_lengthscale.sel(chosen).values, abs=1e-4)
    assert (draws.latents.latent.sel(row=0) == draws.latents.latent.sel(row=3)).all()


def test_a_gap_is_filled_from_a_column_that_repeats_it():
    data, test = blobs(rows=60), blobs(seed=1)
    rng = np.random.default_rng(0)
    values, new = (np.repeat(part.values[:], 2, axis=1) for part in (data, test))
    whole = (values - values.mean(axis=0)) / values.std(axis=0)
    hidden = np.arange(4) == rng.integers(8, size=(60, 1))
    values[hidden] = np.nan
    data = replace(data, values=Matrix(values), kinds=[], columns=list("abcd"))
    assert np.corrcoef(pose(data).fills[hidden], whole[hidden])[0, 1] > 0.98

    _, model = run(data, **SHORT)
    halved = np.where([True, False, False, True], np.nan, new)
    chances = [model.predict(rows).probabilities for rows in (new, halved)]
    assert np.abs(chances[0] - chances[1]).mean() < 0.04


def test_a_categorical_column_has_no_order():
    rng = np.random.default_rng(0)
    site = np.arange(60) % 12
    values, labels = np.c_[site, rng.normal(size=60)], site % 2
    values[0, 0] = np.nan
    kinds = [ColumnKind("categorical", list("abcdefghijklm")), ColumnKind()]
    data = TrainingData(Matrix(values), ["site", "noise"], labels, ["x", "y"], kinds)
    result, model = run(data, **SHORT)
    assert list(result["parameters"])[1:3] == [f"log_lengthscale[site={name}]" for name in "ab"]
    assert result["warnings"][-1]["message"].endswith("columns: 1.")
    assert result["held_out"]["accuracy"] > 0.95
    chances = model.predict(np.c_[[4, 7, 12, np.nan], np.zeros(4)]).probabilities[:, 1]
    assert chances[0] < 0.25 and chances[1] > 0.75
    assert chances[2] == pytest.approx(chances[3]) == pytest.approx(0.5, abs=0.2)


def test_the_default_prior_measures_a_yes_or_no_column_by_its_step():
    values = np.c_[np.arange(36) < 2, np.arange(36) < 18, np.arange(36)].astype(float)
    process = pose(replace(wide(3), values=Matrix(values))).process(1, Assumptions())
    spans = np.ptp(process.inputs, axis=0) / np.exp(process.hyperprior.centres[1:])
    assert spans[0] == pytest.approx(spans[1]) and spans[2] > 1.5 * spans[1]


def test_a_sparse_table_gives_the_answers_of_a_dense_one():
    values = np.c_[np.maximum(blobs().values[:], 0), np.zeros((36, 3))]
    answers = []
    for stored_values in values, csr_array(values):
        data = replace(wide(5), values=Matrix(stored_values))
        result, model = run(data, **SHORT)
        answers.append([result, model.predict(data.values).probabilities.tolist()])
    assert answers[0] == answers[1]


def test_the_default_prior_predicts_from_many_columns_where_the_posters_cannot():
    rng = np.random.default_rng(0)
    labels = np.arange(460) % 2
    values = rng.normal(size=(460, 25)) + 0.5 * labels[:, None]
    data = TrainingData(Matrix(values[:60]), list(map(str, range(25))), labels[:60], ["x", "y"])
    losses = {}
    for hyperprior in "scaled", "poster":
        result, model = run(data, chains=2, warmup=40, draws=100, hyperprior=hyperprior)
        losses[hyperprior] = log_loss(labels[60:], model.predict(values[60:]).probabilities)
        assert result["held_out"]["log_loss"] == pytest.approx(losses[hyperprior], abs=0.12)
    assert losses["scaled"] < 0.5 and losses["poster"] > 0.65


def test_labels_that_cannot_be_predicted_are_said_to_be():
    twins = Matrix(np.repeat(wide(3).values[:18], 2, axis=0))  # each pair holds both classes
    result, _ = run(replace(wide(3), values=twins), **SHORT)
    assert "no_better_than_guessing" in codes(result)
    assert result["held_out"]["guessing"]["log_loss"] == pytest.approx(np.log(37 / 18))


def drive(search, data, answer=execute, tasks=1000):
    queue = []
    for _ in range(tasks):
        queue += search.ask()
        if search.outcome is None:
            task = queue.pop(0)
            search.tell(task.key, answer(task, data))
    return queue


@pytest.mark.parametrize("tasks", [0, 5])
def test_a_time_limit_gives_a_marked_answer(short_segments, tasks):
    data = blobs()
    search = jobs.start_search(McmcSpec(chains=2), data)
    waiting = drive(search, data, tasks=tasks) + search.ask()
    search.wrap_up()
    for task in waiting:
        if task.essential:
            search.tell(task.key, execute(task, data))
    drive(search, data)
    result, model = stored(search.outcome)
    assert result["partial"] and not result["converged"]
    assert "time_limit" in codes(result)
    assert np.mean(model.predict(data.values[:]).probabilities.argmax(axis=1) == data.labels) > 0.9


def test_a_failed_chain_is_reported_and_the_rest_are_kept():
    def fail_first_chain(task, data):
        return Failure("Its worker died.") if "chain 1 " in task.label else execute(task, data)

    search = jobs.start_search(McmcSpec(**SHORT), blobs())
    drive(search, blobs(), fail_first_chain)
    assert search.outcome["result"]["chains"] == 1
    assert "chain_failed" in codes(search.outcome["result"])
    with pytest.raises(SearchFailed, match="Its worker died"):
        drive(jobs.start_search(McmcSpec(chains=1), blobs()), blobs(), fail_first_chain)


def wide(columns):
    values = np.random.default_rng(0).normal(size=(36, columns))
    return replace(
        blobs(), values=Matrix(values), kinds=[], columns=[str(index) for index in range(columns)]
    )


@pytest.mark.parametrize(
    ("data", "fields", "message"),
    [
        (replace(blobs(), labels=None), {}, 'needs a "label"'),
        (replace(blobs(), labels=np.arange(36) % 2 - 1), {}, 'one class, "x"'),
        (replace(blobs(), labels=np.full(36, -1)), {}, "No row has both"),
        (replace(blobs(), labels=np.arange(36), classes=["c"] * 36), {}, "36 classes"),
        (replace(blobs(), values=Matrix(np.ones((36, 2)))), {}, "No column varies"),
        (blobs(rows=checks.MAX_ROWS + 1), {}, "2,001 labelled rows"),
        (wide(checks.MAX_COLUMNS + 1), {}, "201 columns"),
        (replace(wide(6), kinds=[ColumnKind("categorical")] * 6), {}, '"0" has 36 levels'),
        (wide(100), {"chains": 32, "draws": 100_000}, "would store"),
    ],
)
def test_what_cannot_run_is_refused(data, fields, message):
    with pytest.raises(InputError, match=message):
        jobs.check_job(McmcSpec(**fields), data)


def test_the_classifier_learns_and_survives_storage():
    data, test = blobs(3, rows=90), blobs(3, seed=1)
    data.labels[:3] = -1
    fitted = McmcClassifier(max_rows=30).fit(data.values[:], data.labels, class_count=4)
    reopened = McmcClassifier.from_record(records.loads(records.dumps(fitted.to_record())))
    probabilities = reopened.predict_proba(test.values[:])
    assert np.array_equal(probabilities, fitted.predict_proba(test.values[:]))
    assert np.mean(probabilities.argmax(axis=1) == test.labels) > 0.85
    assert not probabilities[:, 3].any()


def test_the_classifier_copes_with_a_fold_that_says_nothing():
    labels = np.repeat([0, 1], [15, 5])
    collapsed = McmcClassifier().fit(np.ones((20, 2)), labels)
    assert collapsed.predict_proba(np.ones((1, 2)))[0] == pytest.approx([0.73, 0.27], abs=0.07)
    one_class = McmcClassifier().fit(blobs().values[:], np.ones(36, int))
    assert one_class.predict_proba(np.ones((1, 2))).tolist() == [[0, 1]]
