"""Why a request is refused, when its input is not at fault. The messages are for users."""

from pathlib import Path


class NotFound(LookupError):
    pass


class Conflict(RuntimeError):
    """The state of a job or dataset does not allow this now."""


class TooLarge(ValueError):
    pass


class QueueFull(RuntimeError):
    pass


class StorageFailed(OSError):
    """The disk is full, or cannot be written."""


class Damaged(OSError):
    """What is stored is not what was written."""

    def __init__(self, path: Path, cause: str) -> None:
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return (
            f"The stored file {self.path} is damaged: {self.cause}. Run `engplvm check`, then "
            "restore it from a backup, or delete the job or dataset."
        )

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return Damaged, (self.path, self.cause)


class Unavailable(RuntimeError):
    """A part of the service is restarting. The same request may work in a moment."""
