"""Parquet and Feather."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engplvm.arrays import Array
from engplvm.tables.formats.packed import check_unpacked, most_bytes
from engplvm.tables.frames import from_arrow
from engplvm.tables.options import (
    MAX_CELLS,
    ReadOptions,
    check_file_size,
    check_limit,
    check_text_size,
)
from engplvm.tables.table import Table

_BATCH_CELLS = 4_000_000
_CAUTIOUS_BATCH_ROWS = 256
# A compressed buffer of Arrow's starts with its unpacked length and then an LZ4 or zstd frame.
_FRAME = re.compile(rb"\x04\x22\x4d\x18|\x28\xb5\x2f\xfd")


def read_parquet(content: bytes, options: ReadOptions) -> Table:
    stated = pq.ParquetFile(pa.BufferReader(content))
    groups = map(stated.metadata.row_group, range(stated.num_row_groups))
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    height, width = stated.metadata.num_rows, len(stated.schema)
    index = _index_width(stated.schema_arrow)
    check_file_size(options, height, width - index)
    check_limit(sum(chunk.num_values for chunk in chunks) - height * index, MAX_CELLS, "cells")
    check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks), most_bytes(len(content)))
    # Strings stay in their dictionaries until it is known how much memory they would take.
    strings = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    deltas = {c.path_in_schema for c in strings if any("DELTA" in code for code in c.encodings)}
    coded = {chunk.path_in_schema for chunk in strings} - deltas
    fixed_bytes = sum(max(column.length, 0) for column in stated.schema)
    check_text_size(height * _text_width(stated.schema_arrow), height * fixed_bytes)
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=sorted(coded))
    rows = _CAUTIOUS_BATCH_ROWS if deltas else max(1, _BATCH_CELLS // max(width, 1))
    batches, text_bytes = [], 0
    for batch in file.iter_batches(rows, use_threads=False):
        text_bytes += sum(map(_text_bytes, batch.columns))
        check_text_size(0, text_bytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, file.schema_arrow)
    for place, field in enumerate(stated.schema_arrow):
        column = table.column(place)
        if pa.types.is_dictionary(column.type):  # only the stated type says if it is a category
            kind = field.type if pa.types.is_dictionary(field.type) else column.type.value_type
            table = table.set_column(place, field.name, column.cast(kind))
    return from_arrow(table, options)


def read_feather(content: bytes, options: ReadOptions) -> Table:
    """Also Arrow's stream format."""
    starts = (frame.start() for frame in _FRAME.finditer(content, 8) if frame.start() % 8 == 0)
    lengths = (int.from_bytes(content[start - 8 : start], "little") for start in starts)
    check_unpacked(sum(size for size in lengths if size < 2**40), most_bytes(len(content)))
    opener = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
    table = opener(content).read_all()
    check_file_size(options, table.num_rows, table.num_columns - _index_width(table.schema))
    table.validate(full=True)
    text_bytes = sum(_text_bytes(part) for column in table.columns for part in column.chunks)
    check_text_size(table.num_rows * _text_width(table.schema), text_bytes)
    return from_arrow(table, options)


def _index_width(schema: pa.Schema) -> int:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return sum(isinstance(name, str) for name in index)


def _text_width(fields: Iterable[pa.Field]) -> int:
    """How many columns will be held as text, or at most one more for each list."""
    numeric = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)
    return sum(
        _text_width(field.type)
        if pa.types.is_struct(field.type)
        else not any(test(field.type) for test in numeric)
        for field in fields
    )


def _text_bytes(cells: pa.Array) -> int:
    """How much text there is once every repeat is spelled out."""
    kind = cells.type
    if isinstance(kind, pa.BaseExtensionType):
        return _text_bytes(cells.storage)
    if pa.types.is_struct(kind):
        return sum(map(_text_bytes, cells.flatten()))
    if pa.types.is_dictionary(kind):
        return int(pc.sum(pa.array(_lengths(cells.dictionary)).take(cells.indices)).as_py() or 0)
    if pa.types.is_nested(kind):
        return _text_bytes(cells.values)
    return int(_lengths(cells).sum())


def _lengths(cells: pa.Array) -> Array:
    if cells.type in (pa.string_view(), pa.binary_view()):  # each view starts with its length
        return np.frombuffer(cells.buffers()[1], "<u4")[4 * cells.offset :: 4][: len(cells)]
    if cells.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return pc.binary_length(cells).fill_null(0).to_numpy()
    return np.zeros(len(cells), int)
