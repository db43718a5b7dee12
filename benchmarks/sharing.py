"""What a large table costs each worker, and what large tasks cost the aggregator.

A made-up plan goes through the real aggregator, Ray and the local pool. Its tasks read every value
and report their worker's memory, so no model's own needs are counted.
"""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import scipy.sparse

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.runtime.calls import gather, need
from engplvm.runtime.local import run_search
from engplvm.runtime.search import Search

WORKERS = 2
LARGE_TASKS, LARGE_BYTES = 50, 8 * 10**6


def read_all(data: TrainingData, index: int) -> tuple[float, float]:
    """Their sum, and the megabytes that this worker holds beyond what it maps."""
    stored = data.values.stored
    total = float((stored.data if data.values.is_sparse else stored).sum())
    if data.values.is_sparse:
        stored.indices.sum()
    # A forked worker's pages are its own once it alone has them. Ray's lie in a shared file.
    maps = psutil.Process().memory_maps()
    return total, sum(part.private_dirty for part in maps if "plasma" not in part.path) / 1e6


def echo(data: TrainingData, numbers: Array) -> Array:
    return numbers


def memory_plan(_status):
    reports = yield from gather(need(read_all, "read")(index) for index in range(2 * WORKERS))
    return {"kind": "ensemble", "result": {"reports": reports}, "model": {}}


def large_tasks_plan(_status):
    arrays = (np.full(LARGE_BYTES // 8, float(index)) for index in range(LARGE_TASKS))
    yield from gather(need(echo, "echo")(numbers) for numbers in arrays)
    return {"kind": "ensemble", "result": {}, "model": {}}


def on_ray(jobs):
    """For each (plan, data): the result, and the CPU seconds of the service and of its driver."""
    from engplvm_services import active_job
    from engplvm_services.service import Service
    from engplvm_services.settings import Settings
    from tests.service.harness import wait_until

    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {"PYTHONPATH": os.pathsep.join(paths), "RAY_worker_niceness": "0"}
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, environment):
        service = Service(Path(folder), Settings(warm_start=False), WORKERS, None)
        service.start()
        try:
            store = service.store
            wait_until(lambda: service.cluster_status()["connected"])
            [driver] = [p for p in psutil.Process().children() if "driver" in str(p.cmdline())]
            dataset = store.add_dataset(None, b"", {"rows": 0, "columns": []})
            fields = {"dataset_id": dataset, "data_digest": "", "request_digest": ""}
            spec = {"kind": "gp_mcmc"}  # so that the actors import no TensorFlow
            for plan, data in jobs:
                rows = records.dumps({"layout": {}})
                job = store.add_job(records.dumps(data), rows, spec=spec, **fields)
                before = np.array([time.process_time(), sum(driver.cpu_times()[:2])])
                with mock.patch.object(active_job, "start_search", return_value=Search(plan)):
                    service.jobs._aggregator.submit(job)
                    wait_until(lambda job=job: store.job(job)["finished_at"])
                assert store.job(job)["state"] == "succeeded", store.job(job)["error"]
                spent = np.array([time.process_time(), sum(driver.cpu_times()[:2])]) - before
                yield json.loads(store.job_files(job).result.read_bytes()), spent
        finally:
            service.stop()


def dense(rows, columns):
    return TrainingData(Matrix(np.ones((rows, columns))), [f"y{d}" for d in range(columns)])


def sparse(rows, columns, a_row):
    indices = np.tile(np.arange(a_row, dtype=np.int32), rows)
    parts = np.ones(rows * a_row), indices, np.arange(rows + 1, dtype=np.int32) * a_row
    stored = scipy.sparse.csr_array(parts, shape=(rows, columns))
    return TrainingData(Matrix(stored), [f"y{d}" for d in range(columns)])


def main():
    from benchmarks.support import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short run, to check the set-up")
    shrink = 100 if parser.parse_args().quick else 1
    tables = {
        "one value": dense(1, 1),
        f"{10**6 // shrink:,} x 50": dense(10**6 // shrink, 50),
        f"{50_000 // shrink:,} x 20,000, 5% stored": sparse(50_000 // shrink, 20_000, 1000),
    }
    jobs = [(memory_plan, data) for data in tables.values()]
    *remote, (_, spent) = on_ray([*jobs, (large_tasks_plan, dense(1, 1))])
    rows = []
    for (name, data), (result, _) in zip(tables.items(), remote, strict=True):
        local = run_search(Search(memory_plan), data, workers=WORKERS)["result"]
        own = [max(megabytes for _, megabytes in each["reports"]) for each in (result, local)]
        rows.append([name, *(f"{size:,.0f}" for size in (data.values.nbytes / 1e6, *own))])
    print_table(["Table", "Its MB", "An actor's own MB", "A local worker's own MB"], rows)
    service, driver = 1000 * spent / LARGE_TASKS
    print(
        f"A task with {LARGE_BYTES // 10**6} MB of arguments and as much of result takes "
        f"{service:.0f} ms of CPU in the service and {driver:.0f} ms in its driver."
    )


if __name__ == "__main__":
    from benchmarks import sharing  # workers find a task's function by its module's name

    sharing.main()
