"""Datasets, jobs and observations at rest."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Executable, Select, Table, bindparam, delete, func, insert, select, update
from sqlalchemy.exc import DatabaseError, IntegrityError, OperationalError

from engplvm.runtime.records import Record
from engplvm.wording import listed
from engplvm_services.errors import Conflict, Damaged, NotFound, StorageFailed
from engplvm_services.store import opening
from engplvm_services.store.entries import ID, ID_BYTES, Entry, sweep
from engplvm_services.store.files import Disk, JobFiles, StoredFile, storage_failed
from engplvm_services.store.schema import datasets, is_intact, jobs, observations, row_checksum

ACTIVE_STATES = ("queued", "running")

_DATASETS = select(*(column for column in datasets.c if column.name != "description"))
_DATASET = select(datasets).where(datasets.c.id == bindparam("id"))
_JOBS = select(jobs, datasets.c.name.label("dataset_name"), datasets.c.column_count).join(datasets)
_JOB = _JOBS.where(jobs.c.id == bindparam("id"))  # built once: clients poll it
_QUEUED = {"state": "queued", "done": 0, "total": 0, "reused_tasks": 0}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def job_name(job: Record) -> str:
    return job["name"] or f"Job {job['position']}"


class Store:
    """Safe to share between threads."""

    def __init__(self, root: Path, min_free_bytes: float = 0) -> None:
        self.root = root.absolute()
        self.disk = Disk(self.root, min_free_bytes)
        self._engine, self._lock = opening.open_database(Disk(self.root, 0))
        self._updating = threading.Lock()
        for table in (datasets, jobs):
            sweep(self.root, table.name, {row["id"] for row in self._read(select(table.c.id))})
        self._keep_reserve()

    def close(self) -> None:
        opening.close_database(Disk(self.root, 0), self._engine, self._lock)

    def table_file(self, dataset_id: str) -> StoredFile:
        return StoredFile(Entry(self.root, datasets.name, dataset_id).path)

    def add_dataset(
        self, name: str | None, table: bytes, description: Record, **request: Any
    ) -> str:
        size = {"rows": description["rows"], "column_count": len(description["columns"])}
        with self._adding(datasets, name=name, description=description, **size, **request) as new:
            self.disk.write(self.table_file(new), table)
        return new

    def dataset(self, dataset_id: str) -> Record:
        return self._verified(datasets, self._find(_DATASET, "dataset", dataset_id))

    def dataset_with_key(self, idempotency_key: str) -> Record | None:
        query = _DATASETS.where(datasets.c.idempotency_key == idempotency_key)
        return next(iter(self._read(query)), None)

    def datasets(self, offset: int, limit: int) -> tuple[list[Record], int]:
        return self._page(_DATASETS.order_by(datasets.c.position.desc()), offset, limit)

    def delete_dataset(self, dataset_id: str) -> None:
        self._find(_DATASET, "dataset", dataset_id)
        try:
            self._delete(datasets, dataset_id)
        except IntegrityError:
            users = self._read(select(jobs).where(jobs.c.dataset_id == dataset_id))
            names = listed([job_name(job) for job in users])
            raise Conflict(f"Jobs use this dataset. Delete them first: {names}.") from None

    def job_files(self, job_id: str) -> JobFiles:
        return JobFiles(Entry(self.root, jobs.name, job_id).path)

    def add_job(self, data: bytes, rows: bytes, **fields: Any) -> str:
        try:
            with self._adding(jobs, **_QUEUED, **fields) as new:
                self.disk.write(self.job_files(new).data, data)
                self.disk.write(self.job_files(new).rows, rows)
        except IntegrityError:
            raise NotFound("The dataset has just been deleted.") from None
        return new

    def job(self, job_id: str) -> Record:
        return self._verified(jobs, self._find(_JOB, "job", job_id))

    def job_with_key(self, idempotency_key: str) -> Record | None:
        return next(iter(self._read(_JOBS.where(jobs.c.idempotency_key == idempotency_key))), None)

    def jobs(self, offset: int, limit: int, state: str | None = None) -> tuple[list[Record], int]:
        query = _JOBS.where(jobs.c.state == state) if state else _JOBS
        rows, total = self._page(query.order_by(jobs.c.position.desc()), offset, limit)
        return [self._verified(jobs, row) for row in rows], total

    def active_jobs(self) -> list[str]:
        query = select(jobs.c.id).where(jobs.c.state.in_(ACTIVE_STATES)).order_by(jobs.c.position)
        return [row["id"] for row in self._read(query)]

    def update_job(self, job_id: str, **fields: Any) -> None:
        self._update_job(fields, jobs.c.id == job_id, jobs.c.state.in_(ACTIVE_STATES))

    def rename_job(self, job_id: str, name: str) -> None:
        self._update_job({"name": name}, jobs.c.id == job_id)

    def delete_job(self, job_id: str) -> None:
        self._delete(jobs, job_id)

    def readmit(self, table: Table, entry: Entry, row: Record) -> None:
        """Take back an entry that was set aside. Its key may have been used again since."""
        entry.move_to(self.root)
        try:
            self._insert(table, row | {"position": None, "idempotency_key": None})
        except IntegrityError:
            if not self._read(select(table.c.id).where(table.c.id == entry.id)):
                Entry(self.root, entry.table, entry.id).move_to(entry.root)
                raise NotFound("Its dataset is no longer there.") from None

    def add_observation(self, job_id: str, **fields: Any) -> None:
        try:
            self._insert(observations, {"job_id": job_id, "created_at": now(), **fields})
        except IntegrityError:
            raise NotFound("The job has just been deleted.") from None

    def observations(self, job_id: str, offset: int, limit: int) -> tuple[list[Record], int]:
        query = select(observations).where(observations.c.job_id == job_id)
        rows, total = self._page(query.order_by(observations.c["index"]), offset, limit)
        return [self._verified(observations, row) for row in rows], total

    def last_observation(self, job_id: str, **matching: Any) -> Record | None:
        query = select(observations).filter_by(job_id=job_id, **matching)
        found = self._read(query.order_by(observations.c["index"].desc()).limit(1))
        return self._verified(observations, found[0]) if found else None

    @contextmanager
    def _adding(self, table: Table, **fields: Any) -> Iterator[str]:
        """Yields a new id, under which to write the files. Its row is added after them."""
        entry = Entry(self.root, table.name, secrets.token_hex(ID_BYTES))
        try:
            yield entry.id
            row = {"id": entry.id, "created_at": now(), **fields}
            entry.write_row(self.disk, row)
            self._insert(table, row)
        except Exception:
            entry.remove()
            raise
        self._keep_reserve()

    def _insert(self, table: Table, row: Record) -> None:
        self._write(insert(table).values(row | {"checksum": row_checksum(table, row)}))

    def _update_job(self, fields: Record, *conditions: Any) -> None:
        with self._updating:
            for row in self._read(select(jobs).where(*conditions)):
                checksum = row_checksum(jobs, row | fields) if is_intact(jobs, row) else None
                self._write(update(jobs).where(*conditions).values(**fields, checksum=checksum))

    def _delete(self, table: Table, entry_id: str) -> None:
        deletion = delete(table).where(table.c.id == entry_id)
        try:
            self._write(deletion)
        except StorageFailed:
            self.disk.reserve.unlink(missing_ok=True)
            self._write(deletion)
        Entry(self.root, table.name, entry_id).remove()
        self._keep_reserve()

    def _keep_reserve(self) -> None:
        with self._updating:
            Disk(self.root, 0).keep_reserve()

    def _verified(self, table: Table, row: Record) -> Record:
        if not is_intact(table, row):
            raise opening.damaged_row(self.root, table, row)
        return row

    def _find(self, query: Executable, kind: str, given_id: str) -> Record:
        # JSON can hold text that SQLite cannot encode.
        if ID.fullmatch(given_id) and (found := self._read(query, id=given_id)):
            return found[0]
        raise NotFound(f'There is no {kind} "{given_id}".')

    def _read(self, query: Executable, **parameters: Any) -> list[Record]:
        try:
            with self._engine.connect() as connection:
                return [dict(row) for row in connection.execute(query, parameters).mappings()]
        except OperationalError as error:
            raise storage_failed(error.orig) from error
        except DatabaseError as error:
            raise Damaged(self.root / opening.DATABASE_FILE, str(error.orig)) from error

    def _page(self, query: Select[Any], offset: int, limit: int) -> tuple[list[Record], int]:
        [count] = self._read(select(func.count().label("total")).select_from(query.subquery()))
        return self._read(query.offset(offset).limit(limit)), count["total"]

    def _write(self, statement: Executable) -> None:
        try:
            with self._engine.begin() as connection:
                connection.execute(statement)
        except OperationalError as error:
            raise storage_failed(error.orig) from error
