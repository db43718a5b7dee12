"""Does an embedding fill its dims, or lie on a thinner sheet inside them?

A sphere or a tight roll has no good flat map, so the evidence may buy a spare dim to hold it. The
prior says that latents fill their space; the distances between near neighbours show if they do.
"""

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.kernels import squared_distances

_NEIGHBOURS = 6
_FEWEST_ROWS = 50
_MOST_SPARE_DIMS = 3
_LARGEST_DIM = 6  # above this, a few hundred rows cannot tell one dim from the next
_PRIOR_OF_A_SPARE_DIM = 0.03


def neighbour_dim(points: Array) -> float:
    """Levina and Bickel's estimate, pooled over rows.

    The nearest neighbour is left out, as noise blurs it most: the mean of log(r_k / r_j) over
    1 < j < k is then (1 - (H_k₋₁ - 1) / (k - 2)) / dim, for the harmonic number H.
    """
    near = np.sort(squared_distances(points, points), axis=1)[:, 2 : _NEIGHBOURS + 1]
    logs = 0.5 * np.log(np.maximum(near, 1e-12))
    expected = 1 - np.sum(1 / np.arange(2, _NEIGHBOURS)) / (_NEIGHBOURS - 2)
    return float(expected / np.mean(logs[:, -1:] - logs[:, :-1]))


def filled_dims(draws: list[Array], rng: np.random.Generator) -> dict[int, float]:
    """The probability of each dim that posterior draws [N, Q] may fill."""
    rows, dim = draws[0].shape
    if rows < _FEWEST_ROWS or not 1 < dim <= _LARGEST_DIM:
        return {dim: 1.0}
    found = np.mean([np.log(neighbour_dim(draw)) for draw in draws])
    dims = np.arange(max(1, dim - _MOST_SPARE_DIMS), dim + 1)
    full = np.array(
        [
            np.mean([np.log(neighbour_dim(rng.normal(size=(rows, d)))) for _ in range(4)])
            for d in dims
        ]
    )
    # Noise and folds make a sheet read thicker than it is, never thinner.
    spare = dims < dim
    sd = np.hypot(0.8 / np.sqrt(rows), np.where(spare & (found > full), 0.12, 0.03))
    misfit = np.where(spare, found - full, np.minimum(found - full, 0)) / sd
    log_odds = -0.5 * misfit**2 - np.log(sd) + spare * np.log(_PRIOR_OF_A_SPARE_DIM)
    odds = np.exp(log_odds - log_odds.max())
    return dict(zip(dims.tolist(), (odds / odds.sum()).tolist(), strict=True))
