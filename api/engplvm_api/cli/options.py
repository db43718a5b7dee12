"""Options that several commands share."""

import functools
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from engplvm.errors import InputError

READ_HELP = (
    "How to read a file that is ambiguous: separator, decimal, encoding, header_row, first_row, "
    "last_row, sheet, layer, transpose, missing or keep_empty_rows. May be repeated."
)


def _column(purpose: str) -> Any:
    return Option(metavar="COLUMN", help=purpose)


def _columns(purpose: str) -> Any:
    return Option(metavar="COLUMN", help=f"{purpose} May be repeated.")


TablePath = Annotated[
    Path, Argument(metavar="TABLE", help="CSV, xlsx, Parquet, h5ad or another usual format.")
]
SpecFile = Annotated[Path | None, Option(metavar="FILE", help="The job's spec, as JSON.")]
Read = Annotated[list[str] | None, Option(metavar="OPTION=VALUE", help=READ_HELP)]
Fills = Annotated[
    bool | None,
    Option(
        "--fills/--no-fills",
        help="Give every value, with the gaps filled. Default: unless the table is sparse or huge.",
    ),
]
Workers = Annotated[int | None, Option(min=1, help="Processes that train. Default: one a core.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the files of an earlier run.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
DataDir = Annotated[
    Path | None, Option(metavar="FOLDER", help="Where the service keeps its data and its token.")
]
Url = Annotated[
    str | None, Option(help="The service. Default: ENGPLVM_URL, or http://127.0.0.1:8000.")
]


@dataclass
class JobFlags:
    """A spec on the command line. Each flag but the first is named for the field that it sets."""

    spec: SpecFile = None
    label: Annotated[str | None, _column("The column of classes to learn.")] = None
    target: Annotated[str | None, _column("The column of numbers to predict.")] = None
    covariates: Annotated[
        list[str] | None,
        _columns("A known cause, such as a batch, to keep out of the latents."),
    ] = None
    time: Annotated[str | None, _column("The column that the first axis follows.")] = None
    size_factor: Annotated[
        str | None, _column("What scales a row's counts: a column, auto or none.")
    ] = None
    column_types: Annotated[
        list[str] | None,
        Option(
            "--type",
            metavar="COLUMN=TYPE",
            help="continuous, positive, count, binary, ordinal or categorical, or the levels in "
            "order, as in pain=none,mild,severe. May be repeated.",
        ),
    ] = None
    id_column: Annotated[str | None, _column("The column that names the rows.")] = None
    ignore: Annotated[list[str] | None, _columns("Leave a column out.")] = None
    include: Annotated[list[str] | None, _columns("Use a column that would be left out.")] = None
    repeats: Annotated[
        int | None, Option(help="Searches to pool. Default: until they agree, within a budget.")
    ] = None
    seed: Annotated[int | None, Option(help="One seed gives one answer.")] = None
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Then give the best answer so far.")
    ] = None

    def fields(self) -> dict[str, Any]:
        """The file's fields, under the flags. Lists of columns, and their types, are joined."""
        fields = _read_spec(self.spec) if self.spec else {}
        types = dict(map(_column_type, self.column_types or []))
        for name, value in (vars(self) | {"spec": None, "column_types": types}).items():
            if isinstance(value, list) and isinstance(fields.get(name), list):
                fields[name] += value
            elif isinstance(value, dict) and isinstance(fields.get(name), dict):
                fields[name] |= value
            elif value not in (None, [], {}):
                fields[name] = value
        return fields


def with_job_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of `JobFlags` in place of its first parameter, which takes them."""
    flags = inspect.signature(JobFlags).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in [*flags.values(), *own]]

    @functools.wraps(command)
    def flagged(**given: Any) -> None:
        command(JobFlags(**{name: given.pop(name) for name in flags}), **given)

    flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flagged


def _read_spec(file: Path) -> dict[str, Any]:
    try:
        fields = json.loads(file.read_bytes())
    except ValueError as error:
        raise InputError(f"The spec {file} is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f'The spec {file} must be an object, such as {{"dims": [1, 2]}}.')
    return fields


def _column_type(pair: str) -> tuple[str, str | list[str]]:
    column, equals, kind = pair.rpartition("=")
    if not equals:
        raise InputError(f'"{pair}" is not of the form COLUMN=TYPE, such as visits=count.')
    return column, [level.strip() for level in kind.split(",")] if "," in kind else kind


def read_fields(pairs: list[str] | None) -> dict[str, str]:
    fields = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f'"{pair}" is not of the form OPTION=VALUE, such as header_row=3.')
        fields[name.replace("-", "_")] = value
    return fields
