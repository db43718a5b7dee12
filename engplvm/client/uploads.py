"""Tables in Python as the bytes of a file, with no loss of digits."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from engplvm.client.connection import json_body
from engplvm.errors import InputError


def table_bytes(table: Any) -> bytes:
    """From a path, a file's bytes, a DataFrame, an array, or a list of rows."""
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser().read_bytes()
    if isinstance(table, bytes):
        return table
    if isinstance(table, np.ndarray) and table.dtype == object:
        table = table.tolist()
    if isinstance(table, list | tuple):
        return json_body(table)["content"]
    file = io.BytesIO()
    if isinstance(table, np.ndarray):
        np.save(
            file, np.ma.filled(table.astype(float), np.nan) if np.ma.is_masked(table) else table
        )
    elif hasattr(table, "to_parquet"):
        frame = _storable(table)
        try:
            frame.to_parquet(file)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise InputError(f"The DataFrame cannot be sent: {error}") from None
    else:
        raise InputError(
            "A table is a path, a DataFrame, an array or a list of rows, "
            f"not {type(table).__name__}."
        )
    return file.getvalue()


def _storable(frame: Any) -> Any:
    """Parquet wants distinct names as text, and one type in each column."""
    frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if frame.columns.has_duplicates:
        raise InputError(
            f'More than one column is named "{frame.columns[frame.columns.duplicated()][0]}".'
        )
    if frame.index.name in frame.columns:
        frame = frame.reset_index(drop=True)
    elif not np.array_equal(frame.index, np.arange(len(frame))):
        # A range of numbers would be stored as metadata, and so not come back as the rows' ids.
        frame = frame.set_axis(frame.index.to_flat_index().map(str))
    mixed = frame.columns[frame.dtypes == np.dtype(object)]
    return frame.astype(dict.fromkeys(mixed, "string"))
