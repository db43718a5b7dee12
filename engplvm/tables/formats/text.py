"""Files of text, whether JSON or cells between separators."""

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


def read_text(content: bytes, options: ReadOptions) -> Table:
    if (table := read_long(content, options)) is not None:
        return table
    text = decode(content, options.encoding)
    if _JSON_START.match(text):
        return read_json(text, options)
    grid, separator = read_delimited(text, options)
    del text
    return find_table(grid, options, separator, notes=[])
