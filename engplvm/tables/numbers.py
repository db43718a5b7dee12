"""Cells of text as numbers. Every function takes a flat Arrow array of strings."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.tables.options import Decimal

MISSING = [
    *("", "?", ".", "-", "--", "–", "—"),
    *("NA", "na", "N/A", "n/a", "n.a.", "#N/A", "#NV", "<NA>"),
    *("NaN", "nan", "NAN", "-nan", "null", "NULL", "None"),
]
BOOLEAN = r"(?i:true|false)"
# Close enough to tell a row of numbers from a row of names, before the decimal mark is known.
ANY_NUMBER = (
    r"[-+−]?((\d{1,3}([.,'’\x{a0}\x{202f} ]\d{3})+|\d+)([.,]\d+|\.)?|[.,]\d+|(?i:inf))"
    r"([eE][-+]?\d+)?"
)

_SPACES = r" '’\x{a0}\x{202f}\x{2009}"
_OTHER_MARK: dict[Decimal, Decimal] = {".": ",", ",": "."}
_EVIDENCE_CELLS = 100_000


@dataclass(frozen=True)
class Parsed:
    values: Array  # NaN where a cell is missing or is text
    missing: Array  # bool
    text: Array  # bool: neither a number nor missing


def matches(cells: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def among(cells: pa.Array, spellings: list[str]) -> Array:
    return pc.is_in(cells, pa.array(spellings, cells.type)).to_numpy(zero_copy_only=False)


def either_way(marks: str) -> str:
    """The pattern of numbers such as 1,234, whose mark may group thousands or start decimals."""
    return rf"[-+−]?[1-9]\d{{0,2}}[{marks}]\d{{3}}"


def find_decimal(cells: pa.Array) -> Decimal | None:
    """The decimal mark, if the cells settle it."""
    if len(cells) > _EVIDENCE_CELLS:
        cells = cells.take(np.linspace(0, len(cells) - 1, _EVIDENCE_CELLS).astype(int))
    cells = cells.filter(pc.match_substring_regex(cells, "[.,]"))
    point, comma = (matches(cells, f"{_plain(mark)}|{_grouped(mark)}") for mark in _OTHER_MARK)
    mark: Decimal = "." if np.sum(point & ~comma) >= np.sum(comma & ~point) else ","
    settled = np.sum(point & ~comma if mark == "." else comma & ~point)
    # One mistyped "3,2" must not turn a table full of 1.234 into thousands.
    regrouped = np.sum(matches(cells, either_way(_OTHER_MARK[mark])))
    return mark if settled > regrouped / 4 else None


def parse(cells: pa.Array, decimal: Decimal, missing_spellings: list[str]) -> Parsed:
    values = np.full(len(cells), np.nan)
    missing = among(cells, missing_spellings)
    plain = matches(cells, _plain(decimal)) & ~missing
    values[plain] = _to_floats(cells if plain.all() else cells.filter(plain), decimal)
    rest = np.flatnonzero(~plain & ~missing)
    if len(rest):
        values[rest] = _parse_rare_spellings(cells.take(rest), decimal)
    # A marker such as -999 is written -999.0 in a column of fractions.
    markers = pa.array(missing_spellings, cells.type)
    for marker in _to_floats(markers.filter(matches(markers, _plain(decimal))), decimal):
        missing |= values == marker
    values[missing] = np.nan
    return Parsed(values, missing, np.isnan(values) & ~missing)


def _parse_rare_spellings(cells: pa.Array, decimal: Decimal) -> Array:
    values = np.full(len(cells), np.nan)
    cells = pc.replace_substring(cells, "−", "-")
    number = matches(cells, f"{_plain(decimal)}|{_grouped(decimal)}")
    grouping = f"[{_OTHER_MARK[decimal]}{_SPACES}]"
    values[number] = _to_floats(
        pc.replace_substring_regex(cells.filter(number), grouping, ""), decimal
    )
    values[matches(cells, r"[-+]?((?i:inf|infinity)|∞)")] = np.inf
    values[matches(cells, "(?i:true)")] = 1
    values[matches(cells, "(?i:false)")] = 0
    return values


def _plain(decimal: Decimal) -> str:
    return rf"[-+]?(?:\d+[{decimal}]?\d*|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


def _grouped(decimal: Decimal) -> str:
    thousands = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}{_SPACES}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    return rf"[-+]?(?:{thousands}{lakhs})(?:[{decimal}]\d*)?"


def _to_floats(cells: pa.Array, decimal: Decimal) -> Array:
    if decimal == ",":
        cells = pc.replace_substring(cells, ",", ".")
    return cells.cast(pa.float64()).to_numpy()
