"""A head, two workers and the service on separate hosts, which share no folder."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.service.harness import QUICK_MCMC, curve_csv, wait_until
from tests.service.hosts import ISOLATED, Deployment, can_isolate


def cut_a_worker_off_and_bring_it_back(folder):
    with Deployment(folder) as deployment:
        deployment.start()
        service, lost = deployment.service, deployment.workers[0]
        spec = {"dataset_id": service.upload(curve_csv()), **QUICK_MCMC, "chains": 4}
        expected = service.result(service.submit(**spec))
        wait_until(lambda: len(service.actors(state="idle")) == 2, "both actors")
        assert not list(service.data_dir.iterdir())  # only the service's host sees the store

        lost.host.cut_off()
        began = time.monotonic()
        job = service.submit(**spec)
        wait_until(lambda: lost.host.address not in deployment.addresses_with_cpus(), "the loss")
        print(f"The silent node was noticed after {time.monotonic() - began:.0f} s")
        assert service.result(job) == expected
        assert service.metric('engplvm_tasks_total{outcome="interrupted"}') >= 1

        lost.host.reconnect()
        began = time.monotonic()
        wait_until(lambda: deployment.revive() or len(service.actors(state="idle")) == 2, "it")
        print(f"It had an actor again {time.monotonic() - began:.0f} s after it was reconnected")
        assert service.result(service.submit(**spec)) == expected


def test_a_worker_is_cut_off_and_comes_back_and_the_result_is_the_same(tmp_path):
    if not can_isolate():
        pytest.skip("This user cannot make network namespaces")
    subprocess.run(
        [*ISOLATED, sys.executable, "-m", "tests.service.test_hosts", tmp_path], check=True
    )


if __name__ == "__main__":
    cut_a_worker_off_and_bring_it_back(Path(sys.argv[1]))
