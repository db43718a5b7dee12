"""A table that has been read: named columns, each held as numbers or as text exactly as typed."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.tables import numbers, stored
from engplvm.tables.names import tidy_name, unnamed
from engplvm.tables.numbers import TEXT, Parsed
from engplvm.tables.options import Decimal, ReadOptions
from engplvm.tables.source import Source
from engplvm.tables.tally import Tally, tallies, tally
from engplvm.wording import listed

NO_HEADER = "There is no header"

Declared = Literal["boolean", "date", "category", "other"]


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    cells: pa.Array  # the columns that are held as text, one after another
    row_numbers: Array  # [N], as in the file, for messages
    has_header: bool
    decimal: Decimal | None  # None when no cell settles it
    missing: list[str]  # the spellings of a missing value
    matrix: Matrix | None = None  # the columns that are held as numbers,
    matrix_columns: list[int] = field(default_factory=list)  # and where they stand, ascending
    source: Source | None = None  # how they were typed, if they come from a text file
    separator: str | None = None  # of a text file
    layer: str | None = None  # of AnnData, and "" if its X was read for want of a choice
    spacers: list[int] = field(default_factory=list)  # how many rows precede each skipped empty one
    index: list[str] = field(default_factory=list)  # columns that were a DataFrame's index
    annotations: list[str] = field(default_factory=list)  # columns that came beside a matrix
    declared: dict[str, Declared] = field(default_factory=dict)  # types that the format states
    orders: dict[str, list[str]] = field(default_factory=dict)  # the levels of ordered categories
    notes: list[str] = field(default_factory=list)  # whatever was skipped or assumed

    def __len__(self) -> int:
        return len(self.row_numbers)

    def is_text(self, column: int) -> bool:
        return column in self._text_places

    def text(self, column: int, rows: slice = slice(None)) -> pa.Array:
        if self.is_text(column):
            return self.cells.slice(self._text_places[column] * len(self), len(self))[rows]
        if self.source:
            return self.source.text(column, rows)
        cells = numbers.as_text(self._numbers(column, rows))
        if self.declared.get(self.names[column]) != "boolean":
            return cells
        spellings = {"0": "False", "1": "True", "": ""}
        return pa.array([spellings[cell] for cell in cells.to_pylist()], TEXT)

    def parsed(self, column: int) -> Parsed:
        if self.is_text(column):
            place, every = self._text_places[column], self._parsed
            return Parsed(every.values[place], every.missing[place], every.text[place])
        values = self._numbers(column)
        return Parsed(values, np.isnan(values), np.zeros(len(self), bool))

    def doubtful(self, column: int) -> Array:
        """[N] bool: the cell reads differently with the other decimal mark."""
        if self.decimal or not self.is_text(column):
            return np.zeros(len(self), bool)
        return self._doubtful[self._text_places[column]]

    def last_rows(self, count: int) -> Array:
        """Their numbers [count, columns]."""
        values = np.empty((min(count, len(self)), len(self.names)))
        values[:, list(self._text_places)] = self._parsed.values[:, -count:].T
        if self.matrix is not None:
            values[:, self.matrix_columns] = self.matrix[-count:]
        return values

    def below_first_row(self) -> "Table":
        """Of a text file. It keeps its names."""
        source = self.source and replace(
            self.source,
            ends=_without_first_row(self.source.ends, len(self) - self.source.middle_rows),
            head_rows=self.source.head_rows - 1,
        )
        return replace(
            self,
            cells=_without_first_row(self.cells, len(self)),
            matrix=None if self.matrix is None else Matrix(self.matrix.stored[1:]),
            source=source,
            row_numbers=self.row_numbers[1:],
            spacers=[place - 1 for place in self.spacers if place],
        )

    def shown(self, name: str, rows: Array) -> Array | list[str | None]:
        """Some cells of a column, as numbers if it holds nothing else, and otherwise as text."""
        column = self.names.index(name)
        if not self.word_counts[column] and name not in self.declared:
            return self.parsed(column).values[rows]
        gaps = set(self.missing) - {"None"}
        return [None if cell in gaps else cell for cell in self.text(column).take(rows).to_pylist()]

    @functools.cached_property
    def tallies(self) -> list[Tally]:
        """Of each column's numbers."""
        found = dict(zip(self._text_places, map(tally, self._parsed.values), strict=True))
        if self.matrix is not None:
            found.update(zip(self.matrix_columns, tallies(self.matrix), strict=True))
        return [found[column] for column in range(len(self.names))]

    @functools.cached_property
    def word_counts(self) -> list[int]:
        """How many cells of each column are neither numbers nor missing."""
        counts = np.zeros(len(self.names), int)
        counts[list(self._text_places)] = self._parsed.text.sum(1)
        return counts.tolist()

    @functools.cached_property
    def matrix_places(self) -> dict[int, int]:
        return {column: place for place, column in enumerate(self.matrix_columns)}

    @functools.cached_property
    def _text_places(self) -> dict[int, int]:
        columns = (column for column in range(len(self.names)) if column not in self.matrix_places)
        return {column: place for place, column in enumerate(columns)}

    @functools.cached_property
    def _parsed(self) -> Parsed:
        """Arrays of [text columns, rows]."""
        flat = numbers.parse(self.cells, self.decimal or ".", self.missing)
        return Parsed(*(array.reshape(-1, len(self)) for array in vars(flat).values()))

    @functools.cached_property
    def _doubtful(self) -> Array:
        pattern = numbers.either_way(".," if self.separator == ";" else ",")
        return numbers.matches(self.cells, pattern).reshape(-1, len(self))

    def _numbers(self, column: int, rows: slice = slice(None)) -> Array:
        assert self.matrix is not None
        place = self.matrix_places[column]
        return Matrix(self.matrix.stored[rows, place : place + 1])[:][:, 0]

    def to_bytes(self) -> bytes:
        return stored.dumps(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Table":
        return cls(**stored.loads(content))


def _without_first_row(cells: pa.Array, rows: int) -> pa.Array:
    return cells.filter(np.arange(len(cells)) % rows > 0)


def missing_spellings(options: ReadOptions) -> list[str]:
    return numbers.MISSING + [word.strip() for word in (options.missing or "").split("|") if word]


def added_spellings(table: Table) -> list[str]:
    """Those that the user gave."""
    return table.missing[len(numbers.MISSING) :]


def without_markers(matrix: Matrix | None, spellings: list[str], mark: Decimal) -> Matrix | None:
    """With gaps for the numbers that the option "missing" lists."""
    markers = numbers.markers(spellings, mark)
    if matrix is None or not len(markers):
        return matrix
    if matrix.is_sparse and 0 in markers:
        raise InputError('The zeros of a sparse table cannot be listed in the option "missing".')
    copy = matrix.stored.copy()
    values = copy.data if matrix.is_sparse else copy
    values[np.isin(values, markers)] = np.nan
    return Matrix(copy)


def make_table(
    names: Sequence[str] | None,
    cells: pa.Array,
    row_numbers: Array,
    options: ReadOptions,
    *,
    notes: list[str],
    matrix: Matrix | None = None,
    **source: Any,
) -> Table:
    """Name the columns and settle the decimal mark."""
    held_as_numbers = 0 if matrix is None else matrix.shape[1]
    if not len(row_numbers) or not (len(cells) or held_as_numbers):
        raise InputError("The table has no rows of data.")
    width = len(cells) // len(row_numbers) + held_as_numbers
    if names is None:
        notes.append(f"{NO_HEADER}, so the columns are column_1 to column_{width}.")
    tidy = [tidy_name(name) or unnamed(place) for place, name in enumerate(names or [""] * width)]
    if repeated := [name for name, count in Counter(tidy).items() if count > 1]:
        raise InputError(
            f"More than one column is named {listed(repeated)}. Give each its own name, or set "
            'the option "header_row" if another row holds the names.'
        )
    decimal = options.decimal or numbers.find_decimal(cells)
    missing = missing_spellings(options)
    matrix = without_markers(matrix, missing, decimal or ".")
    has_header = names is not None
    return Table(
        tidy, cells, row_numbers, has_header, decimal, missing, matrix, notes=notes, **source
    )
