"""What can go wrong between a client and the service."""

from engplvm.errors import InputError


class ServiceError(RuntimeError):
    """The base of the client's errors. `status` is the HTTP status, if there was an answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class InvalidInput(ServiceError, InputError):
    """The service refused a table, a spec or an argument."""


class Unauthorized(ServiceError):
    """The token is missing or wrong."""


class NotFound(ServiceError):
    """There is no such job or dataset."""


class Conflict(ServiceError):
    """The job or dataset is not in a state that allows this, such as a job that still runs."""


class Unavailable(ServiceError):
    """The service cannot be reached, or is too busy. A later try may work."""


class JobFailed(ServiceError):
    """The job failed or was cancelled."""


BY_STATUS: dict[int, type[ServiceError]] = {
    **dict.fromkeys([400, 413, 415, 422], InvalidInput),
    **dict.fromkeys([429, 502, 503, 504], Unavailable),
    401: Unauthorized,
    404: NotFound,
    409: Conflict,
}
