"""The spec of a job that extends another."""

from collections import Counter
from typing import Any

from engplvm.errors import InputError
from engplvm.records import Record
from engplvm.specs import Spec, parse_spec

_FIXED = ("dataset_id", "label", "id_column", "scaling")


def extended_spec(given: Spec, parent: Record, dims_tried: list[int]) -> Spec:
    """The parent's spec with the given fields over it. Kernels, dims and starts only grow."""
    if parent["kind"] != "ensemble":
        raise InputError(f'Only an ensemble can be extended, and that job is "{parent["kind"]}".')
    changes = given.model_dump(mode="json", exclude_unset=True)
    for name in _FIXED:
        if changes.get(name, parent[name]) != parent[name]:
            raise data_changed(f'"{name}"')
    if "kernels" in changes:
        changes["kernels"] = list(dict.fromkeys(parent["kernels"] + changes["kernels"]))
    if changes.get("dims"):
        changes["dims"] = sorted({*(parent["dims"] or dims_tried), *changes["dims"]})
    if "starts" in changes:
        changes["starts"] = _grown_starts(parent["starts"], changes["starts"])
    if changes.get("members") and parent["members"]:
        changes["members"] = max(changes["members"], parent["members"])
    return parse_spec(parent | changes)


def data_changed(what: str) -> InputError:
    return InputError(
        f"A job that extends another learns from the same data, so {what} cannot change. "
        'Leave that as it was, or submit a new job without "extends".'
    )


def _grown_starts(old: Any, new: Any) -> Any:
    if isinstance(old, list) and isinstance(new, list):
        return old + list((Counter(new) - Counter(old)).elements())
    if isinstance(old, int) and isinstance(new, int):
        return max(old, new)
    return new
