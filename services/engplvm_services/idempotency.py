"""Requests that count once however often they are sent."""

import hashlib

from engplvm.errors import InputError
from engplvm.runtime.records import Record


def keyed_request(idempotency_key: str | None, *parts: bytes) -> Record:
    """The fields by which the store knows a request again."""
    digest = hashlib.sha256()
    for part in parts if idempotency_key else ():
        digest.update(part)
    return {"idempotency_key": idempotency_key, "request_digest": digest.hexdigest()}


def check_same_request(earlier: Record, request: Record) -> None:
    if earlier["request_digest"] != request["request_digest"]:
        raise InputError("This Idempotency-Key was used for a different request. Send a new key.")
