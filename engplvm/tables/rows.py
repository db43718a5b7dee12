"""A table's rows as a job needs them: first to learn from, then to answer for."""

import dataclasses
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.specs.common import CommonSpec
from engplvm.tables import numbers, roles
from engplvm.tables.table import Table
from engplvm.wording import listed, rows_named

Layout = dict[str, Any]  # JSON: how the training table was read

# "None" and "-" are missing among numbers, but may well be classes.
_NO_LABEL = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL"}
_NOTED_SPELLINGS = 5


def training_rows(table: Table, spec: CommonSpec) -> tuple[TrainingData, list[str], Layout]:
    layout = table.describe(spec)
    by_role = defaultdict(list)
    for index, column in enumerate(layout["columns"]):
        if column["problem"]:
            raise InputError(column["problem"])
        by_role[column["role"]].append(index)
    if not by_role["feature"]:
        raise InputError(
            " ".join([f"No column of numbers is left among {listed(table.names)}.", *table.notes])
        )
    features = [table.names[index] for index in by_role["feature"]]
    id_column = next((table.names[index] for index in by_role["id"]), None)
    data = TrainingData(Matrix(_values(table, by_role["feature"])), features)
    if by_role["label"]:
        labels, classes = encode_labels(_labels(table, by_role["label"][0]))
        data = dataclasses.replace(data, labels=labels, classes=classes)
        layout["notes"] = [*table.notes, *_label_notes(table, labels, classes)]
    layout |= {
        "features": features,
        "id_column": id_column,
        "label": next((table.names[index] for index in by_role["label"]), None),
        "missing": _added_spellings(table),
    }
    ids = table.text(by_role["id"][0]).to_pylist() if id_column else _counted(len(table))
    return data, ids, layout


def new_rows(table: Table, layout: Layout) -> tuple[Array, list[str]]:
    """The values [N, D] and ids of rows to predict. Roles come from the layout, never the cells."""
    table = _read_like_training(table, layout)
    places = _places(table.names, [*layout["features"], layout["id_column"] or ""])
    if absent := [name for name in layout["features"] if name not in places]:
        raise InputError(
            f"The table lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the job "
            f"was trained on. It has {listed(table.names)}."
        )
    features = [places[name] for name in layout["features"]]
    unusable = roles.unusable_cells(table).any(1)
    for column in features:
        if unusable[column]:
            raise InputError(roles.cell_problem(table, column, ignorable=False))
    values = _values(table, features)
    id_column = places.get(layout["id_column"], _own_id_column(table, features))
    if id_column is not None:
        return values, table.text(id_column).to_pylist()
    # Answers are then matched to rows by position, so a row of empty cells must get one too.
    spacers = table.spacers
    if spacers.count(len(table)) > 1:
        spacers = [place for place in spacers if place < len(table)]
    values = np.insert(values, spacers, np.nan, axis=0)
    return values, _counted(len(values))


def encode_labels(labels: Sequence[str]) -> tuple[Array, list[str]]:
    """Indices into the classes, -1 for an empty label. Class 2 sorts before class 10."""
    classes = sorted(set(labels) - {""})
    if all(re.fullmatch(r"-?\d+(\.\d*)?", name) for name in classes):
        classes.sort(key=float)
    index = {name: place for place, name in enumerate(classes)}
    return np.array([index.get(label, -1) for label in labels]), classes


def _labels(table: Table, column: int) -> list[str]:
    labels = table.text(column).to_pylist()
    absent = _NO_LABEL | set(_added_spellings(table))
    if all(re.fullmatch("[A-Z]{2}", name) for name in set(labels) - absent):
        absent -= {"NA"} - set(_added_spellings(table))  # North America, beside EU and AS
    # An accent can be encoded in two ways. Both are one class, spelled as it first appears.
    spellings: dict[str, str] = {}
    classes = {
        label: spellings.setdefault(unicodedata.normalize("NFC", label), label)
        for label in dict.fromkeys(labels)
        if label not in absent
    }
    return [classes.get(label, "") for label in labels]


def _label_notes(table: Table, labels: Array, classes: list[str]) -> list[str]:
    """Classes such as "Aa" and "aa" may be a slip or be meant, so they stay apart with a note."""
    alike = defaultdict(list)
    for name in classes:
        folded = unicodedata.normalize("NFKC", name).casefold()
        alike[re.sub(r"^0+(?=\d)|[.,]0*$|\s", "", folded)].append(name)
    notes = [
        f"The labels {listed(names)} are spelled differently, so they are different classes."
        for names in alike.values()
        if len(names) > 1
    ][:_NOTED_SPELLINGS]
    if unlabelled := table.row_numbers[labels < 0].tolist():
        notes.append(f"There is no label in {rows_named(unlabelled)}.")
    return notes


def _added_spellings(table: Table) -> list[str]:
    return table.missing[len(numbers.MISSING) :]


def _values(table: Table, columns: list[int]) -> Array:
    return np.ascontiguousarray(table.parsed.values[columns].T)


def _counted(rows: int) -> list[str]:
    return [str(row + 1) for row in range(rows)]


def _read_like_training(table: Table, layout: Layout) -> Table:
    """A few rows may be too few to show the decimal mark, or that a row of numbers is a header."""
    same_dialect = table.separator == layout["separator"]
    table = dataclasses.replace(
        table,
        decimal=table.decimal or (layout["decimal"] if same_dialect else None),
        missing=table.missing + layout["missing"],
    )
    if table.has_header:
        return table
    first_cells = np.arange(len(table.names)) * len(table)
    first_row = table.cells.take(first_cells).to_pylist()
    if len(table) > 1 and set(layout["features"]) <= set(first_row):
        below = np.delete(np.arange(len(table.cells)), first_cells)
        return dataclasses.replace(
            table,
            names=first_row,
            cells=table.cells.take(below),
            row_numbers=table.row_numbers[1:],
            spacers=[place - 1 for place in table.spacers if place],
        )
    return dataclasses.replace(table, names=_names_by_position(len(table.names), layout))


def _names_by_position(width: int, layout: Layout) -> list[str]:
    every = [column["name"] for column in layout["columns"]]
    for names in [every, [name for name in every if name != layout["label"]], layout["features"]]:
        if len(names) == width:
            return names
    raise InputError(
        f"The table has no header and {width} columns. Add a header, or give all {len(every)} "
        f"columns of the training table, or just its {len(layout['features'])} features, in order."
    )


def _places(names: list[str], wanted: list[str]) -> dict[str, int]:
    """Where the wanted columns are. Letter case is overlooked where that is unambiguous."""
    places = {name: index for index, name in enumerate(names)}
    spare = defaultdict(list)
    for name in places.keys() - set(wanted):
        spare[name.casefold()].append(places[name])
    found = {}
    for name in wanted:
        if name in places:
            found[name] = places[name]
        elif len(spare[name.casefold()]) == 1:
            found[name] = spare[name.casefold()].pop()
    return found


def _own_id_column(table: Table, features: list[int]) -> int | None:
    """New rows may bring ids though the training rows had none."""
    others = sorted(set(range(len(table.names))) - set(features))
    names = {"id", "ID", "Id", *table.index}
    return next((column for column in others if table.names[column] in names), None)
