"""How much memory and time the reading of a table may take. A tiny file can unpack to any size."""

from dataclasses import dataclass
from typing import Self

import psutil

from engplvm_services.settings import MEGABYTE, Settings

# A compressed table of counts can hold twenty cells a byte.
_MEMORY_A_BYTE = 500
_SECONDS_A_MEGABYTE = 10


@dataclass(frozen=True)
class Cap:
    """A predictor process sends it before it reads, and is killed if it passes it."""

    memory: float  # bytes
    seconds: float  # of CPU time, so that a busy machine refuses no more than an idle one
    memory_before: int
    seconds_before: float

    @classmethod
    def for_file(cls, size: int, settings: Settings) -> Self:
        return cls(
            settings.max_read_memory_mb * MEGABYTE + _MEMORY_A_BYTE * min(size, 20 * MEGABYTE),
            settings.max_read_seconds + _SECONDS_A_MEGABYTE * size / MEGABYTE,
            *_usage(psutil.Process()),
        )

    def excess(self, process: psutil.Process) -> str | None:
        """The refusal, if the process has passed the cap."""
        memory, seconds = _usage(process)
        if memory - self.memory_before > self.memory:
            return _refusal(f"{self.memory / MEGABYTE:,.0f} MB of memory", "MEMORY_MB")
        if seconds - self.seconds_before > self.seconds:
            return _refusal(f"{self.seconds:,.0f} s", "SECONDS")
        return None


class Uncapped:
    """The reading has ended."""


def _usage(process: psutil.Process) -> tuple[int, float]:
    return process.memory_info().rss, sum(process.cpu_times()[:2])


def _refusal(amount: str, setting: str) -> str:
    return (
        f"Reading the table takes more than {amount}, which is the limit for a file of its size. "
        f"Send it uncompressed or with fewer cells, or raise ENGPLVM_MAX_READ_{setting}."
    )
