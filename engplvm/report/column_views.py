"""What is drawn of one column: its cells beside the embedding, and its course along each axis."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.errors import InputError
from engplvm.report.rounding import rounded
from engplvm.runtime.records import Record
from engplvm.tables import Table
from engplvm.wording import quoted

STEPS = 25
_SPAN = (2, 98)  # percentiles of an axis: beyond them, few rows support the curve
_FEW_VALUES = 7  # a column of numbers with no more is coloured by level, as a batch would be
_COLOURED_LEVELS = 20


class ColumnViews:
    def __init__(self, model: Any, table: Table, embedding: Record) -> None:
        """`embedding` is the view of that name, whose rows are the ones described."""
        self._model, self._table, self._embedding = model, table, embedding
        self._places = {name: place for place, name in enumerate(model.columns)}

    def of(self, name: str) -> Record:
        """`levels` is None for a column that is coloured on a scale, and `along` for one that the
        model does not hold."""
        if name not in self._table.names:
            raise InputError(f"The table has no column named {quoted(name)}.")
        cells = _shown(self._table, name, np.array(self._embedding["rows"], int))
        if isinstance(cells, np.ndarray):
            cells = [value if np.isfinite(value) else None for value in cells.tolist()]
        place = self._places.get(name)
        return {
            "name": name,
            "values": cells,
            "levels": self._levels(name, cells),
            "along": None if place is None else self._along(name, place),
        }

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

    def _along(self, name: str, place: int) -> list[Record]:
        """For each axis, the column's value with its 95% interval, or each level's probability."""
        steps, decoded = self._decoded
        level_names = getattr(self._model, "level_names", {})
        if name in level_names and decoded.value_probabilities is not None:
            before = list(level_names)[: list(level_names).index(name)]
            start = sum(len(level_names[other]) for other in before)
            shares = decoded.value_probabilities[:, start : start + len(level_names[name])]
            common = np.sort(np.argsort(-shares.max(0))[:_COLOURED_LEVELS])
            levels = [level_names[name][level] for level in common]
            return [
                {"at": rounded(at), "levels": levels, "probabilities": rounded(part.T)}
                for at, part in zip(steps, np.split(shares[:, common], len(steps)), strict=True)
            ]
        parts = {"value": decoded.values, "low": decoded.values_low, "high": decoded.values_high}
        curves = {
            key: part[:, place].reshape(steps.shape)
            for key, part in parts.items()
            if part is not None
        }
        return [
            {"at": rounded(at)} | {key: rounded(curve[axis]) for key, curve in curves.items()}
            for axis, at in enumerate(steps)
        ]

    @cached_property
    def _decoded(self) -> tuple[Array, RowAnswers]:
        """Steps [Q, STEPS] along each axis with the others at their medians, and the rows there."""
        latent = np.array(self._embedding["latent"], float)
        steps = np.linspace(*np.nanpercentile(latent, _SPAN, axis=1), STEPS, axis=1)
        points = np.tile(np.nanmedian(latent, axis=1), (len(latent), STEPS, 1))
        for axis, at in enumerate(steps):
            points[axis, :, axis] = at
        return steps, self._model.decode(points.reshape(-1, len(latent)))


def _shown(table: Table, name: str, rows: Array) -> Array | list[str | None]:
    column = table.names.index(name)
    if not table.parsed.text[column].any():
        return table.parsed.values[column, rows]
    cells, gaps = table.text(column).take(rows).to_pylist(), table.parsed.missing[column, rows]
    return [None if gap else cell for cell, gap in zip(cells, gaps, strict=True)]
