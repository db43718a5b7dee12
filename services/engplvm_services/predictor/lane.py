"""A few predictor processes, each serving one call at a time."""

import asyncio
import logging
import os
import pickle
import queue
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil

from engplvm.runtime.foreman import send
from engplvm_services.errors import TooLarge, Unavailable
from engplvm_services.predictor.caps import Cap, Uncapped
from engplvm_workers.processes import Child, streams

logger = logging.getLogger(__name__)

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_GRACE_SECONDS = 2  # most calls end sooner than a new process starts
_WATCH_SECONDS = 0.02


class _Process:
    def __init__(self) -> None:
        self.child = Child(f"{__package__}.process", dict(os.environ) | _ONE_THREAD)
        self._requests, self._answers = streams(self.child.connection)

    def ask(self, call: "_Call") -> Any:
        send(self._requests, (call.function, call.arguments))
        while isinstance(answer := pickle.load(self._answers), Cap):
            lifted = threading.Event()
            threading.Thread(target=self._enforce, args=(answer, lifted, call), daemon=True).start()
            try:
                assert isinstance(pickle.load(self._answers), Uncapped)
            finally:
                lifted.set()
        return answer

    def close(self) -> None:
        self.child.kill()
        with suppress(OSError):
            self._requests.close()

    def _enforce(self, cap: Cap, lifted: threading.Event, call: "_Call") -> None:
        """From outside, since a reader in C or Rust cannot be interrupted from within."""
        with suppress(psutil.NoSuchProcess):
            while not lifted.wait(_WATCH_SECONDS):
                if excess := cap.excess(psutil.Process(self.child.pid)):
                    return call.abort(TooLarge(excess))


class _Call:
    def __init__(self, function: str, arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments
        self.refusal: Exception | None = None  # why it was aborted
        self._process: _Process | None = None
        self._changing = threading.Lock()

    def run_on(self, process: _Process) -> Any:
        self._process = process
        try:
            return process.ask(self)
        finally:
            with self._changing:
                self._process = None

    def abort(self, refusal: Exception) -> None:
        with self._changing:
            if self._process:
                self.refusal = refusal
                self._process.child.kill()


class Lane:
    def __init__(self, processes: int) -> None:
        self._threads = ThreadPoolExecutor(processes)
        self._idle: queue.LifoQueue[_Process] = queue.LifoQueue()  # the last used is the warmest
        self._processes: set[_Process] = set()

    def submit(self, function: str, *arguments: Any) -> Future[Any]:
        """`function` is "module:name" within this package."""
        return self._threads.submit(self._run, _Call(function, arguments))

    async def call(self, function: str, *arguments: Any) -> Any:
        """Cancelling it stops the work, even if that has begun."""
        call = _Call(function, arguments)
        try:
            return await asyncio.wrap_future(self._threads.submit(self._run, call))
        except asyncio.CancelledError:
            unwanted = Unavailable("The request was abandoned.")
            asyncio.get_running_loop().call_later(_GRACE_SECONDS, call.abort, unwanted)
            raise

    def stop(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes):
            process.child.kill()

    def _run(self, call: _Call) -> Any:
        try:
            process, reused = self._idle.get_nowait(), True
        except queue.Empty:
            process, reused = _Process(), False
            self._processes.add(process)
        try:
            answer = call.run_on(process)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._discard(process, call)
            # A broken or reset socket, unlike a plain end, means that the request was not read.
            if reused and isinstance(error, ConnectionError) and not call.refusal:
                return self._run(call)
            raise call.refusal or Unavailable(
                "The process that was answering has died, perhaps for lack of memory. "
                "Try again, with fewer rows if it happens again."
            ) from None
        if call.refusal:  # its answer came just before the kill
            self._discard(process, call)
        else:
            self._idle.put(process)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _discard(self, process: _Process, call: _Call) -> None:
        fields = {"pid": process.child.pid, "cause": str(call.refusal or "it died")}
        logger.warning("A predictor process has ended", extra=fields)
        process.close()
        self._processes.discard(process)
