"""Small tables with a known shape, and ensemble jobs on them."""

import numpy as np

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.runtime.local import run_search
from engplvm.specs import parse_spec

QUICK = {"dims": [1], "kernels": ["rbf"], "starts": 1, "iterations": 30}
COLUMNS = ["length", "mass", "wave", "bowl", "ripple", "batch"]
UNITS = np.array([1, 1000, 0.01, 1, 5, 1])


def curve(t):
    """Five functions of one variable, in different units, and a constant."""
    shapes = np.c_[t, 4 + np.tanh(t), np.sin(2 * t), t**2 / 2, np.cos(1.5 * t), 7 + 0 * t]
    return shapes * UNITS


def noisy_curve(rows, seed):
    rng = np.random.default_rng(seed)
    t = rng.uniform(-2, 2, rows)
    return curve(t) + rng.normal(0, 0.05, (rows, 6)) * UNITS * [1, 1, 1, 1, 1, 0], t


def run(values, labels=None, classes=(), **fields):
    """The result, and the model after a trip through its stored form."""
    columns = COLUMNS if values.shape[1] == 6 else [f"c{i}" for i in range(values.shape[1])]
    return run_on(TrainingData(Matrix(values), columns, labels, list(classes)), **fields)


def run_on(data, **fields):
    spec = parse_spec(QUICK | fields)
    jobs.check_job(spec, data)
    outcome = records.loads(records.dumps(run_search(jobs.start_search(spec, data), data)))
    return outcome["result"], jobs.open_model(outcome)
