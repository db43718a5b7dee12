"""Starting and watching Ray's own processes. Import it only in a `ray_environment`."""

import contextlib
import logging
import sysconfig
import time
from pathlib import Path
from typing import Any

import psutil
import ray
from ray._common.utils import get_system_memory
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.utils import get_num_cpus

from engplvm_workers.environment import can_reach, ray_folder, split_address

_OBJECT_STORE_BYTES = 2**31  # holds the running jobs' tables; pages are used only when written
_WORKER_BYTES = 2**30
_VITAL = {"gcs_server", "raylet"}
_CALL_HEAD_SECONDS = 2
_SILENT_HEAD_SECONDS = 15  # by then, it has given this node up in turn


def default_cpus() -> int:
    """A worker for each core, as far as the memory goes."""
    return max(1, min(int(get_num_cpus()), get_system_memory() // _WORKER_BYTES - 1))


def start_embedded(home: Path, cpus: int | None) -> Node:
    _connect(
        home,
        address="local",
        include_dashboard=False,
        object_store_memory=_object_store_bytes(),
        num_cpus=cpus or default_cpus(),
        num_gpus=0,
    )
    assert ray._private.worker._global_node is not None
    return ray._private.worker._global_node


def join(home: Path, address: str) -> Node:
    """Connect through a node of our own with no CPUs: a driver needs a raylet on its host."""
    node = start_node(home, address, cpus=0, head=False)
    _connect(home, address=address)
    return node


def start_node(home: Path, address: str, cpus: int, *, head: bool) -> Node:
    """What `ray start` does, which cannot join a cluster and stay on loopback."""
    parameters = RayParams(
        gcs_address=None if head else address,
        gcs_server_port=split_address(address)[1] if head else None,
        node_ip_address=ray._private.services.get_node_ip_address(address),
        num_cpus=cpus,
        num_gpus=0,
        object_store_memory=_object_store_bytes(),
        temp_dir=ray_folder(home),
        include_dashboard=False,
        include_log_monitor=False,  # type: ignore[arg-type]
        dashboard_agent_listen_port=0,
        min_worker_port=0,
        max_worker_port=0,
    )
    return Node(parameters, head=head, shutdown_at_exit=False, spawn_reaper=True)


def wait_for_end(node: Node, head: str | None) -> str:
    """Returns the cause: a vital process has ended, or the head at this address is silent.

    Ray itself would wait a minute and a half for a head whose packets vanish.
    """
    heard = time.monotonic()
    while not (dead := _VITAL & {name for name, _ in node.dead_processes()}):
        time.sleep(0.25)
        if head and time.monotonic() - heard > _CALL_HEAD_SECONDS:
            if can_reach(head):
                heard = time.monotonic()
            elif time.monotonic() - heard > _SILENT_HEAD_SECONDS:
                return f"The head at {head} has been silent for {_SILENT_HEAD_SECONDS} s"
    return f"Ray's {min(dead)} ended"


def _connect(home: Path, **options: Any) -> None:
    # Actors import first from the driver's working folder, so it must hold nothing of a user's.
    with contextlib.chdir(sysconfig.get_path("stdlib")):
        ray.init(
            log_to_driver=False, logging_level=logging.ERROR, _temp_dir=ray_folder(home), **options
        )


def _object_store_bytes() -> int:
    return min(_OBJECT_STORE_BYTES, psutil.virtual_memory().available // 4)
