"""Text files whose cells stand between separators."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from engplvm.errors import InputError
from engplvm.tables.grid import Grid, make_grid
from engplvm.tables.numbers import ANY_NUMBER, TEXT, matches
from engplvm.tables.options import MAX_ROWS, ReadOptions, check_limit

SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
_LONGEST_LINE = 5_000_000
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 100_000


def decode(content: bytes, encoding: str | None) -> str:
    try:
        return content.decode(encoding or json.detect_encoding(content)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        row = len(error.object[: error.start + 1].splitlines())
        raise InputError(
            f"Row {row} is not {error.encoding.upper()} text. Save the file as CSV UTF-8, or set "
            'the option "encoding" (Excel in Western Europe and the Americas writes cp1252).'
        ) from None
    except (LookupError, ValueError):
        raise InputError(f'The encoding "{encoding}" is unknown. Try cp1252 or utf-8.') from None


def read_delimited(text: str, options: ReadOptions) -> tuple[Grid, str]:
    """The file's cells, and the name of its separator."""
    if "\0" in text:
        row = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"Row {row} holds a NUL character, so the file is damaged or is not a table. "
            "Save the table as CSV, xlsx or Parquet."
        )
    check_limit(max(text.count("\n"), text.count("\r")), 3 * MAX_ROWS, "lines")
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")
    separator = options.separator or _find_separator(_sample(_bounded(lines)))
    lines.seek(0)
    return make_grid(_rows(_bounded(lines), separator, strict=True)), separator


def _bounded(file: io.TextIOWrapper) -> Iterator[str]:
    """A line is split whole, into many times its size."""
    while line := file.readline(_LONGEST_LINE + 1):
        check_limit(len(line), _LONGEST_LINE, "characters in one line")
        yield line


def _rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    if separator == "space":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        lines, delimiter=SEPARATORS[separator], skipinitialspace=True, strict=strict
    )
    number = 1
    try:
        for row in reader:
            if strict and reader.line_num > number and _swallows_rows(row, SEPARATORS[separator]):
                raise InputError(
                    f"A quotation mark in row {number} joins it with every row up to row "
                    f'{reader.line_num}. Remove the mark, or write it as """" to keep it as text.'
                )
            if row or strict:
                yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"Row {number} cannot be split into cells ({error}). Look for a stray quotation "
                'mark, or set the option "separator".'
            ) from None


def _swallows_rows(row: list[str], separator: str) -> bool:
    """A quoted cell may span lines. Between ditto or inch marks, each line is a row of its own."""
    lines = [line.split(separator) for line in separator.join(row).splitlines() if line.strip()]
    if len(lines) < 2 or not min(map(len, lines)) >= len(row) > 1:
        return False
    return all(matches(pa.array(map(str.strip, cells)), ANY_NUMBER).any() for cells in lines)


def _sample(lines: Iterable[str]) -> list[str]:
    sample: list[str] = []
    characters = 0
    for line in filter(str.strip, lines):
        sample.append(line)
        characters += len(line)
        if len(sample) == _SAMPLE_LINES or (characters > _SAMPLE_CHARACTERS and len(sample) > 3):
            break
    return sample


class _Fit(NamedTuple):
    """How well a separator splits some lines. A greater one is better."""

    finds_numbers: bool = False
    rows_of_one_width: int = 0
    characters_in_numbers: int = 0


def _find_separator(lines: list[str]) -> str:
    fits = {name: _fit(lines, name) for name in SEPARATORS}
    if fits["tab"].finds_numbers:
        return "tab"
    if not fits["space"].finds_numbers:
        del fits["space"]  # words, not cells
    best = max(fits, key=fits.__getitem__)
    return best if fits[best].rows_of_one_width else ","


def _fit(lines: list[str], separator: str) -> _Fit:
    rows = [row for _, row in _rows(lines, separator, strict=False)]
    below_titles = rows[len(rows) // 3 :]
    widths = Counter(len(row) for row in below_titles if len(row) > 1)
    if widths.total() <= len(below_titles) / 3:
        return _Fit()
    [(width, _)] = widths.most_common(1)
    rows = [row for row in rows if len(row) == width]
    cells = pa.array([cell.strip() for row in rows for cell in row], TEXT)
    in_numbers = int(pc.binary_length(cells).to_numpy() @ matches(cells, ANY_NUMBER))
    return _Fit(in_numbers > 0, len(rows), in_numbers)
