"""An ensemble job on arrays, in this process."""

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.local import run_search
from engplvm.specs import parse_spec

NARROW_SEARCH = {"dims": [1], "kernels": ["rbf"], "starts": 1, "inducing_points": 5}


def fit_ensemble(values, labels=None, **fields):
    """The result and the model."""
    columns = [f"column_{column}" for column in range(values.shape[1])]
    classes = [] if labels is None else [str(label) for label in range(labels.max() + 1)]
    spec, data = parse_spec(fields), TrainingData(values, columns, labels, classes)
    jobs.check_job(spec, data)
    outcome = run_search(jobs.start_search(spec, data), data)
    return outcome["result"], jobs.open_model(outcome)
