"""Closing rows that sum up the others, and so are no data."""

import re

import numpy as np

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.tables.numbers import among
from engplvm.tables.table import Table
from engplvm.wording import quoted

_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average|median):?", re.I)
_CLOSING_ROWS = 4
_LEAST_CHANCE = 1e-4  # that an ordinary row would match the means as closely


def refuse_summaries(table: Table) -> None:
    count = min(_CLOSING_ROWS, len(table) - 2)
    if count <= 0:
        return
    last = table.last_rows(count)
    present, means, low, high, zeros = np.array(
        [(t.present, t.mean, t.low, t.high, t.counts[t.values == 0].sum()) for t in table.tallies]
    ).T
    # An experiment's few settings may well end on their centre.
    varied = np.array([tally.distinct > 5 for tally in table.tallies])
    with np.errstate(all="ignore"):
        ranges = np.where(varied, high - low, 0)
        for place, cells in enumerate(last):
            row, below = len(table) - count + place, last[place:]
            sums = present * means - np.nansum(below, axis=0)
            above = present - np.sum(~np.isnan(below), axis=0)
            nonzero = above - zeros + np.sum(below == 0, axis=0)
            sign = (
                _summary_word(table, row)
                or _sums(cells, sums, nonzero)
                or (_means(cells, sums / above, ranges) if row >= 5 else None)
            )
            if sign:
                number = table.row_numbers[row]
                raise InputError(
                    f"Row {number} {sign}, so it may be a summary and not data. Set the option "
                    f'"last_row" to {number - 1} to leave it out, or to {table.row_numbers[-1]} '
                    "to keep it."
                )


def _summary_word(table: Table, row: int) -> str | None:
    for column in range(len(table.names)):
        word = table.text(column, slice(row, row + 1))[0].as_py()
        if word not in table.missing:
            once = _SUMMARY.fullmatch(word) and among(table.text(column), [word]).sum() == 1
            return f"starts with {quoted(word)}" if once else None
    return None


def _sums(cells: Array, sums: Array, nonzero: Array) -> str | None:
    found = np.sum(np.isclose(sums, cells, rtol=1e-4, atol=0) & (cells != 0) & (nonzero >= 3))
    enough = max(1, np.isfinite(cells).sum() / 2)
    return "holds the sums of the rows above" if found > enough else None


def _means(cells: Array, means: Array, ranges: Array) -> str | None:
    """They match to the digits that are shown, and too closely for chance."""
    rounding = np.full(len(cells), 1e-9) * np.abs(cells)
    for digits in range(8, -1, -1):
        rounding[np.abs(cells.round(digits) - cells) < 1e-11] = 0.5001 * 10.0**-digits
    matching = np.abs(cells - means) <= rounding
    # The middle of a column's values is about a third of their range wide.
    chances = (6 * rounding / ranges)[matching]
    telling = chances[chances < 0.25]
    most = matching.sum() > np.isfinite(cells[1:]).sum() / 2
    unlikely = len(telling) >= 2 and telling.prod() < _LEAST_CHANCE
    return "holds the means of the rows above" if most and unlikely else None
