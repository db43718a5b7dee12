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


def show_reading(layout: Json) -> None:
    groups = defaultdict(list)
    for column in layout["columns"]:
        why = column["reason"] if column["role"] in ("id", "ignored") else ""
        groups[column["role"], why].append(column["name"])
    titles = {"feature": "Features", "label": "Label", "id": "Id", "ignored": "Left out"}
    lines = [
        f"  {title}: {listed(names, 12)}" + (f" ({why})" if why else "")
        for wanted, title in titles.items()
        for (role, why), names in groups.items()
        if role == wanted
    ]
    say(_size(layout), *(f"  {note}" for note in layout["notes"]), *lines)


def show_columns(description: Json) -> None:
    say(_size(description), *description["notes"])
    fields = ["name", "type", "missing", "role", "reason"]
    show_table(fields, ([column[name] for name in fields] for column in description["columns"]))
    problems = [column["problem"] for column in description["columns"] if column["problem"]]
    say(*(with_flag(problem, "--read") for problem in problems), style="red")


def show_result(result: Json) -> None:
    say("", result["summary"], style="bold")
    if "dimension_posterior" in result:
        show_posterior(result)
    if scores := (result.get("classification") or {}).get("cross_validation"):
        show_table(
            ["cross-validated", "accuracy", "log loss"],
            (
                [name.replace("_", " "), f"{score['accuracy']:.1%}", f"{score['log_loss']:.3f}"]
                for name, score in scores.items()
                if isinstance(score, dict)
            ),
        )
    if "parameters" in result:
        _show_parameters(result["parameters"])
    say(*(f"Warning: {warning['message']}" for warning in result["warnings"]), style="yellow")


def show_posterior(result: Json) -> None:
    for name, field in [("dim", "dimension_posterior"), ("kernel", "kernel_posterior")]:
        rows = [
            [key, _percent(probability).rjust(6), "#" * round(_BAR * probability)]
            for key, probability in result.get(field, {}).items()
        ]
        if rows:
            show_table([name, "probability", ""], rows)


def show_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(_text(str(cell)) for cell in row))
    say("")
    Console().print(table)


def _show_parameters(parameters: Json, most: int = 15) -> None:
    formats = {"mean": ".2f", "sd": ".2f", "ess": ".0f", "r_hat": ".3f"}
    rows = [
        [
            name,
            *("" if row[key] is None else format(row[key], form) for key, form in formats.items()),
        ]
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
