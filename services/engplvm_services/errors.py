"""Why a request is refused, when its input is not at fault. The messages are for users."""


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


class Unavailable(RuntimeError):
    """A part of the service is restarting. The same request may work in a moment."""
