"""One job of a running service."""

import time
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from engplvm.client.connection import Connection, json_body, key_header
from engplvm.client.errors import JobFailed, Unavailable
from engplvm.client.uploads import table_bytes
from engplvm.runtime.progress import progress_bar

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
        """The state, progress, error and provisional posterior."""
        return self._connection.get(self._path)

    def wait(self, *, timeout: float | None = None, progress: bool = True) -> "Job":
        """Return once the job has succeeded, or raise `JobFailed`. A timeout leaves it running."""
        started = answered = time.monotonic()
        status = self.status()
        with progress_bar("Training", shown=progress) as advance:
            while status["state"] in ("queued", "running"):
                advance(status["progress"]["done"], status["progress"]["total"])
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
        return self._connection.send("POST", f"{self._path}/cancel").json()

    def delete(self) -> None:
        self._connection.send("DELETE", self._path)

    def result(self) -> dict[str, Any]:
        return self._connection.get(f"{self._path}/result")

    def cells(self) -> "pd.DataFrame":
        """The evidence and probability of each (kernel, dim)."""
        return data_frame(self.result()["cells"])

    def embedding(self) -> "pd.DataFrame":
        return _answers(self._connection.get(f"{self._path}/embedding"))

    def rows(self) -> "pd.DataFrame":
        """Every answer for the training rows, with filled gaps and outlier scores."""
        return _answers(self._connection.get(f"{self._path}/rows"))

    def predict(self, table: Any, **read_options: Any) -> "pd.DataFrame":
        """Answers for new rows, given as anything that `Client.upload` takes."""
        return _answers(self._post_table("predictions", table, read_options).json())

    def predict_csv(self, table: Any, **read_options: Any) -> bytes:
        return self._post_table("predictions", table, read_options, {"Accept": "text/csv"}).content

    def decode(self, latents: Any) -> "pd.DataFrame":
        """The columns' values and their sd at latent points [P, Q]."""
        body = json_body({"latents": np.asarray(latents, dtype=float)})
        return _answers(self._connection.send("POST", f"{self._path}/decodings", **body).json())

    def observe(
        self, table: Any, *, idempotency_key: str | None = None, **read_options: Any
    ) -> dict[str, Any]:
        """Update the posterior with rows as they arrive, without refitting."""
        headers = key_header(idempotency_key)
        return self._post_table("observations", table, read_options, headers).json()

    def samples(self, kernel: str | None = None, dim: int | None = None) -> dict[str, Any]:
        """A cell's draws of the latents [S, rows, Q] and their log-weights [S]."""
        samples = self._connection.get(f"{self._path}/samples", kernel=kernel, dim=dim)
        return samples | {name: np.array(samples[name]) for name in ("draws", "log_weights")}

    def download(self, part: str) -> bytes:
        """A file: "report" (HTML), "embedding" or "rows" (CSV), "draws" or "members/0"."""
        accept = {"Accept": "text/csv"} if part in ("embedding", "rows") else {}
        return self._connection.send("GET", f"{self._path}/{part}", headers=accept).content

    def plot(self, view: str = "posterior") -> "Figure":
        """A Matplotlib figure. `engplvm.plots.VIEWS` lists the views."""
        from engplvm import plots

        return plots.draw(self._connection.get(f"{self._path}/views"), view)

    def _post_table(
        self, part: str, table: Any, options: dict[str, Any], headers: dict[str, str] | None = None
    ) -> Any:
        path, content = f"{self._path}/{part}", table_bytes(table)
        return self._connection.send("POST", path, content=content, params=options, headers=headers)


def data_frame(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and the command line does without

    return pd.DataFrame(rows)


def _answers(page: dict[str, Any]) -> "pd.DataFrame":
    from engplvm.report import outputs

    return outputs.to_table(*outputs.from_rows(page["rows"])).to_pandas().set_index("id")
