"""Each column's role and type for a spec, with the reasons."""

from typing import Any

import numpy as np

from engplvm.specs.common import MAX_LEVELS, CommonSpec
from engplvm.tables import levels, roles
from engplvm.tables.codes import find_codes
from engplvm.tables.contents import cell_named, contents, days, number_problem
from engplvm.tables.kinds import Verdict, infer_types, type_alone
from engplvm.tables.layout import INPUT_ROLES, Column, Layout
from engplvm.tables.table import Table, added_spellings
from engplvm.tables.tally import Tally, tally
from engplvm.wording import listed, quoted

PREVIEW_ROWS = 8
PREVIEW_COLUMNS = 200

_PREVIEW_CHARACTERS = 80
_MAX_BATCHES = 1000  # the levels of a covariate
_LEVEL_TYPES = ("binary", "ordinal", "categorical")
_GIVEN = 'named in "column_types"'
_NOTES_OF_A_KIND = 5

Wanted = str | list[str] | None  # a column's entry in "column_types"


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
        if table.declared.get(column.name) == "other":
            problem: str | None = _unreadable(column)
        elif _is_read_as_levels(table, place, column, given):
            problem = _type_levels(table, place, column, given)
        else:
            problem = _type_numbers(
                table, place, column, given, tallies[place], verdicts.get(place)
            )
        if problem:
            column.column_type = column.type_reason = None
        if column.role in (*INPUT_ROLES, "target"):
            column.problem = problem
        else:
            column.levels, column.known_numbers = [], []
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


def _is_read_as_levels(table: Table, place: int, column: Column, given: Wanted) -> bool:
    if column.role in ("target", "size_factor"):
        return False
    if isinstance(given, list):
        return True
    words = bool(table.word_counts[place])
    if given is not None:
        return given in _LEVEL_TYPES and (words or column.type == "text")
    return column.type == "text" and (words or column.role != "time")


def _type_levels(table: Table, place: int, column: Column, given: Wanted) -> str | None:
    """Sets the type and the levels of a column of text. Returns its problem, if it has one."""
    name = quoted(column.name)
    most = MAX_LEVELS if column.role != "covariate" else _MAX_BATCHES
    if (distinct := levels.count_spellings(table, place)) <= most + len(table.missing):
        indices, column.levels = levels.read_levels(table, place)
        column.missing, distinct = int(np.sum(indices < 0)), len(column.levels)
    if distinct > most:
        return _too_many_levels(column, distinct, most)
    stated = given if isinstance(given, list) else table.orders.get(column.name)
    if isinstance(given, str):
        verdict = Verdict(given, _GIVEN)
    elif given or column.role == "time":
        verdict = Verdict("ordinal", _GIVEN if given else "levels in order")
    elif distinct == 2:
        verdict = Verdict("binary", "two levels")
    elif stated and column.role != "covariate":
        verdict = Verdict("ordinal", f"{distinct} ordered levels")
    else:
        verdict = Verdict("categorical", f"{distinct} levels")
    column.column_type, column.type_reason = verdict
    if stated:
        ranks = levels.indices_in(column.levels, stated)
        if np.isnan(ranks).any():
            unlisted = quoted(column.levels[np.isnan(ranks).argmax()])
            return f'Column {name} holds {unlisted}, which its levels in "column_types" lack.'
        column.levels = [stated[int(rank)] for rank in np.unique(ranks)]
    elif verdict.type == "ordinal":
        if (ordered := levels.in_order(column.levels)) is None:
            return (
                f"The levels of column {name} show no order: {listed(column.levels)}. In "
                '"column_types", give the column a list of its levels from lowest to highest.'
            )
        column.levels = ordered
    return _not_binary(column, distinct)


def _type_numbers(
    table: Table,
    place: int,
    column: Column,
    given: Wanted,
    numbers: Tally,
    among_features: Verdict | None,
) -> str | None:
    """Sets the type and the range of a column of numbers. Returns its problem, if it has one."""
    if column.role == "time" and column.type == "date":
        column.column_type, column.type_reason = "continuous", "dates, as days since 1970"
        return days(table, place)[1]
    if problem := number_problem(table, place, ignorable=column.role == "feature"):
        return problem
    if numbers.present:
        column.low, column.high = numbers.low, numbers.high
    elif column.role != "feature":
        return f"Column {quoted(column.name)} has no values."
    verdict = among_features or _type_for_role(column, numbers)
    column.column_type, column.type_reason = (
        Verdict(given, _GIVEN) if isinstance(given, str) else verdict
    )
    if column.column_type in _LEVEL_TYPES:
        most = _MAX_BATCHES if column.role == "covariate" else MAX_LEVELS
        if numbers.distinct > most:
            return _too_many_levels(column, numbers.distinct, most)
        if column.column_type != "ordinal":
            column.known_numbers = _distinct_numbers(table, place, column, numbers)
        return _not_binary(column, numbers.distinct)
    return _unsuited_cell(table, place, column, numbers)


def _type_for_role(column: Column, numbers: Tally) -> Verdict:
    verdict = type_alone(numbers)
    if column.role == "covariate" and verdict.type == "ordinal" and numbers.whole:
        return Verdict("categorical", verdict.reason)  # batches are often numbered
    if column.role in INPUT_ROLES and (column.role, verdict.type) != ("covariate", "binary"):
        return Verdict("continuous", "numbers")
    return verdict


def _distinct_numbers(table: Table, place: int, column: Column, numbers: Tally) -> list[float]:
    if numbers.distinct == len(numbers.values):
        return numbers.values.tolist()
    values = np.setdiff1d(table.parsed(place).values, column.missing_codes)
    return values[~np.isnan(values)].tolist()


def _unsuited_cell(table: Table, place: int, column: Column, numbers: Tally) -> str | None:
    needs = "size_factor" if column.role == "size_factor" else column.column_type
    if needs == "size_factor" and numbers.low <= 0:
        unsuited, cause = (lambda values: values <= 0), "cannot be a size factor"
    elif needs in ("positive", "count") and numbers.low < 0:
        unsuited, cause = (lambda values: values < 0), f'is negative, but its type is "{needs}"'
    elif needs == "count" and not numbers.whole:
        unsuited, cause = (lambda values: values % 1 > 0), 'is not whole, but its type is "count"'
    else:
        return None
    values = table.parsed(place).values
    row = np.argmax(unsuited(values) & ~np.isin(values, column.missing_codes))
    field = "size_factor" if needs == "size_factor" else "column_types"
    return f'{cell_named(table, place, int(row))} {cause}. Fix the cell or change "{field}".'


def _unreadable(column: Column) -> str:
    return f'Column {quoted(column.name)} holds neither numbers nor text. List it under "ignore".'


def _too_many_levels(column: Column, distinct: int, most: int) -> str:
    return (
        f"Column {quoted(column.name)} holds {distinct:,} different values, and at most {most:,} "
        'can be levels. Merge the rare ones, or list the column under "ignore".'
    )


def _not_binary(column: Column, distinct: int) -> str | None:
    if column.column_type != "binary" or distinct <= 2:
        return None
    return (
        f"Column {quoted(column.name)} holds {distinct} different values, but its type is "
        '"binary". Make it "ordinal" or "categorical" in "column_types".'
    )


def _twin_notes(columns: list[Column]) -> list[str]:
    return [
        f"In column {quoted(column.name)}, {twins} are spelled differently, so they are "
        "different levels."
        for column in columns
        for twins in levels.near_twins(column.levels)
    ][:_NOTES_OF_A_KIND]
