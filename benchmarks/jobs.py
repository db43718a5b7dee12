"""An ensemble job on an array, in this process."""

from engplvm.data import TrainingData
from engplvm.jobs import start_search
from engplvm.local import run_search
from engplvm.specs import parse_spec


def run_job(values, workers=1, **fields):
    data = TrainingData(values, [f"y{column + 1}" for column in range(values.shape[1])])
    return run_search(start_search(parse_spec(fields), data), data, workers=workers)
