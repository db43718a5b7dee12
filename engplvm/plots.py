"""Matplotlib figures of a result. Users' names are drawn as typed, never as TeX."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.runtime.records import Record
from engplvm.tables.rows import encode_labels

_VIEWS_OF = {"ensemble": ("posterior", "embedding", "axes"), "gp_mcmc": ("traces",)}
VIEWS = tuple(view for views in _VIEWS_OF.values() for view in views)

_MARKERS = "os^Dv"
_COLOURS = 10
_literal_text: Any = plt.rc_context({"text.parse_math": False})


def draw(views: Record, view: str) -> Figure:
    """One figure of what `engplvm.report.views.views` gives."""
    offered = _VIEWS_OF[views["kind"]]
    if view not in offered:
        raise InputError(f'This job has no view "{view}", only {", ".join(offered)}.')
    if view == "traces":
        return traces(views["traces"])
    if view == "embedding":
        rows, names = views["embedding"], [*views["classes"], None]
        labels = [names[label] for label in rows["labels"]] if views["classes"] else None
        latent, latent_sd = (np.array(rows[part], float).T for part in ("latent", "latent_sd"))
        return embedding(latent, latent_sd, labels)
    return posterior(views["result"]) if view == "posterior" else axes(views["result"])


def posterior(result: Record) -> Figure:
    """The probability of each dim and of each kernel."""
    figure, (dims, kernels) = _panels(2, sharey=True)
    for panel, name, field in [(dims, "dim", "dimension"), (kernels, "kernel", "kernel")]:
        probabilities = result[f"{field}_posterior"]
        panel.bar(list(probabilities), list(probabilities.values()))
        panel.set(xlabel=name, ylim=(0, 1))
    dims.set_ylabel("posterior probability")
    kernels.tick_params(axis="x", labelrotation=20)
    return figure


@_literal_text
def embedding(
    latent: Array, latent_sd: Array | None = None, labels: Sequence[Any] | None = None
) -> Figure:
    """The two strongest axes of latents [N, Q], in ellipses of one sd. One axis goes by row."""
    figure, [panel] = _panels(1, size=(5.5, 4.5))
    latent = np.asarray(latent)
    spread = np.zeros_like(latent) if latent_sd is None else np.asarray(latent_sd)
    flat = latent.shape[1] == 1
    points = np.c_[latent, np.arange(1, len(latent) + 1)][:, :2]
    given = [None] * len(latent) if labels is None else labels
    indices, classes = encode_labels(["" if pd.isna(label) else str(label) for label in given])
    if (indices < 0).any():
        indices, classes = np.where(indices < 0, len(classes), indices), [*classes, "(no label)"]
    marks = []
    for index in range(len(classes)):
        rows, colour = indices == index, f"C{index % _COLOURS}"
        if flat:
            panel.errorbar(*points[rows].T, xerr=spread[rows, 0], fmt="none", c=colour, alpha=0.4)
        else:
            ellipses = EllipseCollection(
                widths=2 * spread[rows, 0],
                heights=2 * spread[rows, 1],
                angles=0,
                units="xy",
                offsets=points[rows],
                offset_transform=panel.transData,
                facecolor=colour,
                alpha=0.15,
            )
            panel.add_collection(ellipses)
        marker = _MARKERS[index // _COLOURS % len(_MARKERS)]
        marks.append(panel.scatter(*points[rows].T, s=10, c=colour, marker=marker))
    panel.set(xlabel="axis 1", ylabel="row" if flat else "axis 2")
    if labels is not None:
        figure.legend(marks, classes, loc="outside right upper", frameon=False)
    return figure


def axes(result: Record, most: int = 8) -> Figure:
    """The columns that drive each of the three strongest axes."""
    shown = result["axes"][:3]
    figure, panels = _panels(len(shown), sharex=True)
    for number, (panel, axis) in enumerate(zip(panels, shown, strict=True), 1):
        columns = axis["columns"][:most][::-1]
        places = range(len(columns))
        panel.barh(places, [column["share"] for column in columns])
        panel.set_yticks(places, [column["name"] for column in columns], parse_math=False)
        panel.set(title=f"axis {number}", xlabel="share")
    return figure


@_literal_text
def traces(parameters: list[Record], most: int = 8) -> Figure:
    """Each chain's draws of the first few parameters."""
    shown = parameters[:most]
    figure, panels = plt.subplots(
        len(shown), figsize=(7, 1.3 * len(shown) + 0.5), sharex=True, layout="constrained"
    )
    for panel, trace in zip(np.ravel(panels), shown, strict=True):
        panel.plot(np.array(trace["chains"], float).T, linewidth=0.7)
        panel.set_title(trace["parameter"], loc="left", fontsize="medium")
    figure.supxlabel("draw (thinned)", fontsize="medium")
    return figure


def _panels(count: int, size: tuple[float, float] = (3.8, 3), **shared: Any) -> tuple[Figure, Any]:
    figure, panels = plt.subplots(
        1, count, figsize=(size[0] * count, size[1]), layout="constrained", squeeze=False, **shared
    )
    for panel in panels[0]:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels[0]
