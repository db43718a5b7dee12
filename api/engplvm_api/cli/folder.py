"""The folder that results are written to."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engplvm.errors import InputError

OUTPUTS = [
    *("result.json", "model.engplvm", "report.html"),
    *("embedding.csv", "rows.csv", "predictions.csv", "draws.nc"),
]
PROVISIONAL = "provisional.json"


def check_replaceable(file: Path, *, overwrite: bool, inputs: Sequence[Path | None]) -> None:
    if not file.exists():
        return
    if any(source and source.samefile(file) for source in inputs):
        raise InputError(f"The results would replace the input {file}. Choose another --out.")
    if file.is_dir():
        raise InputError(f"{file} is a folder. Choose another --out.")
    if not overwrite:
        raise InputError(f"{file} exists. Choose another --out, or pass --overwrite.")


class OutputFolder:
    """Checked when it is made, so that no training is lost to a folder that cannot take it."""

    def __init__(self, path: Path, *, overwrite: bool, inputs: Sequence[Path | None] = ()) -> None:
        self.path = path
        self.written: list[str] = []
        self._earlier = [path / name for name in OUTPUTS if (path / name).exists()]
        check_replaceable(path / PROVISIONAL, overwrite=True, inputs=inputs)
        for file in self._earlier:
            check_replaceable(file, overwrite=overwrite, inputs=inputs)
        try:
            path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        except OSError as error:
            raise InputError(f"Cannot write to the folder {path}: {error.strerror}.") from None

    def write_provisional(self, provisional: dict[str, Any]) -> None:
        """Replaced whole, as it is read while the job runs."""
        draft = self.path / f".{PROVISIONAL}"
        draft.write_text(json.dumps(provisional))
        draft.replace(self.path / PROVISIONAL)

    def write_result(self, result: dict[str, Any]) -> None:
        """The first file of a run. An earlier run's files go, so that none is taken for ours."""
        for file in [*self._earlier, self.path / PROVISIONAL]:
            file.unlink(missing_ok=True)
        self.write("result.json", json.dumps(result, indent=2, ensure_ascii=False).encode())

    def write(self, name: str, content: bytes) -> None:
        (self.path / name).write_bytes(content)
        self.written.append(name)

    def __str__(self) -> str:
        return f"Wrote {', '.join(self.written)} to {self.path}."
