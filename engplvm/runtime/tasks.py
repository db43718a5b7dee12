"""Tasks: pure functions of (data, arguments) that any worker can run."""

import functools
import hashlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from threadpoolctl import ThreadpoolController

from engplvm.data import TrainingData
from engplvm.runtime import records


@dataclass(frozen=True)
class Task:
    key: str  # a digest of the function and arguments: on the same data, one key has one result
    label: str  # for people
    function: str  # "module:name", so that planning a task imports nothing heavy
    arguments: bytes
    essential: bool  # still runs once the time limit has passed


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a task that raised, kept killing its worker, or was skipped."""

    message: str


def make_task(function: str, label: str, *, essential: bool = False, **arguments: Any) -> Task:
    """A call of `function(data, **arguments)`, which returns a record."""
    packed = records.dumps(arguments)
    key = hashlib.sha256(function.encode() + packed).hexdigest()[:32]
    return Task(key, label, function, packed, essential)


def seed_for(seed: int, *identity: object) -> int:
    """A seed that depends on what a task is, and not on when or where it runs."""
    return int.from_bytes(hashlib.sha256(repr((seed, *identity)).encode()).digest()[:4])


def execute(task: Task, data: TrainingData) -> bytes | Failure:
    """Run a task on one thread, since BLAS sums in another order on several."""
    try:
        function, thread_pools = _resolve(task.function)
        with thread_pools.limit(limits=1):
            return records.dumps(function(data, **records.loads(task.arguments)))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def warm_up() -> None:
    """Pay for the imports before the first task arrives."""
    _resolve("engplvm.ensemble.member_tasks:train_member")


@functools.cache
def _resolve(name: str) -> tuple[Callable[..., records.Record], ThreadpoolController]:
    return pkgutil.resolve_name(name), ThreadpoolController()
