"""The spec of a fully Bayesian GP classifier."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from engplvm.specs.common import CommonSpec

LatentOperator = Literal["mh_v1", "mh_v2", "hmc_v1", "hmc_v2", "smmala", "elliptical_slice"]


@dataclass(frozen=True)
class Scheme:
    """A classic sampler."""

    scheme: str
    latent_operator: str
    parameter_operator: str


class McmcSpec(CommonSpec):
    kind: Literal["gp_mcmc"] = "gp_mcmc"
    likelihood: Literal["logistic", "probit"] = "logistic"
    hyperprior: Literal["scaled", "poster"] = Field(
        "scaled",
        description='"scaled" lengthscales suit the number of columns. "poster" is Gamma(1, 1).',
    )
    chains: int = Field(4, ge=1, le=32, description="For each class against the rest.")
    warmup: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="Iterations a chain that adapt. Omitted: 150, or 1,000 with a scheme.",
    )
    draws: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Iterations a chain that are kept. Omitted: 400, and up to 1,200 if needed to "
        "converge; 4,000 with a scheme.",
    )
    scheme: Literal["sa", "aa", "asis", "khr", "surr"] | None = Field(
        None, description="Omit it and both operators for the default sampler, the fastest."
    )
    latent_operator: LatentOperator | None = Field(
        None, description='With a scheme, "hmc_v2" if omitted. Alone, it selects the scheme "aa".'
    )
    parameter_operator: Literal["mh", "hmc", "smmala"] | None = Field(
        None, description='With a scheme, "mh" if omitted. Alone, it selects the scheme "aa".'
    )
    ep: bool = Field(False, description="Also fit EP at the MAP parameters, to compare with.")

    def chosen_scheme(self) -> Scheme | None:
        """The scheme and its operators. None means the default sampler."""
        if not (self.scheme or self.latent_operator or self.parameter_operator):
            return None
        return Scheme(
            self.scheme or "aa", self.latent_operator or "hmc_v2", self.parameter_operator or "mh"
        )

    def lengths(self) -> tuple[int, int]:
        """The warm-up and the draws of a chain."""
        warmup, draws = (1000, 4000) if self.chosen_scheme() else (150, 400)
        return warmup if self.warmup is None else self.warmup, self.draws or draws

    def most_draws(self) -> int:
        """Chains of the default sampler and length go on if they have not yet converged."""
        return self.lengths()[1] * (1 if self.draws or self.chosen_scheme() else 3)
