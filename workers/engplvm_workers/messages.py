"""What the service and the Ray driver tell each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from engplvm.runtime.tasks import Failure, Task

# To the driver


@dataclass(frozen=True)
class Share:
    job_id: str
    read: Callable[[], bytes]  # a `TrainingData` record, which is too large to send


@dataclass(frozen=True)
class Forget:
    job_id: str


@dataclass(frozen=True)
class Run:
    job_id: str
    task: Task


@dataclass(frozen=True)
class Abort:
    job_id: str
    key: str


@dataclass(frozen=True)
class Demand:
    tasks: int  # running or ready to run
    warm: bool  # whether a new actor should import TensorFlow before it takes a task


# From the driver, which answers each `Run` with one `Finished` or one `Interrupted`


@dataclass(frozen=True)
class Finished:
    job_id: str
    key: str
    result: bytes | Failure


@dataclass(frozen=True)
class Interrupted:
    job_id: str
    key: str
    suspect: bool  # its worker died on a live node, so the task may be what killed it


@dataclass(frozen=True)
class CannotStart:
    """Actors keep dying before they have done any work, and no other is left."""

    cause: str


@dataclass(frozen=True)
class NodeState:
    id: str
    address: str
    cpus: int
    memory: int


@dataclass(frozen=True)
class ActorState:
    state: Literal["starting", "idle", "busy"]
    node_id: str | None
    pid: int | None
    job_id: str | None
    task: str | None
    task_key: str | None


@dataclass(frozen=True)
class Capacity:
    slots: int  # how many tasks can run at once


@dataclass(frozen=True)
class ClusterState:
    """Sent twice a second, so it also shows that the driver lives."""

    nodes: list[NodeState] = field(default_factory=list)
    actors: list[ActorState] = field(default_factory=list)
