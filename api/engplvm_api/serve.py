"""`engplvm serve`."""

import gc
import logging
import os
import secrets
import socket
import sys
from pathlib import Path
from urllib.parse import quote

import uvicorn
from starlette.types import ASGIApp

from engplvm.credentials import TOKEN_FILE, default_data_dir, find_token
from engplvm.errors import InputError
from engplvm_api.app import create_app
from engplvm_services.service import Service
from engplvm_services.settings import read_settings
from engplvm_services.store.files import StoredFile
from engplvm_workers.environment import check_cluster_settings
from engplvm_workers.logs import configure_logging

logger = logging.getLogger(__name__)


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    data_dir: Path | str | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
) -> None:
    """Run until interrupted. Raises `InputError` if the service cannot start."""
    configure_logging()
    settings = read_settings()
    data_dir = Path(data_dir or default_data_dir())
    ray_address = ray_address or os.environ.get("ENGPLVM_RAY_ADDRESS") or None
    if ray_address:
        check_cluster_settings(ray_address)
    try:
        service = Service(data_dir, settings, workers, ray_address)
        token, token_source = _token(service)
    except OSError as error:
        raise InputError(f"Cannot use {data_dir} as the data folder: {error}") from None
    listener = _listen(host, port)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    logger.info("Serving", extra={"url": url, "data_dir": str(data_dir), "token_in": token_source})
    if sys.stderr.isatty():  # a terminal is not a log
        print(f"Open {url}/#token={quote(token)}", file=sys.stderr)
    gc.freeze()  # or each full collection walks every imported object while requests wait
    # A request gives up the interpreter many times. While a job's plan holds it, each wait for
    # it lasts this long, which is 5 ms by default.
    sys.setswitchinterval(0.0005)
    uvicorn.Server(http_config(create_app(service, token))).run([listener])


def http_config(app: ASGIApp) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_keep_alive=150,  # longer than a proxy's (Caddy's is 120), so that it closes first
        timeout_graceful_shutdown=5,
    )


def _token(service: Service) -> tuple[str, str]:
    """The token, made now if there is none, and where it is kept."""
    disk = service.store.disk
    if (token := find_token(disk.root)) is None:
        token = secrets.token_urlsafe(32)
        disk.write(StoredFile(disk.root / TOKEN_FILE), token.encode())
    given = os.environ.get("ENGPLVM_TOKEN", "").strip()
    return token, "ENGPLVM_TOKEN" if given else str(disk.root / TOKEN_FILE)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port."
        ) from None
