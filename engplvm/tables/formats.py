"""The formats that a table may come in, told apart by their content and never by a file name."""

import contextlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engplvm.errors import InputError
from engplvm.tables.delimited import decode, read_delimited
from engplvm.tables.grid import TEXT, make_grid
from engplvm.tables.options import MAX_CELLS, ReadOptions, check_size
from engplvm.tables.structure import find_table
from engplvm.tables.table import Table, make_table
from engplvm.wording import listed, quoted

_JSON_START = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_SHEET_SPAN = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d+)"')
_MAX_UNZIPPED_BYTES = 40 * MAX_CELLS


def read_table(content: bytes, options: ReadOptions | None = None) -> Table:
    """Read delimited text, a workbook, Parquet, npy or JSON rows."""
    options = options or ReadOptions()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(content, options)
    if content.startswith(b"PAR1\x15"):
        return _read_parquet(content, options)
    if content.startswith(b"\x93NUMPY"):
        return _read_npy(content, options)
    if content.startswith(b"\x1f\x8b"):
        raise InputError("The file is compressed with gzip. Unpack it first.")
    text = decode(content, options.encoding)
    if _JSON_START.match(text):
        return _read_json(text, options)
    grid, separator = read_delimited(text, options)
    return find_table(grid, options, separator, notes=[])


@contextlib.contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Each library has its own many errors for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The file cannot be read as {kind}: {error}") from None


def _read_workbook(content: bytes, options: ReadOptions) -> Table:
    with _reading("a workbook"):
        _check_workbook_size(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise InputError(f"There is no sheet {quoted(options.sheet)}, only {listed(names)}.")
        wanted = [options.sheet] if options.sheet else names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted)
        sheet = _first_with_numbers(sheets)
        if sheet is None or sheet.start is None:
            raise InputError("The sheet is empty.")
        check_size(sheet.height - 1, sheet.width)
        rows = sheet.to_python(preserve_errors=True)
    notes = []
    if others := [name for name in names if name != sheet.name]:
        notes.append(
            f'Read the sheet {quoted(sheet.name)}. The option "sheet" picks {listed(others)}.'
        )
    if any(isinstance(cell, float) and cell % 1 for row in rows for cell in row):
        options = _with_decimal(options)
    texts = ([_text(cell, options) for cell in row] for row in rows)
    return find_table(make_grid(enumerate(texts, sheet.start[0] + 1)), options, None, notes)


def _first_with_numbers(sheets: Iterable[CalamineSheet]) -> CalamineSheet | None:
    """A sheet of notes often comes before the data."""
    fallback = None
    for sheet in sheets:
        rows = sheet.to_python(nrows=100)
        if sum(isinstance(cell, float) for row in rows for cell in row) >= max(1, len(rows) / 2):
            return sheet
        fallback = fallback or (sheet if rows else None)
    return fallback


def _check_workbook_size(content: bytes) -> None:
    """A sheet is unpacked whole, so one stray cell far from the rest could exhaust the memory."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_UNZIPPED_BYTES:
            raise InputError(f"The workbook unpacks to more than {_MAX_UNZIPPED_BYTES:,} bytes.")
        for name in archive.namelist():
            if span := _SHEET_SPAN.search(archive.open(name).read(4096)):
                columns = sum(26**power * (code - 64) for power, code in enumerate(span[1][::-1]))
                if int(span[2]) * columns > 4 * MAX_CELLS:
                    raise InputError(
                        f"A sheet reaches to cell {(span[1] + span[2]).decode()}, past the limit "
                        f"of {MAX_CELLS:,} cells. Clear whatever lies outside the table."
                    )


def _read_parquet(content: bytes, options: ReadOptions) -> Table:
    options = _with_decimal(options)
    with _reading("Parquet"):
        file = pq.ParquetFile(pa.BufferReader(content))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read(use_threads=False)
        columns = [_column_text(column.combine_chunks(), options) for column in table.columns]
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in index if isinstance(name, str)]
    return _typed_table(table.column_names, columns, table.num_rows, options, index=index)


def _read_npy(content: bytes, options: ReadOptions) -> Table:
    options = _with_decimal(options)
    with _reading("npy"):
        array = np.load(io.BytesIO(content), allow_pickle=False)
        names = array.dtype.names
        if array.ndim != (1 if names else 2):
            raise InputError(f"The array has the shape {array.shape}, not (rows, columns).")
        check_size(len(array), len(names) if names else array.shape[1])
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        parts = [array[name] for name in names] if names else [array.T.ravel()]
        columns = [_column_text(pa.array(part), options) for part in parts]
    return _typed_table(list(names) if names else None, columns, len(array), options)


def _read_json(text: str, options: ReadOptions) -> Table:
    options = _with_decimal(options)
    with _reading("JSON"):
        if re.match(r"\s*\{[^\n]*\}\s*\n\s*\{", text):  # JSON Lines
            text = f"[{','.join(filter(str.strip, text.split(chr(10))))}]"
        rows = json.loads(text, object_pairs_hook=_object_without_repeats)
        names = None
        if isinstance(rows, dict):
            by_column = all(isinstance(cells, list | dict) for cells in rows.values())
            one_row = None if by_column else [rows]
            names, rows = rows.get("columns"), rows.get("rows", rows.get("data", one_row))
        if not isinstance(rows, list):
            raise _not_json_rows()
        if all(isinstance(row, dict) for row in rows):
            names = list({name: None for row in rows for name in row})
            check_size(len(rows), len(names))
            rows = [[row.get(name) for name in names] for row in rows]
        if not all(isinstance(row, list) for row in rows):
            raise _not_json_rows()
        width = len(rows[0] if names is None else names)
        check_size(len(rows), width)
        for number, row in enumerate(rows, 1):
            if len(row) != width:
                raise InputError(f"Row {number} has {len(row)} cells, and not {width}.")
        columns = [_json_column_text(column, options) for column in zip(*rows, strict=True)]
        names = names and pa.array(map(str, names), TEXT).to_pylist()
    return _typed_table(names, columns, len(rows), options)


def _not_json_rows() -> InputError:
    return InputError('JSON rows are [{"column": value}, ...] or [[value, ...], ...].')


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = [name for name, _ in pairs]
        repeated = next(
            name for name, kept in zip(names, [*fields, None], strict=False) if name != kept
        )
        raise InputError(f"More than one column is named {quoted(repeated)}.")
    return fields


def _json_column_text(cells: tuple[Any, ...], options: ReadOptions) -> pa.Array:
    if set(map(type, cells)) <= {float, type(None)}:
        return _column_text(pa.array(cells, pa.float64()), options)
    return pa.array([_text(cell, options) for cell in cells], TEXT)


def _with_decimal(options: ReadOptions) -> ReadOptions:
    """Stored numbers leave no doubt about the mark. They are spelled with the one in force."""
    return options.model_copy(update={"decimal": options.decimal or "."})


def _text(cell: Any, options: ReadOptions) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", options.decimal or ".")
    if isinstance(cell, CellError):
        return cell.value
    return "" if cell is None else str(cell)


def _column_text(column: pa.Array, options: ReadOptions) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_nested(column.type) or pa.types.is_boolean(column.type):
        return pa.array([_text(cell, options) for cell in column.to_pylist()], TEXT)
    fractional = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    text = (column.cast(pa.float64()) if pa.types.is_floating(column.type) else column).cast(TEXT)
    if fractional and options.decimal == ",":
        text = pc.replace_substring(text, ".", ",")
    return text.fill_null("") if text.null_count else text


def _typed_table(
    names: list[str] | None, columns: list[pa.Array], rows: int, options: ReadOptions, **source: Any
) -> Table:
    cells = pc.utf8_trim_whitespace(pa.concat_arrays(columns or [pa.array([], TEXT)]))
    return make_table(names, cells, np.arange(1, rows + 1), options, notes=[], **source)
