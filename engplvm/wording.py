"""Pieces of messages that quote a user's text."""

from collections.abc import Sequence


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def rows_named(numbers: Sequence[int]) -> str:
    shown = ", ".join(map(str, numbers[:5]))
    if len(numbers) == 1:
        return f"row {shown}"
    return f"rows {shown}" if len(numbers) <= 5 else f"rows {shown} and {len(numbers) - 5} more"
