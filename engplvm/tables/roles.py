"""What each column is, what a job does with it, and why."""

import difflib
import re
import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.specs.common import CommonSpec
from engplvm.tables.numbers import ANY_NUMBER, matches
from engplvm.wording import listed, quoted

if TYPE_CHECKING:
    from engplvm.tables.table import Table

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|idx|index|key|#|(?-i:[Nn]o)|no\.|nr\.?|unnamed: \d+"
    r"|(row|sample|subject|patient|participant|case|record|serial|specimen|customer)"
    r"[\W_]?(id|no\.?|nr\.?|num|number|code|code number|name)?|name)|.*[a-z](ID|Id)"
)
LABEL_NAME = re.compile(
    r"(?i:(.*[\W_])?(labels?|class)([\W_]?(id|name|code))?"
    r"|classes|target|category|group|cluster|species|outcome|diagnosis)"
)
_DATE_NAME = re.compile(r"(?i:(.*[\W_])?(date|datum|datetime|timestamp)([\W_].*)?)")
_TIME_NAME = re.compile(
    r"(?i:(.*[\W_])?(date|time|day|when|created|start|started|born)|.*_(at|on))|.*[a-z](Date|Time)"
)
# About 1980 to 2040 as spreadsheet serial numbers, as YYYYMMDD, and as Unix seconds from 2001.
_DATE_RANGES = [(29_221, 51_136), (19_800_101, 20_391_231), (1e9, 2.2e9)]
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d\d?[- ]\pL{3,9}\.?[- ]\d{2,4}"
    r"|\pL{3,9}\.? \d\d?,? \d{4}|\d{4}-\d\d|\d\d?:\d\d[\d:.]*)([T ].*)?"
)
# Meant as a number, though it cannot be read as one: "<0.5", "(12)", "3,2 kg", "$5", "7%", "12-".
_DECORATED = (
    rf"[<>~≤≥(]? ?-?\p{{Sc}}? ?{ANY_NUMBER}( ?[%‰)\p{{Sc}}-]| \S{{1,8}})?|-?\d+[.,]\d+\pL\S*"
)

Type = Literal["number", "boolean", "date", "text", "empty"]
Role = Literal["feature", "id", "label", "ignored"]


@dataclass
class Column:
    name: str
    type: Type
    missing: int
    role: Role
    reason: str
    problem: str | None = None  # why a job with this column as a feature is refused


def unnamed(column: int) -> str:
    return f"column_{column + 1}"


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def assign(table: "Table", spec: CommonSpec) -> list[Column]:
    """Every column's role: as the spec says, or else as its name and its cells suggest."""
    chosen = _chosen_roles(table, spec)
    parsed = table.parsed
    missing = parsed.missing.sum(1).tolist()
    has_text = parsed.text.any(1)
    whole = ((parsed.values == np.floor(parsed.values)) | np.isnan(parsed.values)).all(1)
    unusable = unusable_cells(table).any(1)
    columns = []
    for index, name in enumerate(table.names):
        kind = _type(table, index, missing[index], has_text[index], whole[index])
        role, reason = chosen.get(name) or _suggested_role(table, index, kind, whole[index])
        problem = cell_problem(table, index) if role == "feature" and unusable[index] else None
        columns.append(Column(name, kind, missing[index], role, reason, problem))
    ids = [column for column in columns if column.role == "id"]
    ids.sort(key=lambda column: (column.name not in chosen, not ID_NAME.fullmatch(column.name)))
    for spare in ids[1:]:
        spare.role = "ignored"
    return columns


def unusable_cells(table: "Table") -> Array:
    return table.parsed.text | np.isinf(table.parsed.values) | table.doubtful


def cell_problem(table: "Table", column: int, *, ignorable: bool = True) -> str:
    """About the first cell that keeps this column from being a feature."""
    text, infinite = table.parsed.text[column], np.isinf(table.parsed.values[column])
    row = int(np.argmax(text | infinite | table.doubtful[column]))
    cell = table.text(column).slice(row, 1)
    start = (
        f"Column {quoted(table.names[column])}, row {table.row_numbers[row]} holds "
        f"{quoted(cell[0].as_py())}, which"
    )
    if table.doubtful[column, row]:
        return f'{start} may have decimals or thousands. Set the option "decimal" to "." or ",".'
    fixes = ["Fix the cell", 'add it to the option "missing"']
    if infinite[row]:
        cause = "is infinite"
    elif matches(cell, ANY_NUMBER)[0]:
        cause = f'is not a number with "{table.decimal or "."}" as the decimal mark'
        fixes[1] = 'set the option "decimal"'
    else:
        cause = "is not a number"
    fixes += ['list the column under "ignore"'] * ignorable
    return f"{start} {cause}. {', '.join(fixes[:-1])} or {fixes[-1]}."


def _chosen_roles(table: "Table", spec: CommonSpec) -> dict[str, tuple[Role, str]]:
    choices: list[tuple[str, Role, list[str | None]]] = [
        ("label", "label", [spec.label]),
        ("id_column", "id", [spec.id_column]),
        ("ignore", "ignored", [*spec.ignore]),
        ("include", "feature", [*spec.include]),
    ]
    known = set(table.names)
    chosen: dict[str, tuple[Role, str]] = {}
    for field, role, names in choices:
        for name in (tidy_name(name) for name in names if name is not None):
            if name not in known:
                close = difflib.get_close_matches(name[:100], table.names[:2000], n=1)
                hint = f"Did you mean {quoted(close[0])}? " if close else ""
                raise InputError(
                    f'"{field}" names the column {quoted(name)}, which the table does not have. '
                    f"{hint}Its columns are {listed(table.names, 20)}."
                )
            if name in chosen and chosen[name][0] != role:
                raise InputError(f'Column {quoted(name)} is {chosen[name][1]} and in "{field}".')
            chosen[name] = role, f'named in "{field}"'
    return chosen


def _type(table: "Table", column: int, missing: int, has_text: bool, whole: bool) -> Type:
    if missing == len(table):
        return "empty"
    if not has_text and not whole:
        return "number"
    if not has_text:
        first = table.text(column).slice(np.argmin(table.parsed.missing[column]), 1)
        return "boolean" if first[0].as_py().lower() in ("true", "false") else "number"
    is_text, values = table.parsed.text[column], table.parsed.values[column]
    words = table.text(column).filter(is_text)
    half = (len(table) - missing) / 2
    if matches(words, _DATE).sum() > half:
        return "date"
    figures = values[~np.isnan(values)]
    mostly_numbers = len(figures) + matches(words, _DECORATED).sum() >= half
    censored = len(np.unique(figures)) > 2 * pc.count_distinct(words).as_py()
    endings = pc.unique(pc.replace_substring_regex(words, r"^-?\d+", ""))
    one_unit = len(endings) == 1 and matches(words, r"-?\d+[\pL°]\S{0,7}").all()  # 45kg, 52kg
    return "number" if mostly_numbers or censored or one_unit else "text"


def _suggested_role(table: "Table", column: int, kind: Type, whole: bool) -> tuple[Role, str]:
    name = table.names[column]
    if kind == "empty":
        return "ignored", "has no values"
    if name in table.index:
        return "id", "the index of a DataFrame"
    if LABEL_NAME.fullmatch(name):
        return "ignored", 'named like a class: give it as "label" to classify'
    if kind == "date":
        return "ignored", "dates or times"
    if kind == "number" and _numbers_are_dates(table, column, whole):
        return "ignored", 'numbers that look like dates: list it under "include" if they are not'
    if column == 0 and table.has_header and name == unnamed(0):
        return "id" if _distinct(table, column) else "ignored", "an unnamed first column"
    if ID_NAME.fullmatch(name) and (whole or kind == "text"):
        if _distinct(table, column):
            return "id", "named like an id"
        return "ignored", 'named like an id, but repeats: give it as "id_column" to use it'
    if kind == "text":
        return ("id", "distinct text") if _distinct(table, column) else ("ignored", "text")
    if kind == "number" and whole and (reason := _why_not_measured(table, column)):
        return "id" if _distinct(table, column, share=0.9) else "ignored", reason
    return "feature", "numbers" if kind == "number" else "true or false, as 1 or 0"


def _numbers_are_dates(table: "Table", column: int, whole: bool) -> bool:
    name, values = table.names[column], table.parsed.values[column]
    if _DATE_NAME.fullmatch(name):
        return True
    timely = _TIME_NAME.fullmatch(name)
    if not (whole or timely):
        return False
    values = values[np.isfinite(values)]
    in_order = len(values) >= 5 and np.all(values[1:] >= values[:-1])
    return bool(len(values) and (timely or in_order)) and any(
        low <= values.min() and values.max() <= high for low, high in _DATE_RANGES
    )


def _distinct(table: "Table", column: int, share: float = 1) -> bool:
    return pc.count_distinct(table.text(column)).as_py() >= share * len(table)


def _why_not_measured(table: "Table", column: int) -> str | None:
    """Whole numbers may count or name the rows."""
    values = table.parsed.values[column]
    if len(values) < 5 or np.isnan(values).any() or np.isinf(values).any():
        return None
    span = values.max() - values.min() + 1
    if np.mean(np.diff(values) == 1) >= 0.9 or (
        span == len(values) > 9 and _distinct(table, column)
    ):
        return "counts the rows"
    if span > 9 and pc.any(pc.starts_with(table.text(column).filter(values > 0), "0")).as_py():
        return "codes with leading zeros"
    if column == 0 and not table.has_header and values.min() >= 10_000:
        others = np.nan_to_num(np.abs(table.parsed.values[1:])).max(initial=0)
        stands_apart = values.min() > 100 * others or np.mean(np.diff(values) > 0) > 0.75
        if stands_apart and _distinct(table, column, share=0.9):
            return "long whole numbers in the first column, like ids"
    return None
