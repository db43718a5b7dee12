"""The part of the covariates' effect that differs from place to place in the embedding.

The coding takes out each covariate's average effect on each column. A batch may move one kind of
row more than another, and that would be left in the latents. So they are modelled as a mixture of
regressions on the covariates, whose clusters are as common in one batch as in the next.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from engplvm.arrays import Array

_ROWS_A_CLUSTER, _MOST_CLUSTERS = 100, 40
_ROUNDS = 15
_RIDGE = 50.0  # rows' worth of belief that a cluster is not moved
_SOFTNESS = 1.6  # times the clusters' variance, so that neighbouring ones are moved alike


@dataclass(frozen=True)
class Alignment:
    centres: Array  # [K, Q]
    effects: Array  # [K, R, Q], of R regressors
    log_shares: Array  # [K]
    variance: float

    @classmethod
    def fit(cls, latents: Array, regressors: Array) -> "Alignment | None":
        """By EM, from rows in a random order. None if the rows show no such effect."""
        clusters = min(len(latents) // _ROWS_A_CLUSTER, _MOST_CLUSTERS)
        if clusters < 2 or not latents.size or not regressors.any():
            return None
        design, dim = np.c_[np.ones(len(latents)), regressors], latents.shape[1]
        ridge = np.diag([1e-6] + [_RIDGE] * regressors.shape[1])
        effects = np.zeros((clusters, regressors.shape[1], dim))
        fitted = cls(latents[:clusters], effects, np.zeros(clusters), latents.var() / 2 + 1e-9)
        for _ in range(_ROUNDS):
            weights, squares, _ = fitted._weigh(latents, regressors)
            weighted = weights.T[:, None] * design.T
            solved = np.linalg.solve(weighted @ design + ridge, weighted @ latents)
            variance = float(np.sum(weights * squares) / latents.size) + 1e-9
            variance = min(_SOFTNESS * variance, float(latents.var()) + 1e-9)
            fitted = cls(solved[:, 0], solved[:, 1:], np.log(weights.sum(axis=0) + 1), variance)
        moved = np.sum(weights.T[..., None] * (regressors @ fitted.effects) ** 2) / variance
        by_chance = clusters * dim * np.linalg.matrix_rank(regressors) / _SOFTNESS
        return fitted if moved > by_chance else None

    def apply(self, latents: Array, regressors: Array) -> Array:
        """Where rows [N, Q] would lie with their covariates at the average."""
        weights, _, shifts = self._weigh(latents, regressors)
        return latents - np.einsum("nk,knq->nq", weights, shifts)

    def _weigh(self, latents: Array, regressors: Array) -> tuple[Array, Array, Array]:
        shifts = regressors @ self.effects
        squares = np.sum((latents - shifts - self.centres[:, None]) ** 2, axis=2).T
        return softmax(self.log_shares - squares / (2 * self.variance), axis=1), squares, shifts
