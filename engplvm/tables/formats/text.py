"""Files of text, whether JSON or cells between separators."""

import json
import re

from engplvm.tables.formats.delimited import decode, read_delimited
from engplvm.tables.formats.json_rows import read_json
from engplvm.tables.formats.long_text import read_long
from engplvm.tables.options import ReadOptions
from engplvm.tables.structure import find_table
from engplvm.tables.table import Table

# Comments count as blank, so that the refusal of JSON with one can say so.
_BLANK = r"(?:\s|(?://|#|```)[^\r\n]*+|/\*(?s:.*?)\*/)*+"
_JSON_START = re.compile(rf'{_BLANK}(\[{_BLANK}[\[{{\]]|\{{{_BLANK}["}}])')
_NEXT_CELL = re.compile(r"[ \t,;|]+[^\s,/#]")
_LONGEST_CELL = 100_000


def read_text(content: bytes, options: ReadOptions) -> Table:
    if (table := read_long(content, options)) is not None:
        return table
    text = decode(content, options.encoding)
    if (start := _JSON_START.match(text)) and not _is_a_cell(text, start.start(1)):
        return read_json(text, options)
    grid, separator = read_delimited(text, options)
    del text
    return find_table(grid, options, separator, notes=[])


def _is_a_cell(text: str, start: int) -> bool:
    """A header may start with "#". The JSON under it then has other cells beside it."""
    if "#" not in text[:start]:
        return False
    try:
        _, length = json.JSONDecoder().raw_decode(text[start : start + _LONGEST_CELL])
    except json.JSONDecodeError:
        return False
    return bool(_NEXT_CELL.match(text, start + length))
