"""An ensemble job from end to end."""

from engplvm.data import TrainingData
from engplvm.ensemble.finish import finish
from engplvm.ensemble.glance import glance
from engplvm.ensemble.predictors import train_predictors
from engplvm.ensemble.prepare import prepare
from engplvm.ensemble.race import search_cells
from engplvm.runtime.calls import both
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status
from engplvm.specs.ensemble import EnsembleSpec


def plan(spec: EnsembleSpec, data: TrainingData, status: Status) -> Plan[Record]:
    _, prepared = yield from both(glance(spec, data, status), prepare(spec))
    findings, predictors = yield [
        search_cells(spec, data, status, prepared),
        train_predictors(spec, data, status, prepared),
    ]
    return (yield from finish(spec, data, status, prepared, findings, predictors))
