"""Matplotlib figures of a result. Users' names are drawn as typed, never as TeX."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from engplvm.errors import InputError
from engplvm.plots.answer import posterior, profile, scores, traces
from engplvm.plots.columns import along, axes, loadings, loadings_figure
from engplvm.plots.rows import embedding
from engplvm.runtime.records import Record

__all__ = [
    "VIEWS",
    "along",
    "axes",
    "draw",
    "embedding",
    "loadings",
    "posterior",
    "profile",
    "scores",
    "traces",
]

_VIEWS_OF = {
    "ensemble": ("posterior", "embedding", "axes", "along", "scores"),
    "gp_mcmc": ("traces", "scores"),
}
VIEWS = tuple(dict.fromkeys(view for views in _VIEWS_OF.values() for view in views))


def draw(
    views: Record, view: str, column: str | None, column_view: Callable[[str], Record]
) -> Figure:
    """One figure of what `engplvm.report.views.views` gives.

    `column` is the one that colours "embedding", or that "along" follows.
    """
    offered = _VIEWS_OF[views["kind"]]
    if view not in offered:
        raise InputError(f'This job has no view "{view}", only {", ".join(offered)}.')
    if view == "traces":
        return traces(views["traces"])
    if view == "embedding":
        return _embedding_of(views, column_view(column) if column else None)
    if view == "along":
        features = (one["name"] for one in views["offered_columns"] if one["role"] == "feature")
        return along(column_view(column or next(features)))
    if view == "axes":
        return loadings_figure(views["loadings"]) if views["loadings"] else axes(views["result"])
    return posterior(views["result"]) if view == "posterior" else scores(views["result"])


def _embedding_of(views: Record, column: Record | None) -> Figure:
    rows, names = views["embedding"], [*views["classes"], None]
    latent, latent_sd = (np.array(rows[part], float).T for part in ("latent", "latent_sd"))
    if column is None:
        labels = [names[label] for label in rows["labels"]] if views["classes"] else None
        return embedding(latent, latent_sd, labels)
    if column["levels"] is None:
        return embedding(latent, colour=np.array(column["values"], float), title=column["name"])
    listed = {*column["levels"], None}
    levels = [value if value in listed else "(rarer ones)" for value in column["values"]]
    return embedding(latent, latent_sd, levels, title=column["name"])
