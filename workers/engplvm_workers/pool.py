"""A pool of actors that follows the demand for it and the size of the cluster."""

import functools
import logging
import math
import textwrap
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.autoscaler.sdk import request_resources
from ray.core.generated.gcs_pb2 import ActorTableData  # type: ignore[attr-defined]
from ray.exceptions import ActorUnavailableError, OutOfMemoryError, RayError

from engplvm.data import TrainingData
from engplvm.runtime import records
from engplvm.runtime.tasks import Failure, Task
from engplvm_workers import messages
from engplvm_workers.actor import Worker
from engplvm_workers.restarts import Restarts

logger = logging.getLogger(__name__)

_ABORT_GRACE_SECONDS = 2  # most tasks end sooner than a new actor starts
_FIRST_ACTORS = 4  # a job's first stage may be one task: start actors for its second meanwhile
_ROWS = "rows"


@dataclass(eq=False)
class Actor:
    handle: Any
    node_id: str | None = None  # known once it has started
    pid: int | None = None
    run: messages.Run | None = None
    kill_at: float = math.inf
    started_at: float = field(default_factory=time.monotonic)
    jobs: set[str] = field(default_factory=set)  # whose data it holds
    has_worked: bool = False

    def describe(self) -> messages.ActorState:
        if self.run is None:
            return messages.ActorState(
                "idle" if self.pid else "starting", self.node_id, self.pid, None, None, None
            )
        task = self.run.task
        return messages.ActorState(
            "busy", self.node_id, self.pid, self.run.job_id, task.label, task.key
        )


@dataclass(frozen=True)
class Returned:
    """A call on an actor has ended, well or badly."""

    actor: Actor
    call: Future[Any]


class Pool:
    """Used from one thread, to which `post` brings events. `send` reaches the service."""

    def __init__(
        self,
        send: Callable[[object], None],
        post: Callable[[Returned], None],
        max_actors: int | None,
        idle_seconds: float,
    ) -> None:
        self._send, self._post = send, post
        self._max_actors = max_actors or 10**6
        self._idle_seconds = idle_seconds
        self._worker_class: Any = ray.remote(num_cpus=1)(Worker)
        self._actors: list[Actor] = []
        self._queue: deque[messages.Run] = deque()
        # By job: its rows, and its tasks' parcels by their digests.
        self._shared: dict[str, dict[str, ray.ObjectRef | Failure]] = {}
        self._restarts = Restarts()
        self._nodes = _live_nodes()
        self._demand = messages.Demand(0, warm=False)
        self._peak, self._peak_until = 0, 0.0
        self._requested = -1
        self._slots = 0

    def handle(self, event: object) -> None:
        match event:
            case messages.Share(job_id, read):
                self._shared[job_id] = {_ROWS: _share(lambda: records.read(read(), TrainingData))}
            case messages.Forget(job_id):
                self._forget(job_id)
            case messages.Run(job_id, task):
                self._accept(job_id, task)
            case messages.Abort(job_id, key):
                self._abort(job_id, key)
            case messages.Demand():
                self._demand = event
                self._resize()
            case Returned(actor, call) if actor in self._actors:
                self._on_return(actor, call)
        self._assign()

    def tick(self) -> None:
        nodes = _live_nodes()
        if {*nodes} != {*self._nodes}:  # deaths so far may have been those of a node
            self._restarts.reset()
        self._nodes = nodes
        for actor in list(self._actors):
            if time.monotonic() > actor.kill_at:
                self._remove(actor)
            elif _died_idle(actor):
                self._lose(actor, "It was killed while idle, perhaps for lack of memory.")
        self._resize()
        self._assign()
        wanted = min(self._demand.tasks, self._max_actors)
        if wanted != self._requested:
            request_resources(num_cpus=wanted)
            self._requested = wanted
        self._send(messages.ClusterState(self._nodes, [a.describe() for a in self._actors]))

    def _accept(self, job_id: str, task: Task) -> None:
        shared = self._shared[job_id]
        for parcel in task.parcels.values():
            if parcel.content:
                shared[parcel.digest] = _share(functools.partial(bytes, parcel.content))
        run = messages.Run(job_id, task.without(shared))
        if failures := [each for each in self._needs(run) if isinstance(each, Failure)]:
            self._send(messages.Finished(job_id, task.key, failures[0]))
        else:
            self._queue.append(run)

    def _needs(self, run: messages.Run) -> list[ray.ObjectRef | Failure]:
        names = [_ROWS, *(parcel.digest for parcel in run.task.parcels.values())]
        return [self._shared[run.job_id][name] for name in names]

    def _resize(self) -> None:
        """Keep as many actors as were wanted at any time in the last idle period."""
        now = time.monotonic()
        wanted = max(self._demand.tasks, _FIRST_ACTORS) if self._demand.tasks else 0
        wanted = min(wanted, self._max_actors)
        cpus = sum(node.cpus for node in self._nodes)
        if wanted >= min(self._peak, cpus) or now > self._peak_until:
            self._peak, self._peak_until = wanted, now + self._idle_seconds
        target = min(self._peak, cpus)
        while len(self._actors) < target and not self._restarts.paused:
            actor = Actor(self._worker_class.remote())
            self._actors.append(actor)
            self._await(actor, actor.handle.prepare.remote(self._demand.warm))
        if (surplus := len(self._actors) - target) > 0:
            free = [actor for actor in self._actors if actor.run is None]
            for actor in sorted(free, key=lambda actor: actor.pid is not None)[:surplus]:
                self._remove(actor)

    def _assign(self) -> None:
        for actor in list(self._actors) if self._queue else []:
            if self._queue and actor.pid and actor.run is None:
                if _died_idle(actor):
                    continue  # until the next tick removes it
                run = actor.run = self._queue.popleft()
                shared = self._needs(run)
                actor.jobs.add(run.job_id)
                actor.has_worked = True
                self._await(actor, actor.handle.run.remote(run.job_id, shared, run.task))
        slots = sum(actor.pid is not None for actor in self._actors)
        if slots != self._slots:
            self._slots = slots
            self._send(messages.Capacity(slots))

    def _await(self, actor: Actor, call: ray.ObjectRef) -> None:
        call.future().add_done_callback(lambda ended: self._post(Returned(actor, ended)))

    def _on_return(self, actor: Actor, call: Future[Any]) -> None:
        if error := call.exception():
            # Ray calls an actor unavailable, not dead, while it has no word from the actor's node.
            node_lives = not isinstance(error, ActorUnavailableError) and any(
                node.id == actor.node_id for node in _live_nodes()
            )
            self._lose(actor, _cause(error), suspect=node_lives)
        elif actor.run is None:
            actor.node_id, actor.pid = call.result()
        else:
            self._send(messages.Finished(actor.run.job_id, actor.run.task.key, call.result()))
            actor.run, actor.kill_at = None, math.inf
            self._restarts.reset()

    def _forget(self, job_id: str) -> None:
        self._shared.pop(job_id, None)
        for actor in self._actors:
            if job_id in actor.jobs:
                actor.jobs.remove(job_id)
                actor.handle.forget.remote(job_id)

    def _lose(self, actor: Actor, cause: str, *, suspect: bool = False) -> None:
        logger.warning("An actor was lost", extra={"pid": actor.pid, "cause": cause})
        self._remove(actor, suspect=suspect)
        if not actor.has_worked:
            self._restarts.fail(actor.started_at)
            if self._restarts.hopeless and not any(other.pid for other in self._actors):
                self._send(messages.CannotStart(f"Workers keep dying as they start. {cause}"))

    def _abort(self, job_id: str, key: str) -> None:
        for run in list(self._queue):
            if (run.job_id, run.task.key) == (job_id, key):
                self._queue.remove(run)
                self._send(messages.Interrupted(job_id, key, suspect=False))
        for actor in self._actors:
            if actor.run and (actor.run.job_id, actor.run.task.key) == (job_id, key):
                actor.kill_at = time.monotonic() + _ABORT_GRACE_SECONDS

    def _remove(self, actor: Actor, *, suspect: bool = False) -> None:
        self._actors.remove(actor)
        ray.kill(actor.handle)
        if actor.run:
            self._send(messages.Interrupted(actor.run.job_id, actor.run.task.key, suspect))


def withdraw_demand() -> None:
    """A request to the autoscaler outlives its driver, and would keep its nodes running."""
    with suppress(Exception):  # Ray has not started, or has gone
        request_resources(num_cpus=0)


def _share(make: Callable[[], object]) -> ray.ObjectRef | Failure:
    """Ray sends it to a node once, where all the actors read the same arrays."""
    try:
        return ray.put(make())
    except (OSError, RayError) as error:
        return Failure(str(error))


def _cause(error: BaseException) -> str:
    if isinstance(error, OutOfMemoryError) or "low on memory" in str(error):
        return (
            "Ray killed it because its machine is low on memory. Free some, or use fewer workers."
        )
    return textwrap.shorten(str(error), 500)


def _died_idle(actor: Actor) -> bool:
    """A call would only fail, and its task would be blamed."""
    idle = actor.pid is not None and actor.run is None
    return idle and actor.handle._get_local_state() == ActorTableData.DEAD


def _live_nodes() -> list[messages.NodeState]:
    return [
        messages.NodeState(
            node["NodeID"],
            node["NodeManagerAddress"],
            int(node["Resources"].get("CPU", 0)),
            int(node["Resources"].get("memory", 0)),
        )
        for node in ray.nodes()
        if node["Alive"]
    ]
