"""What the MCMC benchmarks share."""

import numpy as np

from benchmarks import support
from benchmarks.jobs import as_data, run_job
from benchmarks.public_tables import available

TRAINING_ROWS = 100


def training_data(inputs, name):
    """The complete rows of a table."""
    values, labels = support.load_table(inputs, name)
    complete = ~np.isnan(values).any(axis=1)
    return as_data(values[complete], np.unique(labels[complete], return_inverse=True)[1])


def splits(inputs, names, seed=0):
    """Training and test data by table. SPECT has its own split, and the others a random one."""
    pairs = {}
    for name in available(inputs, names):
        data = training_data(inputs, name)
        if name == "spect_test":
            pairs["spect"] = training_data(inputs, "spect_train"), data
        else:
            order = np.random.default_rng(seed).permutation(len(data.values))
            parts = np.split(order, [TRAINING_ROWS])
            pairs[name] = [as_data(data.values[rows], data.labels[rows]) for rows in parts]
    return pairs


def run_chains(data, **fields):
    return run_job(data, kind="gp_mcmc", **fields)


def kept(name, measure, *arguments):
    """The arrays that `measure` returns, saved so that a stopped benchmark can go on."""
    path = support.OUT / f"{name}.npz"
    if not path.exists():
        np.savez(path, **measure(*arguments))
    return dict(np.load(path))
