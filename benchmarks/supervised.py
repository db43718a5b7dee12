"""What the benchmarks of classes and targets share: their tables, and a job that is timed."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn import datasets

from benchmarks.public_tables import table_path
from engplvm import jobs
from engplvm.data import ColumnKind, TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime.tasks import execute
from engplvm.specs import parse_spec
from engplvm.tables.kinds import infer_kinds

QUICK_SEARCH = {"dims": [1], "kernels": ["linear"], "starts": 1, "repeats": 1, "iterations": 100}

_OURS = "engplvm.classification", "engplvm.regression", "engplvm.supervision"
# The public table, the column to predict, and the columns to leave out.
_FILES = {
    "german_credit": ("german_credit", "risk", []),
    "titanic": ("titanic", "survived", []),
    "horse_colic": ("horse_colic", "surgical_lesion", ["id"]),
    "pbmc_logged": ("pbmc_logged", "cell_type", ["id"]),
    "tecator": ("tecator", "fat", []),
    "concrete": ("concrete", "compressive_strength", []),
    "credit_amount": ("german_credit", "amount", []),
    "red_wine": ("winequality-red", "quality", []),
    "penguins": (
        "penguins_raw",
        "Body Mass (g)",
        ["studyName", "Sample Number", "Individual ID", "Date Egg", "Comments", "Region", "Stage"],
    ),
}


def load(inputs, name):
    """Values [N, D], what is to be predicted [N], and the kinds that a job would work out."""
    if name in ("wine", "digits", "diabetes", "iris"):
        values, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
        return values, truth, infer_kinds(values)
    file, wanted, left_out = _FILES.get(name, (name, "label", []))
    frame = pd.read_csv(table_path(inputs, file), sep=";" if name == "red_wine" else ",")
    frame = frame.drop(columns=left_out).dropna(subset=wanted)
    truth, levels = frame.pop(wanted).to_numpy(), {}
    for place, (column, cells) in enumerate(frame.items()):
        if cells.dtype.kind not in "if":
            codes, levels[place] = pd.factorize(cells, sort=True)
            frame[column] = np.where(codes < 0, np.nan, codes)
    values = frame.to_numpy(float)
    kinds = infer_kinds(values)
    for place, names in levels.items():
        kinds[place] = ColumnKind("categorical" if len(names) > 2 else "binary", list(names))
    return values, truth, kinds


def categorical(kinds):
    return [place for place, kind in enumerate(kinds) if kind.type == "categorical"]


def fit(spec, values, kinds, labels=None, target=None):
    """The result, the model, and the CPU seconds of the tasks that learn the labels or target."""
    data = TrainingData(Matrix(values), [f"y{c}" for c in range(len(kinds))], kinds=kinds)
    if labels is not None:
        data = replace(data, labels=labels, classes=list(map(str, range(labels.max() + 1))))
    data = replace(data, target=target)
    search, seconds = jobs.start_search(parse_spec(spec), data), 0.0
    while search.outcome is None:
        for task in search.ask():
            start = time.process_time()
            result = execute(task, data)
            seconds += (time.process_time() - start) * task.function.startswith(_OURS)
            search.tell(task.key, result)
    return search.outcome["result"], jobs.open_model(search.outcome), seconds
