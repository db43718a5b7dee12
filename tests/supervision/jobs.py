"""Quick jobs with a label or a target."""

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.runtime.local import run_search
from engplvm.specs import parse_spec

QUICK = {"dims": [1], "kernels": ["linear"], "starts": 1, "repeats": 1, "iterations": 10}


def learn(values, fields=None, time_limit=None, **parts):
    """The result, and the model after a trip through its stored form."""
    spec = parse_spec(QUICK | (fields or {}))
    data = TrainingData(Matrix(values), [f"c{i}" for i in range(values.shape[1])], **parts)
    jobs.check_job(spec, data)
    outcome = run_search(jobs.start_search(spec, data), data, time_limit=time_limit)
    outcome = records.loads(records.dumps(outcome))
    return outcome["result"], jobs.open_model(outcome)
