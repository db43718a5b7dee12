"""One job's search, with each task's result stored and none computed twice."""

import json
import math
import time
from collections import Counter, deque
from contextlib import suppress
from datetime import datetime

from engplvm.data import TrainingData
from engplvm.jobs import start_search
from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.runtime.tasks import Failure, Task
from engplvm.specs import parse_spec
from engplvm_services import metrics
from engplvm_services.errors import Damaged, NotFound
from engplvm_services.store.database import Store, now
from engplvm_services.store.files import JobFiles, read_sealed
from engplvm_services.store.schema import answer_of
from engplvm_services.time_left import EndEstimate

MAX_WORKER_DEATHS = 3


class ActiveJob:
    """Belongs to the aggregator's thread. Other threads read only `progress`."""

    def __init__(self, store: Store, job_id: str, seconds_used: float) -> None:
        row = store.job(job_id)
        self.id = job_id
        self.spec = parse_spec(row["spec"])
        self.files = store.job_files(job_id)
        self.size = self.files.data.path.stat().st_size
        self.ready: deque[Task] = deque()
        self.running: dict[str, tuple[Task, float]] = {}  # with the time of dispatch
        self.seconds_used = seconds_used  # of workers' time, counted from a level shared by all
        self.progress: Record = {}
        self._store = store
        self._started_at: str | None = row["started_at"]
        self._parent = _parent_files(store, row)
        self._reused = 0
        self._deaths: Counter[str] = Counter()
        self._given_up: list[str] = []
        self._first_dispatch: float | None = None
        self._computed = 0
        self._end_estimate = EndEstimate()
        data = records.read(self.files.data.read_bytes(), TrainingData)
        self._search = start_search(self.spec, data)
        self._collect()

    @property
    def finished(self) -> bool:
        return self._search.outcome is not None

    @property
    def deadline(self) -> float:
        """When to wrap up, on the wall clock, since it has to outlive a restart."""
        if self._started_at and self.spec.time_limit and not self._search.status.out_of_time:
            return datetime.fromisoformat(self._started_at).timestamp() + self.spec.time_limit
        return math.inf

    def next_task(self) -> Task:
        if self._started_at is None:
            self._started_at = now()
            self._store.update_job(self.id, state="running", started_at=self._started_at)
        task = self.ready.popleft()
        self.running[task.key] = (task, time.monotonic())
        self._first_dispatch = self._first_dispatch or time.monotonic()
        return task

    def finish_task(self, key: str, result: bytes | Failure) -> None:
        _, dispatched = self.running.pop(key)
        seconds = time.monotonic() - dispatched
        self.seconds_used += seconds
        self._computed += 1
        metrics.TASK_SECONDS.observe(seconds)
        metrics.TASKS.labels("finished" if isinstance(result, bytes) else "failed").inc()
        if isinstance(result, bytes):
            self._store.disk.write_sealed(self.files.task(key), result, durable=False)
        self._search.tell(key, result)
        self._collect()

    def interrupt_task(self, key: str, *, suspect: bool) -> None:
        task, _ = self.running[key]
        self._deaths[key] += suspect
        if self._deaths[key] < MAX_WORKER_DEATHS:
            metrics.TASKS.labels("interrupted").inc()
            del self.running[key]
            self.ready.appendleft(task)
        else:
            self._given_up.append(task.label)
            cause = f"Its worker died {MAX_WORKER_DEATHS} times, perhaps for lack of memory."
            self.finish_task(key, Failure(cause))

    def wrap_up(self) -> list[str]:
        """Go for the best answer so far. Returns the keys of running tasks no longer needed."""
        dropped = set(self._search.wrap_up())
        self.ready = deque(task for task in self.ready if task.key not in dropped)
        abandoned = [key for key in self.running if key in dropped]
        for key in abandoned:
            del self.running[key]
        self._collect()
        return abandoned

    def save_outcome(self) -> Record:
        """Returns what the list of jobs shows of it."""
        assert self._search.outcome is not None
        layout = records.loads(self.files.rows.read_bytes())["layout"]
        result = self._search.outcome["result"] | {"layout": layout}
        if self._given_up:
            message = (
                f"Gave up trying to {' and to '.join(self._given_up)}: the worker died "
                f"{MAX_WORKER_DEATHS} times, perhaps for lack of memory. The answer does without."
            )
            warning = {"code": "task_given_up", "message": message}
            result["warnings"] = [*result.get("warnings", []), warning]
        outcome = self._search.outcome | {"result": result}
        self._store.disk.write(self.files.outcome, records.dumps(outcome))
        self._store.disk.write(self.files.result, json.dumps(result, allow_nan=False).encode())
        return answer_of(result)

    def _collect(self) -> None:
        """Queue the search's new tasks, but answer at once those whose results are known."""
        while tasks := self._search.ask():
            for task in tasks:
                if (result := self._known_result(task.key)) is None:
                    self.ready.append(task)
                else:
                    metrics.TASKS.labels("reused").inc()
                    self._reused += 1
                    self._search.tell(task.key, result)
        done, total = self._search.progress()
        self.progress = {
            "done": done,
            "total": total,
            "reused_tasks": self._reused,
            "provisional": self._search.status.provisional,
            "ends_at": self._expected_end(total - done),
        }

    def _known_result(self, key: str) -> bytes | None:
        result = read_sealed(self.files.task(key))
        if result is None and self._parent and (result := read_sealed(self._parent.task(key))):
            self._store.disk.write_sealed(self.files.task(key), result, durable=False)
        return result

    def _expected_end(self, tasks_left: int) -> float | None:
        if not (self._computed and self._first_dispatch):
            return None
        elapsed = time.monotonic() - self._first_dispatch
        left = self._end_estimate.seconds_left(elapsed, self._computed, tasks_left)
        return None if left is None else min(time.time() + left, self.deadline)


def _parent_files(store: Store, job: Record) -> JobFiles | None:
    """A task's key stands for its result only on the very same data."""
    if parent := job["spec"].get("extends"):
        with suppress(NotFound, Damaged):
            if store.job(parent)["data_digest"] == job["data_digest"]:
                return store.job_files(parent)
    return None
