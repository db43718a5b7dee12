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
    def __init__(self, model: Any, table: Table, embedding: Record) -> None:
        """`embedding` is the view of that name, whose rows are the ones described."""
        self._model, self._table, self._embedding = model, table, embedding
        self._courses = Courses(model, np.array(embedding["latent"], float).T)
        self._places = {name: place for place, name in enumerate(model.columns)}

    def of(self, name: str) -> Record:
        """`levels` is None for a column that is coloured on a scale."""
        if name not in self._table.names:
            raise InputError(f"The table has no column named {quoted(name)}.")
        cells = self._table.shown(name, np.array(self._embedding["rows"], int))
        if isinstance(cells, np.ndarray):
            cells = [value if np.isfinite(value) else None for value in cells.tolist()]
        return self._courses.of(name) | {"values": cells, "levels": self._levels(name, cells)}

    def _levels(self, name: str, cells: list[Any]) -> list[Any] | None:
        counts = Counter(cell for cell in cells if cell is not None)
        place = self._places.get(name)
        kinds = getattr(self._model, "kinds", None)
        kind = None if place is None or kinds is None else kinds[place]
        named = any(isinstance(cell, str) for cell in counts) or (
            kind and kind.type == "categorical"
        )
        if not named and len(counts) > _FEW_VALUES:
            return None
        order = {level: rank for rank, level in enumerate(kind.levels if kind else [])}
        common = [level for level, _ in counts.most_common(_COLOURED_LEVELS)]
        return sorted(common, key=lambda level: (order.get(level, len(order)), level))
