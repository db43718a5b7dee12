"""What the MCMC benchmarks share."""

import numpy as np

from benchmarks import support
from benchmarks.jobs import as_data, run_job


def training_data(inputs, name):
    """The complete rows of a table."""
    values, labels = support.load_table(inputs, name)
    complete = ~np.isnan(values).any(axis=1)
    return as_data(values[complete], np.unique(labels[complete], return_inverse=True)[1])


def run_chains(data, **fields):
    return run_job(data, kind="gp_mcmc", **fields)


def kept(name, measure, *arguments):
    """The arrays that `measure` returns, saved so that a stopped benchmark can go on."""
    path = support.OUT / f"{name}.npz"
    if not path.exists():
        np.savez(path, **measure(*arguments))
    return dict(np.load(path))
