"""Compressed files and archives, unpacked only as far as a real table could reach."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from engplvm.errors import InputError
from engplvm.tables.options import ReadOptions
from engplvm.wording import listed, quoted

ZIP = b"PK\x03\x04"

_TAR = rb"(?s:.{257})ustar(\0| {2}\0)"
_STREAMS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.input_stream(file, compression="zstd"),
}
_ALWAYS_ALLOWED_BYTES = 2**27
_BLOCK_BYTES = 2**24


def most_bytes(packed_bytes: int) -> int:
    """Even a table of nearly all zeros shrinks far less than a file made to exhaust the memory."""
    return min(max(_ALWAYS_ALLOWED_BYTES, 200 * packed_bytes), 2**31)


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"The file unpacks to more than {limit:,} bytes, which is the limit for its size. If "
            "it really is a table, send it uncompressed."
        )


def is_packed(content: bytes) -> bool:
    return any(re.match(signature, content) for signature in [ZIP, _TAR, *_STREAMS])


def zipped_names(content: bytes, limit: int) -> list[str]:
    """Python reads no more of a zip file's part than the size that is checked here."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(part.file_size for part in archive.infolist()), limit)
        return archive.namelist()


def unpack(
    content: bytes, options: ReadOptions, limit: int, notes: list[str]
) -> tuple[bytes, ReadOptions]:
    """What is inside, and the options that are left for it."""
    file = io.BytesIO(content)
    if content.startswith(ZIP):
        with zipfile.ZipFile(file) as zipped:
            name, options = _chosen(zipped.namelist(), options, notes)
            return _read_all(zipped.open(name), limit), options
    if re.match(_TAR, content):
        with tarfile.open(fileobj=file, mode="r:") as tar:
            name, options = _chosen([part.name for part in tar if part.isfile()], options, notes)
            return _read_all(tar.extractfile(name), limit), options
    opener = next(opener for signature, opener in _STREAMS.items() if re.match(signature, content))
    return _read_all(opener(file), limit), options


def _chosen(names: list[str], options: ReadOptions, notes: list[str]) -> tuple[str, ReadOptions]:
    names = [name for name in names if not re.search(r"/$|(^|/)(\.[^/.]|__MACOSX)", name)]
    for name in names:
        if options.sheet in (name, PurePosixPath(name).name):
            return name, options.model_copy(update={"sheet": None})
    tables = [name for name in names if not re.search(r"(?i:readme|licen[sc]e|\.(md|pdf)$)", name)]
    if len(tables) != 1:
        raise InputError(
            f'The archive holds {listed(names)}. Name the table in the option "sheet".'
            if names
            else "The archive holds no file."
        )
    if others := [name for name in names if name != tables[0]]:
        notes.append(f"Read {quoted(tables[0])} from the archive, and not {listed(others)}.")
    return tables[0], options


def _read_all(stream: Any, limit: int) -> bytes:
    unpacked = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        unpacked.write(block)
        check_unpacked(unpacked.tell(), limit)
    return unpacked.getvalue()
