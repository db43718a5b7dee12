"""The kinds of job: how each is checked, searched and opened again.

An outcome is a record `{"kind", "result", "model"}`: `result` is the JSON that users get, and
`model` is whatever the kind's model class needs to answer later questions.
"""

import functools
import pkgutil
from typing import Any, Protocol

from engplvm.arrays import Array
from engplvm.data import ColumnKind, RowAnswers, TrainingData
from engplvm.matrix import Matrix
from engplvm.runtime.local import run_search
from engplvm.runtime.progress import Monitor, progress_bar
from engplvm.runtime.records import Record
from engplvm.runtime.search import Search
from engplvm.specs import Spec

_PACKAGES = {"ensemble": "engplvm.ensemble", "gp_mcmc": "engplvm.mcmc"}


class Model(Protocol):
    """What every finished job offers."""

    columns: list[str]
    kinds: list[ColumnKind]
    classes: list[str]

    def predict(self, values: Array | Matrix, fills: bool = True) -> RowAnswers:
        """Answers for new rows [N, D], in the user's units and the order of `columns`."""


def check_job(spec: Spec, data: TrainingData) -> None:
    """Raise `InputError` if this spec cannot run on this data."""
    _part(spec.kind, "checks:check")(spec, data)


def estimate_memory(spec: Spec, data: TrainingData) -> int:
    """The most bytes that one worker should need."""
    return _part(spec.kind, "checks:estimate_memory")(spec, data)


def start_search(spec: Spec, data: TrainingData) -> Search:
    return Search(functools.partial(_part(spec.kind, "plan:plan"), spec, data))


def run_here(
    spec: Spec,
    data: TrainingData,
    layout: Record,
    *,
    workers: int,
    shown: bool,
    monitor: Monitor | None,
) -> Record:
    """The outcome of a job on this machine's cores, with `layout` in its result."""
    search = start_search(spec, data)
    with progress_bar(shown=shown, monitor=monitor) as advance:
        outcome = run_search(
            search,
            data,
            workers=workers,
            time_limit=spec.time_limit,
            on_progress=lambda done, total: advance(done, total, search.status.provisional),
        )
    return outcome | {"result": outcome["result"] | {"layout": layout}}


def open_model(outcome: Record) -> Model:
    return _part(outcome["kind"], "model:open_model")(outcome["model"])


def _part(kind: str, name: str) -> Any:
    """Imported on demand, so that a process loads only what its role needs."""
    return pkgutil.resolve_name(f"{_PACKAGES[kind]}.{name}")
