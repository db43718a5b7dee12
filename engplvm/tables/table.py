"""A table that has been read: named columns of text, exactly as typed."""

import functools
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pyarrow as pa

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.runtime import records
from engplvm.specs.common import CommonSpec
from engplvm.tables import numbers, roles
from engplvm.tables.grid import TEXT
from engplvm.tables.options import Decimal, ReadOptions
from engplvm.wording import listed

_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Table:
    names: list[str]
    cells: pa.Array  # text, column after column
    row_numbers: Array  # [N], as in the file, for messages
    has_header: bool
    decimal: Decimal | None  # None when no cell settles it
    missing: list[str]  # the spellings of a missing value
    separator: str | None = None  # of a text file
    spacers: list[int] = field(default_factory=list)  # how many rows precede each skipped empty one
    index: list[str] = field(default_factory=list)  # columns that were a DataFrame's index
    notes: list[str] = field(default_factory=list)  # whatever was skipped or assumed

    def __len__(self) -> int:
        return len(self.row_numbers)

    def text(self, column: int) -> pa.Array:
        return self.cells.slice(column * len(self), len(self))

    @functools.cached_property
    def parsed(self) -> numbers.Parsed:
        """Arrays of [columns, rows]."""
        flat = numbers.parse(self.cells, self.decimal or ".", self.missing)
        arrays = (flat.values, flat.missing, flat.text)
        return numbers.Parsed(*(array.reshape(len(self.names), -1) for array in arrays))

    @functools.cached_property
    def doubtful(self) -> Array:
        """[columns, rows]: the cells that read differently with the other decimal mark."""
        if self.decimal:
            return np.zeros_like(self.parsed.text)
        pattern = numbers.either_way(".," if self.separator == ";" else ",")
        return numbers.matches(self.cells, pattern).reshape(len(self.names), -1)

    def describe(self, spec: CommonSpec | None = None) -> dict[str, Any]:
        """How the table was read, and what a job with this spec would do with each column."""
        return {
            "rows": len(self),
            "columns": [vars(column) for column in roles.assign(self, spec or CommonSpec())],
            "has_header": self.has_header,
            "separator": self.separator,
            "decimal": self.decimal,
            "notes": self.notes,
        }

    def to_bytes(self) -> bytes:
        record = {part.name: getattr(self, part.name) for part in fields(self)}
        batch = pa.record_batch([self.cells], ["cells"]).serialize()
        return records.dumps({**record, "cells": memoryview(batch).cast("B"), "format": _FORMAT})

    @classmethod
    def from_bytes(cls, content: bytes) -> "Table":
        record = records.loads(content)
        if record.pop("format") > _FORMAT:
            raise InputError("This table was stored by a newer version of engplvm.")
        batch = pa.ipc.read_record_batch(record.pop("cells"), pa.schema([("cells", TEXT)]))
        return cls(cells=batch.column(0), **record)


def missing_spellings(options: ReadOptions) -> list[str]:
    return numbers.MISSING + [word.strip() for word in (options.missing or "").split("|") if word]


def make_table(
    names: list[str] | None,
    cells: pa.Array,
    row_numbers: Array,
    options: ReadOptions,
    *,
    notes: list[str],
    **source: Any,
) -> Table:
    """Name the columns and settle the decimal mark."""
    if not len(cells):
        raise InputError("The table has no rows of data.")
    width = len(cells) // len(row_numbers)
    if names is None:
        notes.append(f"There is no header, so the columns are column_1 to column_{width}.")
    tidy = [roles.tidy_name(name) for name in names or [""] * width]
    tidy = [name or roles.unnamed(column) for column, name in enumerate(tidy)]
    if repeated := [name for name, count in Counter(tidy).items() if count > 1]:
        raise InputError(
            f"More than one column is named {listed(repeated)}. Give each its own name, or set "
            'the option "header_row" if another row holds the names.'
        )
    decimal = options.decimal or numbers.find_decimal(cells)
    missing = missing_spellings(options)
    return Table(
        tidy, cells, row_numbers, names is not None, decimal, missing, notes=notes, **source
    )
