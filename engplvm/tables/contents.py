"""Whether a column holds numbers, dates or text, and which cell keeps it from being numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.tables.layout import Contents
from engplvm.tables.numbers import ANY_NUMBER, matches
from engplvm.tables.table import Table
from engplvm.wording import quoted

_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})|\d\d?[- ]\pL{3,9}\.?[- ]\d{2,4}"
    r"|\pL{3,9}\.? \d\d?,? \d{4}|\d{4}-\d\d|\d{4}[- ]?[QW]\d\d?|\d\d?:\d\d[\d:.]*)([T ].*)?"
)
# Meant as a number, though it cannot be read as one: "<0.5", "(12)", "3,2 kg", "$5", "7%", "12-".
_DECORATED = (
    rf"[<>~≤≥(]? ?-?\p{{Sc}}? ?{ANY_NUMBER}( ?[%‰)\p{{Sc}}-]| \S{{1,8}})?|-?\d+[.,]\d+\pL\S*"
)
_NUMBER_AND_NAME = r"\d+ (\p{Lu}\p{Ll}{2,}|\p{Lu}{4,})\.?"  # no unit is spelled like a street
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
_MOST_BANDS = 10


def contents(table: Table, column: int) -> Contents:
    tally, word_count = table.tallies[column], table.word_counts[column]
    if not tally.present + word_count:
        return "empty"
    if declared := table.declared.get(table.names[column]):
        return "text" if declared in ("category", "other") else declared
    if word_count:
        return _among_words(table, column)
    if table.is_text(column) and tally.low >= 0 and tally.high <= 1 and tally.whole:
        first = table.text(column)[int(np.argmin(table.parsed(column).missing))].as_py()
        return "boolean" if first.lower() in ("true", "false") else "number"
    return "number"


def _among_words(table: Table, column: int) -> Contents:
    figures = table.tallies[column]
    counted = pc.value_counts(table.text(column).filter(table.parsed(column).text))
    words, counts = counted.field("values"), counted.field("counts").to_numpy()
    half = (figures.present + counts.sum()) / 2
    if counts @ matches(words, _DATE) > half:
        return "date"
    # "<5 km" and "5 km", or 0, 1, 2 and "3+", name a few bands.
    few = len(words) + figures.distinct <= min(_MOST_BANDS, half / 2)
    if few and (not figures.present or matches(words, r"\d+\+").all()):
        return "text"
    decorated = matches(words, _DECORATED) & ~matches(words, _NUMBER_AND_NAME)
    mostly_numbers = figures.present + counts @ decorated >= half
    censored = figures.distinct > 2 * len(words)
    endings = pc.unique(pc.replace_substring_regex(words, r"^-?\d+", ""))
    one_unit = len(endings) == 1 and matches(words, r"-?\d+[\pL°]\S{0,7}").all()  # 45kg, 52kg
    return "number" if mostly_numbers or censored or one_unit else "text"


def number_problem(table: Table, column: int, *, ignorable: bool = True) -> str | None:
    """About the first cell that keeps this column from being read as numbers."""
    sound = table.tallies[column].is_finite and not table.word_counts[column]
    if sound and not (table.is_text(column) and table.doubtful(column).any()):
        return None
    parsed, doubtful = table.parsed(column), table.doubtful(column)
    infinite = np.isinf(parsed.values)
    row = int(np.argmax(parsed.text | infinite | doubtful))
    start = cell_named(table, column, row)
    if doubtful[row]:
        return f'{start} may have decimals or thousands. Set the option "decimal" to "." or ",".'
    fixes = ["Fix the cell", 'add it to the option "missing"']
    if infinite[row]:
        cause = "is infinite"
    elif matches(table.text(column, slice(row, row + 1)), ANY_NUMBER)[0]:
        cause = f'is not a number with "{table.decimal or "."}" as the decimal mark'
        fixes[1] = 'set the option "decimal"'
    else:
        cause = "is not a number"
    fixes += ['list the column under "ignore"'] * ignorable
    return f"{start} {cause}. {', '.join(fixes[:-1])} or {fixes[-1]}."


def cell_named(table: Table, column: int, row: int) -> str:
    cell = table.text(column, slice(row, row + 1))[0].as_py()
    name = quoted(table.names[column])
    return f"Column {name}, row {table.row_numbers[row]} holds {quoted(cell)}, which"


def days(table: Table, column: int) -> tuple[Array, str | None]:
    """Dates as days since 1970, and the problem with the first cell that is no such date."""
    gaps = table.parsed(column).missing
    cells = pc.replace_substring_regex(table.text(column), r"(:\d\d)(\.\d+)?Z?$", r"\1")
    odd = ~gaps & ~matches(cells, _ISO_DATE)
    if odd.any():
        start = cell_named(table, column, int(odd.argmax()))
        return np.empty(0), f"{start} is not a date written like 2024-01-31."
    try:
        seconds = pc.if_else(gaps, None, cells).cast(pa.timestamp("s")).cast(pa.int64())
    except pa.ArrowInvalid as error:
        return np.empty(0), f"Column {quoted(table.names[column])} has an impossible date. {error}"
    return seconds.to_numpy(zero_copy_only=False) / 86_400, None
