"""Which rows the members learn from, and how their columns are coded."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.scans import Extremes, extremes, row_digests, varying_features
from engplvm.gplvm.coding import Coding
from engplvm.gplvm.coding_fit import fit_coding
from engplvm.gplvm.formulas import Formula, find_formulas
from engplvm.gplvm.kernels import squared_distances
from engplvm.gplvm.likelihoods import Likelihood
from engplvm.gplvm.likelihoods.continuous import Continuous
from engplvm.gplvm.starts import principal_scores
from engplvm.matrix import Matrix
from engplvm.runtime.calls import need
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import seed_for
from engplvm.scaling import fit_scaling
from engplvm.specs.ensemble import EnsembleSpec

SEARCHED_CHANNELS = 300  # more add time, and nothing about the dim

_CODED_ROWS, _CODED_VALUES = 50_000, 20_000_000
_MEASURED_ROWS = 12_000  # are enough where no column has a rare level, count or zero to miss
_RECODED_VALUES = 2_000_000
_CHECKED_ROWS = 20_000  # for strays. No member sees a row past these without many others.
_STRAY_COLUMNS = 1500  # show a very wide table's strays, so that all are coded only once
_REFERENCE_ROWS = 300
_NEIGHBOUR = 4
_STRAY_DISTANCE = 1.5  # times the typical distance between two rows
_MOST_STRAYS = 0.05
_CHANCE_REPEATS = 0.01  # the expected number, if the columns were independent


@dataclass(frozen=True)
class Prepared:
    coding: Coding
    rows: Array  # not empty, stray or copied; shuffled, so any prefix is a subsample
    strays: Array  # rows so far from all others that they would bend the fit
    searched: Array  # the columns from which the dim is found: all, unless there are very many
    formulas: list[Formula]  # columns that are left out of that, as others give them


def prepare(spec: EnsembleSpec) -> Plan[Prepared]:
    return need(prepare_table, "prepare the table")(
        scaling=spec.scaling,
        typed=list(spec.column_types),
        find_size=spec.size_factor == "auto",
        seed=seed_for(spec.seed, "rows"),
    )


def prepare_table(
    data: TrainingData, scaling: str, typed: list[str], find_size: bool, seed: int
) -> Prepared:
    ends = extremes(data.values)
    features = varying_features(data, ends)
    digests = row_digests(data.values, features)
    # Repeats share the coding and cannot measure its doubt, so it must not change with the seed.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(digests))
    if not _repeat_by_chance(data.values[rows[:_REFERENCE_ROWS]][:, features], len(rows)):
        rows = rows[np.sort(np.unique(digests[rows], return_index=True)[1])]

    def coded(rows: Array, left_out: Array) -> tuple[Array, Coding, Array]:
        sample = _sample(data.values, rows, _coded_rows(data, ends), features, ends)
        sample[:, left_out] = np.nan
        fixed = _in_own_units(data, sample, scaling, typed)
        coding = fit_coding(sample, data.kinds, find_size=find_size, fixed=fixed)
        return sample, coding, _most_telling(coding, sample[: 3 * _REFERENCE_ROWS])

    # Among many rows strays move nothing, and a large table is costly to code again.
    is_large = len(rows) * len(features) > _RECODED_VALUES
    is_swayed = len(rows) < (3 if is_large else 10) * _REFERENCE_ROWS
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(features))
    is_previewed = is_swayed and len(shuffled) > 3 * _STRAY_COLUMNS
    sample, coding, searched = coded(
        rows, shuffled[_STRAY_COLUMNS:] if is_previewed else shuffled[:0]
    )
    narrow, checked = coding.only(searched), rows[:_CHECKED_ROWS]
    blocks = np.array_split(checked, len(checked) // len(sample) + 1)
    stray = np.flatnonzero(_strays(np.vstack([narrow.scores(data.values[b]) for b in blocks])))
    strays, rows = np.sort(rows[stray]), np.delete(rows, stray)
    if is_previewed or (len(strays) and is_swayed):
        sample, coding, searched = coded(rows, shuffled[:0])
    formulas = find_formulas(sample[: 3 * _REFERENCE_ROWS], np.unique(coding.owners))
    searched = np.setdiff1d(searched, [formula.column for formula in formulas]).astype(int)
    np.random.default_rng(seed).shuffle(rows[: len(checked) - len(strays)])
    return Prepared(coding, rows, strays, searched, formulas)


def _repeat_by_chance(sample: Array, rows: int) -> bool:
    """In a table of a few coarse columns, equal rows are separate cases and not copies."""
    log_pairs = 2 * np.log(rows)
    for column in sample.T[:200]:
        log_pairs += np.log(np.sum((np.unique(column, return_counts=True)[1] / len(column)) ** 2))
    return bool(log_pairs > np.log(_CHANCE_REPEATS)) and sample.shape[1] <= 200


def _coded_rows(data: TrainingData, ends: Extremes) -> int:
    are_measured = (
        kind.type == "continuous" or (kind.type == "positive" and low > 0)
        for kind, low in zip(data.kinds, ends.low, strict=True)
    )
    most = _MEASURED_ROWS if all(are_measured) else _CODED_ROWS
    return min(most, _CODED_VALUES // len(data.kinds))


def _sample(values: Matrix, rows: Array, count: int, features: Array, ends: Extremes) -> Array:
    """The first rows. A column that varies only in later ones gets one of those values."""
    sample = values[rows[:count]]
    if len(sample) < len(rows):
        (low, high), seen = ends, np.fmax.reduce(sample, axis=0)
        flat = features & ~(seen > np.fmin.reduce(sample, axis=0))
        sample[-2:, flat] = low[flat], high[flat]
    return sample


def _in_own_units(
    data: TrainingData, sample: Array, method: str, typed: list[str]
) -> dict[int, Likelihood]:
    """A scaling that keeps the columns' relative sizes leaves numbers of no given type unwarped."""
    if method == "standard":
        return {}
    plain = [
        column
        for column, (name, kind) in enumerate(zip(data.columns, data.kinds, strict=True))
        if kind.use == "feature" and not kind.levels and name not in typed
    ]
    if not np.any(np.fmax.reduce(sample[:, plain]) > np.fmin.reduce(sample[:, plain])):
        return {}
    scaling = fit_scaling(sample[:, plain], method)
    # No column may be so slight beside the others that its squares vanish.
    own = fit_scaling(sample[:, plain], "standard").scale
    scales = np.minimum(scaling.scale / 1e6, own) * 1e6
    return {
        column: Continuous.plain(float(centre), float(scale))
        for column, centre, scale in zip(plain, scaling.centre, scales, strict=True)
    }


def _most_telling(coding: Coding, sample: Array) -> Array:
    """The columns that the table's strongest directions explain best."""
    owners = coding.owners
    if len(owners) <= SEARCHED_CHANNELS:
        return np.unique(owners)
    scores = np.nan_to_num(coding.scores(sample))
    directions = principal_scores(scores, 20)
    directions /= np.linalg.norm(directions, axis=0) + 1e-12
    explained = np.sum((directions.T @ scores) ** 2, axis=0)
    return np.unique(owners[np.argsort(-explained, kind="stable")[:SEARCHED_CHANNELS]])


def _strays(scores: Array) -> Array:
    """Rows whose near neighbours are farther off than two rows picked at random.

    A small group of rows that are near each other is no set of strays, however far off it lies.
    """
    points = np.nan_to_num(scores)
    squares = squared_distances(points, points[:_REFERENCE_ROWS])
    limit = _STRAY_DISTANCE**2 * np.median(squares[:_REFERENCE_ROWS])
    near = np.partition(squares, _NEIGHBOUR, axis=1)[:, _NEIGHBOUR]
    stray = near > max(limit, np.sort(near)[-1 - int(_MOST_STRAYS * len(points))])
    if stray.sum() > _NEIGHBOUR:
        among = squared_distances(points[stray], points[stray])
        stray[stray] = np.partition(among, _NEIGHBOUR, axis=1)[:, _NEIGHBOUR] > limit / 2
    return stray
