"""A process that imports once, then forks a job's workers, which share its modules and the rows.

It reads a `Shift`, its tasks and then None, and does so again for the next job. It writes `READY`
once, and a `Report` for each task. It ends, with its workers, when its input closes.

Before it imports TensorFlow, it forks a twin with pipes of its own. The twin is a foreman too, and
runs the tasks that need no TensorFlow meanwhile.
"""

import functools
import multiprocessing
import os
import pickle
import pkgutil
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, NoReturn

from engplvm.data import TrainingData
from engplvm.runtime.tasks import Failure, Task, execute

READY = "ready"

# Elsewhere a fork is unsafe or unknown, so each worker imports for itself and holds a copy.
FORKS = sys.platform == "linux"

_data: TrainingData


@dataclass(frozen=True)
class Shift:
    data: TrainingData
    workers: int


@dataclass(frozen=True)
class Report:
    key: str
    result: bytes | Failure | None  # None: the task needs TensorFlow, which these workers lack


def send(stream: IO[bytes], message: object) -> None:
    """Large arrays and bytes go straight to the stream, with no copy."""
    pickle.dump(message, stream, protocol=5)
    stream.flush()


def main(twin_pipes: list[int], *, tensorflow: bool) -> None:
    pipes = [os.dup(0), os.dup(1)]
    os.dup2(2, 1)  # what a library prints must not pass for a report
    if twin_pipes:
        pkgutil.resolve_name("engplvm.gplvm.preload:import_tasks")()
        multiprocessing.get_context("fork").Process(target=_twin, args=(twin_pipes, pipes)).start()
        _close(twin_pipes)
        pkgutil.resolve_name("engplvm.gplvm.preload:compile_aside")()
        pkgutil.resolve_name("engplvm.gplvm.preload:import_members")()
    _serve(pipes, tensorflow)


def _twin(pipes: list[int], not_its_own: list[int]) -> None:
    _close(not_its_own)
    _serve(pipes, tensorflow=False)


def _close(pipes: list[int]) -> None:
    """Or the search would not see a pipe's end when the foreman that it belongs to dies."""
    for pipe in pipes:
        os.close(pipe)


def _serve(pipes: list[int], tensorflow: bool) -> None:
    orders, reports = os.fdopen(pipes[0], "rb"), os.fdopen(pipes[1], "wb")
    try:
        send(reports, READY)
        while True:
            _work(pickle.load(orders), orders, reports, tensorflow)
    except (EOFError, OSError, pickle.UnpicklingError):
        _end()  # whoever started it has ended


def _work(shift: Shift, orders: IO[bytes], reports: IO[bytes], tensorflow: bool) -> None:
    reporting = threading.Lock()

    def report(key: str, ended: Future[bytes | Failure | None]) -> None:
        if ended.exception():  # a worker was killed
            _end()
        with reporting, suppress(OSError):
            send(reports, Report(key, ended.result()))

    context = multiprocessing.get_context("fork" if FORKS else "spawn")
    pool = ProcessPoolExecutor(shift.workers, context, _begin, (shift.data, tensorflow))
    while task := pickle.load(orders):
        pool.submit(_execute, task).add_done_callback(functools.partial(report, task.key))
    pool.shutdown()


def _end() -> NoReturn:
    for worker in multiprocessing.active_children():
        worker.kill()
        worker.join()
    os._exit(0)  # unloading TensorFlow would take a second


class _NeedsTensorFlow(BaseException):
    """Not an `Exception`, so that no task can take it for a failure of its own."""


class _WithoutTensorFlow:
    @staticmethod
    def find_spec(name: str, *_: Any) -> None:
        if name in ("gpflow", "tensorflow"):
            raise _NeedsTensorFlow


def _begin(data: TrainingData, tensorflow: bool) -> None:
    global _data
    _data = data
    if not tensorflow:
        sys.meta_path.insert(0, _WithoutTensorFlow)
    threading.Thread(target=_end_with_foreman, daemon=True).start()


def _end_with_foreman() -> None:
    foreman = multiprocessing.parent_process()
    assert foreman is not None
    foreman.join()
    os._exit(1)


def _execute(task: Task) -> bytes | Failure | None:
    try:
        return execute(task, _data)
    except _NeedsTensorFlow:
        return None
