"""Long delimited files, several times faster and with no text held for each number.

The first and last lines are read as any file is, which settles the header, the footer and the
decimal mark. Arrow splits the lines between them. Unless each of those is one regular row, the
file is left to the general reader, which also words the errors.
"""

import dataclasses
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.tables import numbers
from engplvm.tables.formats.delimited import SEPARATORS, decode, read_delimited
from engplvm.tables.names import ID_NAME, LABEL_NAME
from engplvm.tables.options import ReadOptions, check_size, check_text_size
from engplvm.tables.source import Source
from engplvm.tables.structure import find_table
from engplvm.tables.summaries import refuse_summaries
from engplvm.tables.table import Table

_FEWEST_BYTES = 2**22
_HEAD_LINES = 300
_TAIL_LINES = 30
_SPARE_TEXT_CELLS = 2_000_000


def read_long(content: bytes, options: ReadOptions) -> Table | None:
    """None if the file is not of that kind."""
    if len(content) < _FEWEST_BYTES or options.transpose or not (parts := _cut(content, options)):
        return None
    ends, source = parts
    cut, inserted = source.head_rows, source.middle_rows
    check_size(len(ends) + inserted, len(ends.names))
    as_numbers = _number_columns(ends, len(ends) + inserted)
    try:
        while isinstance(read := _read_middle(ends, source, as_numbers), list):
            as_numbers = read
    except (pa.ArrowInvalid, UnicodeError):
        return None
    if read is None:
        return None
    table = dataclasses.replace(
        ends,
        cells=read[0],
        matrix=Matrix(read[1]) if as_numbers else None,
        matrix_columns=as_numbers,
        source=source if as_numbers else None,
        row_numbers=np.insert(ends.row_numbers, cut, _HEAD_LINES + 1 + np.arange(inserted)),
        spacers=[place + inserted * (place >= cut) for place in ends.spacers],
        decimal=ends.decimal or numbers.find_decimal(read[0]),
    )
    if not options.last_row:
        refuse_summaries(table)
    return table


def _cut(content: bytes, options: ReadOptions) -> tuple[Table, Source] | None:
    """The table of the first and the last lines, and the file around it."""
    encoding = options.encoding or json.detect_encoding(content)
    start, stop = 0, len(content)
    for _ in range(_HEAD_LINES):
        start = content.find(b"\n", start) + 1 or len(content)
    for _ in range(_TAIL_LINES):
        stop = content.rfind(b"\n", 0, max(stop - 1, 0)) + 1
    if start >= stop or b"\0" in content or re.match(rb"\W*[\[{]", content[:100]):
        return None
    lines = content.count(b"\n", start, stop)
    try:
        grid, separator = read_delimited(
            decode(content[:start] + content[stop:], encoding), options
        )
        grid = dataclasses.replace(
            grid, numbers=grid.numbers + lines * (grid.numbers > _HEAD_LINES)
        )
        ends = find_table(grid, options, separator, notes=[], summaries_allowed=True)
    except InputError:
        return None
    if (
        separator == "space"
        or not np.isin([_HEAD_LINES, _HEAD_LINES + lines + 1], ends.row_numbers).all()
    ):
        return None
    return ends, Source(
        ends.cells,
        pa.array(np.frombuffer(content, np.uint8)[start:stop]),
        head_rows=int(np.sum(ends.row_numbers <= _HEAD_LINES)),
        middle_rows=lines,
        width=len(ends.names),
        delimiter=SEPARATORS[separator],
        encoding="utf8" if encoding.startswith("utf-8") else encoding,
    )


def _number_columns(ends: Table, rows: int) -> list[int]:
    """Columns that could be ids or labels are held as text, unless the table is full of such."""
    last = len(ends.names) - 1
    measured, plain = [], []
    for column, (name, tally) in enumerate(zip(ends.names, ends.tallies, strict=True)):
        named = ID_NAME.fullmatch(name) or LABEL_NAME.fullmatch(name)
        if ends.word_counts[column] or named or column in (0, last):
            continue
        if not tally.whole and tally.distinct > len(ends) / 2:
            measured.append(column)
        elif not numbers.matches(ends.text(column), rf"0\d+|\d{{16,}}|{numbers.BOOLEAN}").any():
            plain.append(column)
    return sorted(measured + plain) if len(plain) * rows > _SPARE_TEXT_CELLS else measured


def _read_middle(
    ends: Table, source: Source, as_numbers: list[int]
) -> tuple[pa.Array, Array] | list[int] | None:
    """The whole table's text and numbers, or fewer columns to try as numbers, or None."""
    cut, inserted = source.head_rows, source.middle_rows
    as_text = sorted(set(range(source.width)).difference(as_numbers))
    check_text_size(len(as_text) * (len(ends) + inserted))
    values = np.empty((len(ends) + inserted, len(as_numbers)))
    outer = ends.last_rows(len(ends))[:, as_numbers]
    values[:cut], values[cut + inserted :] = outer[:cut], outer[cut:]
    texts: dict[int, list[pa.Array]] = {column: [] for column in as_text}
    has_words = np.zeros(len(as_numbers), bool)
    whole = np.array([ends.tallies[c].whole or not ends.tallies[c].present for c in as_numbers])
    done = 0
    for columns in source.batches(range(source.width)):
        rows = len(columns[0])
        if done + rows > inserted or _has_empty_row(columns):
            return None
        for column, pieces in texts.items():
            pieces.append(columns[column])
        cells = pa.concat_arrays([columns[column] for column in as_numbers] or [columns[0][:0]])
        parsed = numbers.parse(cells, ends.decimal or ".", ends.missing)
        # With no decimal mark settled, a fraction or a grouped number needs the whole column.
        unsure = parsed.text if ends.decimal else parsed.text | _has_mark(cells)
        if whole.any():
            unsure = unsure | (np.repeat(whole, rows) & _spelling_tells(cells, parsed.values))
        has_words |= unsure.reshape(-1, rows).any(1)
        values[cut + done : cut + done + rows] = parsed.values.reshape(-1, rows).T
        done += rows
    if done < inserted:
        return None
    if has_words.any():
        return np.array(as_numbers)[~has_words].tolist()
    cells = pa.concat_arrays([source.between_ends(c, texts.pop(c)) for c in as_text])
    # Arrow takes a quotation mark after a space for text, and the general reader does not.
    return None if pc.any(pc.starts_with(cells, '"')).as_py() else (cells, values)


def _spelling_tells(cells: pa.Array, values: Array) -> Array:
    """A leading zero makes a code of a whole number, and "true" makes a boolean of it."""
    padded = pc.starts_with(cells, "0").to_numpy(zero_copy_only=False) & (values >= 1)
    return padded | (pc.ascii_is_alpha(cells).to_numpy(zero_copy_only=False) & (values <= 1))


def _has_empty_row(columns: list[pa.Array]) -> bool:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        empty &= pc.binary_length(column).to_numpy() == 0
        if not empty.any():
            return False
    return True


def _has_mark(cells: pa.Array) -> Array:
    marked = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
    return marked.to_numpy(zero_copy_only=False)
