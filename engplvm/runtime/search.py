"""Ask and tell: a search hands out tasks and takes their results, whatever runs them.

A job is written as a plan: a generator that yields a list of tasks and other plans, and is sent
their results in the same order once all are in. So no decision depends on which task ended first.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from engplvm.runtime import records
from engplvm.runtime.records import Record
from engplvm.runtime.tasks import Failure, Task

Returned = TypeVar("Returned")
Plan = Generator[Sequence[Any], list[Any], Returned]

SKIPPED = Failure("Not run: the time limit had passed.")


class SearchFailed(RuntimeError):
    """The job cannot give an answer. The message is for the user."""


@dataclass
class Status:
    """What a plan shares with whoever runs it."""

    expected_tasks: dict[str, int] = field(default_factory=dict)  # estimates, by part of the job
    provisional: Record | None = None  # JSON: the posterior so far
    out_of_time: bool = False


@dataclass
class _Step:
    plan: Plan[Any]
    deliver: Callable[[Any], None]
    results: list[Any] = field(default_factory=list)
    missing: int = 0


class Search:
    """Runs a plan. Any method may raise `SearchFailed`. Not safe to share between threads."""

    def __init__(self, make_plan: Callable[[Status], Plan[Record]]) -> None:
        self.status = Status()
        self.outcome: Record | None = None  # set when the search is done
        self._waiting: dict[str, tuple[Task, list[tuple[_Step, int]]]] = {}
        self._unasked: list[str] = []
        self._ready = [_Step(make_plan(self.status), self._finish)]
        self._told = 0
        self._advance()

    def ask(self) -> list[Task]:
        """The tasks that became ready since the last call."""
        keys, self._unasked = self._unasked, []
        return [self._waiting[key][0] for key in keys if key in self._waiting]

    def tell(self, key: str, result: bytes | Failure) -> None:
        """Take a task's result. One that nothing waits for is ignored."""
        if key in self._waiting:
            self._told += 1
            self._settle(key, result)
            self._advance()

    def wrap_up(self) -> list[str]:
        """Skip all but essential tasks from now on. Returns the keys no longer needed."""
        self.status.out_of_time = True
        dropped = [key for key, (task, _) in self._waiting.items() if not task.essential]
        for key in dropped:
            self._settle(key, SKIPPED)
        self._advance()
        return dropped

    def progress(self) -> tuple[int, int]:
        """Tasks done, and an estimate of their total that is exact at the end."""
        if self.outcome is not None:
            return self._told, self._told
        expected = sum(self.status.expected_tasks.values())
        return self._told, max(expected, self._told + len(self._waiting))

    def _finish(self, outcome: Record) -> None:
        self.outcome = outcome

    def _settle(self, key: str, result: bytes | Failure) -> None:
        for step, slot in self._waiting.pop(key)[1]:
            self._fill(step, slot, records.loads(result) if isinstance(result, bytes) else result)

    def _fill(self, step: _Step, slot: int, result: Any) -> None:
        step.results[slot] = result
        step.missing -= 1
        if not step.missing:
            self._ready.append(step)

    def _advance(self) -> None:
        while self._ready:
            step = self._ready.pop(0)
            try:
                wanted = step.plan.send(step.results) if step.results else next(step.plan)
                while not wanted:
                    wanted = step.plan.send([])
            except StopIteration as stop:
                step.deliver(stop.value)
                continue
            step.results, step.missing = [None] * len(wanted), len(wanted)
            for slot, item in enumerate(wanted):
                self._launch(step, slot, item)

    def _launch(self, step: _Step, slot: int, item: Task | Plan[Any]) -> None:
        if not isinstance(item, Task):
            self._ready.append(_Step(item, lambda result: self._fill(step, slot, result)))
        elif self.status.out_of_time and not item.essential:
            self._fill(step, slot, SKIPPED)
        elif item.key in self._waiting:
            self._waiting[item.key][1].append((step, slot))
        else:
            self._waiting[item.key] = (item, [(step, slot)])
            self._unasked.append(item.key)


def require(task: Task) -> Plan[Record]:
    """Run one task that the job cannot do without."""
    [result] = yield [task]
    if isinstance(result, Failure):
        raise SearchFailed(f"Could not {task.label}. {result.message}")
    return result
