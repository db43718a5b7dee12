"""Typed values as bytes, with no pickles. A record is their plain form: dicts, lists and arrays."""

import dataclasses
import io
import typing
from collections.abc import Callable
from typing import Any, TypeVar

import cattrs
import msgpack
import numpy as np

from engplvm.arrays import Array
from engplvm.matrix import Matrix

Record = dict[str, Any]
Value = TypeVar("Value")

_ARRAY = 1

_converter = cattrs.Converter(detailed_validation=False)
# These need no restoring. Lists of names come one for each row, which would be slow to walk.
_converter.register_structure_hook_func(
    lambda kind: kind in (Array, list[list[str]]) or np.ndarray in (kind, typing.get_origin(kind)),
    lambda plain, _: plain,
)
_converter.register_structure_hook(Matrix, lambda record, _: Matrix.from_record(record))


def dumps(value: Any) -> bytes:
    """Equal values give equal bytes. A dataclass becomes a dict, and a tuple a list."""
    return msgpack.packb(value, default=_pack)


def loads(content: bytes | memoryview) -> Any:
    return msgpack.unpackb(content, ext_hook=_unpack, strict_map_key=False)


def restore(record: Any, kind: type[Value]) -> Value:
    """The typed value whose record this is. A field that it lacks takes its default."""
    return _converter.structure(record, kind)


def read(content: bytes, kind: type[Value]) -> Value:
    return restore(loads(content), kind)


def register_family(base: type[Value], class_of: Callable[[Record], type[Value]]) -> None:
    """Let a field of type `base` be restored as the subclass that its record names."""
    _converter.register_structure_hook_func(
        lambda kind: kind is base, lambda record, _: restore(record, class_of(record))
    )


def _pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, np.asarray(value, order="C"), allow_pickle=False)
        return msgpack.ExtType(_ARRAY, buffer.getvalue())
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Matrix):
        return value.to_record() if value.is_sparse else _pack(value.to_record())
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _unpack(_code: int, content: bytes) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
