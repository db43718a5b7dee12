"""The processes that read tables and ask models: what they may spend, and when they stop."""

import io
import subprocess
import sys

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engplvm.tables import ReadOptions
from engplvm_services.errors import TooLarge
from engplvm_services.predictor.lane import Lane
from tests.service.harness import curve_csv, is_alive, wait_until

PARENT = """
import os, sys, time
from engplvm_workers.processes import Child
child = Child("tests.service.busy_child", dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)))
child.connection.recv()
print(child.pid, flush=True)
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("setting", "cause"), [("MEMORY_MB", "MB of memory"), ("SECONDS", " s, which is the limit")]
)
def test_a_small_file_that_unpacks_past_the_cap_is_refused(monkeypatch, setting, cause):
    monkeypatch.setenv(f"ENGPLVM_MAX_READ_{setting}", "30" if setting == "MEMORY_MB" else "0.05")
    content = io.BytesIO()
    table = pa.table({f"c{index}": np.full(10**6, 0.1) for index in range(20)})
    # The cap grows with the file, so this one has to stay at a few kilobytes.
    pq.write_table(table, content, write_statistics=False, max_rows_per_page=10**6)
    lane = Lane(1)
    try:
        with pytest.raises(TooLarge, match=cause):
            lane.submit("intake:read_dataset", content.getvalue(), ReadOptions()).result()
        monkeypatch.undo()
        _, description = lane.submit("intake:read_dataset", curve_csv(), ReadOptions()).result()
        assert description["rows"] == 40
    finally:
        lane.stop()


def test_a_busy_child_ends_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    try:
        wait_until(lambda: not is_alive(child), "the child to end", 10)
    finally:
        if is_alive(child):
            child.kill()


def test_work_stops_when_its_client_leaves(service, ensemble_job):
    url = f"/v1/jobs/{ensemble_job}/predictions"
    service.post(url, content=curve_csv(100))  # too many rows for the quick lane
    predictors = service.find("engplvm_services.predictor.process")
    for predictor in predictors:
        predictor.suspend()  # as if the answer took for ever
    try:
        with pytest.raises(httpx.ReadTimeout):
            service.http.post(url, content=curve_csv(100), timeout=1)
        wait_until(lambda: not all(map(is_alive, predictors)), "the work to stop", 30)
    finally:
        for predictor in filter(is_alive, predictors):
            predictor.resume()
    assert service.post(url, content=curve_csv(100))["total"] == 100
