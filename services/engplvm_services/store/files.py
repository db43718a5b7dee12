"""The store's files, each of which appears whole or not at all, and has a checksum."""

import os
import shutil
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engplvm_services.errors import Damaged, StorageFailed

PARTIAL = ".partial"  # ends the name of what is being written or removed

_CHECKSUM_BYTES = 4
_BLOCK_BYTES = 2**24
_RESERVE_BYTES = 2**24  # SQLite logs every page that a deletion clears


@dataclass(frozen=True)
class StoredFile:
    """A file whose checksum lies beside it, so that other programs can still read it."""

    path: Path

    @property
    def checksum_path(self) -> Path:
        return self.path.with_name(f"{self.path.name}.crc32")

    def read_bytes(self) -> bytes:
        content = self.path.read_bytes()
        self._compare(_checksum(content))
        return content

    def verify(self) -> None:
        self._compare(self.current_checksum())

    def current_checksum(self) -> bytes:
        crc = 0
        with self.path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                crc = zlib.crc32(block, crc)
        return crc.to_bytes(_CHECKSUM_BYTES)

    def _compare(self, checksum: bytes) -> None:
        try:
            kept = self.checksum_path.read_bytes()
        except FileNotFoundError:
            self.path.stat()  # if it has gone too, it was deleted
            raise Damaged(self.path, f"{self.checksum_path.name} is missing") from None
        if kept != checksum:
            raise Damaged(self.path, f"it does not match {self.checksum_path.name}")


@dataclass(frozen=True)
class JobFiles:
    folder: Path

    @property
    def data(self) -> StoredFile:
        """A `TrainingData` record."""
        return StoredFile(self.folder / "data")

    @property
    def rows(self) -> StoredFile:
        """A record of the rows' ids and the table's layout."""
        return StoredFile(self.folder / "rows")

    @property
    def outcome(self) -> StoredFile:
        return StoredFile(self.folder / "outcome")

    @property
    def result(self) -> StoredFile:
        """The result as it is served."""
        return StoredFile(self.folder / "result.json")

    @property
    def tasks(self) -> Path:
        return self.folder / "tasks"

    def task(self, key: str) -> Path:
        return self.tasks / key


@dataclass(frozen=True)
class Disk:
    """Stops short of filling the disk, so that failures can be recorded and jobs deleted."""

    root: Path
    min_free_bytes: float

    @property
    def reserve(self) -> Path:
        """Space to give up when another program has filled the disk."""
        return self.root / "reserve"

    def write(self, file: StoredFile, content: bytes) -> None:
        self._write(file.path, content)
        self._write(file.checksum_path, _checksum(content))

    def write_checksum(self, file: StoredFile) -> None:
        """For a file that was written otherwise."""
        self._write(file.checksum_path, file.current_checksum())

    def write_sealed(self, path: Path, content: bytes, *, durable: bool) -> None:
        """With its checksum inside. A task can be run again, so its result need not be durable."""
        self._write(path, _checksum(content), content, durable=durable)

    def keep_reserve(self) -> None:
        with suppress(StorageFailed):
            if not self.reserve.exists():  # random, or a file system that compresses keeps nothing
                self._write(self.reserve, os.urandom(2**20) * (_RESERVE_BYTES >> 20), durable=False)

    def _write(self, path: Path, *parts: bytes, durable: bool = True) -> None:
        """A durable file is there after a power cut too."""
        partial = path.with_name(path.name + PARTIAL)
        folders = [self.root / folder for folder in path.relative_to(self.root).parents]
        try:
            if shutil.disk_usage(self.root).free - sum(map(len, parts)) < self.min_free_bytes:
                raise OSError(None, "Too little space is left")
            for folder in reversed(folders[:-1]):
                folder.mkdir(mode=0o700, exist_ok=True)
            with open(partial, "wb", opener=_for_owner) as file:
                file.writelines(parts)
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


def read_sealed(path: Path) -> bytes | None:
    """None if the file is missing or damaged."""
    try:
        with path.open("rb") as file:
            checksum, content = file.read(_CHECKSUM_BYTES), file.read()
    except FileNotFoundError:
        return None
    return content if _checksum(content) == checksum else None


def remove(path: Path) -> None:
    """What a crash leaves of it is swept at the next start."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path.rename(path.with_suffix(PARTIAL)))
        else:
            path.unlink()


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
