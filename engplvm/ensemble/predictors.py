"""The models that answer for rows. They train while the search for the dimension runs.

The dim that describes a table best is often too small for its gaps and its labels.
"""

from dataclasses import dataclass, field

import numpy as np

from engplvm.data import TrainingData
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.supervised import Training, train_supervised
from engplvm.prediction.answerers import LINEAR, Answerer
from engplvm.prediction.local import Patchwork
from engplvm.prediction.tasks import Groundwork, train_linear, train_local
from engplvm.prediction.trial import Tested, Trial
from engplvm.runtime.calls import both, call, gather, need
from engplvm.runtime.search import Plan, Status
from engplvm.runtime.tasks import Failure, seed_for
from engplvm.specs.ensemble import EnsembleSpec

MOST_MODELLED = 60_000_000  # values: in a wide table with more, only the searched columns are
_WIDE = 2000
_LINEAR_ROWS, _LINEAR_CELLS, _SAMPLED_CELLS = 3000, 2_500_000, 30_000_000
_LOCAL_ROWS, _LOCAL_ROWS_A_PATCH = 20_000, 100  # the larger bounds the rows of a patchwork
_PATCHWORKS = 6  # in pairs of a sharp one and a smooth one
# Each pair has this many times fewer patches than the last. Fine ones suit long, narrow tables.
_LOCAL_STEP, _CLOSE_STEP, _CLOSE_CHANNELS = 2.25, 1.6, 25
# In the finest, times the root of the number of channels. It falls between these numbers of rows.
_ROWS_A_PATCH, _FINER_ROWS = (3.0, 2.0), (4000, 8000)
_MOST_PATCHES, _MOST_LOCAL_NUMBERS = 1600, 1_000_000
_FULL_LADDER, _WIDEST_LOCAL = 100, 400  # channels: between these, two patchworks must do
_MOST_JUDGING_NUMBERS = 200_000  # a judge goes with every task that answers for rows


@dataclass(frozen=True)
class Predictors:
    groundwork: Groundwork
    answerers: dict[str, Answerer]
    tests: dict[str, Tested]  # of those that fill gaps
    judges: list[str]  # those that also give densities
    training: Training = field(default_factory=Training)


def train_predictors(
    spec: EnsembleSpec, data: TrainingData, status: Status, prepared: Prepared
) -> Plan[Predictors]:
    rows, coding = prepared.rows, prepared.coding
    if len(coding.owners) > _WIDE and len(rows) * len(coding.owners) > MOST_MODELLED:
        coding = coding.only(prepared.searched)
    channels = len(coding.owners)
    ladder = _patch_counts(len(rows), channels)
    status.expected_tasks["predictors"] = 6 + len(ladder)
    trial = Trial.of(rows, coding.owners, np.random.default_rng(seed_for(spec.seed, "trial")))
    count = min(max(_LINEAR_ROWS, _LINEAR_CELLS // channels), _SAMPLED_CELLS // len(data.columns))
    groundwork, tested = yield from need(train_linear, "train the linear model")(
        coding, rows[:count], trial
    )

    def local(rung: int, patches: int) -> Plan[tuple[Patchwork, Tested] | Failure]:
        # On a long table, each patchwork learns from rows of its own.
        sizes = np.clip(_LOCAL_ROWS_A_PATCH * np.array(ladder), _LOCAL_ROWS, None)
        own = np.roll(rows, -sizes[:rung].sum())[: sizes[rung]] if sizes[rung] < len(rows) else rows
        return call(train_local, f"train a patchwork of {patches} patches")(
            groundwork, own, patches, rung % 2 == 1, seed_for(spec.seed, "local", rung)
        )

    training, trained = yield from both(
        train_supervised(spec, data, status, groundwork.units, groundwork.linear),
        gather(local(*each) for each in enumerate(ladder)),
    )
    answerers: dict[str, Answerer] = {LINEAR: groundwork.linear}
    tests, judges = {LINEAR: tested}, [LINEAR]
    for rung, outcome in enumerate(trained):
        if not isinstance(outcome, Failure):
            name = f"local_{rung + 1}"
            answerers[name], tests[name] = outcome
            judges += [name] * (outcome[0].patches.precisions.size <= _MOST_JUDGING_NUMBERS)
    return Predictors(groundwork, answerers, tests, judges, training)


def _patch_counts(rows: int, channels: int) -> list[int]:
    """Of each patchwork, the finest first."""
    if channels > _WIDEST_LOCAL:
        return []
    affordable = min(_MOST_PATCHES, _MOST_LOCAL_NUMBERS / channels**2)
    finest = min(rows / np.interp(rows, _FINER_ROWS, _ROWS_A_PATCH) / channels**0.5, affordable)
    step = _CLOSE_STEP if rows > _FINER_ROWS[0] and channels <= _CLOSE_CHANNELS else _LOCAL_STEP
    rungs = np.arange(_PATCHWORKS if channels <= _FULL_LADDER else 2)
    return [
        count for count in np.round(finest / step ** (rungs // 2)).astype(int).tolist() if count > 1
    ]
