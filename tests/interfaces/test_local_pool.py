"""The workers of `engplvm run` and of `n_jobs`."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime.calls import gather, need
from engplvm.runtime.crews import start_import, take_spare
from engplvm.runtime.local import run_search
from engplvm.runtime.search import Search, SearchFailed
from tests.service.harness import is_alive, wait_until

SLEEPER = """
from tests.interfaces.test_local_pool import run_tasks, sleep
run_tasks(sleep)
"""


def run_tasks(*functions, values=None):
    def plan(_status):
        calls = [need(f, "test")(index=index) for f in functions for index in range(2)]
        return {"results": (yield from gather(calls))}

    data = TrainingData(Matrix(np.ones((2, 1)) if values is None else values), ["a"])
    return run_search(Search(plan), data, workers=2)["results"]


def heavy(data, index: int) -> tuple[bool, int, float]:
    was_there = "tensorflow" in sys.modules
    import tensorflow as tf

    assert os.environ["CUDA_VISIBLE_DEVICES"] == "-1"
    return was_there, os.getppid(), float(tf.reduce_sum(data.values[:]))


def own_memory(data, index: int) -> tuple[float, int]:
    return data.values[:].sum(), psutil.Process().memory_full_info().uss


def die(data, index: int) -> None:
    os._exit(1)


def sleep(data, index: int) -> None:
    time.sleep(600)


def light(data, index: int) -> tuple[bool, bool, int]:
    foreman = psutil.Process().parent()
    return "tensorflow" in sys.modules, "numba" in sys.modules, foreman.ppid()


def test_tensorflow_is_imported_once_beside_other_work_and_kept_for_the_next_search():
    while spare := take_spare():
        spare.dismiss()
    start_import()
    early, _, *first = run_tasks(light, heavy)
    assert early == (False, True, first[0][1])  # it ran on a fork of the importing foreman
    assert [(was_there, total) for was_there, _, total in first] == [(True, 2), (True, 2)]
    second = run_tasks(heavy, values=np.ones((500_000, 1)))
    assert [total for *_, total in second] == [500_000] * 2
    assert len({foreman for _, foreman, _ in first + second}) == 1


def test_workers_share_the_rows():
    values = np.ones((20_000_000, 1))
    for total, own_bytes in run_tasks(own_memory, values=values):
        assert total == len(values) and own_bytes < values.nbytes / 2


def test_a_killed_worker_fails_the_search():
    with pytest.raises(SearchFailed, match="killed"):
        run_tasks(die)


def test_no_worker_outlives_a_terminated_search_and_none_loads_tensorflow_unasked():
    search = psutil.Popen([sys.executable, "-c", SLEEPER], stdin=subprocess.DEVNULL)
    try:
        family = wait_until(lambda: len(found := search.children(recursive=True)) == 3 and found)
        assert not [m for p in family for m in p.memory_maps() if "/tensorflow/" in m.path]
    finally:
        search.terminate()
        search.wait()
    wait_until(lambda: not any(map(is_alive, family)), "the workers to end", 30)
