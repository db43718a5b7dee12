"""Typed columns, by way of Arrow, as the numbers or the text that a table holds."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.tables import numbers
from engplvm.tables.numbers import TEXT
from engplvm.tables.options import MAX_COLUMNS, Decimal, check_limit
from engplvm.tables.table import Declared
from engplvm.wording import quoted

_ARROW_ERRORS = (pa.ArrowException, TypeError, ValueError, OverflowError)
UNNAMED_INDEX = "__index_level_0__"


class Part(NamedTuple):
    """One column of the table to be."""

    name: str
    cells: pa.Array  # numbers, booleans or text
    declared: Declared | None = None
    order: list[str] | None = None
    is_index: bool = False
    has_points: bool = False  # text that spells numbers, with a point for the decimal mark

    @property
    def is_numbers(self) -> bool:
        return self.cells.type != TEXT

    def numbers(self) -> Array:
        return self.cells.cast(pa.float64()).to_numpy(zero_copy_only=False)

    def as_text(self) -> "Part":
        if not self.is_numbers:
            return self
        if self.declared == "boolean":
            return self._replace(cells=pc.utf8_capitalize(self.cells.cast(TEXT)))
        return self._replace(cells=numbers.as_text(self.numbers()), has_points=True)

    def text(self, mark: Decimal) -> pa.Array:
        cells = self.cells.fill_null("")
        return pc.replace_substring(cells, ".", mark) if self.has_points else cells


def parts_of_table(table: pa.Table) -> Iterator[Part]:
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for field, column in zip(table.schema, table.columns, strict=True):
        extension = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        for part in parts_of(field.name, column, extension):
            yield part.as_text()._replace(is_index=True) if field.name in index else part


def parts_of(name: str, column: Any, extension: str = "") -> Iterator[Part]:
    """A struct gives a part for each field, and lists of numbers give one for each place."""
    cells = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    kind, types = cells.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name in ("arrow.uuid", "pandas.period"):
            yield _special(name, cells)
        else:
            yield from parts_of(name, cells.storage, kind.extension_name)
    elif extension == "pandas.period":
        yield Part(name, cells.cast(TEXT), "date")
    elif extension == "pandas.interval":
        yield _unread(name, cells)
    elif types.is_dictionary(kind):
        names = next(parts_of(name, cells.dictionary), Part(name, pa.array([], TEXT))).as_text()
        order = [level.strip() for level in names.text(".").to_pylist()] if kind.ordered else None
        yield Part(name, names.cells.take(cells.indices), names.declared or "category", order)
    elif types.is_struct(kind):
        for field, inner in zip(kind, cells.flatten(), strict=True):
            yield from parts_of(f"{name}.{field.name}", inner)
    elif width := _vector_width(cells):
        check_limit(width, MAX_COLUMNS, "columns")
        for place in range(width):
            yield from parts_of(f"{name}_{place + 1}", pc.list_element(cells, place))
    else:
        yield _plain_part(name, cells)


def _plain_part(name: str, cells: pa.Array) -> Part:
    kind, types = cells.type, pa.types
    if types.is_boolean(kind):
        return Part(name, cells, "boolean")
    if types.is_duration(kind):
        return Part(name, cells.cast(pa.int64()).cast(pa.float64(), safe=False))
    if types.is_floating(kind) or (types.is_integer(kind) and _fits_a_float(cells)):
        return Part(name, cells)
    if types.is_nested(kind) or types.is_interval(kind):
        return _unread(name, cells)
    try:
        text = cells.cast(TEXT)
    except pa.ArrowException:  # bytes that are no text, which may yet be ids
        return Part(name, pa.array([cell and cell.hex() for cell in cells.to_pylist()], TEXT))
    return Part(
        name, text, "date" if types.is_temporal(kind) else None, has_points=types.is_decimal(kind)
    )


def _special(name: str, cells: pa.Array) -> Part:
    if cells.type.extension_name == "arrow.uuid":
        return Part(name, pa.array([cell and str(cell) for cell in cells.to_pylist()], TEXT))
    periods = cells.type.to_pandas_dtype().__from_arrow__(cells)
    return Part(name, pa.array(periods.astype("string"), TEXT), "date")


def _unread(name: str, cells: pa.Array) -> Part:
    """Spelling out ragged lists or maps could take any amount of memory, and serves nothing."""
    return Part(name, pc.if_else(cells.is_valid(), "[...]", "").cast(TEXT), "other")


def _fits_a_float(integers: pa.Array) -> bool:
    if integers.type.bit_width < 64:
        return True
    return all(abs(end or 0) <= 2**53 for end in pc.min_max(integers).as_py().values())


def _vector_width(cells: pa.Array) -> int:
    """The length of lists of numbers that are all as long, and otherwise 0."""
    inner = getattr(cells.type, "value_type", None)
    if inner is None or not (pa.types.is_floating(inner) or pa.types.is_integer(inner)):
        return 0
    lengths = pc.list_value_length(cells).drop_null().unique()
    return lengths[0].as_py() if len(lengths) == 1 else 0


def arrow_of_frame(frame: Any) -> pa.Table | None:
    """From pandas, polars or Arrow. None for anything else."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        return arrow_of_pandas(frame)
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
    return arrow if isinstance(arrow, pa.Table) else None


def arrow_of_pandas(frame: Any) -> pa.Table:
    """With names as text, one type in each column, and an index that is more than a count."""
    import pandas as pd

    names = [str(name) for name in frame.columns]
    if (repeated := pd.Index(names).duplicated()).any():
        raise InputError(f"More than one column is named {quoted(names[repeated.argmax()])}.")
    columns = [
        _arrow_of_series(name, cells) for name, (_, cells) in zip(names, frame.items(), strict=True)
    ]
    index = UNNAMED_INDEX if frame.index.name is None else str(frame.index.name)
    counts = frame.index.dtype.kind in "iu" and np.array_equal(frame.index, np.arange(len(frame)))
    if index in names or (counts and frame.index.name is None):
        return pa.table(columns, names)
    ids = pa.array(map(str, frame.index.to_flat_index()), TEXT)
    metadata = {"pandas": json.dumps({"index_columns": [index]})}
    return pa.table([*columns, ids], [*names, index], metadata=metadata)


def _arrow_of_series(name: str, cells: Any) -> pa.Array:
    import pandas as pd

    if cells.dtype.kind == "c":
        raise InputError(f"Column {quoted(name)} holds complex numbers. Leave it out.")
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = [str(level) for level in cells.cat.categories]
        codes = pa.array(cells.cat.codes.to_numpy(), mask=cells.isna().to_numpy())
        return pa.DictionaryArray.from_arrays(
            codes, pa.array(levels, pa.string()), ordered=cells.cat.ordered
        )
    try:
        return pa.array(cells, from_pandas=True)
    except _ARROW_ERRORS:  # objects of several types
        return pa.array(cells.map(str, na_action="ignore").astype(object), TEXT, from_pandas=True)
