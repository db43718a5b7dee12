"""The replay of a job on a simulated cluster, against schedules worked out by hand."""

import dataclasses

import pytest

from benchmarks.replay import record, replay
from engplvm.runtime.calls import gather, need
from engplvm.runtime.search import Search


def echo(data, seconds: int, name: int) -> int:
    return seconds


def plan(_status):
    """100 s, then six tasks of 200 s side by side, then 300 s."""
    yield from need(echo, "100")(100, 0)
    yield from gather(need(echo, "200")(200, name) for name in range(6))
    return {"last": (yield from need(echo, "300")(300, 0))}


@pytest.mark.parametrize(("workers", "seconds"), [(1, 1600), (2, 1000), (4, 800), (99, 600)])
def test_tasks_wait_for_those_they_depend_on(workers, seconds):
    recorded = record(lambda: Search(plan), None)
    timed = {key: dataclasses.replace(t, seconds=int(t.label)) for key, t in recorded.items()}
    took, chain = replay(lambda: Search(plan), timed, workers)
    assert took == pytest.approx(seconds, abs=1)
    assert [task.label for task in chain] == ["100", "200", "300"]
