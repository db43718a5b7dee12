"""Text as levels: the distinct things that a column of classes or categories says."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from engplvm.arrays import Array
from engplvm.tables.table import Table, added_spellings
from engplvm.wording import listed

MOST_LEVELS = 30  # of text that becomes a feature unasked

# "None" and "-" are missing among numbers, but may well be classes.
_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"}
_NUMBER = r"\d+(?:\.\d+)?"
_SCALES = [
    "no|none|absent|very low|minimal|low|mild|slight|few|little|some|medium|mid|middle|moderate"
    "|normal|many|much|high|severe|very high|very severe|extreme|critical",
    "very poor|very bad|poor|bad|fair|average|ok|good|very good|excellent",
    "never|rarely|seldom|occasionally|sometimes|often|frequently|usually|very often|always",
    "strongly disagree|disagree|somewhat disagree|slightly disagree|neutral|neither agree nor "
    "disagree|slightly agree|somewhat agree|agree|strongly agree",
    "xxs|xs|tiny|s|small|m|medium|l|large|big|xl|huge|xxl",
    "0|i|ii|iii|iv|v|vi|vii|viii|ix|x",
    "early|mid|middle|late",
    "a|b|c|d|e|f|g|h",
]


def encode_labels(labels: Sequence[str]) -> tuple[Array, list[str]]:
    """Indices into the classes, -1 for an empty label. Class 2 sorts before class 10."""
    classes = sorted(set(labels) - {""})
    if all(re.fullmatch(r"-?\d+(\.\d*)?", name) for name in classes):
        classes.sort(key=float)
    index = {name: place for place, name in enumerate(classes)}
    return np.array([index.get(label, -1) for label in labels], int), classes


def read_labels(table: Table, column: int) -> tuple[Array, list[str]]:
    places, spellings = spelled(table, column)
    return _encode(places, spellings, _absent(table, spellings, _NO_LABEL))


def read_levels(table: Table, column: int) -> tuple[Array, list[str]]:
    """Unlike among labels, "Lyon" and "LYON" are one, and a dash is a gap unless beside "+"."""
    places, spellings = spelled(table, column)
    spellings = _commonest_spellings(spellings, np.bincount(places))
    meant = {"None", "-", "--"} if "+" in spellings else {"None"}
    return _encode(places, spellings, _absent(table, spellings, set(table.missing) - meant))


def spelled(table: Table, column: int) -> tuple[Array, list[str]]:
    """Each row's index into the column's distinct cells, and those cells."""
    encoded = pc.dictionary_encode(table.text(column))
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _commonest_spellings(spellings: list[str], counts: Array) -> list[str]:
    """Case may be meant in a short code, or where it changes within a word, as in "AaBb"."""
    alike = defaultdict(list)
    for place in np.argsort(-counts, kind="stable"):
        alike[folded(spellings[place])].append(spellings[place])
    meant = {
        key
        for key, names in alike.items()
        if (sum(map(str.isalpha, key)) < 3 and key != "no")
        or any(re.search("[a-z][A-Z]", name) for name in names)
    }
    return [name if folded(name) in meant else alike[folded(name)][0] for name in spellings]


def count_spellings(table: Table, column: int) -> int:
    return pc.count_distinct(table.text(column)).as_py()


def _absent(table: Table, spellings: list[str], usual: set[str]) -> set[str]:
    if all(re.fullmatch("[A-Z]{2}", name) for name in set(spellings) - usual):
        usual = usual - {"NA"}  # North America, beside EU and AS
    return usual | set(added_spellings(table))


def _encode(
    places: Array, spellings: list[str], absent: Collection[str]
) -> tuple[Array, list[str]]:
    # An accent can be encoded in two ways. Both are one level, spelled as it first appears.
    first: dict[str, str] = {}
    indices, names = encode_labels(
        [
            "" if name in absent else first.setdefault(unicodedata.normalize("NFC", name), name)
            for name in spellings
        ]
    )
    return indices[places], names


def why_not_levels(table: Table, column: int) -> str | None:
    """None for text that says a few things over and over."""
    many = f"text with more than {MOST_LEVELS} different values"
    if count_spellings(table, column) > 2 * MOST_LEVELS:
        return many
    indices, names = read_levels(table, column)
    counts = np.bincount(indices[indices >= 0], minlength=len(names))
    if len(names) > MOST_LEVELS:
        return many
    if len(names) < 2:
        return "text with one value"
    sentences = np.mean([name.count(" ") for name in names]) >= 2
    if counts.sum() < 2 * len(names) or (sentences and np.median(counts) <= 2):
        return "free text"
    return None


def folded(level: str) -> str:
    """Alike for spellings that differ only in case, spaces or the zeros around a number."""
    plain = unicodedata.normalize("NFKC", level).casefold()
    return re.sub(r"^0+(?=\d)|[.,]0*$|\s", "", plain)


def near_twins(names: list[str]) -> list[str]:
    """Lists of levels such as "Aa" and "aa", which may be a slip or be meant."""
    alike = defaultdict(list)
    for name in names:
        alike[folded(name)].append(name)
    return [listed(twins) for twins in alike.values() if len(twins) > 1]


def indices_in(names: list[str], levels: list[str]) -> Array:
    """Of each name among the levels, or NaN. Spelling is overlooked where that is unambiguous."""
    exact = {level: place for place, level in enumerate(levels)}
    loose: dict[str, float] = {}
    for place, level in enumerate(levels):
        loose[folded(level)] = np.nan if folded(level) in loose else place
    return np.array([exact.get(name, loose.get(folded(name), np.nan)) for name in names], float)


def in_order(names: list[str]) -> list[str] | None:
    """By a well-known scale or by the numbers in them. None if they show no order."""
    plain = [re.sub(r"[\s_]+", " ", name.casefold()) for name in names]
    for scale in (words.split("|") for words in _SCALES):
        if set(plain) <= set(scale):
            return [name for _, name in sorted(zip(map(scale.index, plain), names, strict=True))]
    found = [re.search(rf"((?<![\w.])-)?{_NUMBER}", name) for name in names]
    if not all(found):
        return names if len(names) <= 2 else None
    # "<5" comes before "5-10", and ">10" after "10".
    keys = [
        (float(number[0]), ">" in name or "+" in name, "<" not in name)
        for name, number in zip(names, found, strict=True)
        if number
    ]
    units = {re.sub(r"[^a-z]|s\b", "", name) for name in plain} - {""}
    if len(units) > 1 and not re.fullmatch(r"(\d+(st|nd|rd|th)\b[^|]*\|?)+", "|".join(plain)):
        return None  # "6 hours" and "2 days"
    return [name for _, name in sorted(zip(keys, names, strict=True))]
