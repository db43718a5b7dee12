"""Figures of what the axes mean."""

import numpy as np
from matplotlib.figure import Figure

from engplvm.errors import InputError
from engplvm.plots.panels import literal_text, panels, wrapped
from engplvm.report.loadings import loadings_view
from engplvm.runtime.records import Record


def loadings(result: Record) -> Figure:
    """Signed loadings as a heat map, or as curves for ordered columns such as wavelengths."""
    if not result.get("loadings"):
        raise InputError("This result has no loadings. `plots.axes` draws its columns' shares.")
    return loadings_figure(loadings_view(result["loadings"]))


@literal_text
def loadings_figure(view: Record) -> Figure:
    values, names = np.array(view["values"], float), view["columns"]
    numbers = range(1, len(values) + 1)
    if view["positions"]:
        figure, [panel] = panels(1, size=(6.5, 3.2))
        panel.plot(view["positions"], values.T, label=[f"axis {number}" for number in numbers])
        panel.set(xlabel=f"column, from {names[0]} to {names[-1]}", ylabel="loading")
        figure.legend(loc="outside right upper", frameon=False)
        return figure
    labels = [wrapped(name) for name in names]
    row_height = 0.08 + 0.16 * max(label.count("\n") + 1 for label in labels)
    figure, [panel] = panels(1, size=(3.6 + 0.45 * len(values), 1.4 + row_height * len(names)))
    limit = max(1, np.abs(values).max())
    cells = panel.imshow(values.T, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    panel.set_xticks(range(len(values)), [str(number) for number in numbers])
    panel.set_yticks(range(len(names)), labels, parse_math=False)
    panel.set_xlabel("axis")
    if len(names) < view["total"]:
        panel.set_title(f"the strongest {len(names)} of {view['total']:,}", fontsize="medium")
    figure.colorbar(cells, label="loading")
    return figure


def axes(result: Record, most: int = 8) -> Figure:
    """The columns that drive each of the three strongest axes, by their shares."""
    shown = result["axes"][:3]
    figure, row = panels(len(shown), sharex=True)
    for number, (panel, axis) in enumerate(zip(row, shown, strict=True), 1):
        columns = axis["columns"][:most][::-1]
        places = range(len(columns))
        panel.barh(places, [column["share"] for column in columns])
        panel.set_yticks(places, [wrapped(column["name"]) for column in columns], parse_math=False)
        panel.set(title=f"axis {number}", xlabel="share")
    return figure


@literal_text
def along(column: Record, most: int = 4) -> Figure:
    """How a column changes along each of the first axes, from its view's `name` and `along`."""
    if column["along"] is None:
        raise InputError(f'"{column["name"]}" is not a feature that the model learnt from.')
    courses = column["along"][:most]
    figure, row = panels(len(courses), sharey=True)
    for number, (panel, course) in enumerate(zip(row, courses, strict=True), 1):
        panel.set_xlabel(f"axis {number}")
        if "levels" in course:
            lines = panel.plot(course["at"], np.array(course["probabilities"], float).T)
            continue
        panel.plot(course["at"], np.array(course["value"], float))
        if "low" in course:
            band = (np.array(course[end], float) for end in ("low", "high"))
            panel.fill_between(course["at"], *band, alpha=0.2, linewidth=0)
    name = wrapped(column["name"])
    if levels := courses[0].get("levels"):
        figure.legend(lines, levels, title=name, loc="outside right upper", frameon=False)
    row[0].set_ylabel("probability" if levels else name)
    return figure
