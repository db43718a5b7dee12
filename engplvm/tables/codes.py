"""Numbers such as -999 or 9999, which people type for a missing value."""

from collections.abc import Collection, Sequence

from engplvm.tables.kinds import are_abundances
from engplvm.tables.tally import Tally

_NINES = [10**digits - 1 for digits in range(2, 10)]
_CODES = {-9.0} | {
    sign * float(f"{nines}{fraction}")
    for sign in (1, -1)
    for nines in _NINES
    for fraction in ("", ".9", ".99", ".999")
}
# Surveys put "refused" and "does not know" beside "no answer", as 97, 98 and 99 or 77, 88 and 99.
_COMPANIONS = {-8.0, -7.0} | {
    float(sign * code)
    for sign in (1, -1)
    for nines in _NINES
    for code in (nines - 1, nines - 2, nines // 9 * 8, nines // 9 * 7)
}
_RANGES_AWAY = 2
_FEWEST_OTHERS = 5


def find_codes(columns: Sequence[Tally]) -> list[list[float]]:
    """Each column's codes. One that repeats anywhere holds wherever it would be far outside."""
    long_tails = are_abundances(columns)
    found = [_repeated_codes(column, long_tails) for column in columns]
    known = set().union(*found)
    if not known:
        return found
    return [sorted(_far_outside(column, known)) for column in columns]


def _repeated_codes(column: Tally, long_tails: bool) -> list[float]:
    if not {column.low, column.high} & _CODES:
        return []
    counts = dict(zip(column.values.tolist(), column.counts.tolist(), strict=True))
    far = _far_outside(column, counts.keys() & (_CODES | _COMPANIONS))
    far = [code for code in far if code < 0 or not long_tails]
    others = [value for value in counts if value not in far]
    prices = 2 * sum(value > 0 and int(value) % 10 == 9 for value in others) > len(others)
    repeated = any(counts[code] > 1 for code in far if code in _CODES)
    return far if repeated and len(others) > 1 and not prices else []


def _far_outside(column: Tally, codes: Collection[float]) -> list[float]:
    is_other = [value not in codes for value in column.values.tolist()]
    others = column.values[is_other]
    rest = column.present - column.counts.sum() + column.counts[is_other].sum()
    if rest < _FEWEST_OTHERS or not len(others):
        return []
    low, high = others[[0, -1]].tolist()
    reach = _RANGES_AWAY * (high - low)
    # Among many values of which none is negative, the sign sets a code apart.
    floor = max(low - reach, 0) if low >= 0 and rest >= 4 * _FEWEST_OTHERS else low - reach
    return [code for code in codes if code < floor or code > high + reach]
