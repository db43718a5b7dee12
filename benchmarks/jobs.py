"""A job on arrays, in this process."""

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.ensemble.prepare import prepare
from engplvm.ensemble.race import search_cells
from engplvm.matrix import Matrix
from engplvm.runtime.local import run_search
from engplvm.runtime.search import Search
from engplvm.runtime.tasks import execute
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


def search_frame(frame, done=None, **fields):
    """The result of the search for the dim alone. Searches of one table may share `done` tasks."""
    spec = parse_spec(fields)
    data, _, _ = training_rows(as_table(frame), spec, guess_roles=False)

    def plan(status):
        return (yield from search_cells(spec, data, status, (yield from prepare(spec)))).result

    search, done = Search(plan), {} if done is None else done
    while search.outcome is None:
        for task in search.ask():
            search.tell(
                task.key, done.get(task.key) or done.setdefault(task.key, execute(task, data))
            )
    return search.outcome
