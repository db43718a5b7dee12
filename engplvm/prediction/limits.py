"""The values that each column can hold, and those that it held in training."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind
from engplvm.gplvm.coding import Coding
from engplvm.gplvm.relations import Relation

_FEWEST_FOR_A_RANGE = 100  # fewer values say too little about where a column ends
_OFTEN_BROKEN = 0.003  # of rows


@dataclass(frozen=True)
class Limits:
    """Each [D]."""

    floor: Array  # no value lies below this, or
    ceiling: Array  # above this
    lowest: Array  # in training, and NaN for an empty column
    highest: Array
    counts: Array  # of the values that those were found from
    whole: Array  # bool: only whole numbers are possible
    rounding: Array  # how far a value may lie from what an exact relation gives

    @classmethod
    def of(cls, coding: Coding, values: Array, kinds: list[ColumnKind]) -> "Limits":
        lowest, highest = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        floor, ceiling = np.full(len(kinds), -np.inf), np.full(len(kinds), np.inf)
        for column, likelihood, _ in coding.modelled:
            ends = likelihood.possible or likelihood.value_at(np.array([[-np.inf], [np.inf]]))
            floor[column], ceiling[column] = ends[0], ends[-1]
        types = np.array([kind.type for kind in kinds])
        levelled = np.isin(types, ("binary", "ordinal", "categorical"))
        for column in (relation.column for relation in coding.relations):
            if levelled[column]:
                floor[column], ceiling[column] = lowest[column], highest[column]
            elif types[column] != "continuous":
                floor[column] = 0.0
        rounding = np.zeros(len(kinds))
        for relation in coding.relations:
            columns, weights = relation_terms(relation)
            left = np.abs(relation.constant + values[:, columns] @ weights)
            most = np.nanquantile(left, 0.99) + 1e-12 * np.abs(highest[relation.column])
            rounding[columns] = np.fmax(rounding[columns], most / np.abs(weights))
        # Where many columns vary in one row alone, new rows will often break a constant one.
        lone = np.sum((values > lowest).sum(axis=0) == 1)
        constant = ~np.isnan(coding.constants) & (lone <= max(_OFTEN_BROKEN * len(values), 2))
        floor[constant] = ceiling[constant] = coding.constants[constant]
        whole = (levelled | (types == "count")) & ~np.any(values % 1 > 0, axis=0)
        floor, ceiling = np.fmin(floor, lowest), np.fmax(ceiling, highest)
        return cls(
            floor, ceiling, lowest, highest, np.sum(~np.isnan(values), axis=0), whole, rounding
        )

    def nearest(self, values: Array, columns: Array | list[int] | int) -> Array:
        """The possible values nearest to these, in those columns."""
        values = np.where(self.whole[columns], np.round(values), values)
        return np.clip(values, self.floor[columns], self.ceiling[columns])

    def outside(self, values: Array) -> Array:
        """[N, D] bool, allowing for the rounding of a file."""
        low, high = self.floor - 1e-6 * abs(self.floor), self.ceiling + 1e-6 * abs(self.ceiling)
        return (values < low) | (values > high)

    def in_range(self, values: Array, middle: Array, column: int) -> Array:
        """Values about a `middle`, kept within the training range unless that lies beyond it."""
        if self.counts[column] < _FEWEST_FOR_A_RANGE:
            return values
        low, high = self.lowest[column], self.highest[column]
        low, high = np.where(middle < low, -np.inf, low), np.where(middle > high, np.inf, high)
        return np.clip(values, low, high)


def relation_terms(relation: Relation) -> tuple[Array, Array]:
    """The columns, and the weights under which they and the relation's constant sum to 0."""
    return np.array([relation.column, *relation.parents]), np.array([-1.0, *relation.weights])
