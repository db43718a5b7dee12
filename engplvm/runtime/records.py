"""Records: nested dicts and lists of plain values and arrays, stored without pickles."""

import dataclasses
import io
from typing import Any

import msgpack
import numpy as np

Record = dict[str, Any]

_ARRAY = 1


def dumps(record: Record) -> bytes:
    """Equal records give equal bytes. A dataclass becomes a dict, and a tuple a list."""
    return msgpack.packb(record, default=_pack)


def loads(content: bytes) -> Record:
    return msgpack.unpackb(content, ext_hook=_unpack, strict_map_key=False)


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(value, order="C"), allow_pickle=False)
        return msgpack.ExtType(_ARRAY, buffer.getvalue())
    if isinstance(value, np.generic):
        return value.item()
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _unpack(_code: int, content: bytes) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
