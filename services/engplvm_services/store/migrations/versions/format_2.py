"""Checksums for every file and row, names and answers for jobs, and keys for uploads."""

import json
from contextlib import suppress

from alembic import context, op
from sqlalchemy import JSON, Column, Integer, MetaData, String, Table

from engplvm.credentials import TOKEN_FILE
from engplvm.runtime.records import Record
from engplvm_services.store.entries import Entry
from engplvm_services.store.files import Disk, JobFiles, StoredFile
from engplvm_services.store.schema import answer_of, row_checksum

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("jobs", Column("name", String))
    op.add_column("jobs", Column("answer", JSON))
    op.add_column("datasets", Column("idempotency_key", String))
    op.add_column("datasets", Column("request_digest", String))
    op.create_index("ix_datasets_idempotency_key", "datasets", ["idempotency_key"], unique=True)

    disk, connection = context.config.attributes["disk"], op.get_bind()
    for name in ("datasets", "jobs", "observations"):
        op.add_column(name, Column("checksum", Integer))
        table = Table(name, MetaData(), autoload_with=connection)
        for row in [dict(row) for row in connection.execute(table.select()).mappings()]:
            if name != "observations":
                _upgrade_entry(disk, Entry(disk.root, name, row["id"]), row)
            same_row = [column == row[column.name] for column in table.primary_key]
            row["checksum"] = row_checksum(table, row)
            connection.execute(table.update().where(*same_row).values(row))
    _add_checksum(disk, StoredFile(disk.root / TOKEN_FILE))


def _upgrade_entry(disk: Disk, entry: Entry, row: Record) -> None:
    if entry.table == "jobs" and row["spec"].get("kind") == "gp_mcmc":
        row["spec"]["hyperprior"] = "poster"  # the only one that there was
    if row.get("state") == "succeeded":
        # A result that cannot be read gets no checksum, so only its own job counts as damaged.
        with suppress(FileNotFoundError, ValueError):
            row["answer"] = answer_of(json.loads(JobFiles(entry.path).result.path.read_bytes()))
    for file in entry.files(succeeded=bool(row.get("answer"))):
        _add_checksum(disk, file)
    entry.write_row(disk, row)


def _add_checksum(disk: Disk, file: StoredFile) -> None:
    if file.path.exists():
        disk.write_checksum(file)
