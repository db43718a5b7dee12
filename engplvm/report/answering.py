"""Questions about rows, put to a finished model in the same way by every interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.report.outputs import Answered, Names, cell_columns, with_notes
from engplvm.tables import NewRows

MOST_FILLS = 25_000_000  # cells in one answer, each of which has a value, an sd and an interval

_ALL = slice(None)
_MISFIT_SHARE = 0.5


def predictions(
    model: Any, new: NewRows, rows: slice = _ALL, fills: bool | None = None
) -> Answered:
    """With `fills` omitted, the filled values are given unless they would be too many."""
    values = new.values if rows == _ALL else Matrix(new.values.stored[rows])
    fills, notes = _choose_fills(fills, values.shape, values.is_sparse)
    answers = model.predict(values, fills=fills) if len(values) else RowAnswers()
    if new.by_position and answers.outlier_columns is not None:
        notes += _misfit_notes(np.array([bool(names) for names in answers.outlier_columns]))
    return Answered(new.ids[rows], answers, Names.of(model), [*new.notes, *notes])


def embedding(model: Any, ids: Sequence[str]) -> Answered:
    return Answered(ids, model.embedding(), Names.of(model))


def training_rows(
    model: Any, ids: Sequence[str], rows: slice = _ALL, fills: bool | None = None
) -> Answered:
    fills, notes = _choose_fills(fills, (len(ids[rows]), len(model.columns)), model.is_sparse)
    return Answered(ids[rows], model.training_answers(rows, fills), Names.of(model), notes)


def completions(model: Any, rows: NewRows | Sequence[str], count: int, seed: int) -> list[Answered]:
    """Copies of new rows, or of the training rows with these ids, with their gaps drawn afresh."""
    values, ids, notes = rows[:3] if isinstance(rows, NewRows) else (None, rows, [])
    cells = count * len(ids) * len(model.columns)
    check_fills(cells, "Ask for fewer tables, or send fewer rows at a time.")
    return [
        Answered(ids, RowAnswers(values=drawn), Names.of(model), notes)
        for drawn in ensemble(model).draw_completions(values, count, seed)
    ]


def ensemble(model: Any) -> Any:
    """The model, if it is of the kind that has latents and fills gaps."""
    if not hasattr(model, "embedding"):
        raise InputError('That needs a model of kind "ensemble". This one only classifies.')
    return model


def stacked(completed: Sequence[Answered]) -> pa.Table:
    """The tables one below another, under the user's own names, in the long form of R's mice."""
    first = completed[0]
    values = np.concatenate([np.asarray(table.answers.values) for table in completed])
    columns = [
        pa.array(np.repeat(np.arange(1, len(completed) + 1), len(first))),
        pa.array(list(first.ids) * len(completed), pa.string()),
        *cell_columns(values, first.names.kinds),
    ]
    return with_notes(pa.table(columns, [".imp", ".id", *first.names.columns]), first.notes)


def _choose_fills(
    asked: bool | None, shape: tuple[int, int], sparse: bool
) -> tuple[bool, list[str]]:
    cells = shape[0] * shape[1]
    if asked is None and (sparse or cells > MOST_FILLS):
        why = "sparse" if sparse else "very large"
        return False, [f'The table is {why}, so its values are left out. "fills" asks for them.']
    if asked:
        check_fills(cells, 'Ask for fewer rows at a time, or turn "fills" off.')
    return asked is not False, []


def check_fills(cells: int, fix: str) -> None:
    if cells > MOST_FILLS:
        raise InputError(f"That is {cells:,} values, and the limit is {MOST_FILLS:,}. {fix}")


def _misfit_notes(odd: Array) -> list[str]:
    if odd.sum() <= _MISFIT_SHARE * len(odd):
        return []
    return [
        f"Warning: the columns were matched by position, and the values of {odd.sum():,} of the "
        f"{len(odd):,} rows do not fit the training table, so their answers may be wrong. "
        "Check the order of the columns, or add a header."
    ]
