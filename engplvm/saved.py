"""The file of a saved model, which `engplvm run`, the service and the estimators all write.

After a line of magic comes a record of the format's number, the content, and a checksum of both.
"""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engplvm import jobs
from engplvm.errors import InputError
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.tables import Layout
from engplvm.tables.names import tidy_name

FORMAT = 2
FILE_NAME = "model.engplvm"

_MAGIC = b"engplvm estimator\n"


@dataclass(frozen=True)
class SavedModel:
    outcome: Record  # its result has the training table's layout, except in format 1
    spec: dict[str, Any]  # empty in format 1
    # Only from an estimator:
    parameters: dict[str, Any] | None = None
    arrays: dict[str, tuple[list[Any], str]] | None = None  # attributes, as items and their dtype

    @property
    def result(self) -> Record:
        return self.outcome["result"]

    def open(self) -> tuple[Any, Layout]:
        """The model, and how to read rows for it."""
        model = jobs.open_model(self.outcome)
        if "layout" in self.result:
            return model, Layout.from_json(self.result["layout"])
        named = "feature_names_in_" in (self.arrays or {})
        return model, Layout.of_numbers(list(map(tidy_name, model.columns)), has_header=named)

    def to_bytes(self) -> bytes:
        content = records.dumps(self)
        sealed = {"format": FORMAT, "sha256": _checksum(FORMAT, content), "content": content}
        return _MAGIC + records.dumps(sealed)

    def write(self, path: Path) -> None:
        """A file that was there survives a failure."""
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            draft.write_bytes(self.to_bytes())
            draft.replace(path)


def read_model(path: Path) -> SavedModel:
    content = path.read_bytes()
    if not content.startswith(_MAGIC):
        raise InputError(f"{path} is not a saved engplvm model, or its first bytes are damaged.")
    damaged = InputError(f"{path} is damaged. Restore it from a copy, or train the model again.")
    try:
        sealed = records.loads(memoryview(content)[len(_MAGIC) :])
        if sealed["format"] == 1:
            return _from_format_1(sealed)
        intact = sealed["sha256"] == _checksum(sealed["format"], sealed["content"])
    except Exception as error:  # damaged bytes can break a parser in any way
        raise damaged from error
    if not intact:
        raise damaged
    if sealed["format"] > FORMAT:
        raise InputError(f"{path} was saved by a newer version of engplvm. Upgrade to load it.")
    return SavedModel(**records.loads(sealed["content"]))


def _checksum(format_number: int, content: bytes) -> str:
    checksum = hashlib.sha256(b"%d" % format_number)
    checksum.update(content)
    return checksum.hexdigest()


def _from_format_1(record: Record) -> SavedModel:
    return SavedModel(record["outcome"], {}, record["parameters"], record["arrays"])
