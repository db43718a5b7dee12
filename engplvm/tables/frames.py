"""Tables whose cells have types of their own: arrays, sparse matrices, frames and AnnData.

Their numbers never pass through text.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.tables.arrow import Part, arrow_of_frame, arrow_of_pandas, parts_of, parts_of_table
from engplvm.tables.names import tidy_name, unnamed
from engplvm.tables.numbers import TEXT
from engplvm.tables.options import ReadOptions
from engplvm.tables.table import NO_HEADER, Table, make_table
from engplvm.wording import listed, quoted

_NO_OPTIONS = ReadOptions()


def as_table(source: Any, *, layer: str | None = None) -> Table:
    """From a pandas, polars or Arrow frame, an array, a SciPy matrix, AnnData or a list of rows."""
    from scipy.sparse import issparse

    if isinstance(source, Table):
        return source
    if hasattr(source, "obs") and hasattr(source, "layers"):
        check_layer(layer, [*source.layers, *["raw"] * (source.raw is not None)])
        holder = source.raw if layer == "raw" and layer not in source.layers else source
        values = source.layers[layer] if layer and layer in source.layers else holder.X
        return from_annotated(values, source.obs, holder.var_names, ReadOptions(layer=layer))
    if hasattr(source, "iloc") and source.ndim == 2:
        return _from_pandas(source)
    if (arrow := arrow_of_frame(source)) is not None:
        return from_arrow(arrow, _NO_OPTIONS)
    if isinstance(source, list | tuple) and source and isinstance(source[0], dict):
        import pandas as pd

        return _from_pandas(pd.DataFrame(source))
    if not (issparse(source) or isinstance(source, np.ndarray)):
        source = np.asarray(source, object if isinstance(source, list | tuple) else None)
    return from_array(source, _NO_OPTIONS)


def from_array(array: Any, options: ReadOptions, beside: Sequence[Part] = ()) -> Table:
    """A dense, masked, structured or sparse array, and columns that describe its rows."""
    if names := array.dtype.names:
        if array.ndim == 1:
            parts = [part for name in names for part in parts_of_array(name, array[name])]
            return from_parts(parts, len(array), options)
    elif array.ndim == 2 and array.dtype.kind in "biuf" and not _has_long_integers(array):
        if options.transpose:
            array = array.T
        return _beside_matrix(as_matrix(array), None, beside, options)
    elif array.ndim == 2:
        columns = enumerate(array if options.transpose else array.T)
        parts = [part for at, cells in columns for part in parts_of_array(unnamed(at), cells)]
        options = options.model_copy(update={"transpose": False})
        return headless(from_parts(parts, len(parts[0].cells) if parts else 0, options))
    raise InputError(f"The array has the shape {array.shape}, not (rows, columns).")


def _from_pandas(frame: Any) -> Table:
    import pandas as pd

    kinds = set(frame.dtypes)
    if kinds and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        values = frame.sparse.to_coo()
    elif kinds and all(isinstance(kind, np.dtype) and kind.kind == "f" for kind in kinds):
        values = frame.to_numpy()
    else:
        return from_arrow(arrow_of_pandas(frame), _NO_OPTIONS)
    names = [str(name) for name in frame.columns]
    index = [part for part in parts_of_table(arrow_of_pandas(frame[[]])) if part.name not in names]
    return _beside_matrix(as_matrix(values), names, index, _NO_OPTIONS)


def from_arrow(table: pa.Table, options: ReadOptions) -> Table:
    return from_parts(parts_of_table(table), table.num_rows, options)


def from_annotated(values: Any, obs: Any, names: Iterable[Any], options: ReadOptions) -> Table:
    """AnnData's matrix, its frame that describes the rows, and its column names."""
    if values is None:
        raise InputError('There is no X. Choose a matrix with the option "layer".')
    unique, seen = [], dict[str, int]()
    for name in (tidy_name(str(name)) for name in names):
        seen[name] = seen.get(name, -1) + 1
        unique.append(f"{name}-{seen[name]}" if seen[name] else name)  # as anndata does
    beside = [
        part._replace(name=f"obs.{part.name}") if part.name in seen else part
        for part in parts_of_table(arrow_of_pandas(obs))
    ]
    table = _beside_matrix(as_matrix(values), unique, beside, options)
    if repeated := [name for name, repeats in seen.items() if repeats]:
        table.notes.append(f"The names {listed(repeated)} repeat, so -1, -2 and so on were added.")
    return dataclasses.replace(table, layer=options.layer or "")


def check_layer(layer: str | None, layers: list[str]) -> None:
    if layer is not None and layer not in ["X", *layers]:
        others = f"only {listed(layers)}" if layers else "nor any other"
        raise InputError(f"There is no layer {quoted(layer)}, {others}.")


def as_matrix(array: Any) -> Matrix:
    from scipy import sparse

    if not sparse.issparse(array):
        if np.ma.isMaskedArray(array):
            array = array.astype(float).filled(np.nan)
        return Matrix(np.ascontiguousarray(array, dtype=float))
    stored = sparse.csr_array(array)
    small = stored.dtype.kind in "iub" and np.abs(stored.data).max(initial=0) <= 2**24
    kind = np.float32 if small or stored.dtype == np.float32 else float
    if not stored.has_canonical_format:
        stored = stored.astype(kind)  # a copy, so that the caller's matrix stays as it is
        stored.sum_duplicates()
    places = (part.astype(np.int32, copy=False) for part in (stored.indices, stored.indptr))
    return Matrix(sparse.csr_array((stored.data.astype(kind, copy=False), *places), stored.shape))


def from_parts(parts: Iterable[Part], rows: int, options: ReadOptions) -> Table:
    parts = list(parts)
    numeric = [place for place, part in enumerate(parts) if part.is_numbers]
    values = np.empty((rows, len(numeric)))
    for first in range(0, len(numeric), 8):  # eight columns fill a line of the processor's cache
        group = [parts[place].numbers() for place in numeric[first : first + 8]]
        values[:, first : first + 8] = np.array(group).T
    if options.transpose:
        return _transposed(parts, values, options)
    return _assemble([part.name for part in parts], parts, Matrix(values), numeric, options)


def _beside_matrix(
    matrix: Matrix, names: list[str] | None, beside: Sequence[Part], options: ReadOptions
) -> Table:
    """The few columns beside a matrix are held as text, so that it need not be copied."""
    width = matrix.shape[1]
    every = [*(names or map(unnamed, range(width))), *(part.name for part in beside)]
    texts = [part.as_text() for part in beside]
    table = _assemble(every, texts, matrix, list(range(width)), options)
    annotations = [name for name in table.names[width:] if name not in table.index]
    table = dataclasses.replace(table, annotations=annotations)
    return table if names else headless(table, width)


def headless(table: Table, width: int | None = None) -> Table:
    note = f"{NO_HEADER}, so the columns are column_1 to column_{width or len(table.names)}."
    return dataclasses.replace(table, has_header=False, notes=[note])


def _transposed(parts: list[Part], values: Any, options: ReadOptions) -> Table:
    texts = sorted((part for part in parts if not part.is_numbers), key=lambda p: not p.is_index)
    ids = Part(
        "id", pa.array([part.name for part in parts if part.is_numbers], TEXT), is_index=True
    )
    names = texts[0].cells.to_pylist() if texts else None
    table = _beside_matrix(as_matrix(values.T), names, [ids], options)
    if len(texts) > 1:
        left_out = listed([part.name for part in texts[1:]])
        table.notes.append(f"The text in {left_out} was left out when the table was transposed.")
    return table


def _assemble(
    names: list[str], parts: list[Part], matrix: Matrix, places: list[int], options: ReadOptions
) -> Table:
    mark = options.decimal or "."
    texts = [part.text(mark) for part in parts if not part.is_numbers]
    return make_table(
        names,
        pc.utf8_trim_whitespace(pa.concat_arrays(texts or [pa.array([], TEXT)])),
        np.arange(1, len(matrix) + 1),
        options.model_copy(update={"decimal": mark}),
        notes=[],
        matrix=matrix if places else None,
        matrix_columns=places,
        index=[tidy_name(part.name) for part in parts if part.is_index],
        declared={tidy_name(part.name): part.declared for part in parts if part.declared},
        orders={tidy_name(part.name): part.order for part in parts if part.order},
    )


def _has_long_integers(array: Any) -> bool:
    """Ids of 16 digits or more would be rounded as floats."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "iu" or not array.size:
        return False
    return bool(max(int(np.asarray(array).max()), -int(np.asarray(array).min())) > 2**53)


def parts_of_array(name: str, cells: Any) -> Iterable[Part]:
    import pandas as pd

    if cells.ndim > 1:
        columns = enumerate(cells.reshape(len(cells), -1).T, 1)
        return [part for at, inner in columns for part in parts_of_array(f"{name}_{at}", inner)]
    if np.ma.is_masked(cells):
        cells = np.array(cells.tolist(), object)
    cells = np.asarray(cells, cells.dtype.newbyteorder("="))
    return parts_of(name, arrow_of_pandas(pd.DataFrame({name: cells})).column(0))
