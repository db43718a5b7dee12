"""A job from table to files, on this machine's cores."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from joblib import cpu_count

from engplvm import jobs, outputs
from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.errors import InputError
from engplvm.local import run_search
from engplvm.progress import progress_bar
from engplvm.specs import parse_spec
from engplvm.tables import Table, new_rows, read_table, training_rows
from engplvm.tables.options import parse_options
from engplvm_api.cli import display
from engplvm_api.cli.folder import OutputFolder
from engplvm_api.cli.options import read_fields


def read_file(path: Path, read: list[str] | None) -> Table:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    return read_table(content, parse_options(read_fields(read)))


@contextlib.contextmanager
def blaming(path: Path, flag: str) -> Iterator[None]:
    """Say which file an error is about, and which flag takes its options."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {display.with_flag(str(error), flag)}") from None


class Analysis:
    """Everything that can be refused is refused before `run`."""

    def __init__(self, table: Table, fields: dict[str, Any]) -> None:
        if fields.get("extends"):
            raise InputError('"extends" names a job of a service. Use `engplvm submit`.')
        self._spec = parse_spec(fields)
        self._data, self._ids, self._layout = training_rows(table, self._spec)
        jobs.check_job(self._spec, self._data)
        self._new: tuple[Array, list[str]] | None = None
        display.show_reading(self._layout)

    def also_predict(self, table: Table) -> None:
        self._new = new_rows(table, self._layout)
        display.say(f"Read {len(self._new[1]):,} new rows.", *table.notes)

    def run(self, folder: OutputFolder | None, workers: int | None) -> list[dict[str, Any]] | None:
        """Train, show the result and write the files. Returns the answers for the new rows."""
        with progress_bar("Training") as advance:
            outcome = run_search(
                jobs.start_search(self._spec, self._data),
                self._data,
                workers=workers or cpu_count(),
                time_limit=self._spec.time_limit,
                on_progress=advance,
            )
        result = outcome["result"] | {"layout": self._layout}
        display.show_result(result)
        if folder:
            folder.write_result(result)
        model: Any = jobs.open_model(outcome)
        predictions = None
        if self._new:
            values, ids = self._new
            answers = model.predict(values)
            predictions = outputs.to_rows(ids, answers, model.columns, model.classes)
            if folder:
                folder.write("predictions.csv", self._csv(ids, answers))
        if folder:
            self._write(folder, model, result, predictions)
            display.say("", str(folder))
        return predictions

    def _write(
        self,
        folder: OutputFolder,
        model: Any,
        result: dict[str, Any],
        predictions: list[dict[str, Any]] | None,
    ) -> None:
        from engplvm.views import views

        from engplvm_api.web.report import render_report

        if self._spec.kind == "ensemble":
            folder.write("embedding.csv", self._csv(self._ids, model.embedding()))
        else:
            folder.write("draws.nc", model.draws_netcdf())
        drawn = views(model, result, self._ids, self._data.labels, self._data.classes)
        folder.write("report.html", render_report(drawn, predictions).encode())

    def _csv(self, ids: list[str], answers: RowAnswers) -> bytes:
        return outputs.to_csv(ids, answers, self._data.columns, self._data.classes)


def run_demo(fields: dict[str, Any], folder: OutputFolder | None, workers: int | None) -> None:
    from sklearn.datasets import load_wine

    wine = load_wine()
    rows = [
        dict(zip(wine.feature_names, values, strict=True), cultivar=f"cultivar {target + 1}")
        for values, target in zip(wine.data.tolist(), wine.target, strict=True)
    ]
    held_out = rows[::5]
    del rows[::5]
    display.say(
        "Chemical analyses of Italian wines from three cultivars (Forina et al., from the UCI",
        "repository, as scikit-learn ships them). Every fifth wine is held out.",
        "",
    )
    analysis = Analysis(read_table(json.dumps(rows).encode()), fields | {"label": "cultivar"})
    analysis.also_predict(read_table(json.dumps(held_out).encode()))
    predictions = analysis.run(folder, workers) or []
    right = sum(
        answer["label"] == row["cultivar"]
        for answer, row in zip(predictions, held_out, strict=True)
    )
    display.say(
        "",
        f"{right} of the {len(held_out)} held-out wines were classified correctly.",
        "For your own table: engplvm run TABLE --label COLUMN --out FOLDER",
    )
