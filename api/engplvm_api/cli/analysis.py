"""A job from table to files, on this machine's cores."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from joblib import cpu_count

from engplvm import jobs
from engplvm.data import RowAnswers
from engplvm.errors import InputError
from engplvm.report import outputs
from engplvm.report.views import views
from engplvm.runtime.local import run_search
from engplvm.runtime.progress import progress_bar
from engplvm.specs import parse_spec
from engplvm.tables import Table, new_rows, read_table, training_rows
from engplvm.tables.options import parse_options
from engplvm_api.cli import display
from engplvm_api.cli.folder import OutputFolder
from engplvm_api.cli.options import read_fields
from engplvm_api.web.report import SHOWN_PREDICTIONS, render_report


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

    def __init__(self, table: Table, fields: dict[str, Any], title: str) -> None:
        if fields.get("extends"):
            raise InputError('"extends" names a job of a service. Use `engplvm submit`.')
        self._spec = parse_spec(fields)
        self._data, self._ids, self._layout = training_rows(table, self._spec)
        jobs.check_job(self._spec, self._data)
        self._title = title
        self._new_ids: list[str] = []
        display.show_reading(self._layout)

    def also_predict(self, table: Table) -> None:
        self._new_values, self._new_ids = new_rows(table, self._layout)
        display.say(f"Read {len(self._new_ids):,} new rows.", *table.notes)

    def run(self, folder: OutputFolder | None, workers: int | None) -> RowAnswers:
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
        model = jobs.open_model(outcome)
        answers = model.predict(self._new_values) if self._new_ids else RowAnswers()
        if folder:
            self._write(folder, model, result, answers)
            display.say("", str(folder))
        return answers

    def _write(
        self, folder: OutputFolder, model: Any, result: dict[str, Any], answers: RowAnswers
    ) -> None:
        data, shown = self._data, slice(SHOWN_PREDICTIONS)
        if self._spec.kind == "ensemble":
            folder.write("embedding.csv", self._csv(self._ids, model.embedding()))
            folder.write("rows.csv", self._csv(self._ids, model.training_answers()))
        else:
            folder.write("draws.nc", model.draws_netcdf())
        predictions = None
        if self._new_ids:
            folder.write("predictions.csv", self._csv(self._new_ids, answers))
            first = {name: part[shown] for name, part in vars(answers).items() if part is not None}
            predictions = outputs.to_rows(
                self._new_ids[shown], RowAnswers(**first), data.columns, data.classes
            )
        report = render_report(
            views(model, result, self._ids, data.labels, data.classes),
            predictions,
            predictions_total=len(self._new_ids),
            title=self._title,
        )
        folder.write("report.html", report.encode())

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
    table = read_table(json.dumps(rows).encode())
    analysis = Analysis(table, fields | {"label": "cultivar"}, "Wines")
    analysis.also_predict(read_table(json.dumps(held_out).encode()))
    probabilities: Any = analysis.run(folder, workers).probabilities
    right = sum(probabilities.argmax(1) == wine.target[::5])
    display.say(
        "",
        f"{right} of the {len(held_out)} held-out wines were classified correctly.",
        "For your own table: engplvm run TABLE --label COLUMN --out FOLDER",
    )
