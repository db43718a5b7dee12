"""Files that hold arrays: npy, npz, MATLAB and Matrix Market."""

import io
import zipfile
import zlib
from collections.abc import Callable, Collection
from math import prod
from typing import Any, Literal

import numpy as np

from engplvm.errors import InputError
from engplvm.tables.formats.packed import check_unpacked, most_bytes
from engplvm.tables.frames import from_array, parts_of_array
from engplvm.tables.options import ReadOptions, check_file_size
from engplvm.tables.table import Table
from engplvm.wording import listed, quoted

Shape = tuple[int, ...]

_NOT_MATRICES = ("cell", "struct", "char", "object", "function", "opaque")
_MATLAB_COMPRESSED = 15
_MOST_VECTORS = 20


def read_npy(content: bytes, options: ReadOptions) -> Table:
    _check_shape(_npy_shape(io.BytesIO(content)), options)
    return from_array(np.load(io.BytesIO(content), allow_pickle=False), options)


def read_npz(content: bytes, options: ReadOptions) -> Table:
    from scipy.sparse import load_npz

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        shapes = {name.removesuffix(".npy"): _npy_shape(archive.open(name)) for name in names}
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    if not {"format", "shape", "data"} <= shapes.keys():
        return _among_arrays(shapes, arrays.__getitem__, options)
    rows, columns = arrays["shape"].tolist()
    check_file_size(options, rows, columns, stored=prod(shapes["data"]))
    return from_array(checked_sparse(load_npz(io.BytesIO(content))), options)


def read_matlab(content: bytes, options: ReadOptions) -> Table:
    from scipy.io import loadmat, whosmat

    _check_matlab_size(content)
    variables = whosmat(io.BytesIO(content))
    shapes = {name: shape for name, shape, kind in variables if kind not in _NOT_MATRICES}
    sparse = {name for name, _, kind in variables if kind == "sparse"}

    def load(name: str) -> Any:
        array = loadmat(io.BytesIO(content), variable_names=[name])[name]
        return checked_sparse(array) if name in sparse else array

    return _among_arrays(shapes, load, options, sparse)


def read_matrix_market(content: bytes, options: ReadOptions) -> Table:
    from scipy.io import mminfo, mmread

    rows, columns, entries, layout, _, _ = mminfo(io.BytesIO(content))
    check_file_size(options, rows, columns, entries if layout == "coordinate" else None)
    if entries > len(content):
        raise InputError(f"The file is too short for the {entries:,} entries that it announces.")
    return from_array(mmread(io.BytesIO(content)), options)


def checked_sparse(matrix: Any) -> Any:
    """SciPy's compiled code trusts the indices, and would crash on a damaged file's."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _npy_shape(file: Any) -> Shape:
    major, _ = np.lib.format.read_magic(file)
    reader = (
        np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    )
    shape, _, kind = reader(file)
    return (*shape, len(kind.names)) if kind.names else shape


def _check_shape(shape: Shape, options: ReadOptions, *, sparse: bool = False) -> None:
    if len(shape) != 2:
        raise InputError(f"The array has the shape {shape}, not (rows, columns).")
    check_file_size(options, shape[0], shape[1], 0 if sparse else None)


def _check_matlab_size(content: bytes) -> None:
    """A compressed variable unpacks to the length that its first eight bytes state."""
    order: Literal["little", "big"] = "little" if content[126:128] == b"IM" else "big"
    start, unpacked = 128, 0
    while start + 8 < len(content):
        kind, length = (int.from_bytes(content[at : at + 4], order) for at in (start, start + 4))
        if kind == _MATLAB_COMPRESSED:
            tag = zlib.decompressobj().decompress(content[start + 8 : start + 1032], 8)
            unpacked += int.from_bytes(tag[4:], order)
        start += 8 + length
    check_unpacked(unpacked, most_bytes(len(content)))


def _among_arrays(
    shapes: dict[str, Shape],
    load: Callable[[str], Any],
    options: ReadOptions,
    sparse: Collection[str] = (),
) -> Table:
    """The largest matrix, and as annotations the vectors that have an entry for each row."""
    if options.sheet is not None and options.sheet not in shapes:
        raise InputError(f"There is no array {quoted(options.sheet)}, only {listed([*shapes])}.")
    if not shapes:
        raise InputError("The file holds no array of numbers.")
    name = options.sheet or max(shapes, key=lambda n: (len(shapes[n]) == 2, prod(shapes[n])))
    _check_shape(shapes[name], options, sparse=name in sparse)
    rows = shapes[name][options.transpose]
    vectors = [
        other
        for other, shape in shapes.items()
        if shape in [(rows,), (rows, 1), (1, rows)] and other != name and other not in sparse
    ][:_MOST_VECTORS]
    beside = [part for other in vectors for part in parts_of_array(other, load(other).ravel())]
    table = from_array(load(name), options, beside)
    if others := [other for other in shapes if other != name and other not in table.names]:
        table.notes.append(
            f'Read the array {quoted(name)}. The option "sheet" picks {listed(others)}.'
        )
    return table
