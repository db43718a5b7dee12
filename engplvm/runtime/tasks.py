"""Tasks: pure functions of (data, arguments) that any worker can run."""

import functools
import hashlib
import inspect
import pkgutil
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from threadpoolctl import ThreadpoolController

from engplvm.data import TrainingData
from engplvm.runtime import records

# Raise it whenever a task may give another result for the same arguments. It is part of every key,
# so a job that restarts or extends another never takes a result from an earlier method.
METHOD_VERSION = 2


@dataclass(frozen=True)
class Task:
    key: str  # a digest of the method, function and arguments: on one table, it has one result
    label: str  # for people
    function: str  # "module:name"
    arguments: bytes
    essential: bool  # still runs once the time limit has passed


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
    name, packed = f"{function.__module__}:{function.__name__}", records.dumps(dict(arguments))
    key = hashlib.sha256(f"{METHOD_VERSION} {name}".encode() + packed).hexdigest()[:32]
    return Task(key, label, name, packed, essential)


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
        with thread_pools.limit(limits=1):
            return records.dumps(function(data, **arguments))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


@functools.cache
def _resolve(name: str) -> tuple[Callable[..., Any], ThreadpoolController]:
    return pkgutil.resolve_name(name), ThreadpoolController()
