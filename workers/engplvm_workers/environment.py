"""The settings that keep Ray to itself. They must be in place before `import ray`."""

import os
import re
import secrets
import site
import socket
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from engplvm.errors import InputError
from engplvm.numerics.caches import ensure_cache_folder

_MULTI_MACHINE = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # 0 binds to loopback, on Linux too

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",  # a head otherwise posts one record even when disabled
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the working folder
}
_UNLESS_SET = {
    "RAY_AUTH_MODE": "token",
    # A node is lost after five failed checks: in 5 s if it has ended, and in 15 s if it is silent.
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "2000",
    "RAY_raylet_liveness_self_check_interval_ms": "5000",  # a node that comes back soon restarts
    "RAY_gcs_rpc_server_reconnect_timeout_s": "20",  # for a head that answers no call; not 60
    "RAY_task_events_report_interval_ms": "0",  # only Ray's dashboard reads these
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_worker_prestart": "0",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def make_ray_home() -> Path:
    """A private folder for Ray's HOME and temporary files. The caller removes it."""
    # Ray's sockets lie 67 characters further down, and a socket's path may have about 100.
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) <= 16 else "/tmp"
    home = Path(tempfile.mkdtemp(prefix="engplvm-", dir=parent))
    # Without this file a head asks cloud metadata addresses which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return home


def ray_folder(home: Path) -> str:
    """Ray opens its folder to all users, so that has to lie within a closed one."""
    return str(home / "r")


def ray_environment(given: dict[str, str], home: Path, address: str | None) -> dict[str, str]:
    """The environment `given`, made fit to start Ray in.

    Ray listens on loopback only, unless the head's `address` names another host.
    """
    loopback = address is None or split_address(address)[0] in ("127.0.0.1", "localhost")
    private = {"HOME": str(home), _MULTI_MACHINE: "0" if loopback else "1"}
    if address is None:  # other users of the machine can reach loopback too
        private |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    ensure_cache_folder()
    # These lie under the real HOME: packages installed with --user, and compiled kernels.
    kept = {"PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": str(user_cache_path())}
    return _UNLESS_SET | given | kept | _ALWAYS | private


def split_address(address: str) -> tuple[str, int]:
    if not (parts := re.fullmatch(r"([^/\s]+):(\d{1,5})", address)):
        raise InputError(f'The Ray address "{address}" is not HOST:PORT, such as ray-head:6379.')
    return parts[1], int(parts[2])


def can_reach(address: str) -> bool:
    """Its machine answers for it, however busy it is."""
    try:
        socket.create_connection(split_address(address), timeout=2).close()
    except OSError:
        return False
    return True


def check_cluster_settings(address: str) -> None:
    """Refuse at once what would otherwise be retried for ever."""
    split_address(address)
    secret = os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")
    if not secret and os.environ.get("RAY_AUTH_MODE", "token") == "token":
        raise InputError("Set RAY_AUTH_TOKEN to the secret that the Ray cluster's nodes share.")
