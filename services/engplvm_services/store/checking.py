"""Finding damage in a data folder, with no change to it. The service may be running."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, Table, select
from sqlalchemy.exc import DatabaseError

from engplvm.errors import InputError
from engplvm_services.errors import Damaged
from engplvm_services.store import opening
from engplvm_services.store.entries import SET_ASIDE, Entry, entries_in
from engplvm_services.store.files import PARTIAL, JobFiles, StoredFile, read_sealed
from engplvm_services.store.schema import FORMAT_VERSION, datasets, is_intact, jobs, observations


@dataclass
class Findings:
    checked: int = 0  # files and rows
    damage: list[Damaged] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)  # entries that the database lacks


def check_store(root: Path) -> Findings:
    if not (root / opening.FORMAT_FILE).exists():
        raise opening.no_store(root)
    findings = Findings()
    # The database has a checksum of its own only while the service is stopped.
    for checksum in root.glob("*.crc32"):
        if checksum.with_suffix("").exists():
            _check_file(StoredFile(checksum.with_suffix("")), findings)
    if not findings.damage and (version := opening.format_version(root)) < FORMAT_VERSION:
        raise InputError(
            f"The store has format {version}, which holds no checksums. "
            "Back it up, and start `engplvm serve` once to upgrade it."
        )
    engine = opening.read_only_engine(root)
    try:
        with engine.connect() as connection:
            opening.check_database(connection, root, "integrity_check")
            for table in (datasets, jobs, observations):
                _check_table(root, connection, table, findings)
    except Damaged as damage:
        findings.damage.append(damage)
    except DatabaseError as error:
        findings.damage.append(Damaged(root / opening.DATABASE_FILE, str(error.orig)))
    finally:
        engine.dispose()
    return findings


def _check_table(root: Path, connection: Connection, table: Table, findings: Findings) -> None:
    rows = [dict(row) for row in connection.execute(select(table)).mappings()]
    findings.checked += len(rows)
    for row in rows:
        if not is_intact(table, row):
            findings.damage.append(opening.damaged_row(root, table, row))
        elif table is not observations:
            entry = Entry(root, table.name, row["id"])
            for file in entry.files(succeeded=row.get("state") == "succeeded"):
                _check_file(file, findings)
            for path, remark in _sealed_files(entry):
                findings.checked += 1
                if read_sealed(path) is None:
                    findings.damage.append(Damaged(path, remark))
    if table is not observations:
        known = {row["id"] for row in rows}
        found = [*entries_in(root, table.name), *entries_in(root / SET_ASIDE, table.name)]
        findings.unknown += [entry.path for entry in found if entry.id not in known]


def _sealed_files(entry: Entry) -> Iterator[tuple[Path, str]]:
    yield entry.row_copy, "it is needed only if the database loses this entry"
    for path in JobFiles(entry.path).tasks.glob("*"):
        if path.suffix != PARTIAL:
            yield path, "its task will run again if it is needed"


def _check_file(file: StoredFile, findings: Findings) -> None:
    findings.checked += 1
    try:
        file.verify()
    except Damaged as damage:
        findings.damage.append(damage)
    except OSError as error:
        findings.damage.append(Damaged(file.path, str(error.strerror).lower()))
