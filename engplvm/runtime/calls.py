"""The steps that plans are written with. Their arguments and results are checked by mypy.

    fit = yield from call(train_member, "train a member")(kernel="rbf", dim=2)

A task's function stands at the top of a module, takes the job's data first, and annotates every
argument and its result, since those types say how its records are restored.
"""

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from engplvm.data import TrainingData
from engplvm.runtime import records
from engplvm.runtime.search import Plan, SearchFailed
from engplvm.runtime.tasks import Failure, Parcel, annotations, task_for

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Other = TypeVar("Other")


def call(
    function: Callable[Concatenate[TrainingData, Arguments], Result],
    label: str,
    *,
    essential: bool = False,
) -> Callable[Arguments, Plan[Result | Failure]]:
    """Run a function as a task. An essential one still runs once the time limit has passed."""

    def plan(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Plan[Result | Failure]:
        [result] = yield [task_for(function, label, essential, args, kwargs)]
        if isinstance(result, Failure):
            return result
        return records.restore(result, annotations(function)["return"])

    return plan


def need(
    function: Callable[Concatenate[TrainingData, Arguments], Result], label: str
) -> Callable[Arguments, Plan[Result]]:
    """Run a task that the job cannot do without."""

    def plan(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Plan[Result]:
        result = yield from call(function, label, essential=True)(*args, **kwargs)
        if isinstance(result, Failure):
            raise SearchFailed(f"Could not {label}. {result.message}")
        return result

    return plan


def shared(value: Result) -> Result:
    """A stand-in for a large argument that many tasks take. It is good for nothing else."""
    return cast(Result, Parcel.of(value))


def gather(plans: Iterable[Plan[Result]]) -> Plan[list[Result]]:
    """Run plans side by side. Their results come in the order given."""
    return (yield list(plans))


def both(first: Plan[Result], second: Plan[Other]) -> Plan[tuple[Result, Other]]:
    results: list[Any] = yield [first, second]
    return results[0], results[1]
