"""The Ray driver: a stateless child of the service, which restarts it whenever it ends."""

import logging
import os
import queue
import shutil
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from engplvm_workers import raylets
from engplvm_workers.logs import configure_logging
from engplvm_workers.pool import Pool, withdraw_demand
from engplvm_workers.processes import kill_session, parent_connection

logger = logging.getLogger("engplvm_workers.driver")

_TICK_SECONDS = 0.5
_WITHDRAW_SECONDS = 1  # a dead head never answers
_ENDING = threading.Lock()


def main() -> None:
    configure_logging()
    connection = parent_connection()
    home, address, workers, idle_seconds = connection.recv()
    events: queue.SimpleQueue[object] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, events, home), daemon=True).start()
    try:
        node = raylets.join(home, address) if address else raylets.start_embedded(home, workers)
        threading.Thread(target=_end_with, args=(node, address, home), daemon=True).start()
        _serve(Pool(connection.send, events.put, workers, idle_seconds), events)
    except Exception as error:
        _end(home, f"{type(error).__name__}: {error}")


def _serve(pool: Pool, events: queue.SimpleQueue[object]) -> NoReturn:
    while True:
        pool.tick()
        next_tick = time.monotonic() + _TICK_SECONDS
        while (left := next_tick - time.monotonic()) > 0:
            with suppress(queue.Empty):
                pool.handle(events.get(timeout=left))


def _listen(connection: Connection, events: queue.SimpleQueue[object], home: Path) -> None:
    try:
        while True:
            events.put(connection.recv())
    finally:
        _end(home)


def _end_with(node: raylets.Node, head: str | None, home: Path) -> None:
    _end(home, raylets.wait_for_end(node, head))


def _end(home: Path, cause: str | None = None) -> NoReturn:
    """Leave nothing behind, even when the service was killed and cannot tidy up."""
    with _ENDING:  # the other threads soon find a reason of their own
        if cause:
            logger.error("The Ray driver stopped", extra={"cause": cause})
        withdrawing = threading.Thread(target=withdraw_demand)
        withdrawing.start()
        withdrawing.join(_WITHDRAW_SECONDS)
        kill_session(os.getpid())
        shutil.rmtree(home, ignore_errors=True)
        os._exit(1)


if __name__ == "__main__":
    main()
