"""Class probabilities, averaged over draws of the parameters and latents."""

from collections.abc import Iterable, Iterator

import numpy as np

from engplvm.arrays import Array
from engplvm.mcmc.process import Process
from engplvm.mcmc.regression import Regression

_BATCH_ROWS = 1000
_FAR = 1e6  # standard deviations; beyond this a row is unrelated to all others anyway


class Predictive:
    """For one class against the rest, from parameters [S, 1 + D] and latents [S, labels]."""

    def __init__(self, process: Process, parameters: Array, latents: Array, keep: bool) -> None:
        """`keep` holds each draw's factor in memory, instead of finding it again at each call."""
        self.process, self.parameters, self.latents, self.keep = process, parameters, latents, keep
        self._kept: list[Regression] | None = None

    def probabilities(self, inputs: Array, means: Array, shares: Array) -> Array:
        """[P] for standardised rows [P, D].

        Each draw fills a gap with its mean, plus its share of a training row's value.
        """
        process, total = self.process, np.zeros(len(inputs))
        inputs = np.clip(inputs, -_FAR, _FAR)
        donors = np.random.default_rng(0).choice(process.owners, len(self.parameters))
        for regression, donor in zip(self._regressions(), donors, strict=True):
            filled = np.where(np.isnan(inputs), means + shares * process.inputs[donor], inputs)
            for start in range(0, len(inputs), _BATCH_ROWS):
                batch = slice(start, start + _BATCH_ROWS)
                total[batch] += process.link.average(*regression.predict(filled[batch]))
        return total / len(self.parameters)

    def _regressions(self) -> Iterable[Regression]:
        if self.keep and self._kept is None:
            self._kept = list(self._factorise())
        return self._kept or self._factorise()

    def _factorise(self) -> Iterator[Regression]:
        for parameters, latents in zip(self.parameters, self.latents, strict=True):
            prior = self.process.prior(parameters)
            yield Regression(prior, self.process.by_latent(latents), None)
            del prior.covariance  # only its factor is needed from here on
