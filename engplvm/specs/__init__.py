"""Job specs. Unknown fields are refused."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Discriminator, Tag, TypeAdapter, ValidationError

from engplvm.errors import InputError
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.specs.mcmc import McmcSpec
from engplvm.wording import quoted

_MAX_ENTRIES = 1_000
_MAX_COLUMN_ENTRIES = 100_000
_BY_COLUMN = ("ignore", "include", "covariates", "column_types", "missing_codes")
_SHOWN_CAUSES = 10


def _kind(spec: Any) -> Any:
    return spec.get("kind", "ensemble") if isinstance(spec, dict) else getattr(spec, "kind", None)


def _refuse_huge(spec: Any) -> Any:
    """Before validation, which takes long to find fault with each of a million entries."""
    if isinstance(spec, dict):
        for name, value in spec.items():
            limit = _MAX_COLUMN_ENTRIES if name in _BY_COLUMN else _MAX_ENTRIES
            if _entries(value) > limit:
                raise ValueError(
                    f"{quoted(name)} has more than {limit:,} entries, which is the limit"
                )
    return spec


def _entries(value: Any) -> int:
    """Of a list or an object, and of those that it holds."""
    if not isinstance(value, dict | list):
        return 0
    items = value.values() if isinstance(value, dict) else value
    return len(value) + sum(len(item) for item in items if isinstance(item, dict | list))


NOT_HUGE = BeforeValidator(_refuse_huge)
BY_KIND = Discriminator(
    _kind,
    custom_error_type="unknown_kind",
    custom_error_message='A spec is an object whose "kind" is "ensemble" or "gp_mcmc"',
)
Spec = Annotated[
    Annotated[EnsembleSpec, Tag("ensemble")] | Annotated[McmcSpec, Tag("gp_mcmc")],
    BY_KIND,
    NOT_HUGE,
]
_ADAPTER: TypeAdapter[Spec] = TypeAdapter(Spec)


def parse_spec(fields: Any) -> Spec:
    try:
        return _ADAPTER.validate_python(fields)
    except ValidationError as error:
        causes = [
            f"{'.'.join(map(str, cause['loc'][1:])) or 'spec'}: {cause['msg']}."
            for cause in error.errors()[:_SHOWN_CAUSES]
        ]
        raise InputError(" ".join(causes)) from None
