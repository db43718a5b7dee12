"""All that the web page and the report draw of a finished job, as JSON of a bounded size."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.prediction.outliers import ODD, RARE
from engplvm.report.column_views import ColumnViews
from engplvm.report.courses import STEPS
from engplvm.report.loadings import loadings_view, strongest
from engplvm.report.rounding import USER_DIGITS, rounded
from engplvm.runtime.records import Record
from engplvm.tables import Table

EMBEDDED_ROWS = 4000
PROJECTED_ROWS = 600
OUTLIERS = 50
LISTED_COLUMNS = 200
TRACED_PARAMETERS = 24
CARRIED_VALUES = 300_000  # in a report: of its columns, and again of the rows that it can find

_NAMED_ROWS = 10
_COLUMN_FIELDS = ("name", "type", "missing", "role", "reason", "column_type", "type_reason")
_ROW_FIELDS = {  # each with the digits that it is given to
    **dict.fromkeys(("latent", "latent_sd", "outlier_score", "pseudotime_sd"), 5),
    **dict.fromkeys(("prediction", "pseudotime"), USER_DIGITS),
}


def views(
    model: Any,
    result: Record,
    ids: Sequence[str],
    labels: Array | None,
    classes: Sequence[str],
    table: Table | None = None,
) -> Record:
    """`labels` [N] index `classes`, with -1 for none. Coordinates are given axis by axis.

    With the job's table, the views also carry what the page would ask the service for.
    """
    shown = {name: part for name, part in result.items() if name not in ("layout", "loadings")}
    warnings = [_with_ids(warning, ids) for warning in result.get("warnings", [])]
    common = {
        "rows": len(ids),
        "columns": len(model.columns),
        "classes": list(classes),
        "result": shown | {"warnings": warnings},
        "reading": _reading(result["layout"]) if "layout" in result else None,
    }
    if hasattr(model, "traces"):
        return {"kind": "gp_mcmc", **common, "traces": _traces(model.traces(), result)}
    rows = RowViews(model, ids, labels)
    drawn: Record = {
        "kind": "ensemble",
        **common,
        "embedding": rows.embedding(),
        "projections": [rows.projection(member) for member in model.projections()],
        "outliers": rows.outliers(classes),
        "loadings": loadings_view(result["loadings"]) if result.get("loadings") else None,
        "offered_columns": _offered_columns(result),
    }
    if table is None:
        return drawn
    columns = ColumnViews(model, table, result["layout"], drawn["embedding"])
    return drawn | _carried(drawn, columns, rows)


class RowViews:
    """The training rows. One with no values has no place, so it is never drawn."""

    def __init__(self, model: Any, ids: Sequence[str], labels: Array | None) -> None:
        self._ids = ids
        self._labels = np.full(len(ids), -1) if labels is None else np.asarray(labels)
        self._answers: RowAnswers = model.training_answers(fills=False)
        assert self._answers.outlier_score is not None
        self._scores = self._answers.outlier_score
        empty = self._answers.empty
        self._empty = np.zeros(len(ids), bool) if empty is None else empty
        self._placed = np.flatnonzero(~self._empty)
        oddness = np.argsort(-self._scores[self._placed], kind="stable")
        self._oddest = self._placed[oddness[:OUTLIERS]]

    def embedding(self) -> Record:
        sample = self._placed[_thinned(self._labels[self._placed], EMBEDDED_ROWS)]
        drawn = self.of(np.union1d(sample, self._oddest))
        return drawn | {"empty_rows": int(self._empty.sum())}

    def of(self, rows: Array, fields: Sequence[str] = tuple(_ROW_FIELDS)) -> Record:
        answers = {name: getattr(self._answers, name) for name in fields}
        empty = self._empty[rows]
        return {
            "rows": rows.tolist(),
            "ids": [self._ids[row] for row in rows],
            "labels": self._labels[rows].tolist(),
        } | {
            name: rounded(np.where(empty, np.nan, answer[rows].T), _ROW_FIELDS[name])
            for name, answer in answers.items()
            if answer is not None
        }

    def named(self, row_id: str) -> Record:
        """Ids may repeat."""
        found = [row for row, other in enumerate(self._ids) if other == row_id]
        return self.of(np.array(found[:PROJECTED_ROWS], int))

    def projection(self, member: Record) -> Record:
        rows = np.asarray(member["rows"])
        placed = np.flatnonzero(~self._empty[rows])
        shown = placed[_thinned(self._labels[rows[placed]], PROJECTED_ROWS)]
        latent = rounded(np.asarray(member["latent"])[shown, :2].T)
        return member | self.of(rows[shown], fields=()) | {"latent": latent}

    def outliers(self, classes: Sequence[str]) -> Record:
        p_values, responsible = self._answers.outlier_p, self._answers.outlier_columns
        assert responsible is not None
        odd = self._scores > ODD if p_values is None else p_values < RARE
        return {
            "threshold": ODD,
            "p_threshold": None if p_values is None else RARE,
            "count": int(np.sum(odd & ~self._empty)),
            "rows": [
                {
                    "id": self._ids[row],
                    "class": classes[self._labels[row]] if self._labels[row] >= 0 else None,
                    "outlier_score": float(self._scores[row]),
                    "outlier_columns": responsible[row],
                }
                | ({} if p_values is None else {"outlier_p": float(p_values[row])})
                for row in self._oddest
            ],
        }


def _carried(drawn: Record, columns: ColumnViews, rows: RowViews) -> Record:
    """As many columns as fit, and the places of the rows that are not drawn, if they all fit."""
    embedding = drawn["embedding"]
    axes = len(embedding["latent"])
    room = CARRIED_VALUES // (len(embedding["rows"]) + 4 * STEPS * axes)
    offered = drawn["offered_columns"][:room]
    others = np.setdiff1d(np.arange(drawn["rows"]), embedding["rows"])
    findable = len(others) * axes <= CARRIED_VALUES
    return {
        "offered_columns": offered,
        "column_views": [columns.of(column["name"]) for column in offered],
        "other_rows": rows.of(others, fields=("latent",)) if findable else None,
    }


def _offered_columns(result: Record) -> list[Record]:
    """What a menu lists. Half of it is kept for features, of which the strongest come first."""
    columns = result.get("layout", {}).get("columns", [])
    ranks: dict[str, int] = {}
    if loadings := result.get("loadings"):
        names, values = list(loadings), np.array(list(loadings.values()), float)
        ranks = {names[column]: rank for rank, column in enumerate(strongest(values))}
    features = [column for column in columns if column["role"] == "feature"]
    features.sort(key=lambda column: ranks.get(column["name"], len(ranks)))
    others = [column for column in columns if column["role"] not in ("feature", "id", "label")]
    others.sort(key=lambda column: column["role"] == "ignored")
    offered = [*others[: LISTED_COLUMNS // 2], *features][:LISTED_COLUMNS]
    return [{"name": column["name"], "role": column["role"]} for column in offered]


def _with_ids(warning: Record, ids: Sequence[str]) -> Record:
    """A result knows rows by position, and its reader knows them by id."""
    message, rows = warning["message"], warning.get("rows")
    if rows is not None:
        more = len(rows) > _NAMED_ROWS
    elif warning["code"] == "stray_rows":  # format 1 ends the text with positions counted from 1
        message, _, positions = message.rpartition(": ")
        rows = [int(position) - 1 for position in re.findall(r"\d+", positions)]
        message, more = f"{message}.", "…" in positions
    else:
        return warning
    named = ", ".join(f'"{ids[row]}"' for row in rows[:_NAMED_ROWS])
    ending = " and more." if more else "."
    return {"code": warning["code"], "message": f"{message} By id: {named}{ending}"}


def _thinned(labels: Array, most: int) -> Array:
    """About `most` rows, in order: a seeded random sample in which no class goes missing."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    _, first_of_class = np.unique(labels[shuffled], return_index=True)
    return np.union1d(shuffled[:most], shuffled[first_of_class])


def _traces(traces: Record, result: Record) -> list[Record]:
    """Where there are too many to draw, those whose chains agree least."""
    r_hat = {name: result["parameters"][name]["r_hat"] or np.inf for name in traces}
    worst = sorted(traces, key=lambda name: -r_hat[name])[:TRACED_PARAMETERS]
    return [
        {"parameter": name, "chains": rounded(np.asarray(chains))}
        for name, chains in traces.items()
        if name in worst
    ]


def _reading(layout: Record) -> Record:
    """Features come last, so that a wide table's list still has the columns that were left out."""
    columns = sorted(layout["columns"], key=lambda column: column["role"] == "feature")
    listed = [{name: one.get(name) for name in _COLUMN_FIELDS} for one in columns[:LISTED_COLUMNS]]
    return {"notes": layout["notes"], "columns": listed, "total": len(columns)}
