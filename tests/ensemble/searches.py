"""Small tables whose dim is known, and the search over cells on them."""

import json

import numpy as np
import pytest

from engplvm.data import TrainingData
from engplvm.ensemble.prepare import prepare
from engplvm.ensemble.race import search_cells
from engplvm.jobs import check_job
from engplvm.matrix import Matrix
from engplvm.runtime.search import Search
from engplvm.runtime.tasks import execute
from engplvm.specs import parse_spec
from engplvm.tables.kinds import infer_kinds

SMALL = {"dims": [1, 2], "kernels": ["rbf"], "iterations": 40}


def sheet(dim, rows=70, columns=8, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    angles = rng.normal(size=(rows, dim)) @ rng.normal(size=(dim, columns)) * 0.9 / dim**0.5
    return np.sin(angles + rng.uniform(0, 6, columns)) + noise * rng.normal(size=(rows, columns))


def data_of(values):
    names = [f"c{index}" for index in range(values.shape[1])]
    return TrainingData(
        Matrix(values.astype(float)), names, kinds=infer_kinds(values.astype(float))
    )


def run(values, *, order=None, run_task=execute, stop_after=None, **fields):
    spec, data = parse_spec(fields), data_of(values)
    check_job(spec, data)

    def plan(status):
        return (yield from search_cells(spec, data, status, (yield from prepare(spec))))

    search, queue = Search(plan), []
    while search.outcome is None:
        queue += search.ask()
        task = queue.pop(order.randrange(len(queue)) if order else 0)
        search.tell(task.key, run_task(task, data))
        if search.progress()[0] == stop_after:
            dropped = search.wrap_up()
            queue = [task for task in queue if task.key not in dropped]
    result = json.loads(json.dumps(search.outcome.result, allow_nan=False))
    assert sum(result["dimension_posterior"].values()) == pytest.approx(1)
    return result


def remembering(done):
    """Runs each task only once, and keeps its result in `done`."""
    return lambda task, data: done.get(task.key) or done.setdefault(task.key, execute(task, data))


def codes(result):
    return [warning["code"] for warning in result["warnings"]]
