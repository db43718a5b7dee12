"""Backups, and the way back for entries that the database has lost."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from engplvm.errors import InputError
from engplvm.runtime.records import Record
from engplvm_services.errors import Damaged, NotFound
from engplvm_services.store import opening
from engplvm_services.store.database import Store
from engplvm_services.store.entries import SET_ASIDE, Entry, entries_in
from engplvm_services.store.files import PARTIAL, JobFiles
from engplvm_services.store.schema import answer_of, datasets, jobs


def back_up(root: Path, copy: Path) -> None:
    """The service may be running. Files precede their rows, so the database is copied first."""
    if not opening.format_version(root):
        raise opening.no_store(root)
    if copy.resolve().is_relative_to(root.resolve()) or any(copy.glob("*")):
        raise InputError(f"Back up to a new or empty folder outside {root}, which {copy} is not.")
    copy.mkdir(mode=0o700, parents=True, exist_ok=True)
    (copy / opening.DATABASE_FILE).touch(mode=0o600)
    with (
        closing(sqlite3.connect(opening.read_only_uri(root), uri=True)) as source,
        closing(sqlite3.connect(copy / opening.DATABASE_FILE)) as target,
    ):
        source.backup(target)
    passed_over = f"{opening.DATABASE_FILE}*", f"*{PARTIAL}", "lock", "reserve", "lost+found"
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns(*passed_over), dirs_exist_ok=True)


def restore_set_aside(root: Path) -> Iterator[str]:
    """Yields a sentence for each entry. Datasets go first, since jobs refer to them."""
    if not (root / datasets.name).is_dir() and not (root / SET_ASIDE).is_dir():
        raise opening.no_store(root)
    with closing(Store(root)) as store:
        for table in (datasets, jobs):
            for entry in sorted(entries_in(store.root / SET_ASIDE, table.name), key=_created_at):
                try:
                    store.readmit(table, entry, _verified_row(entry))
                    yield f"Restored {table.name}/{entry.id}."
                except (NotFound, OSError) as error:
                    yield f"Left {entry.path} aside. {error}"


def _created_at(entry: Entry) -> str:
    return (entry.read_row() or {}).get("created_at", "")


def _verified_row(entry: Entry) -> Record:
    if (row := entry.read_row()) is None:
        raise Damaged(entry.row_copy, "it is missing, or does not match its checksum")
    row |= _ending(entry)
    for file in entry.files(succeeded=row.get("state") == "succeeded"):
        file.verify()
    return row


def _ending(entry: Entry) -> Record:
    """The copy of a job's row is from when it was queued. Without a result, it carries on."""
    files = JobFiles(entry.path)
    if not files.result.checksum_path.exists():
        return {}
    ended = datetime.fromtimestamp(files.result.path.stat().st_mtime, UTC)
    tasks = len(list(files.tasks.glob("*")))
    return {
        "state": "succeeded",
        "answer": answer_of(json.loads(files.result.read_bytes())),
        "finished_at": ended.isoformat(timespec="milliseconds"),
        "done": tasks,
        "total": tasks,
    }
