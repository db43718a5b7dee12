"""Columns that other columns give exactly: copies, rescalings, sums, and parts of a fixed whole.

Such a column repeats its parents' noise, which a model would take for a dimension.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engplvm.arrays import Array

RelationKind = Literal["copy", "rescaling", "sum", "constant_sum"]

_LOOSEST = 1e-3  # of a column's variance: the most that rounding may leave unexplained
_EXACT = 1e-12
_STANDS_OUT = 100.0  # in a smooth spectrum every column nearly follows from the rest, and none is
_SPARE_ROWS = 10
_FEWEST_WITNESSES = 5  # rows off the usual values: rare columns agree in fewer by chance
_WIDEST = 3000  # columns: the search holds a matrix of this size squared


@dataclass(frozen=True)
class Relation:
    """The column is constant + Σ weight × parent. No parent is itself derived."""

    column: int
    parents: list[int]
    weights: list[float]
    constant: float
    kind: RelationKind


def find_relations(values: Array, candidates: Array) -> list[Relation]:
    """Among the `candidates` [D] bool, which vary, from a sample of rows [n, D] with gaps."""
    columns = np.flatnonzero(candidates)
    if not 2 < len(columns) <= _WIDEST:
        return []
    found = _copies(values, columns)
    others = np.setdiff1d(columns, [relation.column for relation in found])
    if len(others) < 2:  # a straight line with no noise, whose dimension is real
        return []
    sums = exact_sums(values, others)
    derived = {relation.column for relation in sums}
    return [relation for relation in found if derived.isdisjoint(relation.parents)] + sums


def close_pairs(values: Array, columns: Array) -> list[list[int]]:
    """Those of these columns that are all but perfectly correlated, the earlier first."""
    standard = _standard(values[:, columns])
    if len(standard) > _SPARE_ROWS and not np.isnan(standard).any():
        close = np.abs(standard.T @ standard) > len(standard) * (1 - _LOOSEST) ** 0.5
        return columns[np.argwhere(np.triu(close, 1))].tolist()
    present, filled = 1.0 * ~np.isnan(standard), np.nan_to_num(standard)
    with np.errstate(all="ignore"):
        counts = present.T @ present
        means = filled.T @ present / counts
        variances = (filled**2).T @ present / counts - means**2
        fit = (filled.T @ filled / counts - means * means.T) ** 2 / (variances * variances.T)
    close = (
        (fit > 1 - _LOOSEST) & (counts > _SPARE_ROWS) & (np.minimum(variances, variances.T) > 0.1)
    )
    return columns[np.argwhere(np.triu(close, 1))].tolist()


def _copies(values: Array, columns: Array) -> list[Relation]:
    found: dict[int, Relation] = {}
    for first, second in close_pairs(values, columns):
        free = first not in found and second not in found
        if free and (relation := _fitted(values, second, [first])):
            found[second] = relation
    return list(found.values())


def exact_sums(values: Array, columns: Array, *, rounded: bool = True) -> list[Relation]:
    """If the values are as they were `rounded`, their last digits say how exact a sum must be."""
    # The columns with most gaps are dropped until enough rows are complete.
    columns = columns[np.argsort(np.isnan(values[:, columns]).sum(axis=0), kind="stable")]
    complete = np.logical_and.accumulate(~np.isnan(values[:, columns]), axis=1)
    width = int(np.sum(complete.sum(axis=0) > np.arange(len(columns)) + _SPARE_ROWS))
    if width < 3:
        return []
    rows, columns = values[complete[:, width - 1]], np.sort(columns[:width])
    columns = columns[np.ptp(rows[:, columns], axis=0) > 0]
    standard = _standard(rows[:, columns])
    sds = np.ptp(rows[:, columns], axis=0) / np.ptp(standard, axis=0)
    sizes, vectors = np.linalg.eigh(standard.T @ standard / len(rows))
    sizes = np.maximum(sizes, _EXACT)
    gaps = np.flatnonzero((sizes[:-1] < _LOOSEST) & (sizes[1:] > _STANDS_OUT * sizes[:-1]))
    count = int(gaps[-1]) + 1 if len(gaps) else 0
    # So many relations mean a thin table with no noise, all of whose columns are equally real.
    if not 0 < 3 * count <= len(columns):
        return []
    found: list[Relation] = []
    for direction in _reduced(vectors[:, :count].T):
        involved = np.abs(direction) > 0.02 * np.abs(direction).max()
        group = columns[involved].tolist()
        ranked = columns[involved][
            _by_derivation(standard, direction, involved, sds, rounded)
        ].tolist()
        used = {parent for relation in found for parent in relation.parents}
        column = next((column for column in ranked if column not in used), None)
        if column is None or any(relation.column in group for relation in found):
            continue
        if relation := _fitted(rows, column, [c for c in group if c != column], rounded):
            even = np.ptp(np.abs(relation.weights)) < 0.02 * np.abs(relation.weights).max()
            if even or count == 1 or 2 * len(group) <= len(columns):
                found.append(relation)
    return found


def _by_derivation(
    standard: Array, direction: Array, involved: Array, sds: Array, is_sum: bool
) -> Array:
    """The order of the columns of a relation, from the likeliest to have been derived."""
    signs, weights = np.sign(direction[involved]), np.abs(direction / sds)[involved]
    if is_sum and abs(signs.sum()) == len(signs):  # parts of a whole
        return np.arange(len(signs))[::-1]
    # A total is alone on its side of the equation, and a product has the lowest power.
    suits = signs * signs.sum() == 2 - len(signs) if is_sum else weights < 1.05 * weights.min()
    # Either sums its parents' noise, so it has most that the other columns cannot give.
    rest, own = standard[:, ~involved], (standard * direction)[:, involved]
    noise = np.var(own - rest @ np.linalg.lstsq(rest, own, rcond=None)[0], axis=0)
    return np.lexsort([-noise, ~suits])


def _reduced(directions: Array) -> Array:
    """The same relations, combined so that each has a late column that the others lack."""
    directions = directions.copy()
    for index, direction in enumerate(directions):
        pivot = np.flatnonzero(np.abs(direction) > 0.2 * np.abs(direction).max())[-1]
        direction /= direction[pivot]
        others = np.arange(len(directions)) != index
        directions[others] -= np.outer(directions[others, pivot], direction)
    return directions


def _fitted(
    values: Array, column: int, parents: list[int], rounded: bool = True
) -> Relation | None:
    """The relation, if rounding explains all that it leaves over."""
    rows = values[:, [column, *parents]]
    rows = rows[~np.isnan(rows).any(axis=1)]
    if np.sum(np.any(rows != np.median(rows, axis=0), axis=1)) < _FEWEST_WITNESSES:
        return None
    unit = np.abs(rows).max(axis=0)
    means, sds = (rows / unit).mean(axis=0) * unit, (rows / unit).std(axis=0) * unit
    standard = (rows - means) / sds
    slopes = np.linalg.lstsq(standard[:, 1:], standard[:, 0], rcond=None)[0]
    left_over = np.mean((standard[:, 0] - standard[:, 1:] @ slopes) ** 2)
    rounding = np.sum((np.r_[1, slopes] * [_last_digit(each) for each in rows.T] / sds) ** 2) / 12
    if not parents or left_over > min(2 * rounding + _EXACT if rounded else 1, _LOOSEST):
        return None
    weights = slopes * sds[0] / sds[1:]
    if np.allclose(weights, np.round(weights), rtol=0.005, atol=0):
        weights = np.round(weights)
    constant = float(means[0] - weights @ means[1:])
    kind: RelationKind = "constant_sum" if np.all(weights == -1) else "sum"
    if len(parents) == 1:
        kind = "copy" if weights[0] == 1 and abs(constant) < 0.01 * sds[0] else "rescaling"
    return Relation(column, parents, weights.tolist(), constant, kind)


def _last_digit(values: Array) -> float:
    """The step to which the largest values were rounded."""
    largest = values[np.argsort(-np.abs(values))[:20]]
    step = 10.0 ** np.floor(np.log10(abs(largest[0])))
    for _ in range(7):
        if np.allclose(largest / step, np.round(largest / step), rtol=0, atol=1e-4):
            break
        step /= 10
    return step


def _standard(values: Array) -> Array:
    relative = values / np.nanmax(np.abs(values), axis=0)
    return (relative - np.nanmean(relative, axis=0)) / np.nanstd(relative, axis=0)
