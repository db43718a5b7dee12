"""New rows, read as the training table was."""

import dataclasses
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.tables import roles
from engplvm.tables.arrow import UNNAMED_INDEX
from engplvm.tables.contents import contents, number_problem
from engplvm.tables.layout import Column, Layout
from engplvm.tables.names import ID_NAME, folded_name
from engplvm.tables.rows import counted
from engplvm.tables.table import NO_HEADER, Table, without_markers
from engplvm.tables.values import gather
from engplvm.wording import listed, quoted

_MOST_NOTES = 20


class NewRows(NamedTuple):
    values: Matrix  # [N, D], laid out as the training values
    ids: list[str]
    notes: list[str]  # all that was skipped or assumed, which the user is to be shown
    by_position: bool  # the columns had no names to be matched by


def new_rows(table: Table, layout: Layout) -> NewRows:
    """Roles and types come from the layout, never from the cells."""
    if layout.layer and table.layer == "":
        raise InputError(
            f"The job was trained on the layer {quoted(layout.layer)}. Set the option "
            f'"layer" to {quoted(layout.layer)}, or to "X" if that holds such values here.'
        )
    by_position = layout.has_header and not table.has_header
    table = _named_like_training(_spelled_like_training(table, layout), layout)
    inputs = layout.inputs
    found = _places(table.names, [*(column.name for column in inputs), layout.named("id") or ""])
    places = [found.get(column.name) for column in inputs]
    notes = _absence_notes(table, [column for column in inputs if column.name not in found], layout)
    present = [(found[column.name], column) for column in inputs if column.name in found]
    for place, column in present:
        if _is_numeric(column) and (problem := number_problem(table, place, ignorable=False)):
            raise InputError(problem)
    values, level_notes = gather(table, places, inputs)
    id_place = found.get(layout.named("id") or "", _own_id_column(table, layout, places))
    notes += [*_id_notes(table, layout, id_place), *_range_notes(table, present), *level_notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES:,} more such notes."]
    if id_place is not None:
        return NewRows(values, table.text(id_place).to_pylist(), table.notes + notes, by_position)
    # Answers are then matched to rows by position, so a row of empty cells must get one too.
    spacers = table.spacers
    if spacers.count(len(table)) > 1:
        spacers = [place for place in spacers if place < len(table)]
    if spacers:
        values = Matrix(np.insert(values[:], spacers, np.nan, axis=0))
        notes.append("A row of empty cells gets an answer too, so that answers line up with rows.")
    return NewRows(values, counted(len(values)), table.notes + notes, by_position)


def _is_numeric(column: Column) -> bool:
    return not column.levels and (column.role, column.type) != ("time", "date")


def _spelled_like_training(table: Table, layout: Layout) -> Table:
    """A few rows may be too few to show the decimal mark."""
    same_dialect = table.separator == layout.separator
    decimal = table.decimal or (layout.decimal if same_dialect else None)
    if decimal == table.decimal and not layout.missing:
        return table
    matrix = without_markers(table.matrix, layout.missing, layout.decimal or ".")
    return dataclasses.replace(
        table, decimal=decimal, missing=table.missing + layout.missing, matrix=matrix
    )


def _named_like_training(table: Table, layout: Layout) -> Table:
    own = [name for name in table.names if name not in table.index + table.annotations]
    if table.has_header and (layout.has_header or set(own) & set(layout.features)):
        return table
    notes = [note for note in table.notes if not note.startswith(NO_HEADER)]
    if (table.matrix is None or table.source) and len(table) > 1:
        # A few rows may also be too few to show that a row of numbers is the header.
        first_row = [table.text(place, slice(1))[0].as_py() for place in range(len(table.names))]
        if set(layout.features) <= set(first_row):
            return dataclasses.replace(table.below_first_row(), names=first_row, notes=notes)
    renamed = dict(zip(own, _names_by_position(len(own), layout), strict=True))
    if table.has_header or layout.has_header:
        lacking = "The training table had" if table.has_header else "The new rows have"
        notes.append(
            f"{lacking} no header, so the columns were matched by position, as "
            f"{listed(list(renamed.values()))}."
        )
    return dataclasses.replace(
        table,
        names=[renamed.get(name, name) for name in table.names],
        declared={renamed.get(name, name): kind for name, kind in table.declared.items()},
        notes=notes,
    )


def _names_by_position(width: int, layout: Layout) -> list[str]:
    unanswered = [column for column in layout.columns if column.role not in ("label", "target")]
    inputs = layout.inputs
    numeric = [column for column in inputs if not column.levels]
    for columns in (layout.columns, unanswered, inputs, numeric):
        if len(columns) == width:
            return [column.name for column in columns]
    raise InputError(
        f"The table has no header and {width} columns. Add a header, or give all "
        f"{len(layout.columns)} columns of the training table, or just its {len(inputs)} "
        "features, in order."
        if layout.has_header
        else f"The table has {width} columns, but the training table had {len(layout.columns)}, "
        f"of which {len(inputs)} were features."
    )


def _places(names: list[str], wanted: list[str]) -> dict[str, int]:
    """Where the wanted columns are. Case and spacing are overlooked where that is unambiguous."""
    places = {name: index for index, name in enumerate(names)}
    spare = defaultdict(list)
    for name in places.keys() - set(wanted):
        spare[folded_name(name)].append(places[name])
    found = {}
    for name in filter(None, wanted):
        if name in places:
            found[name] = places[name]
        elif len(spare[folded_name(name)]) == 1:
            found[name] = spare[folded_name(name)].pop()
    return found


def _absence_notes(table: Table, absent: list[Column], layout: Layout) -> list[str]:
    """New rows seldom know their time, or a column of text that may be their class."""
    optional = [c for c in absent if c.role == "time" or (c.role == "feature" and c.levels)]
    if len(absent) > len(optional) or len(absent) == len(layout.inputs):
        names = [column.name for column in absent]
        first_column = table.text(0, slice(1000)).to_pylist()
        hint = ' Set the option "transpose" if they are its rows.' * (names[0] in first_column)
        raise InputError(
            f"The table lacks the column{'s' * (len(names) > 1)} {listed(names)}, which the job "
            f"was trained on. It has {listed(table.names)}.{hint}"
        )
    return [
        f"There is no column {quoted(column.name)}, so its values are taken for missing."
        for column in optional
    ]


def _own_id_column(table: Table, layout: Layout, inputs: list[int | None]) -> int | None:
    """New rows may bring ids under another name, or though the training rows had none."""
    known = {column.name for column in layout.columns} | set(table.annotations)
    candidates = []
    for place in sorted(set(range(len(table.names))).difference(inputs)):
        name = table.names[place]
        if name in table.index or name.lower() == "id":
            candidates.append(place)
        elif name not in known and (len(table) > 2 or ID_NAME.fullmatch(name)):
            role = roles.suggested_role(table, place, contents(table, place)).role
            if role == "id" and (layout.named("id") or ID_NAME.fullmatch(name)):
                candidates.append(place)
    return min(candidates, key=lambda place: roles.id_rank(table, place), default=None)


def _id_notes(table: Table, layout: Layout, place: int | None) -> list[str]:
    expected = layout.named("id")
    if expected is None or (place is not None and table.names[place] == expected):
        return []
    instead = "count the rows" if place is None else f"come from {_worded(table.names[place])}"
    lacking = "index" if expected == UNNAMED_INDEX else f"column {quoted(expected)}"
    return [f"There is no {lacking}, so the ids {instead}."]


def _worded(name: str) -> str:
    return "the index of the DataFrame" if name == UNNAMED_INDEX else quoted(name)


def _range_notes(table: Table, present: list[tuple[int, Column]]) -> list[str]:
    """Columns in another order or another unit would get confident, wrong answers."""
    strange = []
    for place, column in present:
        numbers = table.tallies[place]
        if column.low is None or column.high is None or column.low == column.high:
            continue
        reach = (column.high - column.low) / 2
        outside = numbers.low > column.high + reach or numbers.high < column.low - reach
        if outside and numbers.low not in column.missing_codes:
            strange.append(column.name)
    if not strange:
        return []
    return [
        f"Warning: the values of {listed(strange)} do not fit the training table, as all lie far "
        "outside its range. Check the order and the units of the columns."
    ]
