"""p(Y | X) p(X), whose integral over X is a cell's evidence (eq. 19)."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.exact import Exact, Hyperparameters
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.priors import STANDARD, LatentPrior

# The median and the sd of the log, for hyperparameters drawn from their priors.
_LENGTHSCALE_PRIOR = 2.0, 0.5
_RATIO_PRIOR = 10.0, 1.0
_NOISE_PRIOR = 0.1, 1.0  # of the table's variance


@dataclass(frozen=True)
class Target:
    observed: Observed
    hyper: Hyperparameters
    prior: LatentPrior = STANDARD

    def __call__(self, latents: Array) -> float:
        return Exact(self.observed, self.hyper, latents).value + self.prior.log_density(latents)[0]

    def with_prior_hyperparameters(self, rng: np.random.Generator) -> "Target":
        """One lengthscale, ratio and noise for all axes and columns, from log-normal priors."""
        lengthscale, ratio, noise = (
            median * rng.lognormal(0, sd, 1)
            for median, sd in (_LENGTHSCALE_PRIOR, _RATIO_PRIOR, _NOISE_PRIOR)
        )
        observed, hyper = self.observed, self.hyper
        noise = np.resize(noise * observed.squares.sum() / observed.counts.sum(), len(hyper.noise))
        shape = rng.normal(size=len(hyper.shape))
        drawn = Hyperparameters(hyper.kernel, lengthscale, shape, ratio, 0 * hyper.level, noise)
        return replace(self, hyper=drawn)
