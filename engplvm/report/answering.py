"""Questions about rows, put to a finished model in the same way by every interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from engplvm.data import RowAnswers
from engplvm.errors import InputError
from engplvm.matrix import Matrix
from engplvm.prediction.outliers import ODD
from engplvm.report.outputs import Answered, Names, cell_columns, with_notes
from engplvm.runtime.records import Record
from engplvm.tables import Layout, Table, new_rows

MOST_FILLS = 25_000_000  # cells in one answer, each of which has a value, an sd and an interval

_ALL = slice(None)
_MISFIT_SHARE = 0.5


@dataclass(frozen=True)
class Question:
    """New rows, matched to a model's columns."""

    values: Matrix
    ids: Sequence[str]
    notes: Sequence[str]
    by_position: bool

    @classmethod
    def read(cls, table: Table, layout: Record) -> Self:
        return cls(*new_rows(table, Layout.from_json(layout)))

    def __getitem__(self, rows: slice) -> Self:
        return replace(self, values=Matrix(self.values.stored[rows]), ids=self.ids[rows])


def predictions(model: Any, question: Question, fills: bool | None = None) -> Answered:
    """With `fills` omitted, the filled values are given unless they would be too many."""
    fills, notes = _choose_fills(fills, question.values.shape, question.values.is_sparse)
    answers = model.predict(question.values[:]) if question.ids else RowAnswers()
    if question.by_position:
        notes += _misfit_notes(answers)
    return Answered(question.ids, answers, Names.of(model), [*question.notes, *notes])


def embedding(model: Any, ids: Sequence[str]) -> Answered:
    return Answered(ids, model.embedding(), Names.of(model))


def training_rows(
    model: Any, ids: Sequence[str], rows: slice = _ALL, fills: bool | None = None
) -> Answered:
    fills, notes = _choose_fills(fills, (len(ids[rows]), len(model.columns)), sparse=False)
    return Answered(ids, model.training_answers(), Names.of(model), notes)[rows]


def completions(model: Any, question: Question, count: int, seed: int) -> list[Answered]:
    """`count` copies of the rows, each with its gaps drawn afresh, for multiple imputation."""
    if not hasattr(model, "draw_completions"):
        raise InputError('Only a model of kind "ensemble" can fill gaps.')
    rows, columns = question.values.shape
    check_fills(count * rows * columns, "Ask for fewer tables, or send fewer rows at a time.")
    return [
        Answered(question.ids, RowAnswers(values=values), Names.of(model), question.notes)
        for values in model.draw_completions(question.values[:], count, seed)
    ]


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
        return False, [f'The table is {why}, so its filled values are left out. See "fills".']
    if asked:
        check_fills(cells, 'Ask for fewer rows at a time, or turn "fills" off.')
    return asked is not False, []


def check_fills(cells: int, fix: str) -> None:
    if cells > MOST_FILLS:
        raise InputError(f"That is {cells:,} values, and the limit is {MOST_FILLS:,}. {fix}")


def _misfit_notes(answers: RowAnswers) -> list[str]:
    if answers.outlier_score is None or answers.empty is None:
        return []
    odd = answers.outlier_score[~answers.empty] > ODD
    if odd.sum() <= _MISFIT_SHARE * len(odd):
        return []
    return [
        f"Warning: the columns were matched by position, and the values of {odd.sum():,} of the "
        f"{len(odd):,} rows do not fit the training table, so their answers may be wrong. "
        "Check the order of the columns, or add a header."
    ]
