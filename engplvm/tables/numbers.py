"""Cells of text as numbers. The cells are a flat Arrow array of strings."""

import contextlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.tables.options import Decimal

TEXT = pa.large_string()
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
_BLOCK_CELLS = 50_000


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
    for first in range(0, len(cells), _BLOCK_CELLS):
        block, filled = slice(first, first + _BLOCK_CELLS), ~missing[first : first + _BLOCK_CELLS]
        part = cells[block] if filled.all() else cells[block].filter(filled)
        values[block][filled] = _parse_filled(part, decimal)
    for marker in markers(missing_spellings, decimal):
        missing |= values == marker
    values[missing] = np.nan
    return Parsed(values, missing, np.isnan(values) & ~missing)


def markers(missing_spellings: list[str], decimal: Decimal) -> Array:
    """The numbers among them, since -999 is written -999.0 in a column of fractions."""
    cells = pa.array(missing_spellings, TEXT)
    return _to_floats(cells.filter(matches(cells, _plain(decimal))), decimal)


def as_text(values: Array) -> pa.Array:
    """With every digit, no ".0" and an empty cell for a gap."""
    values = values.astype(float, copy=False)
    whole = (np.abs(values) < 2**63) & (values == np.floor(values))
    digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(TEXT)
    if whole.all():
        return digits
    return pc.if_else(whole, digits, pa.array(values, from_pandas=True).cast(TEXT)).fill_null("")


def _parse_filled(cells: pa.Array, decimal: Decimal) -> Array:
    if decimal == "." and matches(cells[:100], _plain(decimal)).all():
        with contextlib.suppress(pa.ArrowInvalid):  # most blocks hold nothing but plain numbers
            return _to_floats(cells, decimal)
    values = np.full(len(cells), np.nan)
    plain = matches(cells, _plain(decimal))
    values[plain] = _to_floats(cells.filter(plain), decimal)
    if not plain.all():
        values[~plain] = _parse_rare_spellings(cells.filter(~plain), decimal)
    return values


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
