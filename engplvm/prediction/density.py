"""A row's density: a mixture of the members', weighed on held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from engplvm.arrays import Array
from engplvm.prediction.projection import Opinion


@dataclass(frozen=True)
class Mixture:
    weights: dict[str, float]
    witnesses: dict[str, float]  # the weight of each member's word on how surprising a value is

    @classmethod
    def weighed(cls, log_densities: dict[str, Array], witness: str) -> "Mixture":
        """By EM, with half a row for each member beforehand."""
        by_member, weights = np.column_stack([*log_densities.values()]), np.ones(len(log_densities))
        for _ in range(50):
            weights = softmax(by_member + np.log(weights), axis=1).sum(axis=0) + 0.5
        shares = (weights / weights.sum()).tolist()
        return cls(dict(zip(log_densities, shares, strict=True)), {witness: 1.0})

    @property
    def names(self) -> list[str]:
        return list(self.weights | self.witnesses)

    def log_density(self, opinions: Mapping[str, Opinion]) -> Array:
        terms = [opinions[name].log_density + np.log(w) for name, w in self.weights.items()]
        return logsumexp(terms, axis=0)

    def surprise(self, opinions: Mapping[str, Opinion]) -> Array:
        """[N, C], unsigned."""
        said = np.array([opinions[name].surprise for name in self.witnesses])
        return np.tensordot(list(self.witnesses.values()), np.abs(said), 1)
