"""A row's density: a mixture of the answerers', weighed on held-out rows."""

from collections.abc import Mapping

import numpy as np
from scipy.special import logsumexp, softmax

from engplvm.arrays import Array
from engplvm.prediction.projection import Opinion


def mixture_weights(opinions: Mapping[str, Opinion]) -> dict[str, float]:
    """By EM, with half a row for each answerer beforehand."""
    by_answerer = np.column_stack([opinion.log_density for opinion in opinions.values()])
    weights = np.ones(len(opinions))
    for _ in range(50):
        weights = softmax(by_answerer + np.log(weights), axis=1).sum(axis=0) + 0.5
    return dict(zip(opinions, (weights / weights.sum()).tolist(), strict=True))


def mixed_log_density(
    weights: dict[str, float], opinions: Mapping[str, Opinion], power: float = 1.0
) -> Array:
    """[N]. As the power falls to 0, the mean of the densities becomes the mean of their logs."""
    terms = [power * opinions[name].log_density + np.log(w) for name, w in weights.items()]
    return logsumexp(terms, axis=0) / power
