"""Answers for rows, as JSON and as flat tables."""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engplvm.arrays import Array
from engplvm.data import ColumnKind, RowAnswers

JSON, CSV, ARROW = "application/json", "text/csv", "application/vnd.apache.arrow.stream"

# What a spreadsheet would run as a formula. A signed number, or a sign alone, is harmless.
_FORMULA = r"^\s*[-=+@]|^[\t\r]"
_HARMLESS = r"^[-+]\d*\.?\d*([eE][-+]?\d+)?$"

_WHOLE_TYPES = {"count", "binary", "ordinal", "categorical"}
_CELL_ANSWERS = {"values": "value", "values_low": "low", "values_high": "high"}
_PREFIXES = _CELL_ANSWERS | {
    "probabilities": "probability",
    "latent": "latent",
    "latent_sd": "latent_sd",
    "values_sd": "sd",
    "value_probabilities": "level",
}


@dataclass(frozen=True)
class Names:
    """What the numbers in a model's answers stand for."""

    columns: Sequence[str]
    kinds: Sequence[ColumnKind]
    classes: Sequence[str] = ()
    level_names: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Any) -> Self:
        return cls(model.columns, model.kinds, model.classes, getattr(model, "level_names", {}))


@dataclass(frozen=True)
class Answered:
    """A model's answers for some rows, ready to be written."""

    ids: Sequence[str]
    answers: RowAnswers
    names: Names
    notes: Sequence[str] = ()  # whatever was skipped or assumed on the way

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice) -> Self:
        answers = RowAnswers(**{name: answer[rows] for name, answer in self._given()})
        return replace(self, ids=self.ids[rows], answers=answers)

    def to_rows(self) -> list[dict[str, Any]]:
        """One JSON object a row. What the model cannot say is left out, and NaN becomes null."""
        fields: dict[str, Sequence[Any]] = {"id": self.ids, **self._labels()}
        for name, answer in self._given():
            fields[name] = self._nested(name, answer)
        return _by_row(list(fields), zip(*fields.values(), strict=True))

    def to_table(self) -> pa.Table:
        """The same answers with one value a cell. Prefixes keep users' names apart from ours."""
        texts = {"id": self.ids, **self._labels()}
        flat = [(name, pa.array(cells, pa.string())) for name, cells in texts.items()]
        for name, answer in self._given():
            if name in _PREFIXES:
                flat += [(f"{_PREFIXES[name]}_{key}", c) for key, c in self._spread(name, answer)]
            elif name == "outlier_columns":
                flat.append((name, pa.array(["; ".join(names) for names in answer], pa.string())))
            else:
                flat.append((name, pa.array(answer, from_pandas=True)))
        names, columns = zip(*flat, strict=True)
        return with_notes(pa.table(list(columns), list(names)), self.notes)

    def to_csv(self) -> bytes:
        return table_to_csv(self.to_table())

    def _given(self) -> Iterator[tuple[str, Any]]:
        return ((name, part) for name, part in vars(self.answers).items() if part is not None)

    def _labels(self) -> dict[str, list[str]]:
        if self.answers.probabilities is None:
            return {}
        likeliest = self.answers.probabilities.argmax(1).tolist()
        return {"label": [self.names.classes[index] for index in likeliest]}

    def _nested(self, name: str, answer: Any) -> Sequence[Any]:
        names = self.names
        if name == "value_probabilities":
            shares = iter(_plain(answer.T))
            by_column = [
                _by_row(levels, zip(*[next(shares) for _ in levels], strict=True))
                for levels in names.level_names.values()
            ]
            by_row = zip(*by_column, strict=True) if by_column else [()] * len(self)
            return _by_row(list(names.level_names), by_row)
        if name in _CELL_ANSWERS:
            return _by_row(names.columns, _plain_cells(answer, names.kinds))
        keys = {"probabilities": names.classes, "values_sd": names.columns}
        rows = _plain(answer) if isinstance(answer, np.ndarray) else answer
        return _by_row(keys[name], rows) if name in keys else rows

    def _spread(self, name: str, answer: Array) -> Iterator[tuple[Any, pa.Array]]:
        names = self.names
        if name in _CELL_ANSWERS:
            return zip(names.columns, cell_columns(answer, names.kinds), strict=True)
        keys = {
            "probabilities": names.classes,
            "values_sd": names.columns,
            "value_probabilities": [
                f"{column}={level}"
                for column, levels in names.level_names.items()
                for level in levels
            ],
        }.get(name, range(1, 1 + answer.shape[1]))
        columns = (pa.array(column, from_pandas=True) for column in np.ascontiguousarray(answer.T))
        return zip(keys, columns, strict=True)


def cell_columns(values: Array, kinds: Sequence[ColumnKind]) -> list[pa.Array]:
    """The columns of values [N, D], with each index of a level turned into its text."""
    columns = [pa.array(column, from_pandas=True) for column in np.ascontiguousarray(values.T)]
    return [
        pa.array(kind.levels, pa.string()).take(pc.round(column).cast(pa.int64()))
        if kind.levels
        else column
        for column, kind in zip(columns, kinds, strict=True)
    ]


def with_notes(table: pa.Table, notes: Sequence[str]) -> pa.Table:
    return table.replace_schema_metadata({"notes": json.dumps(list(notes))})


def notes_of(table: pa.Table) -> list[str]:
    return json.loads(table.schema.metadata[b"notes"])


def table_to_arrow(table: pa.Table) -> bytes:
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)
    return file.getvalue()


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


def _by_row(keys: Sequence[str], rows: Any) -> list[dict[str, Any]]:
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _plain(array: Array) -> list[Any]:
    finite = np.isfinite(array)
    return (array if finite.all() else np.ma.masked_array(array, ~finite)).tolist()


def _plain_cells(values: Array, kinds: Sequence[ColumnKind]) -> list[list[Any]]:
    """Values [N, D] in which a level is its text, and a count has no decimal point."""
    cells, finite = values.astype(object), np.isfinite(values)
    whole = np.array([kind.type in _WHOLE_TYPES for kind in kinds])
    whole = whole & (values == np.round(values)) & (np.abs(values) < 2**53)
    cells[whole] = values[whole].astype(np.int64)
    for column, kind in enumerate(kinds):
        if kind.levels:
            cells[:, column] = cell_columns(values[:, [column]], [kind])[0].to_pylist()
    cells[~finite] = None
    return cells.tolist()
