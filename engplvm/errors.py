"""Errors and warnings that users are meant to read."""

import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """A table, spec or request that cannot be used. The message names the cause and the fix."""


class ReadingNote(UserWarning):
    """Something was skipped or assumed in reading new rows, or their answers may be wrong."""


def warn_of(notes: Iterable[str], depth: int = 1) -> None:
    """Warn at the user's line, which is `depth` calls above the caller."""
    for note in notes:
        warnings.warn(note, ReadingNote, stacklevel=depth + 2)
