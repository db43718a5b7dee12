"""One job of a running service."""

import time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from engplvm.client.connection import Connection, given, json_body, key_header
from engplvm.client.errors import JobFailed, Unavailable
from engplvm.client.uploads import table_bytes
from engplvm.errors import warn_of
from engplvm.report.outputs import notes_of
from engplvm.runtime.progress import Monitor, progress_bar

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_RESTART_SECONDS = 60  # a job outlives a restart of the service, and so does the wait for it


class Job:
    def __init__(self, connection: Connection, job_id: str) -> None:
        self.id = job_id
        self._connection = connection
        self._path = f"jobs/{quote(job_id, safe='')}"

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def status(self) -> dict[str, Any]:
        """The state, progress, error and provisional answer."""
        return self._connection.get(self._path)

    def wait(
        self, *, timeout: float | None = None, progress: bool = True, monitor: Monitor | None = None
    ) -> "Job":
        """Return once the job has succeeded, or raise `JobFailed`. A timeout leaves it running.

        `monitor` is called with each new provisional answer.
        """
        started = answered = time.monotonic()
        status = self.status()
        with progress_bar(shown=progress, monitor=monitor) as advance:
            while status["state"] in ("queued", "running"):
                tasks = status["progress"]
                advance(tasks["done"], tasks["total"], status["provisional"])
                waited = time.monotonic() - started
                if timeout is not None and waited >= timeout:
                    raise TimeoutError(f"Job {self.id} is still {status['state']}.")
                time.sleep(min(0.05 + waited / 50, 2))
                try:
                    status, answered = self.status(), time.monotonic()
                except Unavailable:
                    if time.monotonic() - answered > _RESTART_SECONDS:
                        raise
        if status["state"] == "cancelled":
            raise JobFailed(f"Job {self.id} was cancelled.")
        if status["state"] == "failed":
            raise JobFailed(f"Job {self.id} failed. {status['error']}")
        return self

    def cancel(self) -> dict[str, Any]:
        return self._connection.json("POST", f"{self._path}/cancel")

    def rename(self, name: str) -> None:
        self._connection.send("PATCH", self._path, json={"name": name})

    def extend(self, *, idempotency_key: str | None = None, **spec: Any) -> "Job":
        """Start a job that reuses this one's work, such as with more `repeats` or `dims`."""
        return start_job(self._connection, spec | {"extends": self.id}, idempotency_key)

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    def result(self) -> dict[str, Any]:
        return self._connection.get(f"{self._path}/result")

    def cells(self) -> "pd.DataFrame":
        """The evidence and probability of each (kernel, dim)."""
        return data_frame(self.result()["cells"])

    def embedding(self) -> "pd.DataFrame":
        return _frame(self._connection.table("GET", f"{self._path}/embedding"))

    def rows(self, *, fills: bool | None = None) -> "pd.DataFrame":
        """Every answer for the training rows. `fills=False` leaves out their values."""
        query = given({"fills": fills})
        return _frame(self._connection.table("GET", f"{self._path}/rows", params=query))

    def predict(self, table: Any, **options: Any) -> "pd.DataFrame":
        """Answers for new rows, given as anything that `Client.upload` takes.

        The options are the read options, and `fills`.
        """
        return _frame(self.ask("predictions", table, **options))

    def draw_completions(
        self, table: Any = None, count: int = 5, seed: int = 0, **read_options: Any
    ) -> "list[pd.DataFrame]":
        """Copies of a table, by default the job's own, each with its gaps drawn afresh."""
        stacked = self.ask("completions", table, count=count, seed=seed, **read_options)
        return [
            copy.drop(columns=".imp").rename_axis("id")
            for _, copy in _frame(stacked, index=".id").groupby(".imp")
        ]

    def ask(self, route: str, table: Any, **options: Any) -> pa.Table:
        """The "predictions" or "completions" of a table, as an Arrow table."""
        path = f"{self._path}/{route}"
        if table is None and route == "completions":
            return self._connection.table("GET", path, params=options)
        return self._connection.table("POST", path, **_sending(table, options))

    def decode(self, latents: Any) -> "pd.DataFrame":
        """The columns' values, sds and intervals at latent points [P, Q]."""
        body = json_body({"latents": np.asarray(latents, dtype=float)})
        return _frame(self._connection.table("POST", f"{self._path}/decodings", **body))

    def observe(
        self, table: Any, *, idempotency_key: str | None = None, **read_options: Any
    ) -> dict[str, Any]:
        """Update the posterior with rows as they arrive, without refitting."""
        request = _sending(table, read_options) | {"headers": key_header(idempotency_key)}
        posterior = self._connection.json("POST", f"{self._path}/observations", **request)
        warn_of(posterior["notes"])
        return posterior

    def samples(self, kernel: str | None = None, dim: int | None = None) -> dict[str, Any]:
        """A cell's draws of the latents [S, rows, Q] and their log-weights [S]."""
        samples = self._connection.get(f"{self._path}/samples", kernel=kernel, dim=dim)
        return samples | {name: np.array(samples[name]) for name in ("draws", "log_weights")}

    def download(self, part: str) -> bytes:
        """A file: "model", "report" (HTML), "embedding" or "rows" (CSV), "draws" or "members/0"."""
        accept = {"Accept": "text/csv"} if part in ("embedding", "rows") else {}
        return self._connection.send("GET", f"{self._path}/{part}", headers=accept).content

    def plot(self, view: str = "posterior", column: str | None = None) -> "Figure":
        """A Matplotlib figure. `engplvm.plots.VIEWS` lists the views.

        `column` is the one that colours "embedding", or that "along" follows.
        """
        from engplvm import plots

        def column_view(name: str) -> dict[str, Any]:
            return self._connection.get(f"{self._path}/views/column", name=name)

        return plots.draw(self._connection.get(f"{self._path}/views"), view, column, column_view)


def start_job(connection: Connection, spec: dict[str, Any], idempotency_key: str | None) -> Job:
    body = json_body(spec, key_header(idempotency_key))
    return Job(connection, connection.json("POST", "jobs", **body)["id"])


def data_frame(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and the command line does without

    return pd.DataFrame(rows)


def _sending(table: Any, options: dict[str, Any]) -> dict[str, Any]:
    return {"content": table_bytes(table), "params": given(options)}


def _frame(answers: pa.Table, index: str = "id") -> "pd.DataFrame":
    frame = answers.to_pandas().set_index(index)
    frame.attrs["notes"] = notes_of(answers)
    warn_of(frame.attrs["notes"], depth=2)
    return frame
