"""What every request goes through: it is measured, its token checked and its body bounded."""

import asyncio
import logging
import secrets
import time
from http import HTTPMethod

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engplvm_api.problems import problem
from engplvm_services import metrics
from engplvm_services.errors import QueueFull, TooLarge
from engplvm_services.settings import MEGABYTE

logger = logging.getLogger(__name__)

_GUARDED = ("/v1", "/metrics")
_TABLE_ROUTES = ("/datasets", "/predictions", "/completions", "/observations")
_MAX_JSON_BYTES = 5 * MEGABYTE  # other bodies are parsed in the HTTP process
_UPLOADS_AT_ONCE = 2  # of the largest size, since bodies are held in memory


class Guard:
    """Runs before routing, so that no route can forget it and no stranger's body is read."""

    def __init__(self, app: ASGIApp, token: str, max_upload_bytes: float) -> None:
        self._app = app
        self._token = token.encode()
        self._max_upload_bytes = max_upload_bytes
        self._held_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_GUARDED):
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(
            token.strip().encode("latin-1"), self._token
        ):
            detail = (
                'Send the service\'s token as "Authorization: Bearer TOKEN". It is ENGPLVM_TOKEN '
                'if the service was started with that, or else in the data folder\'s "token" file.'
            )
            return await problem(401, detail, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        is_table = scope["path"].endswith(_TABLE_ROUTES)
        limit = self._max_upload_bytes if is_table else _MAX_JSON_BYTES
        too_large = f"The body is larger than {limit / MEGABYTE:g} MB, which is the limit."
        if int(headers.get("content-length", 0)) > limit:
            return await problem(413, too_large)(scope, receive, send)
        received = 0

        async def bounded_receive() -> Message:
            nonlocal received
            message = await receive()
            size = len(message.get("body", b""))
            received += size
            self._held_bytes += size
            if received > limit:
                raise TooLarge(too_large)
            if received > _MAX_JSON_BYTES and self._held_bytes > _UPLOADS_AT_ONCE * limit:
                raise QueueFull("Too many large tables are being sent at once. Try again shortly.")
            return message

        try:
            await self._app(scope, bounded_receive, send)
        finally:
            self._held_bytes -= received


class DropAbandoned:
    """Cancels the work on a request once its client has left."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        watchers: list[asyncio.Task[None]] = []

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            wanted.reschedule(0)

        async def receive_then_watch() -> Message:
            message = await receive()
            if not (watchers or message.get("more_body")):
                watchers.append(asyncio.create_task(watch()))
            return message

        async def stop_watching_and_send(message: Message) -> None:
            for watcher in watchers:
                watcher.cancel()
            await send(message)

        try:
            async with asyncio.timeout(None) as wanted:
                if scope["method"] == "GET":  # its route reads no body
                    watchers.append(asyncio.create_task(watch()))
                await self._app(scope, receive_then_watch, stop_watching_and_send)
        except TimeoutError:
            if not wanted.expired():
                raise
            await problem(400, "The client has left.")(scope, receive, send)
        finally:
            for watcher in watchers:
                watcher.cancel()


class Measure:
    """Counts every request, and logs all but the successful GETs that polling makes."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def watched_send(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watched_send)
        finally:
            seconds = time.perf_counter() - began
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            metrics.REQUESTS.labels(method, route, status).observe(seconds)
            if method != "GET" or status >= 400:
                fields = {"method": method, "path": scope["path"], "status": status}
                logger.info("Request", extra=fields | {"seconds": round(seconds, 4)})
