"""Which row names the columns, if any does."""

import re
from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.tables import numbers
from engplvm.tables.grid import Grid
from engplvm.tables.names import ID_NAME, LABEL_NAME
from engplvm.wording import quoted

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 200_000
_UNIT_SIGN = re.compile(r"[µμ°²³Ω‰]|^[%$€£]$|^[(\[].+[)\]]$|^[a-zA-Z]{1,4}/[a-zA-Z]{1,3}$")
_LONGEST_UNIT = 12


@dataclass(frozen=True)
class Top:
    """What the first filled rows of a grid hold. The masks are [rows, width]."""

    grid: Grid
    rows: Array  # indices into the grid
    width: int
    filled: Array
    number: Array
    text: Array
    numeric: Array  # [width]: the columns that hold mostly numbers further down


def look_at(grid: Grid, rows: Array, missing: list[str]) -> Top:
    longest = int(grid.lengths[rows[:_SAMPLE_ROWS]].max())
    rows = rows[: np.clip(_SAMPLE_CELLS // longest, 20, _SAMPLE_ROWS)]
    lower = slice(len(rows) // 2, None)
    lengths, counts = np.unique(grid.lengths[rows[lower]], return_counts=True)
    width = int(lengths[counts == counts.max()].max())
    cells = grid.columns(rows, width)
    empty, absent, number = (
        mask.reshape(width, -1).T
        for mask in (
            numbers.among(cells, [""]),
            numbers.among(cells, missing),
            numbers.matches(cells, f"{numbers.ANY_NUMBER}|{numbers.BOOLEAN}"),
        )
    )
    text = ~absent & ~number
    numeric = number[lower].sum(0) >= text[lower].sum(0)
    return Top(grid, rows, width, ~empty, number, text, numeric & number[lower].any(0))


def find_header(top: Top) -> tuple[int | None, int]:
    """The header's place among `top.rows`, and the place of the first row of data."""
    words, figures = top.text[:, top.numeric].sum(1), top.number[:, top.numeric].sum(1)
    filled = top.filled.sum(1)
    if not figures.any():
        return _header_of_words(top) if top.text.any() else (None, 0)
    full = (figures > words) & (filled >= np.median(filled[figures > 0]))
    above = np.arange(np.argmax(full) if full.any() else len(full))
    names = above[(words[above] > figures[above]) & (2 * words[above] >= top.numeric.sum())]
    names = names[(filled[names] > 1) | (top.width <= 2)]
    if len(names):
        header, first = _best_names(top, names)
        # The upper of two full rows of names may lack only the name of the ids.
        adjacent = header - 1 in names and top.rows[header] == top.rows[header - 1] + 1
        if adjacent and _names_every_number(top, header - 1):
            return header - 1, header
        return header, first
    first = 0
    while first < len(above) and _is_title(top, first):
        first += 1
    if first + 1 < len(filled) and _numbers_are_names(top, first):
        return first, first + 1
    if first < len(filled) and words[first]:
        word = top.grid.row(top.rows[first])[np.argmax(top.text[first] & top.numeric)]
        raise _header_or_data(top, first, f"holds both numbers and text ({quoted(word)})")
    return None, first


def _header_of_words(top: Top) -> tuple[int | None, int]:
    """In a table with no numbers, names are told from levels by not coming again."""
    filled = top.filled.sum(1)
    first_full = np.argmax(filled >= max(top.width - 1, min(top.width, 2)))
    header, first = _best_names(top, np.arange(first_full + 1))
    cells = top.grid.columns(top.rows[header:], top.width).to_numpy(zero_copy_only=False)
    columns = cells.reshape(top.width, -1)
    again = (columns[:, 1:] == columns[:, :1]).any(1) & top.text[header]
    return (None, header) if again.mean() > 0.5 else (header, first)


def units_row(top: Top, header: int, row: int, refuse: bool) -> bool:
    """Whether this row of the grid, just below the header, holds units. May refuse if unclear."""
    if not len(places := np.flatnonzero(top.rows == row)):
        return False
    place = places[0]
    words, figures = top.text[place, top.numeric].sum(), top.number[place, top.numeric].sum()
    if not words or (figures and (words <= figures or 2 * words < top.numeric.sum())):
        return False
    if _are_units(top, place):
        return True
    if not refuse or (not figures and top.text[place + 1 :, top.numeric & top.text[place]].any()):
        return False  # such text is found among the numbers too, as "<LOD" is
    raise _two_headers(*top.grid.numbers[[header, row]])


def _words_above_numbers(top: Top, place: int) -> list[str]:
    cells = top.grid.row(top.rows[place])
    return [cells[column] for column in np.flatnonzero(top.text[place] & top.numeric)]


def _names_every_number(top: Top, place: int) -> bool:
    fits = top.grid.lengths[top.rows[place]] >= top.width
    return fits and len(set(_words_above_numbers(top, place))) >= max(2, top.numeric[1:].sum())


def _are_units(top: Top, place: int) -> bool:
    words = _words_above_numbers(top, place)
    short = all(len(word) <= _LONGEST_UNIT and " " not in word for word in words)
    return short and any(map(_UNIT_SIGN.search, words))


def _best_names(top: Top, places: Array) -> tuple[int, int]:
    """Of rows that could be the header: one that fits, has most names, and follows any gap."""
    gaps_above = top.grid.numbers[top.rows] - np.arange(len(top.rows))

    def merit(place: int) -> tuple[bool, int, int]:
        row = top.rows[place]
        fits = top.grid.extents[row] <= top.width + 1 and top.grid.lengths[row] >= top.width - 1
        return fits, min(len(set(top.grid.row(row)) - {""}), top.width), gaps_above[place]

    header = int(max(places, key=merit))
    return header, header + 1


def _two_headers(upper: int, lower: int) -> InputError:
    return InputError(
        f"Rows {upper} and {lower} both hold text above columns of numbers. If row {lower} holds "
        f'units, set the option "first_row" to {lower + 1}. If it names the columns, set '
        f'"header_row" to {lower}.'
    )


def _is_title(top: Top, place: int) -> bool:
    short = top.grid.lengths[top.rows[place]] < top.width
    sparse = top.filled[place].sum() <= max(1, top.width // 3)
    return bool(sparse and top.text[place, 0] and (short or top.numeric[0]))


def _header_or_data(top: Top, place: int, sign: str) -> InputError:
    number = top.grid.numbers[top.rows[place]]
    return InputError(
        f"Row {number} {sign}, so it may be the header or data. Set the option "
        f'"header_row" to {number} if it names the columns, or to 0 if the table has no header.'
    )


def _numbers_are_names(top: Top, place: int) -> bool:
    """Columns may be named by wavelength, by year, or 0, 1, 2 as pandas does."""
    cells = top.grid.columns(top.rows[place:], top.width)
    row = top.grid.row(top.rows[place])
    for word in (row[column] for column in np.flatnonzero(top.text[place])):
        title = (ID_NAME.fullmatch(word) or LABEL_NAME.fullmatch(word)) and word[-1].isalpha()
        if title and numbers.among(cells, [word]).sum() == 1:
            return True
    parsed = numbers.parse(cells, numbers.find_decimal(cells) or ".", numbers.MISSING)
    values = parsed.values.reshape(top.width, -1).T
    values = np.where(np.abs(values) < 1e300, values, np.nan)
    values = values[:, np.isfinite(values[0]) & np.isfinite(values[1:]).any(0)]
    names, below = values[0], values[1:]
    if len(names) < 2 or len(set(names)) < len(names):
        return False
    steps = np.diff(names)
    counting = bool(np.all(steps == 1))
    ordered = len(names) >= 5 and bool(np.all(steps > 0) or np.all(steps < 0))
    low, high = np.nanmin(below, axis=0), np.nanmax(below, axis=0)
    far = np.mean((names < 2 * low - high) | (names > 2 * high - low)) > 0.8
    only_whole_row = np.all(names % 1 == 0) and np.mean(below % 1 > 0) > 0.5
    if (counting or ordered) and (far or only_whole_row or not top.filled[place, 0]):
        return True
    if counting and ordered and names[0] in (0, 1):
        return True
    if len(below) >= 8 and (far or (only_whole_row and len(names) >= 4)):
        raise _header_or_data(top, place, "holds numbers unlike those below it")
    return False
