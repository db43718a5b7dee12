"""Which voters a job with a target trains, and what it reports of them."""

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.prediction.answerers import LINEAR
from engplvm.regression.panel import Panel, Target
from engplvm.regression.tasks import Ballot, train_voter, weigh_voters
from engplvm.runtime.calls import both, call, gather, need
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import Failure
from engplvm.specs.common import ColumnsSpec
from engplvm.supervision.folds import FOLDS
from engplvm.supervision.lessons import Lessons
from engplvm.supervision.nesting import set_aside
from engplvm.supervision.views import COLUMNS, MOST_COLUMNS, SHAPES, Source

# Views and regressors that make different mistakes.
_VOTERS = (
    (COLUMNS, "whitened", "gp"),
    (LINEAR, "columns", "gp"),
    (COLUMNS, "ranged", "kernel_ridge"),
    (COLUMNS, "ranged", "local"),
    (COLUMNS, "plain", "forest"),
    (COLUMNS, "plain", "boosting"),
)


def train_panel(
    spec: ColumnsSpec, data: TrainingData, lessons: Lessons
) -> Plan[tuple[Panel, Record]]:
    """The panel, and the JSON that describes it."""
    assert data.target is not None
    labelled, target = lessons.labelled, Target.of(data.target)
    baseline = COLUMNS if lessons.design else LINEAR, "plain", "ridge"  # it runs when time is up
    wanted = [(*lessons.look(name, view), kind) for name, view, kind in (baseline, *_VOTERS)]
    # Members take covariates out, so only the columns can give each a lengthscale of its own.
    design, covaried = lessons.design, any(kind.use == "covariate" for kind in data.kinds)
    if covaried and design and len(design.channels.columns) <= MOST_COLUMNS:
        wanted.append((lessons.sources[COLUMNS], "plain", "gp"))
    if SHAPES in lessons.sources:
        wanted.append((lessons.sources[SHAPES], "whitened", "gp"))
    training = gather(_train(lessons, *voter, not place) for place, voter in enumerate(wanted))
    trained, gauged = yield from both(training, lessons.gauge(None))
    voters = [(v, b) for v, b in zip(wanted, trained, strict=True) if not isinstance(b, Failure)]
    weighed = yield from need(weigh_voters, "weigh the regressors")(
        labelled, [ballot.opinions for _, ballot in voters], gauged.distances
    )
    weights, truth = weighed.weights, data.target[labelled.validated]
    panel = Panel(
        [ballot.voter for (_, ballot), weight in zip(voters, weights, strict=True) if weight],
        weights[weights > 0],
        weighed.widths,
        target,
        gauged.familiarity,
        labelled.validated,
        weighed.held_out,
    )

    def scores(ballot: Ballot) -> dict[str, float]:
        predicted = set_aside(ballot.opinions, labelled.folds)[:, 0]
        return _scores(target.possible(target.mean + target.sd * predicted), truth)

    predicted, low, high = weighed.held_out
    coverage = {"coverage": float(np.mean((low <= truth) & (truth <= high)))}
    means = np.array([truth[labelled.folds != fold].mean() for fold in range(FOLDS)])
    curved = [regressor == "local" for (_, _, regressor), _ in voters]
    return panel, {
        "target": spec.target,
        "training_rows": len(labelled.rows),
        "validated_rows": len(labelled.folds),
        "cross_validation": {
            "ensemble": _scores(predicted, truth) | coverage,
            "ridge": scores(voters[0][1]),
            "mean": _scores(means[labelled.folds], truth),
        },
        "curved_share": float(weights[curved].sum()),
        "voters": [
            {"member": source.name, "view": view, "regressor": regressor}
            | {"rmse": scores(ballot)["rmse"], "weight": float(weight)}
            for ((source, view, regressor), ballot), weight in zip(voters, weights, strict=True)
        ],
    }


def _train(
    lessons: Lessons, source: Source, view: str, regressor: str, essential: bool
) -> Plan[Ballot | Failure]:
    label = f'train the {regressor} regressor on the {view} view of "{source.name}"'
    task = need(train_voter, label) if essential else call(train_voter, label)
    return task(lessons.labelled, source, view, regressor, lessons.thorough)


def _scores(predicted: Array, truth: Array) -> dict[str, float]:
    errors = predicted - truth
    return {
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.mean(np.abs(errors))),
        "r2": float(1 - np.mean(errors**2) / (truth.var() or 1)),
    }
