"""The spec of a fully Bayesian GP classifier."""

from typing import Literal

from engplvm.specs.common import CommonSpec


class McmcSpec(CommonSpec):
    kind: Literal["gp_mcmc"] = "gp_mcmc"
