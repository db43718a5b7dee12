"""The log likelihood of held-out rows under a model with two latent dims, by quadrature."""

import numpy as np
from scipy.special import logsumexp, ndtri

_AXIS = ndtri((np.arange(36) + 0.5) / 36)
GRID = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)  # equally likely under N(0, I)


def distinct_values(rows):
    """[V, D]: each column's distinct values, repeated to fill it. Also each cell's place there."""
    values, places = zip(
        *(np.unique(column, return_inverse=True) for column in rows.T), strict=True
    )
    longest = max(map(len, values))
    return np.transpose([np.resize(column, longest) for column in values]), np.transpose(places)


def mean_log_likelihood(log_probabilities, places):
    """In nats a row, from log p(value | latents) [grid, V, D]."""
    by_row = sum(log_probabilities[:, place, column] for column, place in enumerate(places.T))
    return float(np.mean(logsumexp(by_row, axis=0)) - np.log(len(GRID)))
