"""Text files whose cells stand between separators."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from engplvm.errors import InputError
from engplvm.tables.grid import TEXT, Grid, make_grid
from engplvm.tables.numbers import ANY_NUMBER, matches
from engplvm.tables.options import ReadOptions

_SEPARATORS = {"tab": "\t", ";": ";", "|": "|", ",": ",", "space": " "}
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
            "Tables are CSV, TSV, xlsx, Parquet, npy or JSON."
        )
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    separator = options.separator or _find_separator(_sample(lines))
    lines.seek(0)
    return make_grid(_rows(lines, separator, strict=True)), separator


def _rows(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    if separator == "space":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        lines, delimiter=_SEPARATORS[separator], skipinitialspace=True, strict=strict
    )
    number = 1
    try:
        for row in reader:
            if row:
                yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"Row {number} cannot be split into cells ({error}). Look for a stray quotation "
                'mark, or set the option "separator".'
            ) from None


def _sample(lines: Iterable[str]) -> list[str]:
    """Some lines from the top of the file, without the first few, which may be a title."""
    sample: list[str] = []
    characters = 0
    for line in filter(str.strip, lines):
        sample.append(line)
        characters += len(line)
        if len(sample) == _SAMPLE_LINES or (characters > _SAMPLE_CHARACTERS and len(sample) > 3):
            break
    return sample[len(sample) // 3 :]


def _find_separator(lines: list[str]) -> str:
    """The one that leaves most of the text as numbers, in rows of one length."""
    scores = {name: _score(lines, name) for name in _SEPARATORS}
    if scores["tab"][0]:
        return "tab"
    if not any(in_numbers for in_numbers, _ in scores.values()):
        del scores["space"]  # words, not cells
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][1] > 1 else ","


def _score(lines: list[str], separator: str) -> tuple[int, int]:
    rows = [row for _, row in _rows(lines, separator, strict=False)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if widths.total() <= len(rows) / 3:
        return 0, 0
    [(width, _)] = widths.most_common(1)
    cells = pa.array([cell.strip() for row in rows if len(row) == width for cell in row], TEXT)
    return int(pc.binary_length(cells).to_numpy() @ matches(cells, ANY_NUMBER)), width
