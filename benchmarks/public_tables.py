"""Public tables: from a local folder, or else from their publisher, checked against a checksum."""

import hashlib
import sys
from pathlib import Path
from typing import NamedTuple

import httpx
import pandas as pd

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
GITHUB = "https://raw.githubusercontent.com"
CONVERTED = Path(__file__).parent / "out" / "tables"


class Source(NamedTuple):
    url: str
    sha256: str
    reading: dict | None = None  # for pandas.read_csv, if the benchmarks need another layout


def _numbered(count):
    return [f"x{column + 1}" for column in range(count)]


SOURCES = {
    "guo_qpcr": Source(
        f"{GITHUB}/sods/ods/master/datasets/guo_qpcr.csv",
        "80bb8dd8593c98b0b53b54fcc1afd191900cc3d8cfcff8cdb9a0f42f9340badc",
        {},
    ),
    "ionosphere": Source(
        f"{UCI}/ionosphere/ionosphere.data",
        "46d52186b84e20be52918adb93e8fb9926b34795ff7504c24350ae0616a04bbd",
        {"names": [*_numbered(34), "label"]},
    ),
    "penguins_raw": Source(
        f"{GITHUB}/allisonhorst/palmerpenguins/v0.1.0/inst/extdata/penguins_raw.csv",
        "144f623143c9360fd77322a4f86acb06dc198814dbd2669724c63e6457b907bd",
    ),
    "spect_train": Source(
        f"{UCI}/spect/SPECT.train",
        "0fd0258bfc8eb986623a45890676465ee92e738a95fdc01a6aef893d9c920115",
        {"names": ["label", *_numbered(22)]},
    ),
    "winequality-red": Source(
        f"{UCI}/wine-quality/winequality-red.csv",
        "4a402cf041b025d4566d954c3b9ba8635a3a8a01e039005d97d6a710278cf05e",
    ),
    "wisconsin": Source(
        f"{UCI}/breast-cancer-wisconsin/breast-cancer-wisconsin.data",
        "402c585309c399237740f635ef9919dc512cca12cbeb20de5e563a4593f22b64",
        {"names": ["id", *_numbered(9), "label"], "index_col": "id", "na_values": "?"},
    ),
}
_SUFFIXES = {"Raisin_Dataset": "xlsx", "kang_ifnb": "h5ad"}  # the other tables are CSV files
_SUFFIXES |= dict.fromkeys(["isomap_faces_32", "frey_faces", "usps"], "npz")
_SUFFIXES |= dict.fromkeys(["odds_cardio", "odds_letter", "odds_vowels"], "npz")


class MissingTable(SystemExit):
    """It ends a benchmark with its message, unless the benchmark can do without the table."""


def table_path(inputs: Path, name: str) -> Path:
    """The table's file, from the folder `data` of `inputs` or one below it, or else fetched."""
    folder, file = inputs / "data", f"{name}.{_SUFFIXES.get(name, 'csv')}"
    path, source = _find(folder, file), SOURCES.get(name)
    if source is None:
        if path is None:
            raise MissingTable(f"Put {file} in {folder}: docs/benchmarks/inputs.md describes it.")
        return path
    if path is None:
        published = source.url.rpartition("/")[2]
        path = _find(folder, published) or _download(source, folder / published)
        if not _is_published(path.read_bytes(), source):
            raise MissingTable(f"{path} does not have the checksum of {source.url}.")
    if source.reading is None or not _is_published(path.read_bytes(), source):
        return path
    frame = pd.read_csv(path, dtype=str, **source.reading).rename(columns={"Unnamed: 0": "label"})
    CONVERTED.mkdir(parents=True, exist_ok=True)
    frame.to_csv(CONVERTED / file, index=False)
    return CONVERTED / file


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


def _find(folder: Path, file: str) -> Path | None:
    return min(folder.rglob(file), key=lambda path: (len(path.parts), path), default=None)


def _is_published(content: bytes, source: Source) -> bool:
    return hashlib.sha256(content).hexdigest() == source.sha256


def _download(source: Source, path: Path) -> Path:
    try:
        content = httpx.get(source.url, follow_redirects=True).raise_for_status().content
        if not _is_published(content, source):
            raise MissingTable(f"{source.url} does not have the expected checksum.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except (httpx.HTTPError, OSError) as error:
        advice = f"You can save it as {path} yourself."
        raise MissingTable(f"Could not fetch {source.url}: {error}\n{advice}") from error
    return path
