"""The wide members that answer for rows. They train while the search for the dimension runs.

The dim that describes a table best is often too small for its labels and its gaps.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.subsample import WIDE, Subsample
from engplvm.ensemble.supervised import Training, train_supervised
from engplvm.prediction.members import open_member
from engplvm.prediction.units import Units
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status, require
from engplvm.runtime.tasks import Failure, Task, make_task, seed_for
from engplvm.specs.ensemble import EnsembleSpec

# Name, dim, start, and whether each column has its own variances.
_CURVED = (
    ("rbf_10", 10, "pca", False),
    ("rbf_5", 5, "isomap_wide", True),
    ("rbf_16", 16, "random", True),
)
_CURVED_ROWS, _LINEAR_ROWS = 1000, 5000
_ITERATIONS = 120
_HOLD_OUT_EVERY = 5


@dataclass
class Predictors:
    units: Record
    members: dict[str, Record] = field(default_factory=dict)
    understudies: dict[str, Record] = field(default_factory=dict)
    training: Training = field(default_factory=Training)


def held_out(rows: int) -> Array:
    """Which of the first prepared rows no understudy sees."""
    return np.arange(0, min(rows, _CURVED_ROWS), _HOLD_OUT_EVERY)


def prediction_task(name: str, label: str, **arguments: Any) -> Task:
    return make_task(f"engplvm.prediction.tasks:{name}", label, **arguments)


def train_predictors(
    spec: EnsembleSpec, data: TrainingData, status: Status, prepared: Prepared
) -> Plan[Predictors]:
    status.expected_tasks["predictors"] = 7
    rows, scaling = prepared.rows, vars(prepared.scaling)
    linear = yield from require(
        prediction_task(
            "train_linear",
            "train the linear member",
            essential=True,
            subsample=Subsample(scaling, rows[:_LINEAR_ROWS]),
            held=held_out(len(rows)),
            rows=rows,
        )
    )
    predictors = Predictors(linear["units"])
    predictors.members["linear"] = linear["member"]
    predictors.understudies["linear"] = linear["understudy"]

    columns = int(prepared.scaling.varying.sum())

    def curved(name: str, dim: int, start: str, per_column: bool) -> Plan[Any]:
        [trained] = yield [
            prediction_task(
                "train_curved",
                f"train the {name} member",
                subsample=Subsample(scaling, rows[:_CURVED_ROWS]),
                held=held_out(len(rows)),
                # With a dim for each column, a member would copy the table and learn nothing.
                dim=max(1, min(dim, 2 * columns // 3, len(rows) // 3)),
                start=start,
                per_column=per_column and columns <= WIDE,
                iterations=spec.iterations_for(_ITERATIONS),
                seed=seed_for(spec.seed, name),
            )
        ]
        if isinstance(trained, Failure):
            return None
        return trained | {"name": name}

    for trained in filter(None, (yield [curved(*kind) for kind in _CURVED])):
        predictors.members[trained["name"]] = trained["member"]
        predictors.understudies[trained["name"]] = trained["understudy"]
    members = {name: open_member(member) for name, member in predictors.members.items()}
    units = Units.from_record(predictors.units)
    predictors.training = yield from train_supervised(spec, data, status, units, members)
    return predictors
