"""Job specs. Unknown fields are refused."""

from typing import Annotated, Any

from pydantic import Discriminator, Tag, TypeAdapter, ValidationError

from engplvm.errors import InputError
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.specs.mcmc import McmcSpec


def _kind(spec: Any) -> Any:
    return spec.get("kind", "ensemble") if isinstance(spec, dict) else getattr(spec, "kind", None)


BY_KIND = Discriminator(
    _kind,
    custom_error_type="unknown_kind",
    custom_error_message='A spec is an object whose "kind" is "ensemble" or "gp_mcmc"',
)
Spec = Annotated[
    Annotated[EnsembleSpec, Tag("ensemble")] | Annotated[McmcSpec, Tag("gp_mcmc")], BY_KIND
]
_ADAPTER: TypeAdapter[Spec] = TypeAdapter(Spec)


def parse_spec(fields: Any) -> Spec:
    try:
        return _ADAPTER.validate_python(fields)
    except ValidationError as error:
        causes = [
            f"{'.'.join(map(str, cause['loc'][1:])) or 'spec'}: {cause['msg']}."
            for cause in error.errors()
        ]
        raise InputError(" ".join(causes)) from None
