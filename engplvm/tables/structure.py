"""Find the table in a grid: its names and rows, without titles, spacing or footnotes."""

import re

import numpy as np
import pyarrow as pa

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.tables.grid import Grid, transposed
from engplvm.tables.header import Top, find_header, look_at, units_row
from engplvm.tables.numbers import ANY_NUMBER, matches
from engplvm.tables.options import ReadOptions, check_size
from engplvm.tables.summaries import refuse_summaries
from engplvm.tables.table import Table, make_table, missing_spellings
from engplvm.wording import quoted, rows_named

_DIGIT = re.compile(r"[-+.]?\d")


def find_table(
    grid: Grid,
    options: ReadOptions,
    separator: str | None,
    notes: list[str],
    *,
    summaries_allowed: bool = False,
) -> Table:
    if options.transpose:
        grid, options = _turned(grid, options, notes)
    wanted = np.arange(np.searchsorted(grid.numbers, options.last_row or np.inf, side="right"))
    filled = wanted[grid.extents[wanted] > 0]
    if not len(filled):
        raise InputError("The file is empty.")
    from_header = filled[grid.numbers[filled] >= (options.header_row or 0)]
    if options.header_row and options.header_row not in grid.numbers[from_header[:1]]:
        raise InputError(f'Row {options.header_row}, given as "header_row", is empty.')
    check_size(0, int(grid.extents[from_header[:1]].max()))
    top = look_at(grid, from_header, missing_spellings(options))
    header, first = _header_and_first_row(top, options)
    if header is not None and not options.first_row:
        first = _below_units(top, header, first, filled, refuse=options.header_row is None)
    body = wanted[first:]
    above = [row for row in filled[filled < first] if row != header]
    footer = [] if options.last_row else _footer(top, filled[filled >= first])
    if footer:
        body = body[body < filled[filled < footer[0]].max() + 1]
    for skipped, where in [(above, "above"), (footer, "below")]:
        if skipped:
            notes.append(
                f"Skipped {rows_named(grid.numbers[skipped].tolist())} {where} the data, "
                f"starting {quoted(' '.join(grid.row(skipped[0])).strip())}."
            )
    empty = grid.extents[body] == 0
    rows_of_empty_cells = empty & (grid.lengths[body] >= max(top.width, 2))
    kept = ~empty | rows_of_empty_cells & (options.keep_empty_rows or empty.all())
    spacers = rows_of_empty_cells & ~kept
    rows = body[kept]
    if not len(rows):
        raise InputError("The table has no rows of data.")
    if (skipped_empty := spacers | (~kept & (rows[0] < body) & (body < rows[-1]))).any():
        notes.append(f"Skipped empty {rows_named(grid.numbers[body[skipped_empty]].tolist())}.")
    names = None if header is None else _names(top, header, rows, separator)
    width = top.width if names is None else len(names)
    check_size(len(rows), width)
    _check_lengths(grid, rows, width, header)
    table = make_table(
        names,
        grid.columns(rows, width),
        grid.numbers[rows],
        options,
        separator=separator,
        spacers=np.cumsum(kept)[spacers].tolist(),
        notes=notes,
    )
    if not (options.last_row or summaries_allowed):
        refuse_summaries(table)
    return table


def _turned(grid: Grid, options: ReadOptions, notes: list[str]) -> tuple[Grid, ReadOptions]:
    """The options that number rows are about the file as it stands, and so are used up here."""
    first = options.first_row or options.header_row or 0
    wanted = (grid.numbers >= first) & (grid.numbers <= (options.last_row or np.inf))
    wanted |= grid.numbers == options.header_row
    rows = np.flatnonzero(wanted & (grid.extents > 0))
    if not len(rows):
        raise InputError("The file is empty.")
    wide = rows[grid.extents[rows] >= min(2, grid.extents[rows].max())]
    if len(titles := rows[(rows < wide[0]) | (rows > wide[-1])]):
        notes.append(f"Skipped {rows_named(grid.numbers[titles].tolist())} before transposing.")
    rows = np.setdiff1d(rows, titles)
    _check_lengths(grid, rows[1:], int(np.median(grid.lengths[rows[len(rows) > 1 :]])), None)
    notes.append("The table was transposed, so a message's row is that column of the file.")
    used_up = {"header_row": None, "first_row": None, "transpose": False}
    turned = transposed(grid, rows)
    return turned, options.model_copy(update=used_up | {"last_row": len(turned.numbers)})


def _below_units(top: Top, header: int, first: int, filled: Array, *, refuse: bool) -> int:
    """Where the data start, past a rule or a row of units."""
    below = filled[filled >= first]
    if len(below) < 2:
        return first
    if _is_rule(top.grid.row(below[0])) or units_row(top, header, below[0], refuse):
        return below[0] + 1
    return first


def _is_rule(cells: list[str]) -> bool:
    """Dashes that underline the header, or that stand for no units."""
    return any(cells) and not "".join(cells).strip("-=:")


def _header_and_first_row(top: Top, options: ReadOptions) -> tuple[int | None, int]:
    """As indices into the grid."""
    given_first = int(np.searchsorted(top.grid.numbers, options.first_row or 0))
    if options.header_row is None:
        header, first = find_header(top)
    else:
        header, first = (0, 1) if options.header_row else (None, 0)
    if header is not None:
        return top.rows[header], max(given_first, top.rows[header] + 1)
    return None, given_first if options.first_row else top.rows[first - 1] + 1 if first else 0


def _footer(top: Top, rows: Array) -> list[int]:
    """Closing rows of one cell of text, where that cannot be the id of a row with no values."""
    grid = top.grid
    end = len(rows)
    while end > 1 and top.width > 1 and grid.extents[rows[end - 1]] == 1:
        if _DIGIT.match(grid.row(rows[end - 1])[0]):
            break
        end -= 1
    for place in range(end, len(rows)):
        after_gap = grid.numbers[rows[place]] > grid.numbers[rows[place - 1]] + 1
        cell = grid.row(rows[place])[0]
        sentence = " " in cell and top.numeric[0]
        above = (grid.row(row)[0] for row in rows[max(end - 20, 0) : end])
        like_an_id = any(map(str.isdigit, cell)) and _shape(cell) in map(_shape, above)
        if grid.lengths[rows[place]] == 1 or ((after_gap or sentence) and not like_an_id):
            return rows[place:].tolist()
    return []


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))


def _names(top: Top, header: int, rows: Array, separator: str | None) -> list[str]:
    grid = top.grid
    names = grid.row(header)
    used = int(np.median(grid.extents[rows]))
    if names[0] == "#" and len(names) == top.width + 1:  # numpy.savetxt
        return names[1:]
    if re.fullmatch(r"# \S+", names[0]) and top.numeric.all():  # the same, with commas
        names[0] = names[0][2:]
    if grid.lengths[header] == used - 1 == top.width - 1 and _has_row_names(grid, rows, separator):
        return ["", *names]
    return names + [""] * (min(grid.lengths[header], grid.extents[rows].max()) - len(names))


def _has_row_names(grid: Grid, rows: Array, separator: str | None) -> bool:
    """R writes no header cell above its row names, which are distinct text or whole numbers."""
    first = grid.columns(rows, 1).to_pylist()
    if len(set(first)) < len(first) or "" in first:
        return False
    if not all(cell.isdecimal() for cell in first):
        return bool(matches(pa.array(first), ANY_NUMBER).mean() < 0.5)
    # Between commas, the extra cell may instead come from a decimal comma, as in 1,5 and 2,5.
    if separator != ",":
        return True
    numbers = [int(cell[:18]) for cell in first]
    if numbers == list(range(1, len(first) + 1)):
        return len(first) >= 5 or grid.lengths[rows[0]] > 2
    return len(first) >= 8 and numbers == sorted(numbers) and numbers[0] > 0


def _check_lengths(grid: Grid, rows: Array, width: int, header: int | None) -> None:
    wrong = rows[(grid.lengths[rows] < width) | (grid.extents[rows] > width)]
    if len(wrong):
        expected = (
            "most rows have" if header is None else f"the header, row {grid.numbers[header]}, has"
        )
        raise InputError(
            f"Row {grid.numbers[wrong[0]]} has {grid.lengths[wrong[0]]} cells, but {expected} "
            f'{width}. Fix the row, or set the option "separator", "header_row" or "last_row".'
        )
