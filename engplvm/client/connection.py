"""HTTP to the service, with its problem details raised as typed errors."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pyarrow as pa

from engplvm.client.errors import BY_STATUS, InvalidInput, ServiceError, Unauthorized, Unavailable
from engplvm.credentials import find_token
from engplvm.report.outputs import ARROW

DEFAULT_URL = "http://127.0.0.1:8000"
_THIS_MACHINE = {"127.0.0.1", "localhost", "::1"}

Headers = dict[str, Any]  # text, or bytes where it may not be ASCII


class Connection:
    def __init__(
        self, url: str | None, token: str | None, data_dir: Path | str | None, timeout: float
    ) -> None:
        self.url = (url or os.environ.get("ENGPLVM_URL") or DEFAULT_URL).rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise InvalidInput(f'The URL "{self.url}" must start with http:// or https://.')
        try:
            local = httpx.URL(self.url).host in _THIS_MACHINE
        except httpx.InvalidURL as error:
            raise InvalidInput(f'"{self.url}" is not a URL: {error}') from None
        # The local service's token goes to no other host, and through no proxy.
        token = token or (find_token(data_dir) if local else os.environ.get("ENGPLVM_TOKEN"))
        headers = _header("Authorization", token and f"Bearer {token.strip()}", "token")
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/v1",
                headers=headers,
                timeout=httpx.Timeout(timeout, connect=10),
                trust_env=not local,
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise Unavailable(
                f"The environment's proxy or certificates cannot be used to reach {self.url}. "
                f"Check ALL_PROXY, HTTPS_PROXY, HTTP_PROXY and SSL_CERT_FILE. {error}"
            ) from error

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **request)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise InvalidInput(f"The request cannot be sent to {self.url}: {error}") from error
        except httpx.HTTPError as error:
            raise Unavailable(
                f"No answer from {self.url} ({error}). Is `engplvm serve` running there?"
            ) from error
        if not response.is_success:
            raise _error(response)
        return response

    def json(self, method: str, path: str, **request: Any) -> Any:
        return self._expect("application/json", method, path, **request).json()

    def table(self, method: str, path: str, **request: Any) -> pa.Table:
        response = self._expect(ARROW, method, path, **request)
        return pa.ipc.open_stream(response.content).read_all()

    def get(self, path: str, **query: Any) -> Any:
        return self.json("GET", path, params=given(query))

    def items(self, path: str) -> Iterator[dict[str, Any]]:
        """Every item of a paged list."""
        offset = 0
        while page := self.get(path, offset=offset)["items"]:
            yield from page
            offset += len(page)

    def close(self) -> None:
        self._http.close()

    def _expect(self, media_type: str, method: str, path: str, **request: Any) -> httpx.Response:
        headers = request.pop("headers", {}) | {"Accept": media_type}
        response = self.send(method, path, headers=headers, **request)
        if not (found := response.headers.get("content-type", "")).startswith(media_type):
            raise ServiceError(
                f'{self.url} answered with "{found}". Is it an engplvm service of this version?',
                response.status_code,
            )
        return response


def given(query: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value is not None}


def json_body(value: Any, headers: Headers | None = None) -> dict[str, Any]:
    """The arguments that send a value as JSON. It may hold arrays, ranges and NumPy's numbers."""
    content = json.dumps(value, default=_plain).encode()
    return {"content": content, "headers": {"Content-Type": "application/json", **(headers or {})}}


def _plain(item: Any) -> Any:
    """What NumPy can do nothing with, such as a date or a Decimal, goes as text."""
    plain = np.asarray(item).tolist()
    return str(item) if plain is item else plain


def key_header(idempotency_key: str | None) -> Headers:
    return _header("Idempotency-Key", idempotency_key, "idempotency key")


def _header(name: str, value: str | None, what: str) -> Headers:
    if not value:
        return {}
    if not (text := str(value).strip()).isprintable():
        raise InvalidInput(f"The {what} holds a line end or another invisible character.")
    return {name: text.encode()}


def _error(response: httpx.Response) -> ServiceError:
    kind = BY_STATUS.get(response.status_code, ServiceError)
    message = f"{response.url} answered {response.status_code} {response.reason_phrase}."
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        message = response.json().get("detail", message)
    if kind is Unauthorized:
        message += " Set ENGPLVM_TOKEN, or name the data folder of a service on this machine."
    return kind(message, response.status_code)
