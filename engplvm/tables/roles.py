"""What a job does with each column, and why."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from engplvm.errors import InputError
from engplvm.specs.common import ColumnsSpec, CommonSpec
from engplvm.tables import levels
from engplvm.tables.kinds import MOST_STEPS
from engplvm.tables.layout import Contents, Role
from engplvm.tables.names import (
    DATE_NAME,
    ID_NAME,
    LABEL_NAME,
    TARGET_NAME,
    TIME_NAME,
    tidy_name,
    unnamed,
)
from engplvm.tables.table import Table
from engplvm.wording import listed, quoted

# About 1980 to 2040 as spreadsheet serial numbers, as YYYYMMDD, and as Unix seconds from 2001.
_DATE_RANGES = [(29_221, 51_136), (19_800_101, 20_391_231), (1e9, 2.2e9)]
# A name that speaks of dates also allows earlier ones, YYYYMM, and finer Unix times.
_NAMED_DATE_RANGES = [
    *((10_959, 51_136), (190_001, 210_012), (19_000_101, 21_001_231)),
    *((3e8 * 1000**power, 2.2e9 * 1000**power) for power in range(4)),
]
_LONGEST_ID = 1e24  # every larger float is whole, too
_FEATURE_REASONS = {"number": "numbers", "boolean": "true or false, as 1 or 0"}


class Choice(NamedTuple):
    role: Role
    reason: str


def assign(table: Table, holds: list[Contents], spec: CommonSpec, guess: bool) -> list[Choice]:
    """As the spec says, or else as the name and the cells suggest. With no guess, a feature."""
    chosen = _chosen_roles(table, spec)
    measured = _measured_columns(table)
    choices = []
    for column, name in enumerate(table.names):
        if name in chosen:
            choices.append(chosen[name])
        elif name in table.index:
            choices.append(Choice("id", "the index of a DataFrame"))
        elif name in table.annotations:
            choices.append(Choice("ignored", "an annotation beside the matrix"))
        elif column in measured or not guess:
            choices.append(Choice("feature", _FEATURE_REASONS.get(holds[column], "text")))
        else:
            choices.append(suggested_role(table, column, holds[column]))
    ids = [column for column, choice in enumerate(choices) if choice.role == "id"]
    ids.sort(key=lambda column: (table.names[column] not in chosen, id_rank(table, column)))
    for spare in ids[1:]:
        choices[spare] = Choice("ignored", choices[spare].reason)
    return choices


def _measured_columns(table: Table) -> set[int]:
    """Those of a sparse or annotated matrix, where a gene may well be called "Id" or "Date"."""
    is_sparse = table.matrix is not None and table.matrix.is_sparse
    return set(table.matrix_columns) if is_sparse or table.annotations else set()


def id_rank(table: Table, column: int) -> tuple[bool, ...]:
    """The lowest makes the best id. Words name a row less surely than a code does."""
    name = table.names[column]
    words = pc.any(pc.match_substring(table.text(column, slice(100)), " ")).as_py()
    named = bool(ID_NAME.fullmatch(name))
    meant_as_id = named and not name.lower().endswith("name")
    return not meant_as_id, name not in table.index, words, not named


def known_names(table: Table, field: str, names: Iterable[str | None]) -> list[str]:
    """As the table spells them."""
    known = set(table.names)
    found = [tidy_name(name) for name in names if name is not None]
    for name in found:
        if name not in known:
            close = difflib.get_close_matches(name[:100], table.names[:2000], n=1)
            hint = f"Did you mean {quoted(close[0])}? " if close else ""
            raise InputError(
                f'"{field}" names the column {quoted(name)}, which the table does not have. '
                f"{hint}Its columns are {listed(table.names, 20)}."
            )
    return found


def _chosen_roles(table: Table, spec: CommonSpec) -> dict[str, Choice]:
    fields: list[tuple[str, Role, Iterable[str | None]]] = [
        ("label", "label", [spec.label]),
        ("id_column", "id", [spec.id_column]),
        ("ignore", "ignored", spec.ignore),
        ("include", "feature", spec.include),
    ]
    if isinstance(spec, ColumnsSpec):
        fields += [
            ("target", "target", [spec.target]),
            ("covariates", "covariate", spec.covariates),
            ("time", "time", [spec.time]),
            ("size_factor", "size_factor", {spec.size_factor} - {"auto", "none"}),
        ]
    chosen: dict[str, Choice] = {}
    for field, role, names in fields:
        for name in known_names(table, field, names):
            if name in chosen and chosen[name].role != role:
                earlier = chosen[name].reason
                raise InputError(f'Column {quoted(name)} is {earlier} and in "{field}".')
            chosen[name] = Choice(role, f'named in "{field}"')
    for name in known_names(table, "column_types", spec.column_types):
        chosen.setdefault(name, Choice("feature", 'named in "column_types"'))
    return chosen


def suggested_role(table: Table, column: int, holds: Contents) -> Choice:
    name, tally = table.names[column], table.tallies[column]
    if holds == "empty":
        return Choice("ignored", "has no values")
    if table.declared.get(name) == "other":
        return Choice("ignored", "neither numbers nor text")
    measurements = holds == "number" and not tally.whole and tally.distinct > MOST_STEPS
    if measurements and TARGET_NAME.fullmatch(name):
        return Choice("ignored", 'named like a target: give it as "target" to predict it')
    if not measurements and LABEL_NAME.fullmatch(name):
        return Choice("ignored", 'named like a class: give it as "label" to classify')
    if holds == "date":
        return Choice("ignored", "dates or times")
    if holds == "number" and _numbers_are_dates(table, column):
        reason = 'numbers that look like dates: list it under "include" if they are not'
        return Choice("ignored", reason)
    if column == 0 and table.has_header and name == unnamed(0):
        return Choice("id" if _distinct(table, column) else "ignored", "an unnamed first column")
    if ID_NAME.fullmatch(name) and (tally.whole or holds == "text"):
        if _distinct(table, column):
            return Choice("id", "named like an id")
        return Choice("ignored", 'named like an id, but repeats: give it as "id_column" to use it')
    if holds == "text":
        if _distinct(table, column):
            return Choice("id", "distinct text")
        why = levels.why_not_levels(table, column)
        return Choice("ignored", why) if why else Choice("feature", "text with a few levels")
    if holds == "number" and tally.whole and (why := _why_not_measured(table, column)):
        return Choice("id" if _distinct(table, column, share=0.9) else "ignored", why)
    return Choice("feature", _FEATURE_REASONS[holds])


def _numbers_are_dates(table: Table, column: int) -> bool:
    name, tally = table.names[column], table.tallies[column]
    if DATE_NAME.fullmatch(name):
        return True
    if TIME_NAME.fullmatch(name):
        ranges = _NAMED_DATE_RANGES if DATE_NAME.search(name) else _DATE_RANGES
        return any(low <= tally.low and tally.high <= high for low, high in ranges)
    if not any(low <= tally.low and tally.high <= high for low, high in _DATE_RANGES):
        return False
    if not tally.whole or tally.present < 5 or (column == 0 and tally.distinct == len(table)):
        return False
    values = table.parsed(column).values
    return bool(np.all(np.diff(values[~np.isnan(values)]) >= 0))


def _distinct(table: Table, column: int, share: float = 1) -> bool:
    return levels.count_spellings(table, column) >= share * len(table)


def _why_not_measured(table: Table, column: int) -> str | None:
    """Whole numbers may count or name the rows."""
    tally = table.tallies[column]
    if not 5 <= tally.present == len(table) or max(-tally.low, tally.high) > _LONGEST_ID:
        return None
    span = tally.high - tally.low + 1
    if span <= 9 < len(table):
        return None
    values = table.parsed(column).values
    steps = np.diff(values)
    if np.mean(steps == 1) >= 0.9 or span == len(table) == tally.distinct > 9:
        return "counts the rows"
    if column == 0 and (np.all(steps > 0) or (len(table) >= 8 and np.all(steps < 0))):
        return "distinct whole numbers in order, in the first column"
    if span > 9 and table.is_text(column):
        padded = pc.starts_with(table.text(column), "0").to_numpy(zero_copy_only=False)
        if np.any(padded & (values > 0)):
            return "codes with leading zeros"
    if column == 0 and not table.has_header and tally.low >= 10_000:
        others = max((max(-t.low, t.high) for t in table.tallies[1:] if t.present), default=0)
        stands_apart = tally.low > 100 * others or np.mean(steps > 0) > 0.75
        if stands_apart and tally.distinct >= 0.9 * len(table):
            return "long whole numbers in the first column, like ids"
    return None
