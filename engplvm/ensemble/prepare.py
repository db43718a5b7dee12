"""Which rows the members learn from, and how they are scaled."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, require
from engplvm.runtime.tasks import make_task, seed_for
from engplvm.scaling import Scaling, fit_scaling, varying_columns
from engplvm.specs.ensemble import EnsembleSpec

_REFERENCE_ROWS = 300
_NEIGHBOUR = 4
_STRAY_DISTANCE = 1.5  # times the typical distance between two rows
_MOST_STRAYS = 0.05


@dataclass(frozen=True)
class Prepared:
    scaling: Scaling
    rows: Array  # distinct, not empty and not stray; shuffled, so any prefix is a subsample
    strays: Array  # rows so far from all others that they would bend the fit


def prepare(spec: EnsembleSpec) -> Plan[Prepared]:
    task = make_task(
        "engplvm.ensemble.prepare:choose_rows",
        "prepare the table",
        essential=True,
        method=spec.scaling,
        seed=seed_for(spec.seed, "rows"),
    )
    chosen = yield from require(task)
    return Prepared(Scaling(**chosen["scaling"]), chosen["rows"], chosen["strays"])


def distinct_rows(values: Array) -> Array:
    """The first of each set of equal rows, leaving out those with no value that varies."""
    telling = np.ascontiguousarray(values[:, varying_columns(values)]) + 0.0  # -0 becomes 0
    first = np.unique(telling.view(f"V{telling[0].nbytes}"), return_index=True)[1]
    return np.sort(first[~np.isnan(telling[first]).all(axis=1)])


def choose_rows(data: TrainingData, method: str, seed: int) -> Record:
    rows = np.random.default_rng(seed).permutation(distinct_rows(data.values[:]))
    stray = _strays(data.values[rows])
    scaling = fit_scaling(data.values[rows[~stray]], method)
    return {"scaling": scaling, "rows": rows[~stray], "strays": np.sort(rows[stray])}


def _strays(values: Array) -> Array:
    """Rows whose near neighbours are farther off than two rows picked at random."""
    values = fit_scaling(values, "standard").apply(values)
    low, centre, high = np.nanquantile(values[:5000].T, [0.05, 0.5, 0.95], axis=1, method="nearest")
    sd = np.where(high - low > 1e-9, (high - low) / 3.3, 1.0)  # strays do not inflate this one
    points = np.nan_to_num((values - centre) / sd)
    reference = points[:_REFERENCE_ROWS]
    squares = -2 * points @ reference.T
    squares += np.sum(reference**2, axis=1)
    squares += np.sum(points**2, axis=1)[:, None]
    typical = np.median(squares[:_REFERENCE_ROWS])
    squares.partition(_NEIGHBOUR, axis=1)
    near = squares[:, _NEIGHBOUR]
    cut = np.sort(near)[-1 - int(_MOST_STRAYS * len(values))]
    return near > max(_STRAY_DISTANCE**2 * typical, cut)
