"""A table's fields as bytes: one row of an Arrow stream, whose arrays open without a copy."""

import dataclasses
import io
from typing import Any

import pyarrow as pa

from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.runtime import records
from engplvm.tables.numbers import TEXT
from engplvm.tables.source import Source

_FORMAT = 2
_STREAM_START = b"\xff\xff\xff\xff"
_SPARSE_PARTS = ("data", "indices", "indptr")
_SOURCE_PARTS = ("ends", "middle")


def dumps(table: Any) -> bytes:
    small = _fields(table)
    large = {"cells": small.pop("cells")}
    if source := small.pop("source"):
        small["source"] = _fields(source)
        large |= {name: small["source"].pop(name) for name in _SOURCE_PARTS}
    if (matrix := small.pop("matrix")) is not None and matrix.is_sparse:
        large |= {name: pa.array(getattr(matrix.stored, name)) for name in _SPARSE_PARTS}
    elif matrix is not None:
        large["dense"] = pa.array(matrix.stored.ravel())
    batch = pa.record_batch(
        {name: pa.LargeListArray.from_arrays([0, len(part)], part) for name, part in large.items()}
        | {"record": pa.array([records.dumps(small | {"format": _FORMAT})], pa.large_binary())}
    )
    file = io.BytesIO()
    with pa.ipc.new_stream(file, batch.schema) as stream:
        stream.write_batch(batch)
    return file.getvalue()


def loads(content: bytes) -> dict[str, Any]:
    if not content.startswith(_STREAM_START):
        return _from_format_1(records.loads(content))
    batch = pa.ipc.open_stream(content).read_next_batch()
    fields = records.loads(batch["record"][0].as_py())
    if fields.pop("format") > _FORMAT:
        raise InputError("This table was stored by a newer version of engplvm.")
    fields["cells"] = batch["cells"].values
    if source := fields.get("source"):
        fields["source"] = Source(**source, **{name: batch[name].values for name in _SOURCE_PARTS})
    shape = len(fields["row_numbers"]), len(fields["matrix_columns"])
    if "dense" in batch.schema.names:
        fields["matrix"] = Matrix(batch["dense"].values.to_numpy().reshape(shape))
    elif "data" in batch.schema.names:
        parts = {name: batch[name].values.to_numpy() for name in _SPARSE_PARTS}
        fields["matrix"] = Matrix.from_record(parts | {"shape": shape})
    return fields


def _fields(instance: Any) -> dict[str, Any]:
    return {part.name: getattr(instance, part.name) for part in dataclasses.fields(instance)}


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """One record, in which every column is text."""
    del fields["format"]
    batch = pa.ipc.read_record_batch(fields["cells"], pa.schema([("cells", TEXT)]))
    return fields | {"cells": batch.column(0)}
