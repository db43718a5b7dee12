"""Taking ownership of a data folder, and bringing its format up to date."""

import json
import logging
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, QueuePool, Table, create_engine, event
from sqlalchemy.exc import DatabaseError

from engplvm.errors import InputError
from engplvm.runtime.records import Record
from engplvm_services.errors import Damaged, StorageFailed
from engplvm_services.store.files import Disk, StoredFile
from engplvm_services.store.schema import FORMAT_VERSION

logger = logging.getLogger(__name__)

DATABASE_FILE = "engplvm.sqlite"
FORMAT_FILE = "format"  # not in the database: opening that would already change the folder


def open_database(disk: Disk) -> tuple[Engine, FileLock]:
    root = disk.root
    version = format_version(root)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(root / "lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another engplvm service is using {root}. Stop it, or give this one its own "
            "folder with --data-dir."
        ) from None
    disk.reserve.unlink(missing_ok=True)  # on a full disk, SQLite needs it for its log
    (root / DATABASE_FILE).touch(mode=0o600)
    _spend_checksum(StoredFile(root / DATABASE_FILE))
    engine = _engine(URL.create("sqlite", database=str(root / DATABASE_FILE)))
    event.listen(engine, "connect", _configure)
    try:
        with engine.connect() as connection:
            check_database(connection, root, "quick_check")
    except DatabaseError as error:
        raise Damaged(root / DATABASE_FILE, str(error.orig)) from None
    if version < FORMAT_VERSION:
        _upgrade(engine, disk)
        disk.write(StoredFile(root / FORMAT_FILE), f"{FORMAT_VERSION}\n".encode())
    return engine, lock


def close_database(disk: Disk, engine: Engine, lock: FileLock) -> None:
    engine.dispose()
    with suppress(StorageFailed):
        if not _has_log(disk.root):  # or another program has it open
            disk.write_checksum(StoredFile(disk.root / DATABASE_FILE))
    lock.release()


def read_only_uri(root: Path) -> str:
    # With no log to read, SQLite would make one, unless it is told that nothing writes.
    mode = "mode=ro" if _has_log(root) else "immutable=1"
    return f"{(root.absolute() / DATABASE_FILE).as_uri()}?{mode}"


def read_only_engine(root: Path) -> Engine:
    return _engine("sqlite://", creator=lambda: sqlite3.connect(read_only_uri(root), uri=True))


def format_version(root: Path) -> int:
    if not (root / FORMAT_FILE).exists():
        return 0
    text = (root / FORMAT_FILE).read_text(errors="replace").strip()
    if not text.isdecimal() or int(text) > FORMAT_VERSION:
        raise InputError(
            f"The store in {root} has format {text}, and this engplvm reads up to "
            f"{FORMAT_VERSION}. Upgrade engplvm. The store was not changed."
        )
    if not (root / DATABASE_FILE).exists():
        raise InputError(
            f"The store in {root} lacks {DATABASE_FILE}. Restore it from a backup, or remove the "
            f"file {FORMAT_FILE} and run `engplvm check --restore` to rebuild it."
        )
    return int(text)


def check_database(connection: Connection, root: Path, pragma: str) -> None:
    if (verdict := connection.exec_driver_sql(f"PRAGMA {pragma}(1)").scalar()) != "ok":
        raise Damaged(root / DATABASE_FILE, " ".join(str(verdict).split()))


def no_store(root: Path) -> InputError:
    return InputError(f"There is no store in {root}. Name its folder with --data-dir.")


def damaged_row(root: Path, table: Table, row: Record) -> Damaged:
    owner = row.get("id") or row.get("job_id")
    return Damaged(root / DATABASE_FILE, f"a row of {table.name}, for {owner}, has changed")


def _has_log(root: Path) -> bool:
    return (root / f"{DATABASE_FILE}-wal").exists()


def _spend_checksum(database: StoredFile) -> None:
    """It is about to change. Its rows have checksums too, so a mismatch need not stop the start."""
    if database.checksum_path.exists():
        try:
            database.verify()
        except Damaged:
            logger.warning(
                "The database has changed since the service stopped. Run `engplvm check`"
            )
        database.checksum_path.unlink()


def _engine(url: URL | str, **options: Any) -> Engine:
    """Damaged text and JSON are read as they are, for the row's checksum to refuse."""
    engine = create_engine(
        url, poolclass=QueuePool, max_overflow=-1, json_deserializer=_json_or_text, **options
    )
    event.listen(engine, "connect", _read_any_text)
    return engine


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _read_any_text(connection: sqlite3.Connection, _record: object) -> None:
    connection.text_factory = lambda content: content.decode(errors="replace")


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # each statement is a transaction, unless one is begun
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _upgrade(engine: Engine, disk: Disk) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config()
    settings.set_main_option("script_location", "engplvm_services.store:migrations")
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN")
        settings.attributes.update(connection=connection, disk=disk)
        command.upgrade(settings, str(FORMAT_VERSION))
