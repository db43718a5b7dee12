"""A job from table to files, on this machine's cores."""

import json
from typing import Any

from joblib import cpu_count

from engplvm import jobs, saved
from engplvm.errors import InputError
from engplvm.report import answering
from engplvm.report.outputs import Answered
from engplvm.report.views import views
from engplvm.runtime.progress import Monitor, Provisional
from engplvm.specs import parse_spec
from engplvm.tables import NewRows, Table, new_rows, read_table, training_rows
from engplvm_api.cli import display
from engplvm_api.cli.folder import PROVISIONAL, OutputFolder
from engplvm_api.web.report import SHOWN_PREDICTIONS, render_report


class Analysis:
    """Everything that can be refused is refused before `run`."""

    def __init__(
        self, table: Table, fields: dict[str, Any], title: str, fills: bool | None = None
    ) -> None:
        if fields.get("extends"):
            raise InputError('"extends" names a job of a service. Use `engplvm submit`.')
        self._spec = parse_spec(fields)
        self._data, self._ids, self._layout = training_rows(table, self._spec)
        jobs.check_job(self._spec, self._data)
        self._table, self._title, self._fills = table, title, fills
        self._check_fills(len(self._ids))
        self._new: NewRows | None = None
        display.show_reading(self._layout.to_json())

    def also_predict(self, table: Table) -> None:
        self._new = new_rows(table, self._layout)
        self._check_fills(len(self._new.ids))
        display.say(f"Read {len(self._new.ids):,} new rows.", *self._new.notes)

    def run(self, folder: OutputFolder | None, workers: int | None) -> Answered | None:
        """Train, show the result and write the files. Returns the answers for the new rows."""
        outcome = jobs.run_here(
            self._spec,
            self._data,
            self._layout.to_json(),
            workers=workers or cpu_count(),
            shown=True,
            monitor=_monitor(folder) if folder else None,
        )
        display.show_result(outcome["result"])
        if folder:
            folder.write_result(outcome["result"])
            model_file = saved.SavedModel(outcome, self._spec.model_dump(mode="json"))
            folder.write(saved.FILE_NAME, model_file.to_bytes())
        model, predictions = jobs.open_model(outcome), None
        if self._new:
            predictions = answering.predictions(model, self._new, fills=self._fills)
            display.show_notes(predictions.notes[len(self._new.notes) :])
        if folder:
            self._write(folder, model, outcome["result"], predictions)
            display.say("", str(folder))
        return predictions

    def _check_fills(self, rows: int) -> None:
        if self._fills:
            answering.check_fills(rows * len(self._data.columns), "Leave out --fills.")

    def _write(
        self, folder: OutputFolder, model: Any, result: dict[str, Any], predictions: Answered | None
    ) -> None:
        if self._spec.kind == "ensemble":
            folder.write("embedding.csv", answering.embedding(model, self._ids).to_csv())
            rows = answering.training_rows(model, self._ids, fills=self._fills)
            display.show_notes(rows.notes)
            folder.write("rows.csv", rows.to_csv())
        else:
            folder.write("draws.nc", model.draws_netcdf())
        shown: dict[str, Any] = {}
        if predictions:
            folder.write("predictions.csv", predictions.to_csv())
            shown = {
                "predictions_rows": predictions[:SHOWN_PREDICTIONS].to_rows(),
                "predictions_total": len(predictions),
                "notes": predictions.notes,
            }
        data = self._data
        drawn = views(model, result, self._ids, data.labels, data.classes, self._table)
        folder.write("report.html", render_report(drawn, title=self._title, **shown).encode())


def _monitor(folder: OutputFolder) -> Monitor:
    """Keeps the answer so far in the folder, and says so the first time."""
    told = False

    def keep(provisional: Provisional) -> None:
        nonlocal told
        folder.write_provisional(provisional)
        if not told:
            where = f"{folder.path / PROVISIONAL} has the answer so far."
            display.say("", f"{display.provisional_dim(provisional)} {where}")
            told = True

    return keep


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
    predictions: Any = analysis.run(folder, workers)
    right = sum(predictions.answers.probabilities.argmax(1) == wine.target[::5])
    display.say(
        "",
        f"{right} of the {len(held_out)} held-out wines were classified correctly.",
        "For your own table: engplvm run TABLE --label COLUMN --out FOLDER",
    )
