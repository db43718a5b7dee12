"""The search over cells, on small tables whose answer is known."""

import random

import numpy as np
import pytest

from engplvm.ensemble.prepare import prepare_table
from engplvm.ensemble.sequential import running_posterior
from engplvm.errors import InputError
from engplvm.jobs import check_job
from engplvm.runtime import records, tasks
from engplvm.runtime.search import SearchFailed
from engplvm.runtime.tasks import Failure, execute
from engplvm.specs import parse_spec
from tests.ensemble.searches import SMALL, codes, data_of, remembering, run, sheet


@pytest.mark.parametrize("dim", [1, 2])
def test_default_search_finds_the_dim(dim):
    result = run(sheet(dim))
    assert result["dimension_posterior"][str(dim)] > 0.8
    assert result["shape"] == "curved"
    assert codes(result) == []
    best = max(result["cells"], key=lambda cell: cell["probability"])
    first, second = best["generations"]
    assert second["log_evidence"] > first["log_evidence"] - 3
    if best["estimator"] != "bridged":
        assert (best["log_evidence"], best["ess"]) == (second["log_evidence"], second["ess"])
        assert best["standard_error"] >= second["standard_error"]
    assert result["main_dims"] == dim and result["repeats"] >= 4
    assert result["dimension_profile"][dim - 1]["explained"] > 0.6
    assert sum(member["weight"] for member in result["members"]) == pytest.approx(1, abs=0.01)


def test_gaps_units_repeats_constants_and_strays_leave_the_dim_alone():
    values, rng = sheet(2, rows=90, columns=10), np.random.default_rng(1)
    values[rng.random(values.shape) < 0.1] = np.nan
    values[7], values[9] = 30 * rng.normal(size=10), np.nan
    values = np.column_stack([values * np.geomspace(1e-9, 1e9, 10), np.ones(90)])
    result = run(np.vstack([values, values[20:50]]), kernels=["rbf"], iterations=150)
    assert result["best"]["dim"] == 2
    assert result["scored_rows"] == 88
    assert result["warnings"][0]["rows"] == [7]


def test_noise_has_dim_0():
    result = run(np.random.default_rng(0).normal(size=(60, 5)), kernels=["rbf"], iterations=60)
    assert (result["best"]["dim"], result["shape"]) == (0, "noise")


def test_a_linear_table_climbs_past_the_first_rung_and_is_called_linear():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, 4)) @ rng.normal(size=(4, 12)) + 0.1 * rng.normal(size=(50, 12))
    result = run(values, kernels=["rbf", "linear"], iterations=80)
    assert result["best"] == {"dim": 4, "kernel": "linear"}
    assert "close to linear" in result["summary"]


def test_clusters_are_named_as_such():
    rng = np.random.default_rng(0)
    values = 4 * rng.normal(size=(3, 6))[np.arange(60) % 3] + 0.4 * rng.normal(size=(60, 6))
    assert "3 separate clusters" in run(values, starts=1, **SMALL)["summary"]


def test_a_best_dim_at_the_edge_is_flagged():
    assert "dim_at_edge" in codes(run(sheet(3, columns=12), starts=2, **SMALL))


def test_the_order_in_which_tasks_end_changes_nothing():
    done = {}
    remembered = remembering(done)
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
        survives = task.label.startswith(("prepare", "describe"))
        return execute(task, data) if survives else Failure("Boom.")

    with pytest.raises(SearchFailed, match="Boom"):
        run(sheet(1, rows=40), run_task=without_members)


def test_a_collapsed_member_is_tried_again():
    noise = np.random.default_rng(0).normal(size=(40, 12))
    members = run(noise, dims=[1], kernels=["rbf"], starts=["pca"])["members"]
    assert "Started again" in members[0]["message"]


@pytest.mark.parametrize("stop_after", [1, 3, 12, 25])
def test_a_time_limit_gives_a_marked_answer(stop_after):
    result = run(sheet(1, rows=30), stop_after=stop_after, iterations=50)
    assert result["partial"]
    assert result["dimension_profile"] or "%" not in result["summary"]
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


def test_a_key_changes_with_the_version_of_the_method(monkeypatch):
    def key():
        return tasks.task_for(prepare_table, "", False, ("standard", [], True, 0), {}).key

    before = key()
    monkeypatch.setattr(tasks, "METHOD_VERSION", tasks.METHOD_VERSION + 1)
    assert key() != before
