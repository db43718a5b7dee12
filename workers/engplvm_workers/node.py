"""One node of a Ray cluster: `python -m engplvm_workers.node head|worker`.

It ends when its Ray does, so run it under something that restarts it. `check` is a health check:
it succeeds if the head can be reached.
"""

import argparse
import logging
import os
import shutil
import signal
import sys

from engplvm.errors import InputError
from engplvm_workers.environment import (
    can_reach,
    check_cluster_settings,
    make_ray_home,
    ray_environment,
)
from engplvm_workers.logs import configure_logging

logger = logging.getLogger("engplvm_workers.node")


def main() -> None:
    options = _parse_options()
    if options.role != "check":
        _run(options)
    elif not can_reach(options.address):
        sys.exit(f"Nothing answers at {options.address}.")


def _run(options: argparse.Namespace) -> None:
    configure_logging()
    home = make_ray_home()
    os.environ.update(ray_environment(dict(os.environ), home, options.address))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    node = None
    try:
        from engplvm_workers import raylets

        head = options.role == "head"
        cpus = options.cpus or (0 if head else raylets.default_cpus())
        node = raylets.start_node(home, options.address, cpus, head=head)
        logger.info("Ray node started", extra={"role": options.role, "cpus": cpus})
        cause = raylets.wait_for_end(node, None if head else options.address)
        logger.error("Ray stopped", extra={"cause": cause})
        sys.exit(1)
    finally:
        if node:
            node.kill_all_processes(check_alive=False, allow_graceful=True)
        shutil.rmtree(home, ignore_errors=True)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m engplvm_workers.node", description=__doc__)
    parser.add_argument("role", choices=["head", "worker", "check"])
    parser.add_argument(
        "--address",
        default=os.environ.get("ENGPLVM_RAY_ADDRESS", "127.0.0.1:6379"),
        help="HOST:PORT, where all nodes reach the head (default: ENGPLVM_RAY_ADDRESS)",
    )
    parser.add_argument(
        "--cpus",
        type=int,
        default=os.environ.get("ENGPLVM_NODE_CPUS"),
        help="workers on this node (default: ENGPLVM_NODE_CPUS, or one a core and none on a head)",
    )
    options = parser.parse_args()
    try:
        check_cluster_settings(options.address)
    except InputError as error:
        parser.error(str(error))
    return options


if __name__ == "__main__":
    main()
