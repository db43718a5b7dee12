"""Tables that the commands read themselves."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from engplvm.errors import InputError
from engplvm.tables import Table, read_table
from engplvm.tables.options import parse_options
from engplvm_api.cli import display
from engplvm_api.cli.options import read_fields


def read_file(path: Path, read: list[str] | None) -> Table:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
    return read_table(content, parse_options(read_fields(read)))


@contextlib.contextmanager
def blaming(path: Path, flag: str) -> Iterator[None]:
    """Say which file an error is about, and which flag takes its options."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {display.with_flag(str(error), flag)}") from None
