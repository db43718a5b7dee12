"""Kernel names: a sum of products of base kernels, such as "rbf*periodic+linear"."""

# Classes are named, not imported, so that checking a spec loads no numerical library.
BASE_KERNELS = {
    "rbf": "engplvm.gplvm.kernels.rbf:Rbf",
    "matern52": "engplvm.gplvm.kernels.matern:Matern52",
    "matern32": "engplvm.gplvm.kernels.matern:Matern32",
    "exponential": "engplvm.gplvm.kernels.matern:Exponential",
    "rational_quadratic": "engplvm.gplvm.kernels.rational_quadratic:RationalQuadratic",
    "periodic": "engplvm.gplvm.kernels.periodic:Periodic",
    "linear": "engplvm.gplvm.kernels.linear:Linear",
}
MAX_PARTS = 4

_ALIASES = {"exponentiated_quadratic": "rbf", "squared_exponential": "rbf"}


def parse_name(name: str) -> list[list[str]]:
    """The terms of the sum, each a list of factors."""
    terms = [[_base_name(factor) for factor in term.split("*")] for term in name.split("+")]
    if sum(map(len, terms)) > MAX_PARTS:
        raise ValueError(f'Kernel "{name}" has more than {MAX_PARTS} parts')
    return terms


def canonical_name(name: str) -> str:
    return "+".join("*".join(term) for term in parse_name(name))


def _base_name(text: str) -> str:
    name = "_".join(text.lower().split())
    name = _ALIASES.get(name, name)
    if name not in BASE_KERNELS:
        raise ValueError(f'Unknown kernel "{text}". Choose from {", ".join(BASE_KERNELS)}')
    return name
