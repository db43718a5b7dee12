"""Options that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from engplvm.errors import InputError

READ_HELP = (
    "How to read a file that is ambiguous: separator, decimal, encoding, header_row, first_row, "
    "last_row, sheet, missing or keep_empty_rows. May be repeated."
)

TablePath = Annotated[
    Path, Argument(metavar="TABLE", help="CSV, TSV, xlsx, Parquet, npy or JSON rows.")
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column of classes to learn.")]
IdColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column that names the rows.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Leave a column out. May be repeated.")
]
Include = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Use a column that would be left out. May be repeated."),
]
SpecFile = Annotated[Path | None, Option(metavar="FILE", help="The job's spec, as JSON.")]
Seed = Annotated[int | None, Option(help="One seed gives one answer.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="Then give the best answer so far.")
]
Read = Annotated[list[str] | None, Option(metavar="OPTION=VALUE", help=READ_HELP)]
Workers = Annotated[int | None, Option(min=1, help="Processes that train. Default: one a core.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the files of an earlier run.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
DataDir = Annotated[
    Path | None, Option(metavar="FOLDER", help="Where the service keeps its data and its token.")
]
Url = Annotated[
    str | None, Option(help="The service. Default: ENGPLVM_URL, or http://127.0.0.1:8000.")
]


def spec_fields(file: Path | None, **given: Any) -> dict[str, Any]:
    """The file's fields, under those given on the command line. Lists of columns are joined."""
    try:
        fields = json.loads(file.read_bytes()) if file else {}
    except ValueError as error:
        raise InputError(f"The spec {file} is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError(f'The spec {file} must be an object, such as {{"dims": [1, 2]}}.')
    for name, value in given.items():
        if isinstance(value, list) and isinstance(fields.get(name), list):
            fields[name] += value
        elif value is not None and value != []:
            fields[name] = value
    return fields


def read_fields(pairs: list[str] | None) -> dict[str, str]:
    fields = {}
    for pair in pairs or []:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f'"{pair}" is not of the form OPTION=VALUE, such as header_row=3.')
        fields[name.replace("-", "_")] = value
    return fields
