"""A client for a running service."""

from engplvm.client.client import Client, Dataset
from engplvm.client.errors import (
    Conflict,
    InvalidInput,
    JobFailed,
    NotFound,
    ServiceError,
    Unauthorized,
    Unavailable,
)
from engplvm.client.job import Job

__all__ = [
    "Client",
    "Conflict",
    "Dataset",
    "InvalidInput",
    "Job",
    "JobFailed",
    "NotFound",
    "ServiceError",
    "Unauthorized",
    "Unavailable",
]
