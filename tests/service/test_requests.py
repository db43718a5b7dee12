"""What the API accepts and refuses."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from engplvm_api import schemas
from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def test_only_the_health_check_answers_without_the_token(service, ensemble_job, dataset):
    paths = service.get("/openapi.json")["paths"]
    assert len(paths) > 15
    for path, operations in paths.items():
        url = service.url + path.format(job_id=ensemble_job, dataset_id=dataset, index=0)
        for method in operations:
            for sent in ["", "Bearer", "Bearer wrong", f"Basic {service.token}", "Bearer é"]:
                headers = {"Authorization": sent.encode()} if sent else {}
                response = httpx.request(method, url, headers=headers, trust_env=False)
                assert response.status_code == (200 if path == "/healthz" else 401), (method, path)


def test_the_token_and_the_data_are_for_their_owner_only(service, ensemble_job):
    assert (service.data_dir / "token").stat().st_mode & 0o777 == 0o600
    for path in service.data_dir.rglob("*"):
        assert path.name == "lock" or not path.stat().st_mode & 0o077, path
    assert service.token not in service.log.read_text()


def test_the_docs_page_loads_nothing_from_elsewhere(service):
    links = re.findall(r'(?:src|href)="([^"]+)"', service.http.get("/docs").text)
    assert len(links) >= 2
    assert all(link.startswith("/") and service.http.get(link).is_success for link in links)


def test_raw_and_multipart_uploads_read_alike(service):
    response = service.http.post("/v1/datasets", content=curve_csv(), params={"name": "é <b>"})
    assert response.status_code == 201
    raw = service.get(response.headers["location"])
    assert raw == response.json() == schemas.Dataset(**raw).model_dump(mode="json")
    assert (raw["rows"], raw["name"]) == (40, "é <b>")
    multipart = service.post("/v1/datasets", files={"file": ("curve.csv", curve_csv())})
    assert (multipart["columns"], multipart["name"]) == (raw["columns"], "curve.csv")


def test_options_in_a_form_are_refused_and_not_ignored(service):
    response = service.http.post("/v1/datasets", files={"file": b"a\n1"}, data={"decimal": ","})
    assert "query string" in refusal(response, 422)
    misspelt = service.http.post("/v1/datasets", content=b"a\n1", params={"decimals": ","})
    assert "decimals" in refusal(misspelt, 422)


def test_roles_can_be_previewed(service, dataset):
    columns = service.get(f"/v1/datasets/{dataset}", label="side", ignore=["a", "b"])["columns"]
    roles = [column["role"] for column in columns]
    assert roles == ["id", "ignored", "ignored", "feature", "feature", "label"]


@pytest.mark.parametrize(
    ("table", "spec", "cause"),
    [
        (curve_csv(), {"kernel": "rbf"}, "kernel: Extra inputs"),
        (curve_csv(), {"kernels": ["gaussian-ish"]}, "gaussian-ish"),
        (curve_csv(), {"kind": "pca"}, "kind"),
        (curve_csv(), {"label": "colour"}, "colour"),
        (curve_csv(), {"dims": [9]}, "column"),
        (curve_csv(), {"dataset_id": None}, "dataset_id"),
        (curve_csv(), {"kind": "gp_mcmc"}, "label"),
        (curve_csv(rows=2), {}, "rows"),
        (curve_csv() + b"040,inf,1,1,1,left\n", {}, '"a"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_jobs_are_refused_by_cause_and_never_queued(service, table, spec, cause):
    dataset = service.upload(table)
    response = service.http.post("/v1/jobs", json={"dataset_id": dataset, **spec})
    assert cause in refusal(response, 422)
    assert service.http.delete(f"/v1/datasets/{dataset}").status_code == 204  # no job holds it


def test_bodies_that_are_not_specs(service):
    json = {"Content-Type": "application/json"}
    assert "not JSON" in refusal(service.http.post("/v1/jobs", content="{", headers=json), 422)
    form = service.http.post("/v1/jobs", data={"dataset_id": "x"})
    assert "application/json" in refusal(form, 415)
    assert "nothing" in refusal(service.http.post("/v1/jobs", json={"dataset_id": "nothing"}), 404)
    endless = service.http.post("/v1/jobs", content=iter([b" " * 10**6] * 6), headers=json)
    assert "5 MB" in refusal(endless, 413)


@pytest.mark.parametrize("field", ["kernel_prior", "column_types", None])
def test_a_huge_spec_is_refused_by_its_size(service, dataset, field):
    entries = {f"{index:x}": 1 for index in range(400_000)}
    spec = {"dataset_id": dataset} | ({field: entries} if field else entries)
    assert "which is the limit" in refusal(service.http.post("/v1/jobs", json=spec), 422)


def test_a_wrong_method_is_told_all_the_right_ones(service):
    for path, methods in [
        ("/v1/jobs", {"GET", "POST"}),
        ("/v1/jobs/any", {"GET", "PATCH", "DELETE"}),
        ("/static/style.css", {"GET", "HEAD"}),
    ]:
        response = service.http.put(path)
        assert (response.status_code, {*response.headers["allow"].split(", ")}) == (405, methods)


def test_an_idempotency_key_makes_one_job_even_in_a_race(service, dataset):
    def submit(seed):
        spec = {"dataset_id": dataset, "seed": seed, **QUICK_MCMC}
        return service.http.post("/v1/jobs", json=spec, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as threads:
        responses = list(threads.map(submit, [1] * 6))
    assert {response.status_code for response in responses} == {202}
    [location] = {response.headers["location"] for response in responses}
    assert service.get(location)["spec"]["seed"] == 1
    assert "Idempotency-Key" in refusal(submit(2), 422)


def test_an_idempotency_key_makes_one_dataset_even_in_a_race(service):
    def upload(seed):
        key = {"Idempotency-Key": "one upload"}
        return service.http.post("/v1/datasets", content=curve_csv(seed=seed), headers=key)

    with ThreadPoolExecutor(4) as threads:
        assert len({response.json()["id"] for response in threads.map(upload, [1] * 4)}) == 1
    assert "Idempotency-Key" in refusal(upload(2), 422)


def test_the_list_tells_jobs_apart(service, ensemble_job):
    child = service.submit(extends=ensemble_job, name=" again ")
    result = service.result(child)
    listed = {job["id"]: job for job in service.get("/v1/jobs", limit=1000)["items"]}
    assert re.fullmatch(r"Job \d+", listed[ensemble_job]["name"])
    shown = [listed[child][field] for field in ("name", "seed", "parent_id", "partial")]
    assert shown == ["again", 0, ensemble_job, False]
    assert listed[child]["answer"] == result["best"] | {
        "summary": result["summary"],
        "probability": result["dimension_posterior"][str(result["best"]["dim"])],
    }
    assert service.http.patch(f"/v1/jobs/{child}", json={"name": "é <b>"}).is_success
    assert service.job(child)["name"] == "é <b>"


def test_a_job_deleted_while_it_is_read_is_not_found(service, dataset):
    job = service.submit(dataset_id=dataset, **QUICK_MCMC)
    service.result(job)
    shutil.rmtree(service.data_dir / "jobs" / job)  # as a delete does, just after the lookup
    for part in "result", "draws":
        assert "deleted" in refusal(service.http.get(f"/v1/jobs/{job}/{part}"), 404)
    assert service.http.delete(f"/v1/jobs/{job}").status_code == 204


def test_lists_are_paged_newest_first(service):
    ids = [service.upload(curve_csv(seed=seed)) for seed in range(3)]
    page = service.get("/v1/datasets", offset=1, limit=2)
    assert [dataset["id"] for dataset in page["items"]] == [ids[1], ids[0]]
    assert page["total"] == len(service.get("/v1/datasets", limit=1000)["items"])


def test_deleting_leaves_no_trace(service):
    dataset = service.upload(curve_csv())
    job = service.submit(dataset_id=dataset, name="my fit", **QUICK_ENSEMBLE)
    service.result(job)
    service.post(f"/v1/jobs/{job}/observations", content=curve_csv(5))
    assert job in [item["id"] for item in service.get("/v1/jobs", state="succeeded")["items"]]
    assert '"my fit"' in refusal(service.http.delete(f"/v1/datasets/{dataset}"), 409)
    for path in [f"/v1/jobs/{job}", f"/v1/datasets/{dataset}"]:
        assert service.http.delete(path).status_code == 204
        refusal(service.http.get(path), 404)
    refusal(service.http.post(f"/v1/jobs/{job}/predictions", content=curve_csv(1)), 404)
    assert not {job, dataset} & {path.name for path in service.data_dir.rglob("*")}


def test_questions_for_the_other_kind_of_job(service, ensemble_job, mcmc_job):
    assert "gp_mcmc" in refusal(service.http.get(f"/v1/jobs/{ensemble_job}/draws"), 409)
    assert "ensemble" in refusal(service.http.get(f"/v1/jobs/{mcmc_job}/embedding"), 409)
    assert "succeeded" in refusal(service.http.post(f"/v1/jobs/{mcmc_job}/cancel"), 409)
