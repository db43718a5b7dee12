"""Run a search on this machine, with no service."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor

from engplvm.data import TrainingData
from engplvm.runtime.records import Record
from engplvm.runtime.search import Search, SearchFailed
from engplvm.runtime.tasks import Failure, Task, execute

Finished = Iterator[tuple[str, bytes | Failure]]

_worker_data: TrainingData


def run_search(
    search: Search,
    data: TrainingData,
    *,
    workers: int = 1,
    time_limit: float | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Record:
    """The search's outcome. One worker means this process."""
    started = time.monotonic()
    finished = _in_process(search, data) if workers == 1 else _in_pool(search, data, workers)
    for key, result in finished:
        search.tell(key, result)
        if time_limit is not None and time.monotonic() - started > time_limit:
            search.wrap_up()
        if on_progress:
            on_progress(*search.progress())
    assert search.outcome is not None
    return search.outcome


def _next_task(search: Search, queue: deque[Task]) -> Task | None:
    queue.extend(search.ask())
    while queue:
        task = queue.popleft()
        if task.essential or not search.status.out_of_time:
            return task
    return None


def _in_process(search: Search, data: TrainingData) -> Finished:
    queue: deque[Task] = deque()
    while task := _next_task(search, queue):
        yield task.key, execute(task, data)


def _in_pool(search: Search, data: TrainingData, workers: int) -> Finished:
    queue: deque[Task] = deque()
    running: dict[Future[bytes | Failure], str] = {}
    pool = ProcessPoolExecutor(workers, initializer=_keep_data, initargs=(data,))
    try:
        while search.outcome is None:
            while len(running) < workers and (task := _next_task(search, queue)):
                running[pool.submit(_execute_on_kept_data, task)] = task.key
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenProcessPool:
        raise SearchFailed(
            "A worker process was killed, perhaps for lack of memory. Try fewer workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _keep_data(data: TrainingData) -> None:
    global _worker_data
    _worker_data = data
    # Loky would take the import of TensorFlow for a leak, and restart the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _execute_on_kept_data(task: Task) -> bytes | Failure:
    return execute(task, _worker_data)
