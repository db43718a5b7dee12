"""Long delimited files, several times faster and with their numbers never held as text.

The first and last lines are read as any file is, which settles the header, the footer and the
decimal mark. Arrow splits the lines between them. Unless each of those is one regular row, the
file is left to the general reader, which also words the errors.
"""

import dataclasses
import json
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.tables import numbers
from engplvm.tables.formats.delimited import SEPARATORS, decode, read_delimited
from engplvm.tables.names import ID_NAME, LABEL_NAME
from engplvm.tables.numbers import TEXT
from engplvm.tables.options import ReadOptions, check_size, check_text_size
from engplvm.tables.structure import find_table
from engplvm.tables.summaries import refuse_summaries
from engplvm.tables.table import Table

_FEWEST_BYTES = 2**22
_HEAD_LINES = 300
_TAIL_LINES = 30
_SPARE_TEXT_CELLS = 2_000_000
_BLOCK_BYTES = 2**22


@dataclasses.dataclass(frozen=True)
class _Parts:
    ends: Table  # of the first and the last lines
    head_rows: int  # how many of its rows come from the first lines
    middle: memoryview
    middle_rows: int
    encoding: str


def read_long(content: bytes, options: ReadOptions) -> Table | None:
    """None if the file is not of that kind."""
    if len(content) < _FEWEST_BYTES or options.transpose or not (parts := _cut(content, options)):
        return None
    ends, cut = parts.ends, parts.head_rows
    check_size(len(ends) + parts.middle_rows, len(ends.names))
    as_numbers = _number_columns(ends, len(ends) + parts.middle_rows)
    try:
        while isinstance(read := _read_middle(parts, as_numbers), list):
            as_numbers = read
    except (pa.ArrowInvalid, UnicodeError):
        return None
    if read is None:
        return None
    middle_numbers = _HEAD_LINES + 1 + np.arange(parts.middle_rows)
    table = dataclasses.replace(
        ends,
        cells=read[0],
        matrix=Matrix(read[1]) if as_numbers else None,
        matrix_columns=as_numbers,
        row_numbers=np.insert(ends.row_numbers, cut, middle_numbers),
        spacers=[place + parts.middle_rows * (place >= cut) for place in ends.spacers],
        decimal=ends.decimal or numbers.find_decimal(read[0]),
    )
    if not options.last_row:
        refuse_summaries(table)
    return table


def _cut(content: bytes, options: ReadOptions) -> _Parts | None:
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
    head_rows = int(np.sum(ends.row_numbers <= _HEAD_LINES))
    return _Parts(ends, head_rows, memoryview(content)[start:stop], lines, encoding)


def _number_columns(ends: Table, rows: int) -> list[int]:
    """Columns that could be ids or labels stay as typed, unless the table is full of such."""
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


def _read_middle(parts: _Parts, as_numbers: list[int]) -> tuple[pa.Array, Array] | list[int] | None:
    """The whole table's text and numbers, or fewer columns to try as numbers, or None."""
    ends, cut = parts.ends, parts.head_rows
    as_text = sorted(set(range(len(ends.names))).difference(as_numbers))
    check_text_size(len(as_text) * (len(ends) + parts.middle_rows))
    values = np.empty((len(ends) + parts.middle_rows, len(as_numbers)))
    outer = ends.last_rows(len(ends))[:, as_numbers]
    values[:cut], values[cut + parts.middle_rows :] = outer[:cut], outer[cut:]
    texts = [[ends.text(column, slice(cut))] for column in as_text]
    has_words = np.zeros(len(as_numbers), bool)
    done = 0
    for columns in _batches(parts):
        rows = len(columns[0])
        if done + rows > parts.middle_rows or _has_empty_row(columns):
            return None
        for pieces, column in zip(texts, as_text, strict=True):
            pieces.append(columns[column])
        cells = pa.concat_arrays([columns[column] for column in as_numbers] or [columns[0][:0]])
        parsed = numbers.parse(cells, ends.decimal or ".", ends.missing)
        # With no decimal mark settled, a fraction or a grouped number needs the whole column.
        unsure = parsed.text if ends.decimal else parsed.text | _has_mark(cells)
        has_words |= unsure.reshape(-1, rows).any(1)
        values[cut + done : cut + done + rows] = parsed.values.reshape(-1, rows).T
        done += rows
    if done < parts.middle_rows:
        return None
    if has_words.any():
        return np.array(as_numbers)[~has_words].tolist()
    for pieces, column in zip(texts, as_text, strict=True):
        pieces.append(ends.text(column, slice(cut, None)))
    cells = pa.concat_arrays([piece for pieces in texts for piece in pieces])
    # Arrow takes a quotation mark after a space for text, and the general reader does not.
    return None if pc.any(pc.starts_with(cells, '"')).as_py() else (cells, values)


def _batches(parts: _Parts) -> Iterator[list[pa.Array]]:
    """Each column's trimmed cells, for some thousands of rows at a time."""
    names = [str(column) for column in range(len(parts.ends.names))]
    size = max(_BLOCK_BYTES, 200 * len(parts.middle) // parts.middle_rows)
    encoding = "utf8" if parts.encoding.startswith("utf-8") else parts.encoding
    for batch in pyarrow.csv.open_csv(
        pa.BufferReader(pa.py_buffer(parts.middle)),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=size, column_names=names, encoding=encoding
        ),
        pyarrow.csv.ParseOptions(delimiter=SEPARATORS[parts.ends.separator or ","]),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    ):
        yield [pc.utf8_trim_whitespace(column) for column in batch.columns]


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
