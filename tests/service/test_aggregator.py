"""The aggregator on a real store, with a toy plan and the test in the driver's place."""

import json
import queue
import random

import numpy as np
import pytest

from engplvm.runtime import records
from engplvm.runtime.search import Search
from engplvm.runtime.tasks import Failure, Parcel, task_for
from engplvm_services import active_job
from engplvm_services.aggregator import Aggregator
from engplvm_services.cluster import Connected, Disconnected
from engplvm_services.store.database import Store
from engplvm_workers import messages
from tests.service.harness import PATIENCE, wait_until


def add_one(_data, value):
    return {"value": value + 1}


def toy_search(spec, _data):
    """Two stages of `spec.starts` tasks. Each returns its argument plus one."""

    def plan(status):
        values = [100 * index for index in range(spec.starts)]
        for _stage in range(2):
            results = yield [task_for(add_one, f"add to {v}", False, (v,), {}) for v in values]
            values = [result["value"] for result in results if not isinstance(result, Failure)]
            status.provisional = {"values": values}
        return {"kind": "ensemble", "result": {"values": values}, "model": {}}

    return Search(plan)


class Bench:
    def __init__(self, folder):
        self.store = Store(folder)
        self.dataset = self.store.add_dataset(None, b"", {"rows": 0, "columns": []})

    def start(self, slots):
        self.aggregator = Aggregator(self.store, lambda job: None, warm_start=False)
        self.aggregator.thread.start()
        self.connect(slots)

    def connect(self, slots):
        self.sent = queue.SimpleQueue()
        self.aggregator.post(Connected(self.sent.put))
        self.aggregator.post(messages.Capacity(slots))

    def submit(self, **spec):
        data = records.dumps({"values": np.zeros((1, 1)), "columns": ["a"]})
        rows = records.dumps({"layout": {}})
        digests = {"data_digest": "", "request_digest": ""}
        job = self.store.add_job(data, rows, dataset_id=self.dataset, spec=spec, **digests)
        self.aggregator.submit(job)
        return job

    def next(self, kind=messages.Run):
        while not isinstance(message := self.sent.get(timeout=PATIENCE), kind):
            pass
        return message

    def finish(self, run):
        result = records.dumps(add_one(None, **records.loads(run.task.arguments)))
        self.aggregator.post(messages.Finished(run.job_id, run.task.key, result))

    def interrupt(self, run, suspect):
        self.aggregator.post(messages.Interrupted(run.job_id, run.task.key, suspect))

    def result(self, job):
        wait_until(lambda: self.store.job(job)["finished_at"])
        return json.loads(self.store.job_files(job).result.read_bytes())


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(active_job, "start_search", toy_search)
    bench = Bench(tmp_path)
    yield bench
    bench.aggregator.stop()
    bench.store.close()


def test_a_shared_argument_goes_to_each_driver_once(bench, monkeypatch):
    parcel = Parcel.of(5)

    def plan(_status):
        yield [task_for(pow, "raise", False, (parcel, modulus), {}) for modulus in (2, 3)]

    monkeypatch.setattr(active_job, "start_search", lambda *_: Search(plan))
    bench.start(slots=2)
    bench.submit()
    for _driver in range(2):
        sent = [bench.next().task.parcels["exp"].content for _ in range(2)]
        assert sent == [parcel.content, b""]
        bench.aggregator.post(Disconnected())
        bench.connect(slots=2)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_is_interrupted_each_task_finishes_once(bench, seed):
    chance = random.Random(seed)
    bench.start(slots=1)
    job = bench.submit(starts=5)
    finished = []
    while len(finished) < 10:
        run = bench.next()
        match chance.choice(["finish", "finish", "node", "driver", "service"]):
            case "finish":
                bench.finish(run)
                finished.append(run.task.key)
            case "node":
                bench.interrupt(run, suspect=False)
            case "driver":
                bench.aggregator.post(Disconnected())
                bench.connect(slots=1)
            case "service":
                bench.aggregator.stop()
                bench.start(slots=1)
    assert len(set(finished)) == 10
    assert bench.result(job)["values"] == [2, 102, 202, 302, 402]


@pytest.mark.parametrize(("deaths", "values"), [(2, [2, 102]), (3, [102])])
def test_a_task_is_given_up_at_its_third_death(bench, deaths, values):
    bench.start(slots=1)
    job = bench.submit(starts=2)
    for _ in range(deaths):
        bench.interrupt(bench.next(), suspect=True)
    for _ in range(2 * len(values)):
        bench.finish(bench.next())
    result = bench.result(job)
    assert result["values"] == values
    reported = [warning["message"] for warning in result.get("warnings", [])]
    assert ["add to 0" in message for message in reported] == [True] * (deaths == 3)


def test_a_small_job_gets_the_next_free_worker(bench):
    bench.start(slots=2)
    large = bench.submit(starts=100)
    freed, _held = bench.next(), bench.next()
    small = bench.submit(starts=2)
    for _ in range(4):
        bench.finish(freed)
        freed = bench.next()
        assert freed.job_id == small
    bench.finish(freed)
    assert bench.result(small)["values"] == [2, 102]
    assert bench.next().job_id == large


def test_a_time_limit_aborts_what_runs_and_keeps_what_is_done(bench):
    bench.start(slots=1)
    parent = bench.submit(starts=2)
    for _ in range(3):
        bench.finish(bench.next())
    unfinished = bench.next()
    assert bench.aggregator.live_fields(parent)["provisional"] == {"values": [1, 101]}
    bench.aggregator.cancel(parent)
    assert bench.next(messages.Abort).key == unfinished.task.key
    bench.interrupt(unfinished, suspect=False)

    job = bench.submit(starts=2, extends=parent, time_limit=0.01)
    assert bench.next().task == unfinished.task  # the other three are the parent's
    assert bench.next(messages.Abort) == messages.Abort(job, unfinished.task.key)
    assert bench.result(job)["values"] == [2]


def test_a_plan_that_breaks_fails_only_its_own_job(bench):
    bench.start(slots=1)
    broken, sound = bench.submit(), bench.submit(starts=1)
    for _ in range(2):
        bench.finish(bench.next())
    assert bench.result(sound)["values"] == [2]
    assert bench.store.job(broken)["state"] == "failed"
