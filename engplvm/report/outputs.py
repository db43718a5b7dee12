"""Answers for rows, as JSON and as flat tables."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engplvm.arrays import Array
from engplvm.data import RowAnswers

# What a spreadsheet would run as a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_HARMLESS = r"^[-+]\d*\.?\d*([eE][-+]?\d+)?$"


def to_rows(
    ids: Sequence[str], answers: RowAnswers, columns: Sequence[str], classes: Sequence[str]
) -> list[dict[str, Any]]:
    """One JSON object a row. What the model cannot say is left out, and NaN becomes null."""
    fields: dict[str, Sequence[Any]] = {"id": ids}
    if answers.probabilities is not None:
        fields["label"] = _labels(answers.probabilities, classes)
    keys = {"probabilities": classes, "values": columns, "values_sd": columns}
    for name, answer in vars(answers).items():
        if answer is not None:
            rows = _plain(answer) if isinstance(answer, np.ndarray) else answer
            if name in keys:
                rows = [dict(zip(keys[name], row, strict=True)) for row in rows]
            fields[name] = rows
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def from_rows(rows: list[dict[str, Any]]) -> tuple[list[str], RowAnswers, list[str], list[str]]:
    """The arguments that `to_rows` made these rows from."""
    first = rows[0] if rows else {}
    answers: dict[str, Any] = {}
    for name in first.keys() & vars(RowAnswers()).keys():
        cells = [row[name] for row in rows]
        if isinstance(first[name], dict):
            cells = [list(cell.values()) for cell in cells]
        kind = bool if name == "empty" else float
        answers[name] = cells if name == "outlier_columns" else np.array(cells, dtype=kind)
    columns, classes = (list(first.get(name, [])) for name in ("values", "probabilities"))
    return [row["id"] for row in rows], RowAnswers(**answers), columns, classes


def to_table(
    ids: Sequence[str], answers: RowAnswers, columns: Sequence[str], classes: Sequence[str]
) -> pa.Table:
    """The same answers with one value a cell. Prefixes keep users' names apart from ours."""
    flat: dict[str, Any] = {"id": pa.array(ids, pa.string())}
    if answers.probabilities is not None:
        flat["label"] = pa.array(_labels(answers.probabilities, classes), pa.string())
    axes = range(1, 1 + (0 if answers.latent is None else answers.latent.shape[1]))
    spread: dict[str, tuple[str, Sequence[Any]]] = {
        "probabilities": ("probability", classes),
        "latent": ("latent", axes),
        "latent_sd": ("latent_sd", axes),
        "values": ("value", columns),
        "values_sd": ("sd", columns),
    }
    for name, answer in vars(answers).items():
        if answer is None:
            continue
        if name in spread:
            prefix, keys = spread[name]
            for key, column in zip(keys, np.ascontiguousarray(answer.T), strict=True):
                flat[f"{prefix}_{key}"] = pa.array(column, from_pandas=True)
        elif name == "outlier_columns":
            flat[name] = pa.array(["; ".join(names) for names in answer], pa.string())
        else:
            flat[name] = pa.array(answer, from_pandas=True)
    return pa.table(flat)


def to_csv(
    ids: Sequence[str], answers: RowAnswers, columns: Sequence[str], classes: Sequence[str]
) -> bytes:
    return table_to_csv(to_table(ids, answers, columns, classes))


def table_to_csv(table: pa.Table) -> bytes:
    """CSV in which text that a spreadsheet would run as a formula has an apostrophe before it."""
    columns = [
        _as_text(column) if column.type == pa.string() else column for column in table.columns
    ]
    names = _as_text(pa.array(table.column_names, pa.string())).to_pylist()
    file = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names), file)
    return file.getvalue()


def _as_text(cells: pa.Array) -> pa.Array:
    formula = pc.and_not(
        pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _HARMLESS)
    )
    return pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)


def _labels(probabilities: Array, classes: Sequence[str]) -> list[str]:
    return [classes[index] for index in probabilities.argmax(1).tolist()]


def _plain(array: Array) -> list[Any]:
    finite = np.isfinite(array)
    return (array if finite.all() else np.ma.masked_array(array, ~finite)).tolist()
