"""Columns that a curved formula gives exactly: products, ratios, powers, and rising transforms.

They repeat their parents' noise as sums do, so they are kept out of the search for the dim. But
they are modelled like any other column, since no straight relation could fill their gaps.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.relations import close_pairs, exact_sums
from engplvm.numerics.ranks import column_ranks

_FEWEST_VALUES = 30  # distinct ones: with fewer, two columns may keep one order by chance
_MOST_PARENTS = 4
_WIDEST = 150


@dataclass(frozen=True)
class Formula:
    column: int
    parents: list[int]
    kind: Literal["product", "transform"]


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
    # With so many, the table is a sheet with no noise, and all its columns are equally real.
    return list(found.values()) if 3 * len(found) <= len(columns) else []


def _keep_order(pair: Array) -> bool:
    first, second = pair[~np.isnan(pair).any(axis=1)].T
    return any(np.all(np.diff(y[np.lexsort([y, first])]) >= 0) for y in (second, -second))
