"""Datasets and jobs of a running service."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from engplvm.client.connection import Connection, given, key_header
from engplvm.client.errors import Conflict, InvalidInput
from engplvm.client.job import Job, data_frame, start_job
from engplvm.client.uploads import table_bytes

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """An uploaded table, and how the service read it."""

    id: str
    rows: int
    notes: list[str]
    description: dict[str, Any] = field(repr=False)

    @property
    def columns(self) -> "pd.DataFrame":
        """Each column's type, its count of missing values, its role and the reason for that."""
        return data_frame(self.description["columns"]).set_index("name")


class Client:
    """`url` defaults to `ENGPLVM_URL` or this machine, and `token` to `ENGPLVM_TOKEN` or the one
    that a service on this machine keeps in `data_dir`. `timeout` is in seconds, for one request.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        data_dir: Path | str | None = None,
        timeout: float = 600,
    ) -> None:
        self._connection = Connection(url, token, data_dir, timeout)

    def upload(
        self,
        table: Any,
        *,
        name: str | None = None,
        idempotency_key: str | None = None,
        **read_options: Any,
    ) -> Dataset:
        """Store a DataFrame, an array, a list of rows, or the file at a path."""
        if name is None and isinstance(table, str | os.PathLike):
            name = Path(table).name
        request = {
            "content": table_bytes(table),
            "params": given(read_options | {"name": name}),
            "headers": key_header(idempotency_key),
        }
        return _dataset(self._connection.json("POST", "datasets", **request))

    def submit(self, data: Any, *, idempotency_key: str | None = None, **spec: Any) -> Job:
        """Start a job on a `Dataset`, or on anything that `upload` takes.

        `name` names the job. A retry with the same key gives the same job, and stores nothing more.
        """
        if isinstance(spec.get("extends"), Job):
            spec["extends"] = spec["extends"].id
        if isinstance(data, Dataset):
            return start_job(self._connection, spec | {"dataset_id": data.id}, idempotency_key)
        dataset = self.upload(data, idempotency_key=idempotency_key)
        try:
            return self.submit(dataset, idempotency_key=idempotency_key, **spec)
        except InvalidInput:
            with suppress(Conflict):  # an earlier job with this key uses it
                self.delete_dataset(dataset)
            raise

    def job(self, job_id: str) -> Job:
        return Job(self._connection, job_id)

    def dataset(self, dataset_id: str) -> Dataset:
        return _dataset(self._connection.get(f"datasets/{quote(dataset_id, safe='')}"))

    def delete_dataset(self, dataset: Dataset) -> None:
        self._connection.send("DELETE", f"datasets/{dataset.id}")

    def jobs(self, most: int | None = None) -> "pd.DataFrame":
        """The jobs, newest first."""
        return data_frame(list(islice(self._connection.items("jobs"), most)))

    def datasets(self) -> "pd.DataFrame":
        return data_frame(list(self._connection.items("datasets")))

    def cluster(self) -> dict[str, Any]:
        return self._connection.get("cluster")

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _dataset(description: dict[str, Any]) -> Dataset:
    return Dataset(description["id"], description["rows"], description["notes"], description)
