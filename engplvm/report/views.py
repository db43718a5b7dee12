"""All that the web page and the report draw of a finished job, as JSON of a bounded size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.prediction.outliers import ODD
from engplvm.runtime.records import Record

EMBEDDED_ROWS = 4000
PROJECTED_ROWS = 600
OUTLIERS = 50
LISTED_COLUMNS = 200
TRACED_PARAMETERS = 24


def views(
    model: Any, result: Record, ids: Sequence[str], labels: Array | None, classes: Sequence[str]
) -> Record:
    """`labels` [N] index `classes`, with -1 for none. Coordinates are given axis by axis."""
    common = {
        "rows": len(ids),
        "columns": len(model.columns),
        "classes": list(classes),
        "result": {name: value for name, value in result.items() if name != "layout"},
        "reading": _reading(result["layout"]) if "layout" in result else None,
    }
    if hasattr(model, "traces"):
        return {"kind": "gp_mcmc", **common, "traces": _traces(model.traces(), result)}
    labels = np.full(len(ids), -1) if labels is None else np.asarray(labels)
    answers = model.training_answers()
    oddest = np.argsort(-answers.outlier_score, kind="stable")[:OUTLIERS]
    return {
        "kind": "ensemble",
        **common,
        "embedding": _embedding(answers, ids, labels, oddest),
        "projections": [_projection(member, labels) for member in model.projections()],
        "outliers": {
            "threshold": ODD,
            "count": int(np.sum(answers.outlier_score > ODD)),
            "rows": [
                {
                    "id": ids[row],
                    "class": classes[labels[row]] if labels[row] >= 0 else None,
                    "outlier_score": float(answers.outlier_score[row]),
                    "outlier_columns": answers.outlier_columns[row],
                }
                for row in oddest
            ],
        },
    }


def _thinned(labels: Array, most: int) -> Array:
    """About `most` rows, in order: a seeded random sample in which no class goes missing."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    _, first_of_class = np.unique(labels[shuffled], return_index=True)
    return np.union1d(shuffled[:most], shuffled[first_of_class])


def _embedding(answers: RowAnswers, ids: Sequence[str], labels: Array, oddest: Array) -> Record:
    assert answers.latent is not None and answers.latent_sd is not None
    assert answers.outlier_score is not None
    rows = np.union1d(_thinned(labels, EMBEDDED_ROWS), oddest)
    return {
        "rows": rows.tolist(),
        "ids": [ids[row] for row in rows],
        "labels": labels[rows].tolist(),
        "latent": _rounded(answers.latent[rows].T),
        "latent_sd": _rounded(answers.latent_sd[rows].T),
        "outlier_score": _rounded(answers.outlier_score[rows]),
    }


def _projection(member: Record, labels: Array) -> Record:
    rows = np.asarray(member["rows"])
    shown = _thinned(labels[rows], PROJECTED_ROWS)
    return member | {
        "rows": rows[shown].tolist(),
        "labels": labels[rows[shown]].tolist(),
        "latent": _rounded(np.asarray(member["latent"])[shown, :2].T),
    }


def _traces(traces: Record, result: Record) -> list[Record]:
    """Where there are too many to draw, those whose chains agree least."""
    r_hat = {name: result["parameters"][name]["r_hat"] or np.inf for name in traces}
    worst = sorted(traces, key=lambda name: -r_hat[name])[:TRACED_PARAMETERS]
    return [
        {"parameter": name, "chains": _rounded(np.asarray(chains))}
        for name, chains in traces.items()
        if name in worst
    ]


def _reading(layout: Record) -> Record:
    """Features come last, so that a wide table's list still has the columns that were left out."""
    columns = sorted(layout["columns"], key=lambda column: column["role"] == "feature")
    return {"notes": layout["notes"], "columns": columns[:LISTED_COLUMNS], "total": len(columns)}


def _rounded(array: Array) -> list[Any]:
    """Five significant digits, which halves the JSON. What is not finite becomes null."""
    if array.ndim > 1:
        return [_rounded(part) for part in array]
    return [float(f"{value:.5g}") if np.isfinite(value) else None for value in array.tolist()]
