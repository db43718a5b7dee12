"""What finished jobs answer."""

import io
import json
from threading import Timer

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from engplvm import jobs
from engplvm.runtime import local
from engplvm.specs import parse_spec
from engplvm.tables import read_table, training_rows
from engplvm_api import schemas
from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv, is_alive, wait_until

NEW_ROWS = curve_csv(30, seed=1)


def test_results_are_as_documented(service, ensemble_job, mcmc_job):
    result = schemas.EnsembleResult(**service.result(ensemble_job))
    assert sum(result.dimension_posterior.values()) == pytest.approx(1)
    assert result.layout["features"] == ["a", "b", "c", "d"]
    assert schemas.McmcResult(**service.result(mcmc_job)).layout["label"] == "side"
    progress = service.job(ensemble_job)["progress"]
    assert progress["done"] == progress["total"] > 0


def test_the_service_gives_the_answer_of_the_library(service, mcmc_job):
    spec = parse_spec(QUICK_MCMC)
    data, _, _ = training_rows(read_table(curve_csv()), spec)
    expected = local.run_search(jobs.start_search(spec, data), data)["result"]
    assert service.result(mcmc_job)["parameters"] == json.loads(json.dumps(expected["parameters"]))


@pytest.mark.parametrize("kind", ["ensemble_job", "mcmc_job"])
def test_new_rows_are_classified(service, request, kind):
    path = f"/v1/jobs/{request.getfixturevalue(kind)}/predictions"
    truth = pd.read_csv(io.BytesIO(NEW_ROWS), dtype={"id": str})
    rows = schemas.Rows(**service.post(path, content=NEW_ROWS)).rows
    assert [row.id for row in rows] == list(truth["id"])
    assert np.mean([row.label for row in rows] == truth["side"]) >= 0.85
    one = truth[["d", "c", "b", "a"]].iloc[[7]].to_dict("records")
    [alone] = service.post(path, json=one)["rows"]
    assert alone["probabilities"] == pytest.approx(rows[7].probabilities, abs=1e-6)
    first = service.post(path, content=NEW_ROWS, params={"limit": 2})
    assert (len(first["rows"]), first["total"]) == (2, 30)
    lacking = service.http.post(path, json=[{"a": 1, "b": 1, "d": 1}])
    assert lacking.status_code == 422 and '"c"' in lacking.json()["detail"]


@pytest.mark.parametrize("table", ["embedding", "rows"])
def test_pages_and_csv_hold_the_same_rows(service, ensemble_job, table):
    path = f"/v1/jobs/{ensemble_job}/{table}"
    rows = service.get(path)["rows"]
    assert [row["id"] for row in rows] == [f"{row:03}" for row in range(40)]
    pages = [service.get(path, offset=offset, limit=15) for offset in range(0, 60, 15)]
    assert [row for page in pages for row in page["rows"]] == rows
    assert {page["total"] for page in pages} == {40}
    csv = service.http.get(path, headers={"Accept": "text/csv"})
    assert csv.headers["content-type"].startswith("text/csv")
    latent = pd.read_csv(io.BytesIO(csv.content))["latent_1"]
    np.testing.assert_allclose(latent, [row["latent"][0] for row in rows])


def test_decoding_the_embedding_gives_the_table_back(service, ensemble_job):
    latents = [row["latent"] for row in service.get(f"/v1/jobs/{ensemble_job}/embedding")["rows"]]
    path = f"/v1/jobs/{ensemble_job}/decodings"
    decoded = [row["values"]["a"] for row in service.post(path, json={"latents": latents})["rows"]]
    assert np.corrcoef(decoded, pd.read_csv(io.BytesIO(curve_csv()))["a"])[0, 1] > 0.9
    for wrong in ([[0.0] * 7], [[0.0], [0.0, 0.0]]):
        assert service.http.post(path, json={"latents": wrong}).status_code == 422
    refused = service.http.post(path, json={"latents": [[None, None]] * 1000})
    assert refused.json()["detail"].count("latents.") == 1


def test_samples_have_normalised_weights(service, ensemble_job):
    path = f"/v1/jobs/{ensemble_job}/samples"
    samples = schemas.Samples(**service.get(path, kernel="rbf", dim=2))
    assert np.shape(samples.draws) == (len(samples.log_weights), len(samples.ids), 2)
    assert logsumexp(samples.log_weights) == pytest.approx(0, abs=1e-9)
    assert service.http.get(path, params={"dim": 4}).status_code == 422


def test_downloads_open(service, ensemble_job, mcmc_job):
    members = f"/v1/jobs/{ensemble_job}/members"
    assert np.load(io.BytesIO(service.http.get(f"{members}/0").content)).files
    assert service.http.get(f"{members}/999").status_code == 422
    assert service.http.get(f"/v1/jobs/{mcmc_job}/draws").content.startswith((b"\x89HDF", b"CDF"))
    for job in (ensemble_job, mcmc_job):
        assert service.get(f"/v1/jobs/{job}/views")
        assert "<html" in service.http.get(f"/v1/jobs/{job}/report").text


def test_observations_add_up_once_and_leave_the_result_alone(service, dataset):
    whole, pieces = (service.submit(dataset_id=dataset, **QUICK_ENSEMBLE) for _ in range(2))
    result = service.result(pieces)
    service.result(whole)
    path = f"/v1/jobs/{pieces}/observations"
    assert service.get(path)["dimension_posterior"] == pytest.approx(result["dimension_posterior"])

    header, *lines = NEW_ROWS.splitlines(keepends=True)
    first = {"content": b"".join([header, *lines[:10]]), "headers": {"Idempotency-Key": "first"}}
    after_first = service.post(path, **first)
    after_both = service.post(path, content=b"".join([header, *lines[10:]]))
    assert service.post(path, **first) == after_first
    assert service.http.post(path, content=NEW_ROWS, headers=first["headers"]).status_code == 422

    at_once = service.post(f"/v1/jobs/{whole}/observations", content=b"".join(lines))
    assert "matched by position" in at_once["notes"][0] and not after_both["notes"]
    log = service.get(path)
    assert [batch["rows"] for batch in log["batches"]] == [10, 30]
    assert log["cells"] == after_both["cells"]
    for cell, expected in zip(log["cells"], at_once["cells"], strict=True):
        assert cell["log_likelihood"] == pytest.approx(expected["log_likelihood"])
    assert service.result(pieces) == result


def test_slow_mcmc_predictions_leave_the_resident_predictor_free(service, dataset, mcmc_job):
    quick = min(service.find("predictor.process"), key=lambda process: process.create_time())
    quick.suspend()
    try:
        assert service.post(f"/v1/jobs/{mcmc_job}/predictions", content=curve_csv(1))["rows"]
    finally:
        quick.resume()


def test_a_row_is_answered_while_bulk_work_and_training_are_stuck(service, ensemble_job):
    service.get(f"/v1/jobs/{ensemble_job}/rows")
    quick, *bulk = sorted(service.find("predictor.process"), key=lambda p: p.create_time())
    stuck = [*bulk, *service.find("ray::Worker")]
    assert bulk
    for process in stuck:
        process.suspend()
    try:
        assert service.post(f"/v1/jobs/{ensemble_job}/predictions", content=curve_csv(1))["rows"]
    finally:
        for process in stuck:
            process.resume()

    for process in (quick, *bulk):
        process.kill()
        wait_until(lambda process=process: not is_alive(process))
    assert service.post(f"/v1/jobs/{ensemble_job}/predictions", content=curve_csv(1))["rows"]


def test_a_request_that_a_dying_predictor_never_read_is_answered(service, ensemble_job):
    path = f"/v1/jobs/{ensemble_job}/predictions"
    expected = service.post(path, content=curve_csv(1))
    for process in service.find("predictor.process"):
        process.suspend()
        Timer(1, process.kill).start()
    assert service.post(path, content=curve_csv(1)) == expected
