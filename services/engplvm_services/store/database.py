"""Datasets, jobs and observations at rest."""

import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Executable, Select, bindparam, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError, OperationalError

from engplvm.runtime.records import Record
from engplvm.wording import listed
from engplvm_services.errors import Conflict, NotFound
from engplvm_services.store.files import Disk, JobFiles, storage_failed
from engplvm_services.store.opening import open_database
from engplvm_services.store.schema import datasets, jobs, observations

ACTIVE_STATES = ("queued", "running")

_ID_BYTES = 10
_ID = re.compile(rf"[0-9a-f]{{{2 * _ID_BYTES}}}(\.partial)?")
_DATASETS = select(*(column for column in datasets.c if column.name != "description"))
_DATASET = select(datasets).where(datasets.c.id == bindparam("id"))
_NAME = func.coalesce(jobs.c.name, func.printf("Job %d", jobs.c.position)).label("name")
_JOBS = select(
    *(column for column in jobs.c if column.name != "name"),
    _NAME,
    datasets.c.name.label("dataset_name"),
    datasets.c.column_count,
).join(datasets)
_JOB = _JOBS.where(jobs.c.id == bindparam("id"))  # built once: clients poll it


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Store:
    """Safe to share between threads."""

    def __init__(self, root: Path, min_free_bytes: float = 0) -> None:
        self.disk = Disk(root.absolute(), min_free_bytes)
        self._engine, self._lock = open_database(Disk(self.disk.root, 0))
        for table in (datasets, jobs):
            self._sweep(table.name, {row["id"] for row in self._read(select(table.c.id))})

    def close(self) -> None:
        self._engine.dispose()
        self._lock.release()

    def table_file(self, dataset_id: str) -> Path:
        return self.disk.root / "datasets" / dataset_id

    def add_dataset(
        self, name: str | None, table: bytes, description: Record, **request: Any
    ) -> str:
        dataset_id = secrets.token_hex(_ID_BYTES)
        with _removed_on_error(self.table_file(dataset_id)):
            self.disk.write(self.table_file(dataset_id), table)
            self._write(
                insert(datasets).values(
                    id=dataset_id,
                    name=name,
                    created_at=now(),
                    rows=description["rows"],
                    column_count=len(description["columns"]),
                    description=description,
                    **request,
                )
            )
        return dataset_id

    def dataset(self, dataset_id: str) -> Record:
        return self._find(_DATASET, "dataset", dataset_id)

    def dataset_with_key(self, idempotency_key: str) -> Record | None:
        query = _DATASETS.where(datasets.c.idempotency_key == idempotency_key)
        return next(iter(self._read(query)), None)

    def datasets(self, offset: int, limit: int) -> tuple[list[Record], int]:
        return self._page(_DATASETS.order_by(datasets.c.position.desc()), offset, limit)

    def delete_dataset(self, dataset_id: str) -> None:
        self.dataset(dataset_id)
        try:
            self._write(delete(datasets).where(datasets.c.id == dataset_id))
        except IntegrityError:
            users = self._read(select(_NAME).where(jobs.c.dataset_id == dataset_id))
            names = listed([job["name"] for job in users])
            raise Conflict(f"Jobs use this dataset. Delete them first: {names}.") from None
        _remove(self.table_file(dataset_id))

    def job_files(self, job_id: str) -> JobFiles:
        return JobFiles(self.disk.root / "jobs" / job_id)

    def add_job(self, data: bytes, rows: bytes, **fields: Any) -> str:
        job_id = secrets.token_hex(_ID_BYTES)
        files = self.job_files(job_id)
        with _removed_on_error(files.folder):
            self.disk.write(files.data, data)
            self.disk.write(files.rows, rows)
            try:
                self._write(
                    insert(jobs).values(id=job_id, state="queued", created_at=now(), **fields)
                )
            except IntegrityError:
                raise NotFound("The dataset has just been deleted.") from None
        return job_id

    def job(self, job_id: str) -> Record:
        return self._find(_JOB, "job", job_id)

    def job_with_key(self, idempotency_key: str) -> Record | None:
        return next(iter(self._read(_JOBS.where(jobs.c.idempotency_key == idempotency_key))), None)

    def jobs(self, offset: int, limit: int, state: str | None = None) -> tuple[list[Record], int]:
        query = _JOBS.where(jobs.c.state == state) if state else _JOBS
        return self._page(query.order_by(jobs.c.position.desc()), offset, limit)

    def active_jobs(self) -> list[str]:
        query = select(jobs.c.id).where(jobs.c.state.in_(ACTIVE_STATES)).order_by(jobs.c.position)
        return [row["id"] for row in self._read(query)]

    def update_job(self, job_id: str, **fields: Any) -> None:
        active = jobs.c.state.in_(ACTIVE_STATES)
        self._write(update(jobs).where(jobs.c.id == job_id, active).values(**fields))

    def rename_job(self, job_id: str, name: str) -> None:
        self._write(update(jobs).where(jobs.c.id == job_id).values(name=name))

    def delete_job(self, job_id: str) -> None:
        self._write(delete(jobs).where(jobs.c.id == job_id))
        _remove(self.job_files(job_id).folder)

    def add_observation(self, job_id: str, **fields: Any) -> None:
        try:
            self._write(insert(observations).values(job_id=job_id, created_at=now(), **fields))
        except IntegrityError:
            raise NotFound("The job has just been deleted.") from None

    def observations(self, job_id: str, offset: int, limit: int) -> tuple[list[Record], int]:
        query = select(observations).where(observations.c.job_id == job_id)
        return self._page(query.order_by(observations.c["index"]), offset, limit)

    def last_observation(self, job_id: str, **matching: Any) -> Record | None:
        query = select(observations).filter_by(job_id=job_id, **matching)
        found = self._read(query.order_by(observations.c["index"].desc()).limit(1))
        return next(iter(found), None)

    def _find(self, query: Executable, kind: str, given_id: str) -> Record:
        # JSON can hold text that SQLite cannot encode.
        if _ID.fullmatch(given_id) and (found := self._read(query, id=given_id)):
            return found[0]
        raise NotFound(f'There is no {kind} "{given_id}".')

    def _read(self, query: Executable, **parameters: Any) -> list[Record]:
        with self._engine.connect() as connection:
            return [dict(row) for row in connection.execute(query, parameters).mappings()]

    def _page(self, query: Select[Any], offset: int, limit: int) -> tuple[list[Record], int]:
        [count] = self._read(select(func.count().label("total")).select_from(query.subquery()))
        return self._read(query.offset(offset).limit(limit)), count["total"]

    def _write(self, statement: Executable) -> None:
        try:
            with self._engine.begin() as connection:
                connection.execute(statement)
        except OperationalError as error:
            raise storage_failed(error.orig) from error

    def _sweep(self, folder: str, known: set[str]) -> None:
        """Remove what a crash left between a file and its row."""
        for path in (self.disk.root / folder).glob("*"):
            if _ID.fullmatch(path.name) and path.name not in known:
                _remove(path)


@contextmanager
def _removed_on_error(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception:
        _remove(path)
        raise


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):  # what stays is swept at the next start
            path.unlink()
