"""Arguments that many tasks share."""

import numpy as np

from engplvm.arrays import Array
from engplvm.runtime.calls import gather, need, shared
from engplvm.runtime.local import run_search
from engplvm.runtime.search import Search


def pick(data, numbers: Array, place: int) -> float:
    return numbers[place]


def plan(_status):
    tables = [shared(step * np.arange(10_000.0)) for step in (1, 2, 3)]
    return (yield from gather(need(pick, "pick")(t, place) for place in (1, 5) for t in tables))


def test_tasks_that_differ_only_in_a_shared_argument_get_their_own_results():
    assert run_search(Search(plan), None) == [1, 2, 3, 5, 10, 15]
