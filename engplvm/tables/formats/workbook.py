"""Spreadsheets."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engplvm.errors import InputError
from engplvm.tables.grid import make_grid
from engplvm.tables.options import (
    MAX_TEXT_CELLS,
    Decimal,
    ReadOptions,
    check_file_size,
    check_text_size,
)
from engplvm.tables.structure import find_table
from engplvm.tables.table import Table
from engplvm.wording import listed, quoted

_FILLED_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""")
_SHARED_STRING = re.compile(rb"""\bt=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d+)""")
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si\s*/>")
_SMALL_SPAN = 2_000_000  # cells, which cost little even if nearly all are empty
_BLOCK_BYTES = 2**23


def read_workbook(content: bytes, options: ReadOptions) -> Table:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if options.sheet is not None and options.sheet not in book.sheet_names:
        raise InputError(f"There is no sheet {quoted(options.sheet)}, only {listed(names)}.")
    sheet = _first_with_numbers(content, book, [options.sheet] if options.sheet else names)
    if sheet is None or sheet.start is None:
        raise InputError("The sheet is empty.")
    check_file_size(options, sheet.height - 1, sheet.width)
    check_text_size(sheet.height * sheet.width)
    rows = sheet.to_python(preserve_errors=True)
    notes = []
    if others := [name for name in names if name != sheet.name]:
        notes.append(
            f'Read only the sheet {quoted(sheet.name)}. The option "sheet" picks {listed(others)}.'
        )
    if any(isinstance(cell, float) and cell % 1 for row in rows for cell in row):
        # Stored numbers leave no doubt about the mark. They are spelled with the one in force.
        options = options.model_copy(update={"decimal": options.decimal or "."})
    texts = ([_text(cell, options.decimal or ".") for cell in row] for row in rows)
    return find_table(make_grid(enumerate(texts, sheet.start[0] + 1)), options, None, notes)


def _text(cell: Any, mark: Decimal) -> str:
    """Names share a sheet's columns with numbers, so all become text, losing no digit."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    return cell.value if isinstance(cell, CellError) else str(cell)


def _first_with_numbers(
    content: bytes, book: CalamineWorkbook, names: list[str]
) -> CalamineSheet | None:
    """A sheet of notes often comes before the data."""
    fallback = None
    for name in names:
        _check_sheet(content, name)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.to_python(nrows=100)
        if sum(isinstance(cell, float) for row in rows for cell in row) >= max(1, len(rows) / 2):
            return sheet
        fallback = fallback or (sheet if rows else None)
    return fallback


def _check_sheet(content: bytes, name: str) -> None:
    """Opening a sheet fills the rectangle around its cells, and copies each shared string."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        letters, last_row, filled, uses = set(), 0, 0, Counter[bytes]()
        for block in _blocks(archive, _sheet_part(archive, name)):
            cells = _FILLED_CELL.findall(block)
            letters |= {column for column, _ in cells}
            last_row = max(last_row, max((int(row) for _, row in cells), default=0))
            filled += len(cells)
            uses.update(_SHARED_STRING.findall(block))
        lengths = [
            len(string)
            for part in archive.namelist()
            if part.lower().endswith("sharedstrings.xml")
            for string in _STRING_END.split(archive.read(part))
        ]
    last_column = max(letters, key=lambda column: (len(column), column), default=b"")
    span = last_row * sum(26**power * (code - 64) for power, code in enumerate(last_column[::-1]))
    if span > MAX_TEXT_CELLS or span > max(_SMALL_SPAN, 100 * filled):
        raise InputError(
            f"The sheet {quoted(name)} reaches to cell {last_column.decode()}{last_row}, and "
            f"{filled:,} of those {span:,} cells are filled. The limit is {MAX_TEXT_CELLS:,} "
            "cells. Clear whatever lies outside the table."
        )
    known = ((int(string), count) for string, count in uses.items() if int(string) < len(lengths))
    check_text_size(filled, sum(lengths[string] * count for string, count in known))


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    [fields] = [sheet.attrib for sheet in sheets if sheet.get("name") == name]
    link = next(value for field, value in fields.items() if field.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return str(PurePosixPath("/xl", target))[1:]


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """A cell that a block's end cuts in two is whole in the next block."""
    with archive.open(part) as stream:
        overlap = b""
        while block := stream.read(_BLOCK_BYTES):
            yield overlap + block
            overlap = block[-200:]
