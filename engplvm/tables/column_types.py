"""A column's type, as given or worked out, and whether its cells suit it."""

import numpy as np

from engplvm.specs.common import MAX_LEVELS
from engplvm.tables import levels
from engplvm.tables.contents import cell_named, days, number_problem
from engplvm.tables.kinds import Verdict, type_alone
from engplvm.tables.layout import INPUT_ROLES, Column
from engplvm.tables.table import Table
from engplvm.tables.tally import Tally
from engplvm.wording import listed, quoted

_MAX_BATCHES = 1000  # the levels of a covariate
_LEVEL_TYPES = ("binary", "ordinal", "categorical")
_GIVEN = 'named in "column_types"'

Wanted = str | list[str] | None  # a column's entry in "column_types"


def set_type(
    table: Table,
    place: int,
    column: Column,
    given: Wanted,
    numbers: Tally,
    among_features: Verdict | None,
) -> None:
    """Fill in the column's type, levels and range, or the problem that keeps it from having any."""
    if table.declared.get(column.name) == "other":
        problem: str | None = _unreadable(column)
    elif _is_read_as_levels(table, place, column, given):
        problem = _type_levels(table, place, column, given)
    else:
        problem = _type_numbers(table, place, column, given, numbers, among_features)
    if problem:
        column.column_type = column.type_reason = None
    if column.role in (*INPUT_ROLES, "target"):
        column.problem = problem
    else:
        column.levels, column.known_numbers = [], []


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
