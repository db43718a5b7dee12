"""Each column's role and type for a spec, with the reasons."""

from typing import Any

import numpy as np

from engplvm.specs.common import CommonSpec
from engplvm.tables import levels, roles
from engplvm.tables.codes import find_codes
from engplvm.tables.column_types import set_type
from engplvm.tables.contents import contents
from engplvm.tables.kinds import infer_types
from engplvm.tables.layout import INPUT_ROLES, Column, Layout
from engplvm.tables.table import Table, added_spellings
from engplvm.tables.tally import Tally, tally
from engplvm.wording import listed, quoted

PREVIEW_ROWS = 8
PREVIEW_COLUMNS = 200

_PREVIEW_CHARACTERS = 80
_NOTES_OF_A_KIND = 5


def describe(table: Table, spec: CommonSpec | None = None) -> dict[str, Any]:
    """How the table was read, and what a job with this spec would do with each column."""
    top = slice(PREVIEW_ROWS)
    shown = [table.text(column, top) for column in range(len(table.names))[:PREVIEW_COLUMNS]]
    return lay_out(table, spec or CommonSpec()).to_json() | {
        "preview": [
            [cell.as_py()[:_PREVIEW_CHARACTERS] for cell in row] for row in zip(*shown, strict=True)
        ],
        "preview_rows": table.row_numbers[top].tolist(),
    }


def lay_out(table: Table, spec: CommonSpec, guess_roles: bool = True) -> Layout:
    holds = [contents(table, place) for place in range(len(table.names))]
    choices = roles.assign(table, holds, spec, guess_roles)
    columns = [
        Column(name, held, len(table) - numbers.present - words, *choice)
        for name, held, numbers, words, choice in zip(
            table.names, holds, table.tallies, table.word_counts, choices, strict=True
        )
    ]
    wanted = _by_name(table, "column_types", spec.column_types)
    tallies, code_notes = _set_codes(table, columns, spec)
    numeric = [
        place
        for place, column in enumerate(columns)
        if column.role == "feature" and column.type != "text"
    ]
    verdicts = dict(zip(numeric, infer_types([tallies[place] for place in numeric]), strict=True))
    for place, column in enumerate(columns):
        given = wanted.get(column.name)
        set_type(table, place, column, given, tallies[place], verdicts.get(place))
    notes = [*table.notes, *code_notes, *_twin_notes(columns)]
    source = table.has_header, table.separator, table.decimal
    layer = None if table.layer in ("", "X") else table.layer
    return Layout(len(table), columns, *source, notes, added_spellings(table), layer)


def _by_name(table: Table, field: str, entries: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(roles.known_names(table, field, entries), entries.values(), strict=True))


def _set_codes(
    table: Table, columns: list[Column], spec: CommonSpec
) -> tuple[list[Tally], list[str]]:
    """Returns the tallies without the missing codes, and a note on those that were worked out."""
    given = spec.missing_codes if isinstance(spec.missing_codes, dict) else {}
    given = _by_name(table, "missing_codes", given)
    tallies = list(table.tallies)
    used = [
        place
        for place, column in enumerate(columns)
        if column.role in (*INPUT_ROLES, "target")
        and (column.type == "number" or column.name in given)
    ]
    seen: dict[float, list[str]] = {}
    for place, found in zip(used, find_codes([tallies[place] for place in used]), strict=True):
        column, before = columns[place], tallies[place]
        column.missing_codes = given.get(column.name, [] if spec.missing_codes == "none" else found)
        if codes := [code for code in column.missing_codes if before.low <= code <= before.high]:
            values = table.parsed(place).values
            tallies[place] = tally(values[~np.isin(values, codes)])
            column.missing += before.present - tallies[place].present
        for code in [] if column.name in given else codes:
            if code in before.values:
                seen.setdefault(code, []).append(column.name)
    return tallies, [
        f"{code:.12g} was taken for a missing value in {listed(names)}, since it repeats and lies "
        'far outside the other values. If it is a real value, set "missing_codes" to "none".'
        for code, names in seen.items()
    ]


def _twin_notes(columns: list[Column]) -> list[str]:
    return [
        f"In column {quoted(column.name)}, {twins} are spelled differently, so they are "
        "different levels."
        for column in columns
        for twins in levels.near_twins(column.levels)
    ][:_NOTES_OF_A_KIND]
