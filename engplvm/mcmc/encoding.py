"""From a table's columns to the classifier's inputs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.matrix import Matrix
from engplvm.scaling import fit_scaling


@dataclass(frozen=True)
class Encoding:
    """A column that varies is one standardised input, or if categorical a 0 or 1 for each level.

    Those are not standardised, so two levels are as far apart as two typical values of a number.
    """

    sources: Array  # [inputs]: the table's column
    levels: Array  # the value that the input marks, or NaN if it is the column itself
    centre: Array
    scale: Array

    def apply(self, values: Array) -> Array:
        """Rows [P, columns] as inputs [P, inputs]. A level that training never saw is a gap."""
        with np.errstate(over="ignore"):
            return (_expand(values, self.sources, self.levels) - self.centre) / self.scale

    def names(self, data: TrainingData) -> list[str]:
        def name(column: int, level: float) -> str:
            if np.isnan(level):
                return data.columns[column]
            texts = data.kinds[column].levels
            return f"{data.columns[column]}={texts[int(level)] if texts else f'{level:.15g}'}"

        return list(map(name, self.sources, self.levels))


def blocks_of(data: TrainingData, rows: Array) -> Iterator[Array]:
    """Those rows a few at a time, since a sparse table may be too wide to hold them dense."""
    return Matrix(data.values.stored[rows]).blocks()


def varying_columns(data: TrainingData, rows: Array) -> Array:
    """The indices of the columns that vary among these rows."""
    lowest = highest = np.full(len(data.columns), np.nan)
    for block in blocks_of(data, rows):
        lowest = np.fmin(lowest, np.fmin.reduce(block))
        highest = np.fmax(highest, np.fmax.reduce(block))
    return np.flatnonzero(highest > lowest)


def fit_encoding(data: TrainingData, rows: Array) -> Encoding:
    columns = varying_columns(data, rows)
    values = np.concatenate([block[:, columns] for block in blocks_of(data, rows)])
    scaling = fit_scaling(values, "standard")
    inputs = []
    for place, column in enumerate(columns):
        present = values[~np.isnan(values[:, place]), place]
        levels, counts = np.unique(present, return_counts=True)
        if data.kinds[column].type == "categorical" and len(levels) > 2:
            shares = counts / len(present)
            inputs += [(column, *marked, 1.0) for marked in zip(levels, shares, strict=True)]
        else:
            inputs.append((column, np.nan, scaling.centre[place], scaling.scale[place]))
    sources, levels, centre, scale = np.reshape(inputs, (-1, 4)).T
    return Encoding(sources.astype(int), levels, centre, scale)


def _expand(values: Array, sources: Array, levels: Array) -> Array:
    inputs = values[:, sources].astype(float)
    for column in np.unique(sources[~np.isnan(levels)]):
        marks = values[:, [column]] == levels[sources == column]
        inputs[:, sources == column] = np.where(marks.any(axis=1, keepdims=True), marks, np.nan)
    return inputs
