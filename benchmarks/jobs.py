"""A job on arrays, in this process."""

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime.local import run_search
from engplvm.specs import parse_spec

NARROW_SEARCH = {"dims": [1], "kernels": ["rbf"], "starts": 1, "inducing_points": 5}


def as_data(values, labels=None):
    """Labels are class indices."""
    columns = [f"y{column + 1}" for column in range(values.shape[1])]
    classes = [] if labels is None else [str(label) for label in range(labels.max() + 1)]
    return TrainingData(Matrix(values), columns, labels, classes)


def run_job(data, **fields):
    """The outcome."""
    return run_search(jobs.start_search(parse_spec(fields), data), data)


def fit_ensemble(values, labels=None, **fields):
    """The result and the model."""
    outcome = run_job(as_data(values, labels), **fields)
    return outcome["result"], jobs.open_model(outcome)
