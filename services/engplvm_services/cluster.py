"""Keeps a Ray driver running, and carries messages to and from it."""

import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from engplvm_services import metrics
from engplvm_workers.environment import make_ray_home, ray_environment
from engplvm_workers.messages import ClusterState
from engplvm_workers.processes import Child

logger = logging.getLogger(__name__)

_SILENCE_SECONDS = 120  # a driver that says nothing for this long is stuck
_LONGEST_PAUSE_SECONDS = 10
_PARTING_SECONDS = 3


@dataclass(frozen=True)
class Connected:
    send: Callable[[object], None]  # to this driver, and never to a later one


@dataclass(frozen=True)
class Disconnected:
    """Whatever was sent to the last driver is lost."""


class Cluster:
    def __init__(self, address: str | None, workers: int | None, idle_seconds: float) -> None:
        self.address = address
        self.state: ClusterState | None = None  # None while no driver is connected
        self._pool_settings = (workers, idle_seconds)
        self._stopping = threading.Event()

    def start(self, post: Callable[[object], None]) -> None:
        self._thread = threading.Thread(target=self._supervise, args=(post,), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self, post: Callable[[object], None]) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            started = time.monotonic()
            try:
                self._run_driver(post)
            except (EOFError, OSError) as error:
                logger.warning("Restarting the Ray driver", extra={"cause": str(error) or "ended"})
                metrics.DRIVER_RESTARTS.inc()
            failing = time.monotonic() - started < _LONGEST_PAUSE_SECONDS
            pause = min(2 * pause + 0.25, _LONGEST_PAUSE_SECONDS) if failing else 0

    def _run_driver(self, post: Callable[[object], None]) -> None:
        home = make_ray_home()
        environment = ray_environment(dict(os.environ), home, self.address)
        environment.pop("ENGPLVM_TOKEN", None)
        driver = Child("engplvm_workers.driver", environment)
        try:
            driver.connection.send((home, self.address, *self._pool_settings))
            self._listen(driver, post)
            if self.state:
                _dismiss(driver)
        finally:
            self.state = None
            driver.kill()
            post(Disconnected())
            shutil.rmtree(home, ignore_errors=True)

    def _listen(self, driver: Child, post: Callable[[object], None]) -> None:
        def send(message: object) -> None:
            with suppress(OSError):  # the driver has died, and `Disconnected` is on its way
                driver.connection.send(message)

        heard = time.monotonic()
        while not self._stopping.is_set():
            if not driver.connection.poll(0.25):
                if time.monotonic() - heard > _SILENCE_SECONDS:
                    raise TimeoutError(f"silent for {_SILENCE_SECONDS} s")
                continue
            message, heard = driver.connection.recv(), time.monotonic()
            if not isinstance(message, ClusterState):
                post(message)
                continue
            if self.state is None:
                logger.info("Ray is ready", extra={"cpus": sum(n.cpus for n in message.nodes)})
                post(Connected(send))
            self.state = message


def _dismiss(driver: Child) -> None:
    """Give it a moment to withdraw what it has asked of Ray's autoscaler."""
    deadline = time.monotonic() + _PARTING_SECONDS
    with suppress(EOFError, OSError):
        driver.hang_up()
        while (left := deadline - time.monotonic()) > 0 and driver.connection.poll(left):
            driver.connection.recv_bytes()
