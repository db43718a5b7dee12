"""Tasks: pure functions of (data, arguments) that any worker can run."""

import functools
import hashlib
import inspect
import pkgutil
import typing
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from typing import Any

from threadpoolctl import ThreadpoolController

from engplvm.data import TrainingData
from engplvm.runtime import records

# Raise it whenever a task may give another result for the same arguments. It is part of every key,
# so a job that restarts or extends another never takes a result from an earlier method.
METHOD_VERSION = 3


@dataclass(frozen=True)
class Parcel:
    """A large argument of many tasks, which is packed once and opened once by each worker."""

    digest: str
    content: bytes = field(compare=False, repr=False)  # empty, on its way to one who has it

    @classmethod
    def of(cls, value: object) -> "Parcel":
        content = records.dumps(value)
        return cls(hashlib.sha256(content).hexdigest()[:32], content)


@dataclass(frozen=True)
class Task:
    key: str  # a digest of the method, function and arguments: on one table, it has one result
    label: str  # for people
    function: str  # "module:name"
    arguments: bytes
    essential: bool  # still runs once the time limit has passed
    parcels: dict[str, Parcel] = field(default_factory=dict)  # the rest of its arguments

    def without(self, digests: Container[str]) -> "Task":
        """With these parcels emptied."""
        emptied = {n: Parcel(p.digest, b"") for n, p in self.parcels.items() if p.digest in digests}
        return replace(self, parcels=self.parcels | emptied)


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a task that raised, kept killing its worker, or was skipped."""

    message: str


def task_for(
    function: Callable[..., Any],
    label: str,
    essential: bool,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Task:
    """A call of `function(data, *args, **kwargs)`. Plans make them through `calls`."""
    _, *arguments = inspect.signature(function).bind(None, *args, **kwargs).arguments.items()
    parcels = {name: value for name, value in arguments if isinstance(value, Parcel)}
    packed = records.dumps({name: value for name, value in arguments if name not in parcels})
    name, digests = f"{function.__module__}:{function.__name__}", [*parcels.items()]
    key = hashlib.sha256(f"{METHOD_VERSION} {name} {digests}".encode() + packed).hexdigest()[:32]
    return Task(key, label, name, packed, essential, parcels)


@functools.cache
def annotations(function: Callable[..., Any]) -> dict[str, Any]:
    return typing.get_type_hints(function)


def seed_for(seed: int, *identity: object) -> int:
    """A seed that depends on what a task is, and not on when or where it runs."""
    return int.from_bytes(hashlib.sha256(repr((seed, *identity)).encode()).digest()[:4])


def execute(task: Task, data: TrainingData) -> bytes | Failure:
    """Run a task on one thread, since BLAS sums in another order on several."""
    try:
        function, thread_pools = _resolve(task.function)
        arguments = {
            name: records.restore(record, annotations(function)[name])
            for name, record in records.loads(task.arguments).items()
        }
        for name, parcel in task.parcels.items():
            arguments[name] = _open(parcel, annotations(function)[name])
        with thread_pools.limit(limits=1):
            return records.dumps(function(data, **arguments))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


@functools.lru_cache(maxsize=2)  # the most that a task has
def _open(parcel: Parcel, kind: Any) -> Any:
    return records.read(parcel.content, kind)


@functools.cache
def _resolve(name: str) -> tuple[Callable[..., Any], ThreadpoolController]:
    return pkgutil.resolve_name(name), ThreadpoolController()
