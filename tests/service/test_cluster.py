"""The entry points of docker-compose.yml, as a real cluster of local processes on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from engplvm_workers.environment import ray_environment
from tests.service.harness import (
    BIN,
    LONGER_ENSEMBLE,
    RayCluster,
    Service,
    addresses_in_use,
    curve_csv,
    wait_until,
)

ROOT = Path(__file__).parents[2]
COMPOSED = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
WATCH_AUTOSCALER = """
import json, os, sys, time
from ray._raylet import GcsClient
head = GcsClient(address=os.environ["ENGPLVM_RAY_ADDRESS"])
while not (report := head.internal_kv_get(b"__autoscaling_status", None)) or (
    str(bool(json.loads(report)["load_metrics_report"]["request_demand"])) != sys.argv[1]
):
    time.sleep(0.1)
"""


def wait_for_autoscaler(cluster, home, *, sees_demand):
    address = cluster.environment["ENGPLVM_RAY_ADDRESS"]
    environment = ray_environment(os.environ | cluster.environment, home, address)
    command = [sys.executable, "-c", WATCH_AUTOSCALER, str(sees_demand)]
    subprocess.run(command, env=environment, check=True, timeout=90)


def test_nodes_come_and_go_in_mid_job_and_the_result_is_the_same(tmp_path):
    with RayCluster(tmp_path) as cluster:
        cluster.environment["AUTOSCALER_UPDATE_INTERVAL_S"] = "1"
        head = cluster.add("head", COMPOSED["ray-head"]["command"])
        check, *arguments = COMPOSED["ray-head"]["healthcheck"]["test"][1:]
        subprocess.run([BIN / check, *arguments], env=head.environment, check=True)
        environment = cluster.environment | {
            "ENGPLVM_TOKEN": "from the environment",
            "ENGPLVM_DATA_DIR": str(tmp_path / "data"),
            "ENGPLVM_LISTEN_PORT": "0",
        }
        with Service(tmp_path, command=COMPOSED["api"]["command"], **environment) as service:
            spec = {"dataset_id": service.upload(curve_csv()), **LONGER_ENSEMBLE}
            undisturbed = service.submit(**spec)
            service.logged("Ray is ready")
            wait_for_autoscaler(cluster, tmp_path, sees_demand=True)
            assert service.job(undisturbed)["state"] == "queued"
            first = cluster.add("worker", COMPOSED["ray-worker"]["command"])
            expected = service.result(undisturbed)

            [actor] = service.actors()
            [process] = [process for process in first.family() if process.pid == actor["pid"]]
            job = service.submit(**spec)
            done = service.under_way(job)["progress"]["done"]
            process.suspend()  # it holds a task, so the job cannot end
            second = cluster.add("worker", COMPOSED["ray-worker"]["command"])
            service.under_way(job, done + 4)
            assert len({actor["node_id"] for actor in service.actors()}) == 2
            everyone = [p for part in (head, first, second, service) for p in part.family()]
            assert addresses_in_use(everyone) == {"127.0.0.1"}

            first.kill()
            assert service.result(job) == expected
            assert service.metric('engplvm_tasks_total{outcome="interrupted"}') >= 1
            wait_until(lambda: sum(n["cpus"] for n in service.get("/v1/cluster")["nodes"]) == 1)
            wait_for_autoscaler(cluster, tmp_path, sees_demand=False)

            second.kill()  # so that the next job waits
            service.submit(**spec)
            wait_for_autoscaler(cluster, tmp_path, sees_demand=True)
        wait_for_autoscaler(cluster, tmp_path, sees_demand=False)  # a stopped service withdraws it


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_the_compose_file_needs_its_secrets_and_publishes_one_port():
    def configure(**secrets):
        command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
        environment = {"PATH": os.environ["PATH"], **secrets}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert "RAY_AUTH_TOKEN" in configure(ENGPLVM_TOKEN="a").stderr
    assert "ENGPLVM_TOKEN" in configure(RAY_AUTH_TOKEN="b").stderr
    services = json.loads(configure(ENGPLVM_TOKEN="a", RAY_AUTH_TOKEN="b").stdout)["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [(port["host_ip"], port["target"]) for port in ports] == [("127.0.0.1", 8000)]
    assert all(service["healthcheck"] for service in services.values())


def test_a_node_gives_up_on_a_silent_head_and_on_no_other(monkeypatch):
    from engplvm_workers import raylets  # it starts no Ray

    monkeypatch.setattr(raylets, "_CALL_HEAD_SECONDS", 0)
    monkeypatch.setattr(raylets, "_SILENT_HEAD_SECONDS", 0.3)
    deaths = iter([[], [], [], [("raylet", None)]])
    with socket.create_server(("127.0.0.1", 0), backlog=3) as head:
        address = f"127.0.0.1:{head.getsockname()[1]}"
        node = SimpleNamespace(dead_processes=deaths.__next__)
        assert raylets.wait_for_end(node, address) == "Ray's raylet ended"
        # It accepts no call, so once its backlog is full, it answers none.
        assert "silent" in raylets.wait_for_end(SimpleNamespace(dead_processes=list), address)
