"""Run a search on this machine, with no service."""

import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

from engplvm.data import TrainingData
from engplvm.runtime.crews import LOST, Crew, Events, hire, keep_spare, take_spare
from engplvm.runtime.foreman import Report, Shift
from engplvm.runtime.records import Record
from engplvm.runtime.search import Search, SearchFailed
from engplvm.runtime.tasks import Failure, Task, execute

Finished = Generator[tuple[str, bytes | Failure], None, None]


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
    with closing(finished):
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
    with closing(_Pool(Shift(data, workers))) as pool:
        while search.outcome is None:
            queue.extendleft(reversed(pool.take_postponed()))
            while pool.has_room and (task := _next_task(search, queue)):
                pool.submit(task)
            if ended := pool.wait():
                yield ended


class _Pool:
    """While TensorFlow is being imported, the tasks that need none run on a light crew."""

    def __init__(self, shift: Shift) -> None:
        self._shift, self._events = shift, Events()
        self._running: dict[str, tuple[Task, Crew]] = {}
        self._postponed: list[Task] = []
        self._heavy_functions: set[str] = set()
        self._light: Crew | None = None
        self._full: Crew | None = None
        if spare := take_spare():
            self._employ_full(spare)

    @property
    def has_room(self) -> bool:
        importing = self._full is not None and not self._full.ready  # which takes a core
        return len(self._running) + importing < self._shift.workers

    def submit(self, task: Task) -> None:
        if self._full and self._full.ready:
            crew = self._full
        elif task.function in self._heavy_functions:
            return self._postponed.append(task)
        else:
            crew = self._light = self._light or self._employ(hire(tensorflow=False))
        self._running[task.key] = task, crew
        crew.run(task)

    def take_postponed(self) -> list[Task]:
        """The tasks that waited for TensorFlow, once it is there."""
        if not (self._full and self._full.ready):
            return []
        if self._light and not self._is_busy(self._light):
            self._light.dismiss()
            self._light = None
        postponed, self._postponed = self._postponed, []
        return postponed

    def wait(self) -> tuple[str, bytes | Failure] | None:
        """For the next event. Returns a task's key and result, if that is what came."""
        event = self._events.get()
        if event == LOST:
            raise SearchFailed(
                "A worker process was killed, perhaps for lack of memory. Try fewer workers."
            )
        if isinstance(event, Report):
            task, _ = self._running.pop(event.key)
            if event.result is not None:
                return event.key, event.result
            self._heavy_functions.add(task.function)
            self._postponed.append(task)
            if not self._full:
                self._employ_full(hire(tensorflow=True))
        return None

    def close(self) -> None:
        if self._light:
            self._light.dismiss()
        if self._full and self._is_busy(self._full):
            self._full.dismiss()
        elif self._full:
            self._full.finish()
            keep_spare(self._full)

    def _employ_full(self, crew: Crew) -> None:
        self._full, twin, crew.twin = self._employ(crew), crew.twin, None
        if twin and twin.alive and not self._light:
            self._light = self._employ(twin)
        elif twin:
            twin.dismiss()

    def _employ(self, crew: Crew) -> Crew:
        crew.begin(self._shift, self._events)
        return crew

    def _is_busy(self, crew: Crew) -> bool:
        return any(runner is crew for _, runner in self._running.values())
