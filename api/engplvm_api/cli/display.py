"""What the commands print. Users' text is never read as markup or as terminal codes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from engplvm.wording import listed

Json = dict[str, Any]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_BAR = 24
_ROLES = {
    "feature": "Features",
    "label": "Label",
    "target": "Target",
    "covariate": "Covariates",
    "time": "Time",
    "size_factor": "Size factor",
    "id": "Id",
    "ignored": "Left out",
}
_SCORES = {
    "accuracy": ("accuracy", ".1%"),
    "log_loss": ("log loss", ".3f"),
    "rmse": ("RMSE", ".4g"),
    "r2": ("R²", ".3f"),
    "coverage": ("in the 95% interval", ".1%"),
}


def say(*lines: str, style: str = "", stderr: bool = False) -> None:
    console = Console(stderr=stderr, soft_wrap=True)
    for line in lines:
        console.print(_text(line, style))


def show_error(error: Exception) -> None:
    message = with_flag(str(error), "--read")
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    say(f"Error: {message}", style="red", stderr=True)


def with_flag(message: str, flag: str) -> str:
    """A message about a read option, with how to give that option here."""
    option = re.search(r'[Tt]he option "(\w+)"', message)
    if option and "(Give it as --" not in message:
        return f"{message} (Give it as {flag} {option[1]}=VALUE.)"
    return message


def show_notes(notes: Iterable[str]) -> None:
    say(*(with_flag(note, "--read") for note in notes), style="yellow", stderr=True)


def show_reading(layout: Json) -> None:
    groups = defaultdict(list)
    for column in layout["columns"]:
        left_out = column["role"] in ("id", "ignored")
        detail = column["reason"] if left_out else column.get("column_type")
        groups[column["role"], "" if column["role"] == "label" else detail].append(column["name"])
    lines = [
        f"  {title}: {listed(names, 12)}" + (f" ({detail})" if detail else "")
        for wanted, title in _ROLES.items()
        for (role, detail), names in groups.items()
        if role == wanted
    ]
    say(_size(layout), *(f"  {note}" for note in layout["notes"]), *lines)


def show_columns(description: Json) -> None:
    say(_size(description), *description["notes"])
    show_table(["name", "type", "missing", "role", "why"], map(_column_row, description["columns"]))
    problems = [column["problem"] for column in description["columns"] if column["problem"]]
    say(*(with_flag(problem, "--read") for problem in problems), style="red")


def show_result(result: Json) -> None:
    say("", result["summary"], style="bold")
    show_posterior(result)
    for task in "classification", "regression":
        _show_scores("cross-validated", (result.get(task) or {}).get("cross_validation", {}))
    if "parameters" in result:
        _show_parameters(result["parameters"])
        _show_scores("held out", {"classifier": result.get("held_out")})
    say(*(f"Warning: {warning['message']}" for warning in result["warnings"]), style="yellow")


def show_posterior(result: Json) -> None:
    """A probability is shown only where there was something to compare."""
    dims = result.get("dimension_posterior", {})
    table = {"dim": list(dims)}
    if profile := {str(point["dim"]): point for point in result.get("dimension_profile") or []}:
        table["hidden cells explained"] = [_explained(profile.get(dim)) for dim in dims]
    if len(dims) > 1:
        table |= _probability_columns(dims)
    if len(table) > 1:
        show_table(list(table), zip(*table.values(), strict=True))
    if len(dims) > 1 and (main := result.get("main_dims")):
        say(f" Main dims, which carry nearly all that is explained: {main}")
    if len(kernels := result.get("kernel_posterior", {})) > 1:
        table = {"kernel": list(kernels)} | _probability_columns(kernels)
        show_table(list(table), zip(*table.values(), strict=True))


def provisional_dim(provisional: Json) -> str:
    return f"The dim is {provisional['best']['dim']} so far, and may still change."


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(_text(str(cell)) for cell in row))
    say("")
    Console().print(table)


def _column_row(column: Json) -> list[Any]:
    modelled = column["role"] not in ("id", "ignored", "label") and column.get("column_type")
    why = column["type_reason"] if modelled and column["role"] == "feature" else column["reason"]
    return [column["name"], modelled or column["type"], column["missing"], column["role"], why]


def _probability_columns(posterior: dict[str, float]) -> dict[str, list[str]]:
    return {
        "probability": [_percent(probability).rjust(6) for probability in posterior.values()],
        "": ["#" * round(_BAR * probability) for probability in posterior.values()],
    }


def _explained(point: Json | None) -> str:
    if not point or point["explained"] is None:
        return ""
    error = f" ± {point['standard_error']:.1%}" if point["standard_error"] else ""
    return f"{point['explained']:6.1%}{error}"


def _show_scores(title: str, scores: Json) -> None:
    scores = {name: score for name, score in scores.items() if isinstance(score, dict)}
    keys = [key for key in _SCORES if any(key in score for score in scores.values())]
    rows = [
        [name.replace("_", " "), *(_number(score.get(key), _SCORES[key][1]) for key in keys)]
        for name, score in scores.items()
    ]
    if rows:
        show_table([title, *(_SCORES[key][0] for key in keys)], rows)


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _show_parameters(parameters: Json, most: int = 15) -> None:
    formats = {"mean": ".2f", "sd": ".2f", "ess": ".0f", "r_hat": ".3f"}
    rows = [
        [name, *(_number(row[key], form) for key, form in formats.items())]
        for name, row in parameters.items()
    ]
    show_table(["parameter", "mean", "sd", "ESS", "R-hat"], rows[:most])
    if len(rows) > most:
        say(f" and {len(rows) - most} more in result.json")


def _percent(probability: float) -> str:
    """Rounding never turns a doubt into a certainty."""
    if probability > 0.999:
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def _size(description: Json) -> str:
    return f"Read {description['rows']:,} rows and {len(description['columns']):,} columns."


def _text(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub(" ", text), style)
