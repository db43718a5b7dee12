"""Taking ownership of a data folder, and bringing its format up to date."""

import sqlite3
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Engine, create_engine, event

from engplvm.errors import InputError
from engplvm_services.store.files import Disk
from engplvm_services.store.schema import FORMAT_VERSION

DATABASE_FILE = "engplvm.sqlite"
FORMAT_FILE = "format"  # not in the database: opening that would already change the folder


def open_database(disk: Disk) -> tuple[Engine, FileLock]:
    root = disk.root
    version = _format_version(root)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(root / "lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another engplvm service is using {root}. Stop it, or give this one its own "
            "folder with --data-dir."
        ) from None
    (root / DATABASE_FILE).touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(root / DATABASE_FILE)), max_overflow=-1
    )
    event.listen(engine, "connect", _configure)
    if version < FORMAT_VERSION:
        _upgrade(engine, root)
        disk.write(root / FORMAT_FILE, f"{FORMAT_VERSION}\n".encode())
    return engine, lock


def _format_version(root: Path) -> int:
    if not (root / FORMAT_FILE).exists():
        return 0
    text = (root / FORMAT_FILE).read_text().strip()
    if not text.isdecimal() or int(text) > FORMAT_VERSION:
        raise InputError(
            f"The store in {root} has format {text}, and this engplvm reads up to "
            f"{FORMAT_VERSION}. Upgrade engplvm. The store was not changed."
        )
    if not (root / DATABASE_FILE).exists():
        raise InputError(f"The store in {root} lacks {DATABASE_FILE}. Restore it from a backup.")
    return int(text)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # each statement is a transaction, unless one is begun
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _upgrade(engine: Engine, root: Path) -> None:
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config()
    settings.set_main_option("script_location", "engplvm_services.store:migrations")
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN")
        settings.attributes.update(connection=connection, root=root)
        command.upgrade(settings, str(FORMAT_VERSION))
