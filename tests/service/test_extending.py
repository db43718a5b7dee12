"""Jobs that grow others, and jobs cut short."""

from itertools import accumulate

import pytest

from engplvm.specs import parse_spec
from engplvm_services.extending import extended_spec
from engplvm_services.time_left import EndEstimate
from tests.service.harness import QUICK_ENSEMBLE, curve_csv


@pytest.mark.parametrize(
    ("parent", "given", "grown"),
    [
        ({"kernels": ["rbf"]}, {"kernels": ["linear", "rbf"]}, {"kernels": ["rbf", "linear"]}),
        ({"dims": [1, 3]}, {"dims": [2]}, {"dims": [1, 2, 3]}),
        ({}, {"dims": [5]}, {"dims": [0, 1, 5]}),
        ({"dims": [1]}, {"dims": None}, {"dims": None}),
        ({"starts": 4}, {"starts": 2}, {"starts": 4}),
        ({"starts": ["pca"]}, {"starts": ["random", "pca"]}, {"starts": ["pca", "random"]}),
        ({"starts": 1}, {"starts": ["random"]}, {"starts": ["pca", "random"]}),
        ({"repeats": 2}, {"repeats": 5}, {"repeats": 5}),
        ({"repeats": 5}, {"repeats": 2}, {"repeats": 5}),
        ({"ignore": ["a"]}, {"ignore": [], "include": []}, {"ignore": ["a"]}),
        ({}, {"repeats": 4}, {"repeats": 8}),
        ({"seed": 3, "label": "x"}, {"iterations": 9}, {"seed": 3, "label": "x", "iterations": 9}),
    ],
)
def test_specs_grow(parent, given, grown):
    result = {"cells": [{"dim": 0}, {"dim": 1}], "repeats": 8}
    assert extended_spec(parse_spec(given), parse_spec(parent), result) == parse_spec(grown)


def test_extending_trains_only_what_is_new(service, dataset, ensemble_job):
    before = service.result(ensemble_job)
    same = service.submit(extends=ensemble_job)
    assert service.result(same) == before
    assert service.job(same)["reused_tasks"] == service.job(same)["progress"]["total"]

    grown = service.submit(extends=same, dims=[3], starts=2)
    spec = {**QUICK_ENSEMBLE, "label": "side", "dims": [1, 2, 3], "starts": 2}
    assert service.result(grown) == service.result(service.submit(dataset_id=dataset, **spec))
    status = service.job(grown)
    assert 2 <= status["reused_tasks"] < status["progress"]["total"]
    assert service.result(ensemble_job) == before


def test_extending_cannot_change_the_data(service, ensemble_job, mcmc_job):
    for change, cause in [
        ({"dataset_id": service.upload(curve_csv(seed=1))}, "dataset_id"),
        ({"ignore": ["a"]}, "ignore"),
        ({"label": None}, "label"),
        ({"target": "a"}, "target"),
        ({"time": "a"}, "time"),
        ({"size_factor": "none"}, "size_factor"),
        ({"extends": mcmc_job}, "gp_mcmc"),
    ]:
        response = service.http.post("/v1/jobs", json={"extends": ensemble_job, **change})
        assert response.status_code == 422 and cause in response.json()["detail"]


def test_the_same_columns_may_be_spelt_another_way(service, ensemble_job):
    same = service.submit(extends=ensemble_job, id_column="id", include=["a"])
    assert service.result(same)["cells"] == service.result(ensemble_job)["cells"]


def test_a_time_limit_returns_the_best_answer_so_far(service, dataset):
    job = service.submit(dataset_id=dataset, dims=[1, 2], starts=200, time_limit=0.5)
    result = service.result(job)
    assert result["partial"] and result["best"]["dim"] in (1, 2)
    assert service.job(job)["partial"]


@pytest.mark.parametrize(
    ("seconds", "settles"),
    [([1] * 104, True), ([0.05] * 20 + [1] * 84, True), (range(1, 105), False)],
)
def test_the_time_left_is_withheld_until_it_is_about_right(seconds, settles):
    estimate, told = EndEstimate(), {}
    for done, elapsed in enumerate(accumulate(seconds), start=1):
        if left := estimate.seconds_left(elapsed, done, len(seconds) - done):
            told[done] = left / (sum(seconds) - elapsed)
    assert bool(told) == settles
    assert all(done > 30 and 0.6 < ratio < 1.5 for done, ratio in told.items())
