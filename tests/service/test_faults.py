"""A service with Ray embedded, through the death of each of its parts."""

import resource
import subprocess
from pathlib import Path

import pytest

from tests.service.harness import (
    LONGER_ENSEMBLE,
    PATIENCE,
    QUICK_MCMC,
    Service,
    addresses_in_use,
    curve_csv,
    is_alive,
    wait_until,
)

ENDLESS = {**QUICK_MCMC, "chains": 1, "draws": 20_000}
MANY_CHAINS = {**QUICK_MCMC, "chains": 8, "draws": 100}
LIMITS = {
    "ENGPLVM_MAX_UPLOAD_MB": "1",
    "ENGPLVM_MAX_QUEUED_JOBS": "2",
    "ENGPLVM_MAX_GRID_MEMBERS": "100",
    "ENGPLVM_MAX_WORKER_MEMORY_MB": "1500",
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """In place of the shared one, which must not be harmed."""
    service = Service(tmp_path_factory.mktemp("faults"), "--workers", 1, **LIMITS)
    # No job succeeds if an actor takes a user's file for a library.
    service.working_folder = tmp_path_factory.mktemp("analyst")
    for library in ("tree", "cattrs", "numba"):
        (service.working_folder / f"{library}.py").write_text("raise SystemExit")
    with service:
        yield service


def start_endless(service):
    return service.submit(dataset_id=service.upload(curve_csv(400)), **ENDLESS)


def busy_actor(service, job, other_than=()):
    def find():
        pids = {actor["pid"] for actor in service.actors(job_id=job)} - set(other_than)
        return next((process for process in service.family() if process.pid in pids), None)

    return wait_until(find, "an actor to take the job")


def test_it_listens_on_loopback_only_and_serves_without_the_heavy_libraries(service):
    job = start_endless(service)
    actor = busy_actor(service, job)
    assert service.find("gcs_server") and service.find("raylet")
    assert addresses_in_use(service.family()) == {"127.0.0.1"}
    [driver] = service.find("engplvm_workers.driver")
    assert Path(driver.environ()["HOME"], "ray_bootstrap_config.yaml").read_text() == "{}"
    assert Path(actor.environ()["HOME"]).stat().st_mode & 0o777 == 0o700
    loaded = " ".join(library.path for library in service.family()[0].memory_maps())
    assert "/numpy/" in loaded
    assert not [name for name in ("/ray/", "/tensorflow/", "/sklearn/") if name in loaded]
    service.post(f"/v1/jobs/{job}/cancel")


def test_cancelling_frees_a_worker_that_would_never_return(service):
    job = start_endless(service)
    actor = busy_actor(service, job)
    actor.suspend()
    assert service.http.delete(f"/v1/jobs/{job}").status_code == 409
    assert service.http.get(f"/v1/jobs/{job}/result").status_code == 409
    assert service.post(f"/v1/jobs/{job}/cancel")["state"] == "cancelled"
    wait_until(lambda: not service.actors(state="busy"))
    wait_until(lambda: not is_alive(actor))
    assert service.post(f"/v1/jobs/{job}/cancel")["state"] == "cancelled"


def test_a_task_that_keeps_killing_its_worker_is_given_up(service):
    job = start_endless(service)
    killed = []
    for _ in range(3):
        assert service.job(job)["state"] in ("queued", "running")
        actor = busy_actor(service, job, other_than=killed)
        actor.kill()
        killed.append(actor.pid)
    status = service.ended(job)
    assert status["state"] == "failed" and "died 3 times" in status["error"]


def test_a_job_fails_with_the_cause_when_no_actor_can_start(tmp_path):
    # Ray's memory monitor takes the machine for full, and kills its own workers only.
    always_full = {"RAY_memory_usage_threshold": "0.001", "RAY_memory_monitor_refresh_ms": "20"}
    with Service(tmp_path, "--workers", 1, **always_full) as service:
        status = service.ended(service.submit(dataset_id=service.upload(curve_csv())))
    assert status["state"] == "failed" and "low on memory" in status["error"]


def test_limits_are_refused_by_name(service):
    dataset = service.upload(curve_csv())
    for request, status, cause in [
        ({"url": "/v1/datasets", "content": b"1\n" * 10**6}, 413, "1 MB"),
        ({"url": "/v1/datasets", "files": {"file": b"1\n" * 10**6}}, 413, "1 MB"),
        ({"url": "/v1/datasets", "content": iter([b"1\n" * 10**5] * 10)}, 413, "1 MB"),
        ({"url": "/v1/jobs", "json": {"dataset_id": dataset, "starts": 200}}, 422, "grid"),
    ]:
        response = service.http.post(**request)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    jobs = [start_endless(service) for _ in range(2)]
    response = service.http.post("/v1/jobs", json={"dataset_id": dataset})
    assert response.status_code == 429 and response.headers["retry-after"]
    for job in jobs:
        service.post(f"/v1/jobs/{job}/cancel")


def test_a_second_service_on_the_same_folder_is_refused(service):
    second = subprocess.run(service.command, capture_output=True, text=True, timeout=PATIENCE)
    assert second.returncode != 0
    assert "Another engplvm service" in second.stderr and "Traceback" not in second.stderr


def test_a_disk_that_takes_nothing_fails_the_job_and_not_the_service(service):
    dataset = service.upload(curve_csv())
    job = service.submit(dataset_id=dataset, **MANY_CHAINS)
    service.under_way(job, tasks=1)
    server = service.family()[0]
    limits = server.rlimit(resource.RLIMIT_FSIZE)
    server.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        status = service.ended(job)
        assert status["state"] == "failed" and "disk" in status["error"]
        assert service.http.post("/v1/datasets", content=curve_csv()).status_code == 507
    finally:
        server.rlimit(resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: job in str(service.get("/v1/jobs", state="failed")), "it to be recorded")
    assert not list(service.data_dir.rglob("*.partial"))
    assert service.result(service.submit(dataset_id=dataset, **QUICK_MCMC))


def test_the_death_of_an_actor_and_of_the_head_changes_nothing(service):
    spec = {"dataset_id": service.upload(curve_csv()), **MANY_CHAINS}
    expected = service.result(service.submit(**spec))
    job = service.submit(**spec)
    busy_actor(service, job).kill()
    service.under_way(job, service.job(job)["progress"]["done"] + 2)
    ray = service.find("engplvm_workers.driver")[0].children(recursive=True)
    service.find("gcs_server")[0].kill()
    wait_until(lambda: not any(map(is_alive, ray)), "the old Ray to end")
    assert service.result(job) == expected
    assert service.metric("engplvm_driver_restarts_total") == 1


def test_one_seed_gives_one_answer_across_a_crash_and_with_one_worker_or_two(service):
    spec = {"dataset_id": service.upload(curve_csv()), **LONGER_ENSEMBLE}
    first = service.submit(**spec)
    expected = service.result(first)

    job = service.submit(**spec)
    done = service.under_way(job, tasks=5)["progress"]["done"]
    family = service.family()
    home = Path(service.find("engplvm_workers.driver")[0].environ()["HOME"])
    service.kill()
    wait_until(lambda: not any(map(is_alive, family)), "no process to outlive the service")
    assert not home.exists()

    service.command += ["--workers", "2"]
    service.environment["ENGPLVM_IDLE_SECONDS"] = "3"
    service.start()
    assert service.result(job) == service.result(first) == expected
    assert service.job(job)["reused_tasks"] >= done
    assert service.result(service.submit(**spec)) == expected
    wait_until(lambda: not service.actors(), "idle actors to be released")

    family = service.family()
    service.stop()
    wait_until(lambda: not any(map(is_alive, family)), "no process to outlive the service")
