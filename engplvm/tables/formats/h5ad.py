"""AnnData files. Only the chosen matrix, `obs` and the names of the variables are read."""

import io
import warnings
from functools import partial
from typing import Any

from engplvm.errors import InputError
from engplvm.tables.formats.arrays import checked_sparse
from engplvm.tables.formats.packed import check_unpacked, most_bytes
from engplvm.tables.frames import check_layer, from_annotated
from engplvm.tables.options import ReadOptions, check_size, check_text_size
from engplvm.tables.table import Table
from engplvm.wording import listed, quoted


def read_h5ad(content: bytes, options: ReadOptions) -> Table:
    import h5py
    from anndata.io import read_elem

    with h5py.File(io.BytesIO(content), "r") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the formats of older versions
        # HDF5 can point at any file on the machine that reads it.
        if name := file.visititems_links(partial(_name_if_elsewhere, file)):
            raise InputError(
                f"{quoted(name)} in the HDF5 file points elsewhere, so it is not read."
            )
        if not isinstance(file.get("obs"), h5py.Group) or "var" not in file:
            raise InputError(
                "The file is HDF5, but not an h5ad file of anndata 0.7 or later. Open it with "
                "scanpy or anndata, and save it with write_h5ad."
            )
        layers = [*file.get("layers", []), *["raw"] * ("raw/X" in file)]
        check_layer(options.layer, layers)
        values, var = _paths(file, options.layer)
        if values not in file:
            hint = f'The option "layer" picks {listed(layers)}.' if layers else "It has no layers."
            raise InputError(f"The h5ad file holds no matrix X. {hint}")
        obs = "obs"
        if options.transpose:
            obs, var = var, obs
        names = f"{var}/{file[var].attrs['_index']}"
        _check_size(file[values], len(file[obs]), options)
        unpacked = sum(_unpacked_bytes(file[part]) for part in (values, obs, names))
        check_unpacked(unpacked, most_bytes(len(content)))
        matrix = checked_sparse(read_elem(file[values]))
        rows, columns = read_elem(file[obs]), read_elem(file[names])
    table = from_annotated(matrix.T if options.transpose else matrix, rows, columns, options)
    if layers and options.layer is None:
        table.notes.append(f'Read the matrix X. The option "layer" picks {listed(layers)}.')
    return table


def _paths(file: Any, layer: str | None) -> tuple[str, str]:
    """Of the matrix and of the frame that describes its columns."""
    if layer in (None, "X"):
        return "X", "var"
    return (f"layers/{layer}", "var") if f"layers/{layer}" in file else ("raw/X", "raw/var")


def _name_if_elsewhere(file: Any, name: str, link: Any) -> str | None:
    import h5py

    item = file[name] if isinstance(link, h5py.HardLink) else None
    if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
        return name
    return None


def _check_size(values: Any, annotations: int, options: ReadOptions) -> None:
    is_sparse = not hasattr(values, "shape")
    shape = values.attrs["shape"] if is_sparse else values.shape
    rows, columns = map(int, shape[::-1] if options.transpose else shape)
    check_size(rows, columns, len(values["data"]) if is_sparse else None)
    check_text_size(rows * annotations)


def _unpacked_bytes(item: Any) -> int:
    return item.nbytes if hasattr(item, "shape") else sum(map(_unpacked_bytes, item.values()))
