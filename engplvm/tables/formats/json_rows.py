"""JSON: lists of rows, bare or wrapped, and the shapes that pandas writes."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from engplvm.errors import InputError
from engplvm.tables.arrow import UNNAMED_INDEX, Part, parts_of
from engplvm.tables.frames import from_parts, headless
from engplvm.tables.names import unnamed
from engplvm.tables.numbers import TEXT
from engplvm.tables.options import ReadOptions, check_file_size, check_text_size
from engplvm.tables.table import Table
from engplvm.wording import quoted


class _Found(NamedTuple):
    rows: Any
    names: list[Any] | None = None
    ids: list[Any] | None = None
    id_columns: Sequence[str] = ()
    note: str | None = None


def read_json(text: str, options: ReadOptions) -> Table:
    check_text_size(text.count(",") + text.count("[") // 2)
    if re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", text):  # JSON Lines
        lines = re.split(r"\r\n?|\n", text.rstrip())  # blank ones stay, for an error's line number
        text = "[" + "\n".join(f"{line}," if line.strip() else "" for line in lines)[:-1] + "]"
    try:
        found = _find_rows(json.loads(text, object_pairs_hook=_object_without_repeats))
    except json.JSONDecodeError as error:
        cause = str(error)
        if text.startswith(("//", "#", "/*", "```"), error.pos):
            cause = f"line {error.lineno} has a comment or a code fence. Remove it."
        raise InputError(f"The file cannot be read as JSON: {cause}") from None
    names, rows = _as_lists(found.rows, found.names, options)
    columns = zip(names or map(unnamed, range(len(rows[0]))), zip(*rows, strict=True), strict=True)
    parts = [
        part.as_text()._replace(is_index=True) if name in found.id_columns else part
        for name, cells in columns
        for part in _parts(name, cells)
    ]
    if found.ids is not None and found.ids != list(range(len(rows))):
        if len(found.ids) != len(rows):
            raise InputError(f'"index" has {len(found.ids)} entries for {len(rows)} rows.')
        parts.append(Part(UNNAMED_INDEX, pa.array(map(str, found.ids), TEXT), is_index=True))
    table = from_parts(parts, len(rows), options)
    if names is None and not options.transpose:
        table = headless(table)
    table.notes.extend(filter(None, [found.note]))
    return table


def _find_rows(document: Any) -> _Found:
    if not isinstance(document, dict):
        return _Found(document)
    rows = document.get("rows", document.get("data"))
    if _is_rows(rows) or "rows" in document:
        schema = document.get("schema")
        keys = schema.get("primaryKey", []) if isinstance(schema, dict) else []
        return _Found(rows, document.get("columns"), document.get("index"), keys)
    cells = list(document.values())
    lists = [name for name, inner in document.items() if _is_rows(inner) and inner]
    if cells and all(isinstance(inner, list) for inner in cells) and len(lists) < len(cells):
        if len({len(inner) for inner in cells}) == 1:
            return _Found([list(row) for row in zip(*cells, strict=True)], list(document))
        if not lists:
            raise InputError("The JSON columns do not all have the same length.")
    if lists:
        name = max(lists, key=lambda name: len(document[name]))
        return _Found(document[name], note=f"Read the rows under {quoted(name)}.")
    for inner in cells:
        if isinstance(inner, dict) and any(_is_rows(part) and part for part in inner.values()):
            return _find_rows(inner)
    if cells and all(isinstance(inner, dict) for inner in cells):
        return _from_objects_of_objects(document)
    return _Found([document])


def _is_rows(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list | dict) for row in value[:1])


def _from_objects_of_objects(outer: dict[str, dict[str, Any]]) -> _Found:
    """pandas writes {column: {id: value}} by default, and on request {id: {column: value}}."""
    keys = list({key: None for inner in outer.values() for key in inner})
    check_text_size(len(keys) * len(outer))
    lines = [[inner.get(key) for key in keys] for inner in outer.values()]
    crosswise = [list(line) for line in zip(*lines, strict=True)]

    def like_columns(names: Any, columns: list[list[Any]]) -> tuple[bool, bool, int]:
        kinds = ({isinstance(cell, str) for cell in cells if cell is not None} for cells in columns)
        one_kind = all(len(kind) < 2 for kind in kinds)
        return one_kind, not all(name.isdigit() for name in names), -len(columns)

    by_column = like_columns(outer, lines) >= like_columns(keys, crosswise)
    rows, names, ids = (crosswise, outer, keys) if by_column else (lines, keys, outer)
    level = "outer" if by_column else "inner"
    note = f'The {level} keys name the columns. If they name the rows, set the option "transpose".'
    counts = list(ids) == [str(row) for row in range(len(ids))]
    return _Found(rows, list(names), None if counts else list(ids), note=note)


def _as_lists(
    rows: Any, names: list[Any] | None, options: ReadOptions
) -> tuple[list[str] | None, list[list[Any]]]:
    if rows == []:
        raise InputError("The table has no rows of data.")
    if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        rows = [dict(_flattened(row)) for row in rows]
        names = list({name: None for row in rows for name in row})
        check_text_size(len(rows) * len(names))
        rows = [[row.get(name) for name in names] for row in rows]
    if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
        raise InputError('JSON rows are [{"column": value}, ...] or [[value, ...], ...].')
    width = len(rows[0] if names is None else names)
    check_file_size(options, len(rows), width)
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise InputError(f"Row {number} has {len(row)} cells, and not {width}.")
    return names and [str(name) for name in names], rows


def _flattened(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, cell in row.items():
        if isinstance(cell, dict):
            yield from _flattened(cell, f"{prefix}{name}.")
        else:
            yield prefix + name, cell


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = [name for name, _ in pairs]
        repeated = next(
            name for name, kept in zip(names, [*fields, None], strict=False) if name != kept
        )
        raise InputError(f"More than one column is named {quoted(repeated)}.")
    return fields


def _parts(name: str, cells: Sequence[Any]) -> Iterator[Part]:
    kinds = set(map(type, cells)) - {type(None)}
    vectors = kinds == {list} and all(
        type(item) in (int, float, type(None)) for cell in cells for item in cell or []
    )
    if vectors or kinds <= {int, float} or kinds == {bool}:
        with contextlib.suppress(OverflowError, pa.ArrowInvalid):  # integers of very many digits
            return parts_of(name, pa.array(cells))
    spelled = [str(cell).removesuffix(".0") if type(cell) is float else cell for cell in cells]
    text = pa.array([None if cell is None else str(cell) for cell in spelled], TEXT)
    return iter([Part(name, text, "other" if kinds <= {list, dict} else None)])
