"""The tables as the code uses them. A change needs a migration and a new `FORMAT_VERSION`."""

import json
import zlib

from sqlalchemy import (
    JSON,
    Column,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

from engplvm.runtime.records import Record

FORMAT_VERSION = 2  # of these tables and of the records in the store's files

metadata = MetaData()

datasets = Table(
    "datasets",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("name", String),
    Column("created_at", String, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("column_count", Integer, nullable=False),
    Column("description", JSON, nullable=False),
    Column("idempotency_key", String, unique=True, index=True),
    Column("request_digest", String),
    Column("checksum", Integer),
)

jobs = Table(
    "jobs",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("dataset_id", String, ForeignKey("datasets.id"), nullable=False, index=True),
    Column("spec", JSON, nullable=False),
    Column("data_digest", String, nullable=False),
    Column("state", String, nullable=False, index=True),
    Column("error", String),
    Column("done", Integer, nullable=False, default=0),
    Column("total", Integer, nullable=False, default=0),
    Column("reused_tasks", Integer, nullable=False, default=0),
    Column("created_at", String, nullable=False),
    Column("started_at", String),
    Column("finished_at", String),
    Column("idempotency_key", String, unique=True),
    Column("request_digest", String, nullable=False),
    Column("name", String),  # null: named by its position
    Column("answer", JSON),  # once it has succeeded
    Column("checksum", Integer),
)

observations = Table(
    "observations",
    metadata,
    Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("index", Integer, primary_key=True),
    Column("created_at", String, nullable=False),
    Column("rows", Integer, nullable=False),  # this and the log likelihoods are running totals
    Column("log_likelihoods", JSON, nullable=False),
    Column("idempotency_key", String),
    Column("request_digest", String, nullable=False),
    Column("checksum", Integer),
    UniqueConstraint("job_id", "idempotency_key"),
)


def row_checksum(table: Table, row: Record) -> int:
    """SQLite does not notice a changed value. Nulls are left out, so a new column changes none."""
    names = sorted({*table.c.keys()} - {"position", "checksum"})
    values = {name: row[name] for name in names if row.get(name) is not None}
    return zlib.crc32(json.dumps(values, default=repr).encode())


def is_intact(table: Table, row: Record) -> bool:
    return row["checksum"] == row_checksum(table, row)


def answer_of(result: Record) -> Record:
    """What a list of jobs shows of a result."""
    answer = {"summary": result.get("summary"), "partial": result.get("partial", False)}
    if "best" not in result:
        return answer
    dim, posterior = result["best"]["dim"], result["dimension_posterior"]
    probability = posterior.get(str(dim)) if len(posterior) > 1 else None
    return answer | {"dim": dim, "kernel": result["best"]["kernel"], "probability": probability}
