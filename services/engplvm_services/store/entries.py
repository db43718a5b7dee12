"""A dataset or job outside the database: its files, and a copy of its row to recover it by."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engplvm.runtime.records import Record
from engplvm_services.store.files import PARTIAL, Disk, JobFiles, StoredFile, read_sealed, remove

logger = logging.getLogger(__name__)

ID_BYTES = 10
ID = re.compile(rf"[0-9a-f]{{{2 * ID_BYTES}}}")
SET_ASIDE = "set-aside"  # the folder for entries that the database does not know


@dataclass(frozen=True)
class Entry:
    root: Path
    table: str  # "datasets" or "jobs"
    id: str

    @property
    def path(self) -> Path:
        """A dataset's file, or a job's folder."""
        return self.root / self.table / self.id

    @property
    def row_copy(self) -> Path:
        return self.path.with_suffix(".row")

    def files(self, *, succeeded: bool) -> list[StoredFile]:
        if self.table == "datasets":
            return [StoredFile(self.path)]
        job = JobFiles(self.path)
        return [job.data, job.rows, *([job.outcome, job.result] if succeeded else [])]

    def write_row(self, disk: Disk, row: Record) -> None:
        disk.write_sealed(self.row_copy, json.dumps(row).encode(), durable=True)

    def read_row(self) -> Record | None:
        content = read_sealed(self.row_copy)
        return json.loads(content) if content else None

    def move_to(self, root: Path) -> None:
        root.mkdir(mode=0o700, exist_ok=True)
        (root / self.table).mkdir(mode=0o700, exist_ok=True)
        for part in self._parts():
            target = root / self.table / part.name
            remove(target)  # an earlier copy of the same entry
            part.rename(target)

    def remove(self) -> None:
        for part in self._parts():
            remove(part)

    def _parts(self) -> list[Path]:
        parts = self.path, StoredFile(self.path).checksum_path, self.row_copy
        return [part for part in parts if part.exists()]


def entries_in(root: Path, table: str) -> Iterator[Entry]:
    names = {
        path.name.removesuffix(".crc32").removesuffix(".row") for path in (root / table).glob("*")
    }
    return (Entry(root, table, name) for name in sorted(names) if ID.fullmatch(name))


def sweep(root: Path, table: str, known: set[str]) -> None:
    """Remove half-written files. Whole ones may be all that is left of someone's work."""
    for path in (root / table).glob(f"*{PARTIAL}"):
        if ID.match(path.name):
            remove(path)
    for entry in entries_in(root, table):
        if entry.id not in known:
            entry.move_to(root / SET_ASIDE)
            logger.warning(
                "Set aside files that the database does not know. "
                "`engplvm check --restore` brings them back",
                extra={"path": str(root / SET_ASIDE / table / entry.id)},
            )
