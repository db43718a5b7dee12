"""The predictor: processes that read tables and ask models, outside Ray and the HTTP process.

One is resident and takes only small requests, so that a row's answer never waits behind an
upload or a download. Those go to further processes of the same kind.
"""

import asyncio
import logging
import os
import queue
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from engplvm.runtime.records import Record
from engplvm_services.errors import Unavailable
from engplvm_workers.processes import Child

logger = logging.getLogger(__name__)

_BULK_PROCESSES = 2
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Lane:
    """A few processes, each serving one call at a time."""

    def __init__(self, processes: int) -> None:
        self._threads = ThreadPoolExecutor(processes)
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()  # the last used is the warmest
        self._children: set[Child] = set()

    def submit(self, function: str, *arguments: Any) -> Future[Any]:
        """`function` is "module:name" within this package."""
        return self._threads.submit(self._call, function, arguments)

    async def call(self, function: str, *arguments: Any) -> Any:
        return await asyncio.wrap_future(self.submit(function, *arguments))

    def stop(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for child in list(self._children):
            child.kill()

    def _spawn(self) -> Child:
        child = Child(f"{__name__}.process", dict(os.environ) | _ONE_THREAD)
        self._children.add(child)
        return child

    def _call(self, function: str, arguments: tuple[Any, ...]) -> Any:
        try:
            child, reused = self._idle.get_nowait(), True
        except queue.Empty:
            child, reused = self._spawn(), False
        try:
            child.connection.send((function, arguments))
            answer = child.connection.recv()
        except (EOFError, OSError) as error:
            self._discard(child)
            # A broken or reset socket, unlike a plain end, means that the request was not read.
            if reused and isinstance(error, ConnectionError):
                return self._call(function, arguments)
            raise Unavailable(
                "The process that was answering has died, perhaps for lack of memory. "
                "Try again, with fewer rows if it happens again."
            ) from None
        self._idle.put(child)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _discard(self, child: Child) -> None:
        logger.warning("A predictor process was lost", extra={"pid": child.pid})
        child.kill()
        self._children.discard(child)


class Predictor:
    def __init__(self) -> None:
        self.quick = Lane(1)
        self.bulk = Lane(_BULK_PROCESSES)

    def warm_up(self, function: str, *arguments: Any) -> None:
        for lane in (self.quick, self.bulk):
            lane.submit(function, *arguments)

    def lane(self, *, small: bool) -> Lane:
        return self.quick if small else self.bulk

    def lane_for_rows(self, content: bytes, job: Record) -> Lane:
        """Small means a few rows, however wide they are.

        MCMC's answers never are: even one row can take hundreds of Cholesky factors.
        """
        few_rows = len(content) <= 2_000 + 100 * job["column_count"]
        return self.lane(small=few_rows and job["spec"]["kind"] == "ensemble")

    def stop(self) -> None:
        self.quick.stop()
        self.bulk.stop()
