"""Which of a result's loadings are drawn, and in what form."""

import math
import re
from collections import defaultdict

import numpy as np

from engplvm.arrays import Array
from engplvm.report.rounding import rounded
from engplvm.runtime.records import Record

MAPPED_COLUMNS = 40
CURVE_POINTS = 1000
_FEWEST_CURVE_POINTS = 12
_NEARLY_ALL = 0.8
_SMOOTH = 0.8  # the correlation of neighbouring columns' loadings
_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(\D*)")


def loadings_view(loadings: dict[str, list[float]]) -> Record:
    """`values` are given axis by axis. A curve has `positions`, and a heat map has None."""
    names = list(loadings)
    values = np.nan_to_num(np.array(list(loadings.values()), float))
    numbers, positions = _ordered(names), None
    if numbers and _is_smooth(values[list(numbers)]):
        shown = np.array(list(numbers))[:: math.ceil(len(numbers) / CURVE_POINTS)]
        positions = [numbers[column] for column in shown]
    else:
        shown = np.sort(strongest(values)[:MAPPED_COLUMNS])
        shown = shown[np.argsort(np.abs(values[shown]).argmax(1), kind="stable")]
    return {
        "columns": [names[column] for column in shown],
        "positions": positions,
        "values": rounded(values[shown].T),
        "total": len(names),
    }


def strongest(values: Array) -> Array:
    """The columns of loadings [D, Q], best first. The axes take turns, so that each has some."""
    by_axis = np.argsort(-np.abs(values), axis=0, kind="stable").ravel()
    _, first_turns = np.unique(by_axis, return_index=True)
    return by_axis[np.sort(first_turns)]


def _ordered(names: list[str]) -> dict[int, float]:
    """By column, the numbers in names such as "850 nm" and "852 nm", if they run one way.

    It is empty unless nearly all the names are of one such pattern.
    """
    patterns: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for column, name in enumerate(names):
        if match := _NUMBERED.fullmatch(name):
            patterns[match[1], match[3]][column] = float(match[2])
    numbers = max(patterns.values(), key=len, default={})
    steps = np.diff(list(numbers.values()))
    enough = len(numbers) >= max(_NEARLY_ALL * len(names), _FEWEST_CURVE_POINTS)
    return numbers if enough and ((steps > 0).all() or (steps < 0).all()) else {}


def _is_smooth(values: Array) -> bool:
    """Numbered columns may be items of a questionnaire, whose order means nothing."""
    centred = values - values.mean(0)
    return bool(np.sum(np.diff(values, axis=0) ** 2) <= 2 * (1 - _SMOOTH) * np.sum(centred**2))
