"""Columns that a curved formula gives: products, rising transforms, and smooth functions of two.

They repeat their parents' noise as sums do, so they are kept out of the search for the dim. But
they are modelled like any other column, since no straight relation could fill their gaps.
"""

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.relations import close_pairs, exact_sums
from engplvm.numerics.ranks import column_ranks

_FEWEST_VALUES = 30  # distinct ones: with fewer, two columns may keep one order by chance
_MOST_PARENTS = 4
_WIDEST = 150
# A smooth function is a polynomial, and every pair of columns is tried as its parents.
_DEGREE, _WIDEST_FOR_PAIRS, _FEWEST_ROWS, _MOST_ROWS = 5, 50, 100, 400
_CLOSE = 0.02  # of a column's quartile range, within which nine rows in ten must be given
_STANDS_OUT = 10  # times closer than the typical column, or the table merely has little noise


@dataclass(frozen=True)
class Formula:
    column: int
    parents: list[int]
    kind: Literal["product", "transform", "function"]


def find_formulas(values: Array, columns: Array) -> list[Formula]:
    """Among these columns of a sample of rows [n, D] with gaps."""
    if len(columns) > _WIDEST:
        return []
    distinct = np.sum(np.diff(np.sort(values[:, columns], axis=0), axis=0) > 0, axis=0)
    columns, found = columns[distinct >= _FEWEST_VALUES], dict[int, Formula]()
    if len(columns) < _MOST_PARENTS:
        return []
    for first, second in close_pairs(column_ranks(values), columns):
        if first not in found and second not in found and _keep_order(values[:, [first, second]]):
            found[second] = Formula(second, [first], "transform")
    positive = np.setdiff1d(columns[np.nanmin(values[:, columns], axis=0) > 0], list(found))
    with np.errstate(all="ignore"):
        logs = np.log(values)
    for relation in exact_sums(logs, positive, rounded=False):
        halves = 2 * np.array(relation.weights)
        if len(halves) <= _MOST_PARENTS and np.allclose(halves, np.round(halves), atol=0.04):
            found[relation.column] = Formula(relation.column, relation.parents, "product")
    found |= {f.column: f for f in _functions(values, np.setdiff1d(columns, list(found)))}
    # With so many, the table is a sheet with no noise, and all its columns are equally real.
    return list(found.values()) if 3 * len(found) <= len(columns) else []


def _functions(values: Array, columns: Array) -> list[Formula]:
    """A formula can often be solved for a parent too, and then only its last column is derived."""
    rows = values[:, columns]
    rows = rows[~np.isnan(rows).any(axis=1)][:_MOST_ROWS]
    if len(rows) < _FEWEST_ROWS or not _MOST_PARENTS < len(columns) <= _WIDEST_FOR_PAIRS:
        return []
    low, middle, high = np.quantile(rows, [0.25, 0.5, 0.75], axis=0)
    with np.errstate(all="ignore"):
        standard = np.nan_to_num((rows - middle) / (high - low)).clip(-20, 20)
    parents, misses = _best_pairs(standard)
    is_given = (misses < min(_CLOSE, np.median(misses) / _STANDS_OUT)) & (high > low)
    found, used = list[Formula](), set[int]()
    for place in np.flatnonzero(is_given)[::-1]:
        if place not in used and not {f.column for f in found} & set(columns[parents[place]]):
            found.append(Formula(int(columns[place]), columns[parents[place]].tolist(), "function"))
            used |= set(parents[place])
    return found


def _best_pairs(rows: Array) -> tuple[Array, Array]:
    """For each column, the two others [D, 2] that give it best, and their miss [D] on new rows."""
    count, width = rows.shape
    first, second = np.nonzero(np.add.outer(*[np.arange(_DEGREE + 1)] * 2) <= _DEGREE)
    powers = np.polynomial.legendre.legvander(np.arcsinh(rows.T / 2), _DEGREE)
    parents, least = np.zeros((width, 2), int), np.full(width, np.inf)
    residuals, totals = np.ones((count, width)), np.sum(rows**2, axis=0)
    for pair in itertools.combinations(range(width), 2):
        basis = np.linalg.qr(powers[pair[0]][:, first] * powers[pair[1]][:, second])[0]
        weights = basis.T @ rows
        squares = totals - np.sum(weights**2, axis=0)
        squares[list(pair)] = np.inf
        if (better := squares < least).any():
            leverage = np.sum(basis**2, axis=1, keepdims=True)
            left = rows[:, better] - basis @ weights[:, better]
            residuals[:, better] = left / np.maximum(1 - leverage, 1e-9)
            parents[better], least[better] = pair, squares[better]
    return parents, np.quantile(np.abs(residuals), 0.9, axis=0)


def _keep_order(pair: Array) -> bool:
    first, second = pair[~np.isnan(pair).any(axis=1)].T
    return any(np.all(np.diff(y[np.lexsort([y, first])]) >= 0) for y in (second, -second))
