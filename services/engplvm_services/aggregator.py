"""The aggregator: one thread that drives every job's search and shares the workers among them."""

import importlib
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from engplvm.errors import InputError
from engplvm.runtime.records import Record
from engplvm.runtime.search import SearchFailed
from engplvm_services import metrics
from engplvm_services.active_job import ActiveJob
from engplvm_services.cluster import Connected, Disconnected
from engplvm_services.errors import Damaged, StorageFailed
from engplvm_services.store.database import Store, now
from engplvm_workers import messages

logger = logging.getLogger(__name__)

# Jobs beyond these wait their turn. A small job still fits in beside large ones.
_MAX_ACTIVE_JOBS = 64
_MAX_ACTIVE_BYTES = 2**30
_SMALL_JOB_BYTES = 2**23
_TICK_SECONDS = 0.25


@dataclass(frozen=True)
class _Submitted:
    job_id: str


@dataclass(frozen=True)
class _Cancel:
    job_id: str
    done: Future[None] = field(default_factory=Future)


class Aggregator:
    """The public methods may be called from any thread."""

    def __init__(
        self, store: Store, on_success: Callable[[ActiveJob], None], *, warm_start: bool
    ) -> None:
        self._on_success = on_success
        self._store = store
        self._warm_start = warm_start
        self._events: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._waiting = store.active_jobs()
        self._active: dict[str, ActiveJob] = {}
        self._unrecorded: dict[str, Record] = {}  # endings that the disk has not taken yet
        self._send: Callable[[object], None] = lambda message: None
        self._shared: dict[str, set[str]] = {}  # by job whose rows the driver has: its parcels
        self._slots = self._busy = 0
        self._demand: messages.Demand | None = None
        self._stopping = False
        self.thread = threading.Thread(target=self._run, name="aggregator", daemon=True)

    def post(self, event: object) -> None:
        self._events.put(event)

    def submit(self, job_id: str) -> None:
        self.post(_Submitted(job_id))

    def cancel(self, job_id: str) -> None:
        """Returns once the job has ended, one way or another."""
        self.post(cancel := _Cancel(job_id))
        cancel.done.result()

    def stop(self) -> None:
        self._stopping = True
        self.post(None)
        self.thread.join()

    def live_fields(self, job_id: str) -> Record:
        """What is known of a job beyond its row in the store. Ask before reading that row."""
        job = self._active.get(job_id)
        return self._unrecorded.get(job_id) or (job.progress if job else {})

    def queue_lengths(self) -> dict[str, int]:
        active = list(self._active.values())
        return {
            "jobs": len(self._waiting) + len(active),
            "ready_tasks": sum(len(job.ready) for job in active),
            "running_tasks": self._busy,
        }

    def _run(self) -> None:
        if self._warm_start:
            importlib.import_module("engplvm.ensemble.plan")  # or the first job would wait for it
        self._admit()
        next_tick = 0.0
        while not self._stopping:
            began = time.thread_time()
            with suppress(queue.Empty):
                self._handle(self._events.get(timeout=_TICK_SECONDS))
            if time.monotonic() > next_tick:
                next_tick = time.monotonic() + _TICK_SECONDS
                self._record_endings()
                self._admit()
                self._enforce_time_limits()
            self._dispatch()
            metrics.AGGREGATOR_SECONDS.inc(time.thread_time() - began)

    def _handle(self, event: object) -> None:
        match event:
            case _Submitted(job_id):
                self._waiting.append(job_id)
                self._admit()
            case _Cancel(job_id, done):
                if job_id in self._active or job_id in self._waiting:
                    self._end(job_id, "cancelled")
                done.set_result(None)
            case messages.Finished(job_id, key, result):
                if job := self._owner(job_id, key):
                    with self._advancing(job_id):
                        job.finish_task(key, result)
            case messages.Interrupted(job_id, key, suspect):
                if job := self._owner(job_id, key):
                    with self._advancing(job_id):
                        job.interrupt_task(key, suspect=suspect)
            case messages.Capacity(slots):
                self._slots = slots
            case messages.CannotStart(cause):
                for job_id in list(self._active):
                    self._end(job_id, "failed", cause)
            case Connected(send):
                self._send, self._demand = send, None
                if self._warm_start and not self._active:
                    send(messages.Demand(1, warm=True))
            case Disconnected():
                self._slots = self._busy = 0
                self._shared.clear()
                for job in self._active.values():
                    for key in reversed(list(job.running)):
                        job.interrupt_task(key, suspect=False)

    def _owner(self, job_id: str, key: str) -> ActiveJob | None:
        """A task has left its worker. Returns its job, if that still wants it."""
        self._busy -= 1
        job = self._active.get(job_id)
        return job if job and key in job.running else None

    def _admit(self) -> None:
        for job_id in list(self._waiting):
            if len(self._active) >= _MAX_ACTIVE_JOBS:
                return
            with self._advancing(job_id):
                size = self._store.job_files(job_id).data.path.stat().st_size
                held = sum(job.size for job in self._active.values())
                if size <= _SMALL_JOB_BYTES or not held or held + size <= _MAX_ACTIVE_BYTES:
                    level = min((job.seconds_used for job in self._active.values()), default=0)
                    self._active[job_id] = ActiveJob(self._store, job_id, level)
                    self._waiting.remove(job_id)

    def _enforce_time_limits(self) -> None:
        for job in list(self._active.values()):
            if time.time() > job.deadline:
                with self._advancing(job.id):
                    for key in job.wrap_up():
                        self._send(messages.Abort(job.id, key))

    def _dispatch(self) -> None:
        """A free worker goes to the job that holds the fewest, then to the one that used least."""
        while self._busy < self._slots and (able := [j for j in self._active.values() if j.ready]):
            job = min(able, key=lambda job: (len(job.running), job.seconds_used))
            with self._advancing(job.id):
                if job.id not in self._shared:
                    self._send(messages.Share(job.id, job.files.data.read_bytes))
                task, sent = job.next_task(), self._shared.setdefault(job.id, set())
                self._send(messages.Run(job.id, task.without(sent)))
                sent.update(parcel.digest for parcel in task.parcels.values())
                self._busy += 1
        jobs = self._active.values()
        demand = messages.Demand(
            sum(len(job.ready) + len(job.running) for job in jobs),
            warm=self._warm_start and not jobs,
        )
        if demand != self._demand:
            self._send(demand)
            self._demand = demand

    @contextmanager
    def _advancing(self, job_id: str) -> Iterator[None]:
        """End the job if this step finishes it or goes wrong. Other jobs carry on."""
        try:
            yield
            if (job := self._active.get(job_id)) and job.finished:
                answer = job.save_outcome()
                self._on_success(job)
                self._end(job_id, "succeeded", answer=answer)
        except (SearchFailed, InputError, StorageFailed, Damaged) as error:
            self._end(job_id, "failed", str(error))
        except Exception as error:
            logger.exception("A job broke", extra={"job": job_id})
            self._end(job_id, "failed", f"Internal error. {type(error).__name__}: {error}")

    def _end(
        self, job_id: str, state: str, error: str | None = None, answer: Record | None = None
    ) -> None:
        ending = {"state": state, "error": error, "answer": answer, "finished_at": now()}
        if job := self._active.get(job_id):
            ending |= {name: job.progress[name] for name in ("done", "total", "reused_tasks")}
            for key in job.running:
                self._send(messages.Abort(job_id, key))
            self._send(messages.Forget(job_id))
            self._shared.pop(job_id, None)
        self._unrecorded[job_id] = ending
        self._active.pop(job_id, None)
        with suppress(ValueError):
            self._waiting.remove(job_id)
        self._record_endings()
        metrics.JOBS_ENDED.labels(state).inc()
        logger.info("Job ended", extra={"job": job_id, "state": state, "error": error})

    def _record_endings(self) -> None:
        with suppress(StorageFailed, Damaged):
            for job_id, ending in list(self._unrecorded.items()):
                self._store.update_job(job_id, **ending)
                del self._unrecorded[job_id]
