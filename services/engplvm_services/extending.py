"""The spec of a job that extends another."""

from collections import Counter

from engplvm.errors import InputError
from engplvm.specs import Spec, parse_spec
from engplvm.specs.ensemble import EnsembleSpec

_FIXED = ("dataset_id", "label", "id_column", "scaling")


def extended_spec(given: EnsembleSpec, parent: Spec, dims_tried: list[int]) -> Spec:
    """The parent's spec with the given fields over it. Kernels, dims and starts only grow."""
    if parent.kind != "ensemble":
        raise InputError(f'Only an ensemble can be extended, and that job is "{parent.kind}".')
    inherited = parent.model_dump()
    changes = given.model_dump(exclude_unset=True)
    for name in _FIXED:
        if changes.get(name, inherited[name]) != inherited[name]:
            raise data_changed(f'"{name}"')
    if "kernels" in changes:
        changes["kernels"] = list(dict.fromkeys(parent.kernels + given.kernels))
    if given.dims:
        changes["dims"] = sorted({*(parent.dims or dims_tried), *given.dims})
    if given.starts:
        old, new = parent.start_kinds(), given.start_kinds()
        kinds = old + list((Counter(new) - Counter(old)).elements())
        listed = isinstance(parent.starts, list) or isinstance(given.starts, list)
        changes["starts"] = kinds if listed else len(kinds)
    if given.members and parent.members:
        changes["members"] = max(given.members, parent.members)
    return parse_spec(inherited | changes)


def data_changed(what: str) -> InputError:
    return InputError(
        f"A job that extends another learns from the same data, so {what} cannot change. "
        'Leave that as it was, or submit a new job without "extends".'
    )
