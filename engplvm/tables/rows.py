"""A table's rows as a job learns from them."""

import dataclasses

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.errors import InputError
from engplvm.specs.common import CommonSpec
from engplvm.tables import levels
from engplvm.tables.columns import lay_out
from engplvm.tables.layout import Layout
from engplvm.tables.table import Table
from engplvm.tables.values import column_values, gather
from engplvm.wording import listed, rows_named

_NOTED_SPELLINGS = 5


def training_rows(
    table: Table, spec: CommonSpec, *, guess_roles: bool = True
) -> tuple[TrainingData, list[str], Layout]:
    """The data and the rows' ids. With no guessing, a column is a feature by default."""
    layout = lay_out(table, spec, guess_roles)
    if problem := next((column.problem for column in layout.columns if column.problem), None):
        raise InputError(problem)
    if not layout.features:
        start = f"No column of numbers or levels is left among {listed(table.names)}."
        raise InputError(" ".join([start, *table.notes]))
    places = {name: place for place, name in enumerate(table.names)}
    names = [column.name for column in layout.inputs]
    values, _ = gather(table, [places[name] for name in names], layout.inputs)
    data = TrainingData(values, names, kinds=[column.kind for column in layout.inputs])
    if label := layout.named("label"):
        labels, classes = levels.read_labels(table, places[label])
        data = dataclasses.replace(data, labels=labels, classes=classes)
        layout.notes.extend(_label_notes(table, labels, classes))
    if target := layout.named("target"):
        place = places[target]
        data = dataclasses.replace(
            data, target=column_values(table, place, layout.columns[place], []).copy()
        )
    id_column = layout.named("id")
    ids = table.text(places[id_column]).to_pylist() if id_column else counted(len(table))
    return data, ids, layout


def counted(rows: int) -> list[str]:
    """The ids of rows that have none."""
    return [str(row + 1) for row in range(rows)]


def _label_notes(table: Table, labels: Array, classes: list[str]) -> list[str]:
    notes = [
        f"The labels {twins} are spelled differently, so they are different classes."
        for twins in levels.near_twins(classes)[:_NOTED_SPELLINGS]
    ]
    if unlabelled := table.row_numbers[labels < 0].tolist():
        notes.append(f"There is no label in {rows_named(unlabelled)}.")
    return notes
