"""The search over cells, on small tables whose answer is known."""

import json
import random

import numpy as np
import pytest
from scipy.stats import spearmanr

from engplvm.data import TrainingData
from engplvm.ensemble.findings import Cell
from engplvm.ensemble.member_tasks import train_member
from engplvm.ensemble.posterior import evidence_probabilities
from engplvm.ensemble.prepare import prepare
from engplvm.ensemble.race import search_cells
from engplvm.ensemble.sequential import running_posterior
from engplvm.errors import InputError
from engplvm.gplvm.starts import starting_fit
from engplvm.jobs import check_job
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.runtime.search import Search, SearchFailed
from engplvm.runtime.tasks import Failure, execute
from engplvm.scaling import fit_scaling
from engplvm.specs import parse_spec

SMALL = {"dims": [1, 2], "kernels": ["rbf"], "iterations": 40}


def sheet(dim, rows=70, columns=8, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    angles = rng.normal(size=(rows, dim)) @ rng.normal(size=(dim, columns)) * 0.9 / dim**0.5
    return np.sin(angles + rng.uniform(0, 6, columns)) + noise * rng.normal(size=(rows, columns))


def data_of(values):
    return TrainingData(Matrix(values), [f"c{index}" for index in range(values.shape[1])])


def run(values, *, order=None, run_task=execute, stop_after=None, **fields):
    spec, data = parse_spec(fields), data_of(values)
    check_job(spec, data)

    def plan(status):
        return (yield from search_cells(spec, data, status, (yield from prepare(spec))))

    search, queue = Search(plan), []
    while search.outcome is None:
        queue += search.ask()
        task = queue.pop(order.randrange(len(queue)) if order else 0)
        search.tell(task.key, run_task(task, data))
        if search.progress()[0] == stop_after:
            dropped = search.wrap_up()
            queue = [task for task in queue if task.key not in dropped]
    result = json.loads(json.dumps(search.outcome.result, allow_nan=False))
    assert sum(result["dimension_posterior"].values()) == pytest.approx(1)
    return result


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("dim", [1, 2])
def test_default_search_finds_the_dim(dim):
    result = run(sheet(dim))
    assert result["dimension_posterior"][str(dim)] > 0.8
    assert result["shape"] == "curved"
    assert codes(result) == []
    best = max(result["cells"], key=lambda cell: cell["probability"])
    first, second = best["generations"]
    assert second["log_evidence"] > first["log_evidence"] - 3
    assert sum(member["weight"] for member in result["members"]) == pytest.approx(1, abs=0.01)


def test_gaps_units_repeats_constants_and_strays_leave_the_dim_alone():
    values, rng = sheet(2, rows=90, columns=10), np.random.default_rng(1)
    values[rng.random(values.shape) < 0.1] = np.nan
    values[7, 2], values[9] = 500, np.nan
    values = np.column_stack([values * np.geomspace(1e-9, 1e9, 10), np.ones(90)])
    result = run(np.vstack([values, values[20:50]]), kernels=["rbf"], iterations=150)
    assert result["best"]["dim"] == 2
    assert result["scored_rows"] == 88
    assert result["warnings"][0]["message"].endswith("left out of the fit: 8.")


def test_noise_has_dim_0():
    result = run(np.random.default_rng(0).normal(size=(60, 5)), kernels=["rbf"], iterations=60)
    assert (result["best"]["dim"], result["shape"]) == (0, "noise")


def test_a_linear_table_climbs_past_the_first_rung_and_is_called_linear():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 12)) + 0.1 * rng.normal(size=(50, 12))
    result = run(values, kernels=["rbf", "linear"], iterations=80)
    assert result["best"] == {"dim": 4, "kernel": "linear"}
    assert "linear" in result["summary"]


def test_clusters_are_named_as_such():
    rng = np.random.default_rng(0)
    values = 4 * rng.normal(size=(3, 6))[np.arange(60) % 3] + 0.4 * rng.normal(size=(60, 6))
    assert "3 separate clusters" in run(values, starts=1, **SMALL)["summary"]


def test_a_best_dim_at_the_edge_is_flagged():
    assert "dim_at_edge" in codes(run(sheet(3, columns=12), starts=2, **SMALL))


def test_the_order_in_which_tasks_end_changes_nothing():
    done = {}

    def remembered(task, data):
        return done.get(task.key) or done.setdefault(task.key, execute(task, data))

    values, fields = sheet(2, rows=40, noise=0.3), {"iterations": 60}
    expected, count = run(values, run_task=remembered, **fields), len(done)
    for seed in range(10):
        assert run(values, run_task=remembered, order=random.Random(seed), **fields) == expected
    assert len(done) == count


def test_a_failed_member_is_reported_and_sinks_nothing():
    def without_isomap(task, data):
        return Failure("Boom.") if task.label.endswith("from isomap") else execute(task, data)

    result = run(sheet(1, rows=40), run_task=without_isomap, starts=2, **SMALL)
    failed = [member for member in result["members"] if member["status"] == "failed"]
    assert [(m["start"], m["message"], m["weight"]) for m in failed] == [("isomap", "Boom.", 0)] * 2
    assert "members_failed" in codes(result)


def test_a_job_whose_members_all_fail_says_why():
    def without_members(task, data):
        return Failure("Boom.") if task.label.startswith("train") else execute(task, data)

    with pytest.raises(SearchFailed, match="Boom"):
        run(sheet(1, rows=40), run_task=without_members)


def test_a_collapsed_member_is_tried_again():
    noise = np.random.default_rng(0).normal(size=(40, 12))
    members = run(noise, dims=[1], kernels=["rbf"], starts=["pca"])["members"]
    assert "Started again" in members[0]["message"]


@pytest.mark.parametrize("stop_after", [1, 3, 25, 45])
def test_a_time_limit_gives_a_marked_answer(stop_after):
    result = run(sheet(1, rows=30), stop_after=stop_after, iterations=50)
    assert result["partial"]
    assert result["members"][result["best_member"]]["bound"] is not None


def test_priors_weigh_the_cells():
    fields = SMALL | {"kernels": ["rbf", "matern52"], "starts": 1}
    result = run(sheet(2, rows=30), dim_prior={"2": 0}, kernel_prior={"rbf": 0}, **fields)
    assert result["best"] == {"dim": 1, "kernel": "matern52"}
    assert result["dimension_posterior"]["1"] == pytest.approx(1)


@pytest.mark.parametrize(
    "fields",
    [
        {"latent_prior": "scale_free"},
        {"hyperparameters": "prior"},
        {"lengthscales": "per_axis", "scaling": "none"},
        {"kernels": ["Exponentiated Quadratic * periodic + linear", "rational_quadratic"]},
    ],
)
def test_options_still_find_a_plane(fields):
    assert run(sheet(2, columns=12), starts=2, **SMALL | fields)["best"]["dim"] == 2


def test_members_draws_that_many_pairs_a_dim():
    fields = SMALL | {"kernels": ["rbf", "matern32"], "lengthscales": "shared"}
    members = run(sheet(1, rows=30), members=7, **fields)["members"]
    assert [member["dim"] for member in members] == [1] * 7 + [2] * 7


def test_a_wide_table_with_more_rows_than_are_scored():
    values = sheet(2, rows=320, columns=400, noise=0.5)
    result = run(values, dims=[1, 2, 3], kernels=["rbf"], starts=1, iterations=60)
    assert result["best"]["dim"] == 2
    assert result["members"][result["best_member"]]["rows"] == 320


@pytest.mark.parametrize(
    ("values", "fields", "cause"),
    [
        (sheet(1, rows=3), {}, "Too few rows"),
        (np.tile(sheet(1, rows=3), (9, 1)), {}, "has 3 that differ"),
        (np.ones((9, 3)), {}, "constant"),
        (sheet(1), {"dims": [9]}, "more than the 8"),
        (sheet(1), {"kernels": ["rbf+cubic"]}, 'Unknown kernel "cubic"'),
        (sheet(1), {"dimz": [1]}, "dimz"),
        (sheet(1), {"dims": [0, 1], "latent_prior": "scale_free"}, "improper"),
        (sheet(1), {"kernel_prior": {"periodic": 2}}, "not in"),
    ],
)
def test_bad_input_names_its_cause(values, fields, cause):
    with pytest.raises(InputError, match=cause):
        check_job(parse_spec(fields), data_of(values))


def test_observations_multiply_the_posterior():
    cells = [
        {"kernel": "rbf", "dim": dim, "evidence_probability": p, "thinner_shares": {}}
        for dim, p in ((1, 0.8), (2, 0.2))
    ]
    after = running_posterior({"cells": cells}, np.log([1.0, 12.0]) - 5000)
    assert after["dimension_posterior"] == pytest.approx({"1": 0.25, "2": 0.75})


def test_a_sphere_keeps_two_dims_however_well_three_predict_it():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(150, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    result = run(
        points @ rng.normal(size=(3, 8)), dims=[2, 3], kernels=["rbf", "linear"], iterations=40
    )
    totals = np.array([1000.0 * (cell["dim"] == 3) for cell in result["cells"]])
    assert running_posterior(result, totals)["best"]["dim"] == result["best"]["dim"] == 2
    at_first = running_posterior(result, 0 * totals)["dimension_posterior"]
    assert at_first == pytest.approx(result["dimension_posterior"])


def test_records_keep_arrays_whatever_their_layout():
    array = np.arange(6.0).reshape(2, 3)
    packed = records.dumps({"a": [np.asfortranarray(array), np.int64(3)]})
    assert packed == records.dumps({"a": (array, 3)})
    np.testing.assert_array_equal(records.loads(packed)["a"][0], array)


@pytest.mark.parametrize("start", ["unrolled_isomap", "unrolled_spectral"])
def test_a_curl_in_the_dim_above_is_unrolled(start):
    rng = np.random.default_rng(0)
    turn = rng.permutation(np.linspace(0, 1.8 * np.pi, 80))
    curl = np.c_[np.cos(turn), np.sin(turn)]
    values = curl @ rng.normal(size=(2, 6)) + 0.05 * rng.normal(size=(80, 6))
    subsample = {"scaling": vars(fit_scaling(values, "standard")), "rows": np.arange(80)}
    parent = vars(starting_fit(values, curl, "rbf", 10))
    trained = train_member(data_of(values), subsample, "rbf", 1, start, parent, 10, False, 40, 0)
    assert abs(spearmanr(trained["fit"].mean[:, 0], turn).statistic) > 0.99


def test_a_lead_counts_for_less_on_a_table_with_more_structure():
    def chance_of_the_leader(noise_evidence):
        cells = [
            Cell(
                "rbf",
                dim,
                polished={"noise_evidence": noise_evidence},
                estimate={"log_evidence": evidence, "standard_error": 1.0},
            )
            for dim, evidence in ((7, 0.0), (8, -40.0))
        ]
        return evidence_probabilities(parse_spec({}), cells)[0]

    assert chance_of_the_leader(-300) > 0.99
    assert 0.55 < chance_of_the_leader(-10_000) < 0.8
