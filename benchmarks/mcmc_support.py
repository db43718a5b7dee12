"""What the MCMC benchmarks share."""

import numpy as np

from benchmarks import support
from engplvm import jobs, local
from engplvm.data import TrainingData
from engplvm.specs.mcmc import McmcSpec


def training_data(inputs, name):
    """The complete rows of a table."""
    values, labels = support.load_table(inputs, name)
    complete = ~np.isnan(values).any(axis=1)
    classes, indices = np.unique(labels[complete], return_inverse=True)
    columns = [f"x{index}" for index in range(values.shape[1])]
    return TrainingData(values[complete], columns, indices, classes.tolist())


def run_job(data, **fields):
    return local.run_search(jobs.start_search(McmcSpec(**fields), data), data)


def kept(name, measure, *arguments):
    """The arrays that `measure` returns, saved so that a stopped benchmark can go on."""
    path = support.OUT / f"{name}.npz"
    if not path.exists():
        np.savez(path, **measure(*arguments))
    return dict(np.load(path))
