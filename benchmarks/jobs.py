"""A job on arrays, in this process."""

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.ensemble.prepare import prepare
from engplvm.ensemble.race import search_cells
from engplvm.matrix import Matrix
from engplvm.runtime.local import run_search
from engplvm.runtime.search import Search
from engplvm.specs import parse_spec
from engplvm.tables import as_table, training_rows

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
    return fit_data(as_data(values, labels), **fields)


def fit_data(data, **fields):
    """The result and the model."""
    outcome = run_job(data, **fields)
    return outcome["result"], jobs.open_model(outcome)


def search_frame(frame, **fields):
    """The result of the search for the dim alone, without the members that answer for rows."""
    spec = parse_spec(fields)
    data, _, _ = training_rows(as_table(frame), spec, guess_roles=False)

    def plan(status):
        return (yield from search_cells(spec, data, status, (yield from prepare(spec)))).result

    return run_search(Search(plan), data)
