"""The figure of the rows in the latent space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from engplvm.arrays import Array
from engplvm.errors import InputError
from engplvm.plots.panels import literal_text, panels, wrapped
from engplvm.tables.levels import encode_labels

_MARKERS = "os^Dv"
_COLOURS = 10


@literal_text
def embedding(
    latent: Array,
    latent_sd: Array | None = None,
    labels: Sequence[Any] | None = None,
    *,
    colour: Array | None = None,
    title: str | None = None,
    empty: Array | None = None,
) -> Figure:
    """The first two axes of latents [N, Q], in ellipses of one sd. One axis goes by row.

    The rows are marked by their `labels`, or by the numbers `colour`, such as a column or the
    pseudotime. `title` names either. Rows that are `empty` [N] have no place, and are left out.
    """
    if labels is not None and colour is not None:
        raise InputError('Give "labels" or "colour", but not both.')
    figure, [panel] = panels(1, size=(5.5, 4.5))
    latent = np.asarray(latent)
    placed = np.ones(len(latent), bool) if empty is None else ~np.asarray(empty)
    spread = np.zeros_like(latent) if latent_sd is None else np.asarray(latent_sd)
    points = np.c_[latent, np.arange(1, len(latent) + 1)][:, :2]
    panel.set(xlabel="axis 1", ylabel="row" if latent.shape[1] == 1 else "axis 2")
    if colour is not None:
        values = np.asarray(colour, float)
        _draw_spread(panel, points[placed], spread[placed], "grey")
        panel.scatter(*points[placed & np.isnan(values)].T, s=10, c="grey", marker="x")
        marks = panel.scatter(*points[placed].T, s=10, c=values[placed])
        figure.colorbar(marks, label=wrapped(title or ""))
        return figure
    indices, classes = _classes([None] * len(latent) if labels is None else labels)
    handles = []
    for index in range(len(classes)):
        rows, ink = placed & (indices == index), f"C{index % _COLOURS}"
        _draw_spread(panel, points[rows], spread[rows], ink)
        marker = _MARKERS[index // _COLOURS % len(_MARKERS)]
        handles.append(panel.scatter(*points[rows].T, s=10, c=ink, marker=marker))
    if labels is not None:
        names = [wrapped(name) for name in classes]
        figure.legend(handles, names, title=title, loc="outside right upper", frameon=False)
    return figure


def _classes(labels: Sequence[Any]) -> tuple[Array, list[str]]:
    indices, classes = encode_labels(["" if pd.isna(label) else str(label) for label in labels])
    if (indices < 0).any():
        return np.where(indices < 0, len(classes), indices), [*classes, "(no label)"]
    return indices, classes


def _draw_spread(panel: Any, points: Array, spread: Array, ink: str) -> None:
    if spread.shape[1] == 1:
        panel.errorbar(*points.T, xerr=spread[:, 0], fmt="none", c=ink, alpha=0.4)
        return
    ellipses = EllipseCollection(
        widths=2 * spread[:, 0],
        heights=2 * spread[:, 1],
        angles=0,
        units="xy",
        offsets=points,
        offset_transform=panel.transData,
        facecolor=ink,
        alpha=0.15,
    )
    panel.add_collection(ellipses)
