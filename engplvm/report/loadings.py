"""Which of a result's loadings are drawn, and in what form."""

import math
import re

import numpy as np

from engplvm.arrays import Array
from engplvm.report.rounding import rounded
from engplvm.runtime.records import Record

MAPPED_COLUMNS = 40
CURVE_POINTS = 1000
_FEWEST_CURVE_POINTS = 12
_SMOOTH = 0.8  # the correlation of neighbouring columns' loadings
_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


def loadings_view(loadings: dict[str, list[float]]) -> Record:
    """`values` are given axis by axis. A curve has `positions`, and a heat map has None."""
    names = list(loadings)
    values = np.nan_to_num(np.array(list(loadings.values()), float))
    positions = _positions(names)
    if positions is not None and _is_smooth(values):
        shown = np.arange(0, len(names), math.ceil(len(names) / CURVE_POINTS))
    else:
        positions, shown = None, np.sort(strongest(values)[:MAPPED_COLUMNS])
        shown = shown[np.argsort(np.abs(values[shown]).argmax(1), kind="stable")]
    return {
        "columns": [names[column] for column in shown],
        "positions": None if positions is None else positions[shown].tolist(),
        "values": rounded(values[shown].T),
        "total": len(names),
    }


def strongest(values: Array) -> Array:
    """The columns of loadings [D, Q], best first. The axes take turns, so that each has some."""
    by_axis = np.argsort(-np.abs(values), axis=0, kind="stable").ravel()
    _, first_turns = np.unique(by_axis, return_index=True)
    return by_axis[np.sort(first_turns)]


def _positions(names: list[str]) -> Array | None:
    """The numbers in names such as "850 nm" and "852 nm", if they run one way."""
    parts = [match.groups() for name in names if (match := _NUMBERED.fullmatch(name))]
    patterns = {(before, after) for before, _, after in parts}
    if len(parts) < max(len(names), _FEWEST_CURVE_POINTS) or len(patterns) > 1:
        return None
    positions = np.array([float(number) for _, number, _ in parts])
    steps = np.diff(positions)
    return positions if (steps > 0).all() or (steps < 0).all() else None


def _is_smooth(values: Array) -> bool:
    """Numbered columns may be items of a questionnaire, whose order means nothing."""
    centred = values - values.mean(0)
    return bool(np.sum(np.diff(values, axis=0) ** 2) <= 2 * (1 - _SMOOTH) * np.sum(centred**2))
