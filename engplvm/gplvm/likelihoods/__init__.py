"""A likelihood for each type of column. A new one is a file here and a line in `LIKELIHOODS`."""

from engplvm.gplvm.likelihoods.base import Likelihood
from engplvm.gplvm.likelihoods.categorical import Categorical
from engplvm.gplvm.likelihoods.continuous import Continuous, Positive
from engplvm.gplvm.likelihoods.count import Count
from engplvm.gplvm.likelihoods.ordinal import Binary, Ordinal
from engplvm.runtime import records

LIKELIHOODS: dict[str, type[Likelihood]] = {
    "continuous": Continuous,
    "positive": Positive,
    "count": Count,
    "binary": Binary,
    "ordinal": Ordinal,
    "categorical": Categorical,
}

records.register_family(Likelihood, lambda record: LIKELIHOODS[record["type"]])  # type: ignore[type-abstract]

__all__ = ["LIKELIHOODS", "Likelihood"]
