"""Tables in Python as the bytes of a file, with no loss of digits."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from engplvm.client.connection import json_body
from engplvm.errors import InputError


def table_bytes(table: Any) -> bytes:
    """From a path, bytes, a frame, an array, a sparse matrix, AnnData or a list of rows."""
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser().read_bytes()
    if isinstance(table, bytes):
        return table
    if np.ma.isMaskedArray(table):
        table = table.astype(float).filled(np.nan) if table.dtype.kind in "biuf" else table.tolist()
    if isinstance(table, np.ndarray) and table.dtype == object:
        import pandas as pd

        table = np.ma.masked_array(table, pd.isna(table)).tolist()
    if isinstance(table, list | tuple):
        return json_body(table)["content"]
    if hasattr(table, "write_h5ad"):
        return _h5ad_bytes(table)
    file = io.BytesIO()
    if isinstance(table, np.ndarray):
        np.save(file, table)
    elif hasattr(table, "tocsr"):
        from scipy.sparse import save_npz

        save_npz(file, table.tocsr(), compressed=False)
    else:
        from pyarrow.parquet import write_table

        write_table(_as_arrow(table), file)
    return file.getvalue()


def _as_arrow(table: Any) -> Any:
    from engplvm.tables.arrow import arrow_of_frame

    if (arrow := arrow_of_frame(table)) is None:
        raise InputError(
            "A table is a path, a pandas or polars DataFrame, an array, a sparse matrix, AnnData "
            f"or a list of rows, not {type(table).__name__}."
        )
    return arrow


def _h5ad_bytes(adata: Any) -> bytes:
    """Only the parts that are read, with the caller's object left as it is."""
    import h5py
    from anndata.io import write_elem

    parts = {
        "obs": _with_plain_text(adata.obs),
        "var": _with_plain_text(adata.var[[]]),
        "layers": dict(adata.layers),
    }
    if adata.X is not None:
        parts["X"] = adata.X
    if adata.raw is not None:
        parts["raw"] = {"X": adata.raw.X, "var": _with_plain_text(adata.raw.var[[]])}
    file = io.BytesIO()
    with h5py.File(file, "w") as h5:
        for name, part in parts.items():
            write_elem(h5, name, part)
    return file.getvalue()


def _with_plain_text(frame: Any) -> Any:
    """anndata cannot write the Arrow strings of pandas 3, nor text with gaps."""
    frame = frame.set_axis(frame.index.astype(object))
    for name, cells in frame.items():
        if hasattr(cells, "cat"):
            frame[name] = cells.cat.rename_categories(cells.cat.categories.map(str).astype(object))
        elif cells.dtype.kind not in "biuf":
            frame[name] = cells.astype("string").fillna("").astype(object)
    return frame
