"""The store's files, each of which appears whole or not at all."""

import os
import shutil
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engplvm_services.errors import StorageFailed

_CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class JobFiles:
    folder: Path

    @property
    def data(self) -> Path:
        """A `TrainingData` record."""
        return self.folder / "data"

    @property
    def rows(self) -> Path:
        """A record of the rows' ids and the table's layout."""
        return self.folder / "rows"

    @property
    def outcome(self) -> Path:
        return self.folder / "outcome"

    @property
    def result(self) -> Path:
        """The result as it is served."""
        return self.folder / "result.json"

    def task(self, key: str) -> Path:
        return self.folder / "tasks" / key


@dataclass(frozen=True)
class Disk:
    """Stops short of filling the disk, so that failures can be recorded and jobs deleted."""

    root: Path
    min_free_bytes: float

    def write(self, path: Path, content: bytes, *, durable: bool = True) -> None:
        """A durable file is there after a power cut too."""
        partial = path.with_suffix(".partial")
        folders = [self.root / folder for folder in path.relative_to(self.root).parents]
        try:
            if shutil.disk_usage(self.root).free - len(content) < self.min_free_bytes:
                raise OSError(None, "Too little space is left")
            for folder in reversed(folders[:-1]):
                folder.mkdir(mode=0o700, exist_ok=True)
            with open(partial, "wb", opener=_for_owner) as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
            if durable:
                for folder in folders:
                    _sync_folder(folder)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise storage_failed(error.strerror) from error

    def write_task_result(self, path: Path, result: bytes) -> None:
        """A task can be run again, so a checksum stands in for the wait on the disk."""
        self.write(path, _checksum(result) + result, durable=False)


def read_task_result(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    result = content[_CHECKSUM_BYTES:]
    return result if _checksum(result) == content[:_CHECKSUM_BYTES] else None


def storage_failed(cause: object) -> StorageFailed:
    return StorageFailed(
        f"The service could not write to its disk ({cause}). "
        "Free some space, or delete old jobs and datasets, and try again."
    )


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
