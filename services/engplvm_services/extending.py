"""The spec of a job that extends another."""

from collections import Counter

from engplvm.errors import InputError
from engplvm.runtime.records import Record
from engplvm.specs import Spec, parse_spec
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.wording import listed

_FIXED = ("dataset_id", "label", "target", "time", "size_factor", "scaling")
# These can be spelt in several ways, so they are judged by the data that they give.
_COLUMN_CHOICES = ("id_column", "ignore", "include", "column_types", "covariates")


def extended_spec(given: EnsembleSpec, parent: Spec, result: Record) -> Spec:
    """The parent's spec with the given fields over it. The grid and the repeats only grow.

    The parent's `result`, which is empty if it has none, shows what it chose for itself.
    """
    if parent.kind != "ensemble":
        raise InputError(f'Only an ensemble can be extended, and that job is "{parent.kind}".')
    inherited = parent.model_dump()
    changes = given.model_dump(exclude_unset=True)
    for name in _FIXED:
        if changes.get(name, inherited[name]) != inherited[name]:
            raise _data_changed([name])
    changes |= {name: changes.get(name) or inherited[name] for name in _COLUMN_CHOICES}
    if "kernels" in changes:
        changes["kernels"] = list(dict.fromkeys(parent.kernels + given.kernels))
    if given.dims:
        tried = parent.dims or [cell["dim"] for cell in result.get("cells", [])]
        changes["dims"] = sorted({*tried, *given.dims})
    if given.starts:
        old, new = parent.start_kinds(), given.start_kinds()
        kinds = old + list((Counter(new) - Counter(old)).elements())
        listed = isinstance(parent.starts, list) or isinstance(given.starts, list)
        changes["starts"] = kinds if listed else len(kinds)
    if given.members:
        changes["members"] = max(given.members, parent.members or 0)
    if given.repeats:
        changes["repeats"] = max(given.repeats, parent.repeats or result.get("repeats", 0))
    return parse_spec(inherited | changes)


def check_same_data(spec: Spec, parent: Spec) -> None:
    """For a job whose data differ from its parent's. Only an upgrade of engplvm may cause that."""
    if changed := [n for n in _COLUMN_CHOICES if getattr(spec, n) != getattr(parent, n)]:
        raise _data_changed(changed)


def _data_changed(fields: list[str]) -> InputError:
    return InputError(
        f"A job that extends another learns from the same data, so {listed(fields)} cannot "
        'change. Leave that as it was, or submit a new job without "extends".'
    )
