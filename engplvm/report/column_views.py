"""What is drawn of one column: its cells beside the embedding, and its course along each axis."""

from collections import Counter
from typing import Any

import numpy as np

from engplvm.errors import InputError
from engplvm.report.courses import Courses
from engplvm.runtime.records import Record
from engplvm.tables import Table
from engplvm.wording import quoted

_FEW_VALUES = 7  # a column of numbers with no more is coloured by level, as a batch would be
_COLOURED_LEVELS = 20


class ColumnViews:
    def __init__(self, model: Any, table: Table, layout: Record, embedding: Record) -> None:
        """`embedding` is the view of that name, whose rows are the ones described."""
        self._table, self._rows = table, np.array(embedding["rows"], int)
        self._columns = {column["name"]: column for column in layout["columns"]}
        self._courses = courses_of(model, embedding)

    def of(self, name: str) -> Record:
        """`levels` is None for a column that is coloured on a scale."""
        if name not in self._columns:
            raise InputError(f"The table has no column named {quoted(name)}.")
        column, cells = self._columns[name], self._table.shown(name, self._rows)
        if isinstance(cells, np.ndarray):
            gaps = ~np.isfinite(cells) | np.isin(cells, column.get("missing_codes", []))
            cells = np.ma.masked_array(cells, gaps).tolist()
        return self._courses.of(name) | {"values": cells, "levels": _levels(column, cells)}


def courses_of(model: Any, embedding: Record) -> Courses:
    return Courses(model, np.array(embedding["latent"], float).T)


def _levels(column: Record, cells: Any) -> list[Any] | None:
    counts = Counter(cell for cell in cells if cell is not None)
    numeric = not any(isinstance(cell, str) for cell in counts)
    if numeric and column.get("column_type") != "categorical" and len(counts) > _FEW_VALUES:
        return None
    order = {level: rank for rank, level in enumerate(column.get("levels", []))}
    common = [level for level, _ in counts.most_common(_COLOURED_LEVELS)]
    return sorted(common, key=lambda level: (order.get(level, len(order)), level))
