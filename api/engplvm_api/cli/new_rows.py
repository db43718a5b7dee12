"""Commands that put a table to a saved model, or to a finished job of a service."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from engplvm.errors import InputError
from engplvm_api.cli import options
from engplvm_api.cli.folder import check_replaceable

Model = Annotated[
    str,
    Argument(
        metavar="MODEL", help="A model's file, the folder that `run` wrote, or the id of a job."
    ),
]
OutFile = Annotated[
    Path | None, Option(metavar="FILE", help="Where the CSV is written. Default: print it.")
]

_JOB_ID = re.compile(r"[0-9a-f]+")


def predict(
    model: Model,
    table: options.TablePath,
    out: OutFile = None,
    read: options.Read = None,
    fills: options.Fills = None,
    overwrite: options.Overwrite = False,
    url: options.Url = None,
    data_dir: options.DataDir = None,
) -> None:
    """Classify, embed and fill new rows, with a saved model or a finished job."""
    source = _Source(model, table, read, url, data_dir)
    source.write(out, overwrite, "predictions", fills=fills)


def complete(
    model: Model,
    table: options.TablePath,
    count: Annotated[int, Option(min=1, help="How many completed tables to draw.")] = 5,
    seed: Annotated[int, Option(min=0, help="One seed gives one set of tables.")] = 0,
    out: OutFile = None,
    read: options.Read = None,
    overwrite: options.Overwrite = False,
    url: options.Url = None,
    data_dir: options.DataDir = None,
) -> None:
    """Draw several copies of a table with its gaps filled, for multiple imputation."""
    source = _Source(model, table, read, url, data_dir)
    source.write(out, overwrite, "completions", count=count, seed=seed)


class _Source:
    """A table, and the model that answers for it."""

    def __init__(
        self, model: str, table: Path, read: list[str] | None, url: str | None, data: Path | None
    ) -> None:
        self._model, self._table, self._read = model, table, read
        self._url, self._data_dir = url, data

    def write(self, out: Path | None, overwrite: bool, route: str, **choices: Any) -> None:
        from engplvm.report import outputs
        from engplvm_api.cli import display

        file = self._model_file()
        if out:
            check_replaceable(out, overwrite=overwrite, inputs=[self._table, file])
        answers = self._ask_file(file, route, choices) if file else self._ask_job(route, choices)
        display.show_notes(outputs.notes_of(answers))
        write = out.write_bytes if out else sys.stdout.buffer.write
        write(outputs.table_to_csv(answers))

    def _model_file(self) -> Path | None:
        """None for a job. A folder of results may well be named after its job."""
        from engplvm.saved import FILE_NAME

        path = Path(self._model)
        file = path / FILE_NAME if path.is_dir() else path
        if file.exists():
            return file
        if _JOB_ID.fullmatch(self._model):
            return None
        raise InputError(f"There is no file {file}, and that is not the id of a job.")

    def _ask_job(self, route: str, choices: dict[str, Any]) -> Any:
        from engplvm.client import Client

        job = Client(self._url, data_dir=self._data_dir).job(self._model)
        return job.ask(route, self._table, **options.read_fields(self._read) | choices)

    def _ask_file(self, file: Path, route: str, choices: dict[str, Any]) -> Any:
        from engplvm.report import answering
        from engplvm.saved import read_model
        from engplvm.tables import new_rows
        from engplvm_api.cli import files

        model, layout = read_model(file).open()
        with files.blaming(self._table, "--read"):
            new = new_rows(files.read_file(self._table, self._read), layout)
        if route == "predictions":
            return answering.predictions(model, new, **choices).to_table()
        return answering.stacked(answering.completions(model, new, **choices))
