"""Find the table in a grid: its names and rows, without titles, spacing or footnotes."""

import re

import numpy as np

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.tables.grid import Grid
from engplvm.tables.header import Top, find_header, look_at
from engplvm.tables.numbers import among
from engplvm.tables.options import ReadOptions
from engplvm.tables.table import Table, make_table, missing_spellings
from engplvm.wording import quoted, rows_named

_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average|median):?", re.I)
_DIGIT = re.compile(r"[-+.]?\d")


def find_table(grid: Grid, options: ReadOptions, separator: str | None, notes: list[str]) -> Table:
    wanted = np.arange(np.searchsorted(grid.numbers, options.last_row or np.inf, side="right"))
    filled = wanted[grid.extents[wanted] > 0]
    if not len(filled):
        raise InputError("The file is empty.")
    from_header = filled[grid.numbers[filled] >= (options.header_row or 0)]
    if options.header_row and options.header_row not in grid.numbers[from_header[:1]]:
        raise InputError(f'Row {options.header_row}, given as "header_row", is empty.')
    top = look_at(grid, from_header, missing_spellings(options))
    header, first = _header_and_first_row(top, options)
    if header is not None and not options.first_row and first < filled[-1]:
        first += _is_rule(grid.row(first))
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
    if spacers.any():
        notes.append(f"Skipped empty {rows_named(grid.numbers[body[spacers]].tolist())}.")
    rows = body[kept]
    if not len(rows):
        raise InputError("The table has no rows of data.")
    names = None if header is None else _names(top, header, rows)
    width = top.width if names is None else len(names)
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
    if not options.last_row:
        _refuse_summaries(table)
    return table


def _is_rule(cells: list[str]) -> bool:
    """Dashes that underline the header, or that stand for no units."""
    return any(cells) and not "".join(cells).strip("-=:")


def _header_and_first_row(top: Top, options: ReadOptions) -> tuple[int | None, int]:
    """As indices into the grid."""
    given_first = int(np.searchsorted(top.grid.numbers, options.first_row or 0))
    if options.header_row is None:
        header, first = find_header(top, units_allowed=options.first_row is not None)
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
        sentence = " " in grid.row(rows[place])[0] and top.numeric[0]
        if after_gap or sentence or grid.lengths[rows[place]] == 1:
            return rows[place:].tolist()
    return []


def _names(top: Top, header: int, rows: Array) -> list[str]:
    grid = top.grid
    names = grid.row(header)
    used = int(np.median(grid.extents[rows]))
    if names[0] == "#" and len(names) == top.width + 1:  # numpy.savetxt
        return names[1:]
    if grid.lengths[header] == used - 1 == top.width - 1 and _has_row_names(grid, rows):
        return ["", *names]
    return names + [""] * (min(grid.lengths[header], grid.extents[rows].max()) - len(names))


def _has_row_names(grid: Grid, rows: Array) -> bool:
    """R writes no header cell above its row names, which are distinct text or count the rows."""
    first = grid.columns(rows, 1).to_pylist()
    if all(cell.isdecimal() for cell in first):
        counts = first == [str(number + 1) for number in range(len(first))]
        return counts and (len(first) >= 5 or grid.lengths[rows[0]] > 2)  # not 1,5 and 2,5
    return len(set(first)) == len(first) and not any(map(_DIGIT.match, first))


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


def _refuse_summaries(table: Table) -> None:
    for row in range(max(2, len(table) - 4), len(table)):
        if sign := _summary_word(table, row) or _sums(table, row):
            number = table.row_numbers[row]
            raise InputError(
                f"Row {number} {sign}, so it may be a summary and not data. Set the option "
                f'"last_row" to {number - 1} to leave it out, or to {table.row_numbers[-1]} to '
                "keep it."
            )


def _summary_word(table: Table, row: int) -> str | None:
    cells = table.text(int(np.argmin(table.parsed.missing[:, row])))
    word = cells[row].as_py()
    if _SUMMARY.fullmatch(word) and among(cells, [word]).sum() == 1:
        return f"starts with {quoted(word)}"
    return None


def _sums(table: Table, row: int) -> str | None:
    values = table.parsed.values[np.isfinite(table.parsed.values[:, row])]
    above = np.nan_to_num(values[:, :row], posinf=0, neginf=0)
    telling = np.count_nonzero(above, axis=1) >= 3
    with np.errstate(all="ignore"):
        is_sum = np.isclose(above.sum(1), values[:, row], rtol=1e-4, atol=0) & (values[:, row] != 0)
    found = np.sum(is_sum & telling)
    return "holds the sums of the rows above" if found > max(1, len(values) / 2) else None
