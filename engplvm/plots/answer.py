"""Figures of the answer: the dimension, the scores and the chains."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from engplvm.errors import InputError
from engplvm.plots.panels import literal_text, panels
from engplvm.runtime.records import Record


def posterior(result: Record) -> Figure:
    """The probability of each dim and kernel, where several were compared, and the profile."""
    posteriors = {"dim": result["dimension_posterior"], "kernel": result["kernel_posterior"]}
    compared = {name: shares for name, shares in posteriors.items() if len(shares) > 1}
    profiled = len(result.get("dimension_profile") or []) > 1
    figure, row = panels(max(1, len(compared) + profiled))
    for panel, (name, shares) in zip(row, compared.items(), strict=False):
        panel.bar(list(shares), list(shares.values()))
        panel.set(xlabel=name, ylabel="posterior probability", ylim=(0, 1))
        panel.tick_params(axis="x", labelrotation=20 if name == "kernel" else 0)
    if profiled:
        _draw_profile(row[-1], result)
    elif not compared:
        row[0].set_axis_off()
        row[0].text(0.5, 0.5, f"Only dim {result['best']['dim']} was tried.", ha="center")
    return figure


def profile(result: Record) -> Figure:
    """The share of hidden cells' variance that each dim predicts, with one standard error."""
    if not result.get("dimension_profile"):
        raise InputError("This result has no dimension profile.")
    figure, [panel] = panels(1)
    _draw_profile(panel, result)
    return figure


def _draw_profile(panel: Any, result: Record) -> None:
    dims, explained, errors = (
        np.array([point[name] for point in result["dimension_profile"]], float)
        for name in ("dim", "explained", "standard_error")
    )
    panel.errorbar(dims, explained, errors, marker="o")
    if 0 < result["main_dims"] < result["best"]["dim"]:
        panel.axvline(result["main_dims"], c="grey", ls=":", label=f"{result['main_dims']} main")
        panel.legend(frameon=False, loc="lower right")
    panel.set(xlabel="dim", ylabel="explained, of hidden cells")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.yaxis.set_major_formatter(PercentFormatter(1))


def scores(result: Record) -> Figure:
    """The held-out log loss of a label, and the RMSE of a target, each beside its baselines."""
    scored = [
        (measure, part["cross_validation"], part.get("curved_share"))
        for name, measure in [("classification", "log_loss"), ("regression", "rmse")]
        if (part := result.get(name)) and part.get("cross_validation")
    ]
    if held_out := result.get("held_out"):
        scored.append(("log_loss", {"gp_mcmc": held_out, "guessing": held_out["guessing"]}, None))
    if not scored:
        raise InputError("This result has no held-out scores. They need a label or a target.")
    figure, row = panels(len(scored), size=(4.6, 2.4))
    for panel, (measure, models, curved) in zip(row, scored, strict=True):
        names = [name.replace("_", " ") for name in models]
        bars = panel.barh(names, [model[measure] for model in models.values()])
        panel.bar_label(bars, fmt="{:.3g}", padding=3)
        panel.invert_yaxis()
        panel.set_xlabel(f"held-out {'RMSE' if measure == 'rmse' else 'log loss'}")
        if curved is not None:
            panel.set_title(f"{curved:.0%} of the weight is on curved members", fontsize="medium")
    return figure


@literal_text
def traces(parameters: list[Record], most: int = 8) -> Figure:
    """Each chain's draws of the first few parameters."""
    shown = parameters[:most]
    figure, column = plt.subplots(
        len(shown), figsize=(7, 1.3 * len(shown) + 0.5), sharex=True, layout="constrained"
    )
    for panel, trace in zip(np.ravel(column), shown, strict=True):
        panel.plot(np.array(trace["chains"], float).T, linewidth=0.7)
        panel.set_title(trace["parameter"], loc="left", fontsize="medium")
    figure.supxlabel("draw (thinned)", fontsize="medium")
    return figure
