"""The many forms of `X` and `y`, brought to a few, and values given back in the user's form."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, column_or_1d

from engplvm.arrays import Array
from engplvm.data import ColumnKind
from engplvm.errors import InputError
from engplvm.report.outputs import Names, cell_columns
from engplvm.tables import Table, as_table
from engplvm.tables.names import tidy_name
from engplvm.wording import listed


def checked(X: Any, estimator: BaseEstimator) -> Any:
    """A pandas frame, an array or a CSR matrix. Infinite values are left to the reader."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        mixed_names = len({isinstance(name, str) for name in X.columns}) > 1
        return X.rename(columns=str) if mixed_names else X
    if isinstance(X, list | tuple | np.ndarray):
        X = _with_nan_in_gaps(X)
        if X.ndim == 2 and X.dtype == object and any(isinstance(cell, str) for cell in X.flat):
            return X
    return check_array(
        X,
        "csr",
        dtype=(np.float64, np.float32),
        ensure_all_finite=False,
        estimator=estimator,
        input_name="X",
    )


def table_of(X: Any, names: list[str] | None = None) -> Table:
    """Of what `checked` gave. With `names`, its columns are taken for those, in that order."""
    if isinstance(X, pd.DataFrame):
        own = [str(name) for name in X.columns]
        if names and own != names and set(own) == set(names):
            raise InputError(f"The columns must be in the order of the fit: {listed(names)}.")
        return as_table(X.set_axis(names or own, axis=1).reset_index(drop=True))
    table = as_table(X)
    return replace(table, names=names, has_header=True, notes=[]) if names else table


def plain(value: Any) -> Any:
    """Ranges, arrays and NumPy's numbers, as in a parameter grid, become lists and numbers."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray | pd.Index):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def known_targets(y: Any, rows: int, estimator: BaseEstimator) -> tuple[Array, Array]:
    """Which rows have a label or a target, and those values."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    y = column_or_1d(_with_nan_in_gaps(y), warn=True)
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(y)}.")
    known = ~pd.isna(y)
    present = y[known] if known.any() else y  # scikit-learn then refuses it in its own words
    if present.dtype == object and not any(isinstance(item, str) for item in present):
        present = np.array(present.tolist())
    return known, check_array(present, dtype=None, ensure_2d=False, input_name="y")


def as_array(values: Array, kinds: Sequence[ColumnKind]) -> Array:
    """Values [N, D] with each level as its text, which takes an array of objects."""
    if not any(kind.levels for kind in kinds):
        return values
    return np.array([column.to_pylist() for column in cell_columns(values, kinds)], object).T


def like(X: Any, values: Array, names: Names, *, by_name: bool) -> Any:
    """A table of the same sort as `X`, with these values in the model's columns."""
    if not hasattr(X, "columns"):
        return as_array(values, names.kinds)
    frame = X.copy() if isinstance(X, pd.DataFrame) else X.to_pandas()
    own = [tidy_name(str(name)) for name in frame.columns] if by_name else list(names.columns)
    if not set(own) >= set(names.columns):  # some are absent, or spelled otherwise
        frame, own = frame.reindex(columns=names.columns), list(names.columns)
    places = {name: place for place, name in enumerate(own)}
    for name, column in zip(names.columns, cell_columns(values, names.kinds), strict=True):
        given = frame.iloc[:, places[name]]
        filled = column.to_pandas().set_axis(frame.index)
        if column.null_count:  # such as a new batch, for which the model has no level
            filled = filled.astype(object).where(filled.notna(), given.astype(object))
        with suppress(TypeError, ValueError):  # a whole column may have been filled with fractions
            restored = filled.astype(given.dtype)
            filled = restored if (restored == filled).all() else filled
        frame.isetitem(places[name], filled)
    return frame if isinstance(X, pd.DataFrame) else type(X)(frame)


def _with_nan_in_gaps(cells: Any) -> Array:
    """An array with NaN for what is masked, None or `pd.NA`."""
    array = np.asarray(cells)
    if array.dtype.kind == "U" and not isinstance(cells, np.ndarray):
        array = np.array(cells, object)  # or numbers and NaN beside text would become text
    if not (np.ma.is_masked(cells) or array.dtype == object):
        return array
    gaps = np.ma.getmask(cells) | pd.isna(array)
    return np.where(gaps, np.nan, array if array.dtype.kind == "f" else array.astype(object))
