"""Public tables: from a local folder, or else from their publisher, checked against a checksum."""

import hashlib
import io
import sys
from pathlib import Path
from typing import NamedTuple

import httpx
import pandas as pd

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"


class Source(NamedTuple):
    url: str
    sha256: str
    reading: dict  # for pandas.read_csv


def _numbered(count):
    return [f"x{column + 1}" for column in range(count)]


SOURCES = {
    "ionosphere": Source(
        f"{UCI}/ionosphere/ionosphere.data",
        "46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd",
        {"names": [*_numbered(34), "label"]},
    ),
    "spect_train": Source(
        f"{UCI}/spect/SPECT.train",
        "0fd0258bfc8eb986623a45890676465ee92e738a95fdc01a6aef893d9c920115",
        {"names": ["label", *_numbered(22)]},
    ),
    "winequality-red": Source(
        f"{UCI}/wine-quality/winequality-red.csv",
        "4a402cf041b025d4566d954c3b9ba8635a3a8a01e039005d97d6a710278cf05e",
        {"sep": ";"},
    ),
    "wisconsin": Source(
        f"{UCI}/breast-cancer-wisconsin/breast-cancer-wisconsin.data",
        "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
        {"names": ["id", *_numbered(9), "label"], "index_col": "id", "na_values": "?"},
    ),
}


class MissingTable(SystemExit):
    """It ends a benchmark with its message, unless the benchmark can do without the table."""


def table_path(inputs: Path, name: str) -> Path:
    """The file NAME.* in the folder `data` of `inputs`, or in a folder below that."""
    found = sorted((inputs / "data").rglob(f"{name}.*"), key=lambda path: len(path.parts))
    if found:
        return found[0]
    if name not in SOURCES:
        raise MissingTable(
            f'Put the table "{name}" in {inputs / "data"}: see docs/benchmarks/inputs.md.'
        )
    path = inputs / "data" / f"{name}.csv"
    frame = _download(SOURCES[name])
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, sep=SOURCES[name].reading.get("sep", ","), index=False)
    return path


def available(inputs: Path, names) -> list[str]:
    """Those that can be had. It says which are left out."""
    found = []
    for name in names:
        try:
            table_path(inputs, name)
            found.append(name)
        except MissingTable as missing:
            print(f"Left out. {missing}", file=sys.stderr)
    return found


def _download(source: Source) -> pd.DataFrame:
    try:
        content = httpx.get(source.url, follow_redirects=True).raise_for_status().content
    except httpx.HTTPError as error:
        raise MissingTable(f"Could not fetch {source.url}: {error}") from error
    if hashlib.sha256(content).hexdigest() != source.sha256:
        raise MissingTable(f"{source.url} does not have the expected checksum.")
    return pd.read_csv(io.BytesIO(content), **source.reading)
