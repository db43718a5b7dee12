"""Errors as RFC 9457 problem details."""

import json
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from engplvm.errors import InputError
from engplvm_services import errors

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type[Exception], int] = {
    ClientDisconnect: 400,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    InputError: 422,
    errors.QueueFull: 429,
    errors.Damaged: 500,
    errors.Unavailable: 503,
    errors.StorageFailed: 507,
}
_SHOWN_CAUSES = 10


class Problem(BaseModel):
    type: str = Field(examples=["about:blank"])
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["kernel: Extra inputs are not permitted."])


RESPONSES: dict[int | str, dict[str, Any]] = {
    statuses: {
        "description": description,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for statuses, description in [
        ("4XX", "The request was refused, and nothing has changed."),
        ("5XX", "The service could not answer. 507 means that its disk is full."),
    ]
}


def problem(status: int, detail: str, headers: Any = None) -> Response:
    title = HTTPStatus(status).phrase
    body = {"type": "about:blank", "title": title, "status": status, "detail": detail}
    if status in (429, 503):
        headers = {"Retry-After": "5"}
    return Response(json.dumps(body), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    for kind in (*_STATUSES, FileNotFoundError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if error.status_code == 405:
            return problem(405, error.detail, {"Allow": ", ".join(_allowed_methods(request))})
        if not isinstance(error.__cause__, errors.TooLarge):  # FastAPI wraps what a body raises
            return problem(error.status_code, error.detail, error.headers)
        error = error.__cause__
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):
            return problem(415, 'Send this body as JSON, with "Content-Type: application/json".')
        return problem(422, " ".join(map(_describe, error.errors()[:_SHOWN_CAUSES])))
    if isinstance(error, FileNotFoundError):
        return problem(404, "That has just been deleted.")
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return problem(status, str(error))
    return problem(500, "The service met an error of its own. Its log has the details.")


def _allowed_methods(request: Request) -> list[str]:
    """The router names only those of the first route with this path."""
    if request.url.path.startswith("/static"):  # a mount matches every method
        return ["GET", "HEAD"]
    routes = request.app.router.routes
    return [
        method
        for method in HTTPMethod
        if any(
            route.matches({**request.scope, "method": method})[0] is Match.FULL for route in routes
        )
    ]


def _describe(cause: dict[str, Any]) -> str:
    source, *place = cause["loc"]
    if cause["type"] == "json_invalid":
        return f"The body is not JSON: {cause['ctx']['error']} at character {place[0]}."
    if source == "body" and place and place[0] in ("ensemble", "gp_mcmc"):
        del place[0]
    message = cause["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{'.'.join(map(str, place)) or source}: {message}."
