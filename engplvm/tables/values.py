"""Columns of a table as the matrix of numbers that a model reads."""

from collections.abc import Sequence

import numpy as np

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.tables import levels
from engplvm.tables.contents import days
from engplvm.tables.layout import Column
from engplvm.tables.table import Table
from engplvm.tables.tally import Tally
from engplvm.wording import listed, quoted, rows_named

_BLOCK_CELLS = 2_000_000


def gather(
    table: Table, places: Sequence[int | None], columns: Sequence[Column]
) -> tuple[Matrix, list[str]]:
    """The values, and notes on unknown levels. A column with no place is all gaps.

    A sparse table stays sparse, and a matrix that is wanted just as it stands is not copied.
    """
    taken: dict[int, int] = {}  # from a column of the result to one of the table's matrix
    made: dict[int, Array] = {}
    notes: list[str] = []
    for slot, (place, column) in enumerate(zip(places, columns, strict=True)):
        if place is None:
            made[slot] = np.full(len(table), np.nan)
        elif place in table.matrix_places and not _needs_changes(table, place, column):
            taken[slot] = table.matrix_places[place]
        else:
            made[slot] = column_values(table, place, column, notes)
    matrix = table.matrix
    if matrix is not None and matrix.is_sparse:
        return _join_sparse(matrix, taken, made), notes
    if matrix is not None and not made and list(taken.values()) == list(range(matrix.shape[1])):
        return matrix, notes
    values = np.empty((len(table), len(columns)))
    size = max(1, _BLOCK_CELLS // len(columns))
    for rows in (slice(first, first + size) for first in range(0, len(table), size)):
        if matrix is not None:
            values[rows, list(taken)] = matrix[rows][:, list(taken.values())]
        if made:
            values[rows, list(made)] = np.array([cells[rows] for cells in made.values()]).T
    return Matrix(values), notes


def column_values(table: Table, place: int, column: Column, notes: list[str]) -> Array:
    if column.levels:
        rows, spellings = levels.spelled(table, place)
        values = levels.indices_in(spellings, column.levels)[rows]
        filled = ~np.isin(spellings, table.missing)[rows]
    elif (column.role, column.type) == ("time", "date"):
        values, problem = days(table, place)
        if problem:
            raise InputError(problem)
        return values
    else:
        values = table.parsed(place).values
        if column.missing_codes:
            values = np.where(np.isin(values, column.missing_codes), np.nan, values)
        if not column.known_numbers:
            return values
        filled = ~np.isnan(values)
        values = np.where(np.isin(values, column.known_numbers), values, np.nan)
    if len(unknown := np.flatnonzero(filled & np.isnan(values))):
        cells = table.text(place).take(unknown).unique().to_pylist()
        numbers = table.row_numbers[unknown].tolist()
        notes.append(
            f"Column {quoted(column.name)} holds {listed(cells, 5)}, which no training row did. "
            f"That is taken for a missing value, in {rows_named(numbers)}."
        )
    return values


def _needs_changes(table: Table, place: int, column: Column) -> bool:
    numbers = table.tallies[place]
    return (
        bool(column.levels)
        or (column.role, column.type) == ("time", "date")
        or any(numbers.low <= code <= numbers.high for code in column.missing_codes)
        or bool(column.known_numbers and not _are_known(numbers, column.known_numbers))
    )


def _are_known(numbers: Tally, known: list[float]) -> bool:
    return numbers.distinct == len(set(numbers.values.tolist()).intersection(known))


def _join_sparse(matrix: Matrix, taken: dict[int, int], made: dict[int, Array]) -> Matrix:
    from scipy import sparse

    stored = matrix.stored
    if list(taken.values()) != list(range(stored.shape[1])):
        stored = stored[:, list(taken.values())]
    if made:
        extra = sparse.vstack([sparse.csr_array(cells[None]) for cells in made.values()]).T.tocsr()
        with np.errstate(over="ignore"):
            if np.array_equal(extra.data.astype(stored.dtype), extra.data, equal_nan=True):
                extra = extra.astype(stored.dtype)
        stored = sparse.hstack([stored, extra], format="csr")
    if (slots := [*taken, *made]) != sorted(slots):
        stored = stored[:, np.argsort(slots)]
    return Matrix(stored)
