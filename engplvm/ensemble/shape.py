"""What the rows look like with no model: up close, and as clusters."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.searched import Searched, filled
from engplvm.evidence.neighbours import Neighbourhoods, describe_neighbourhoods, filled_dims
from engplvm.gplvm.starts import principal_scores

_MOST_CLUSTERS = 10
_SILHOUETTE = 0.55
_GAP = 2.0  # between two clusters, in units of the distance from a row to its 5th neighbour
_FEWEST_ROWS = 50
_FINE_VALUES = 20  # distinct ones, with which a channel's steps no longer matter


@dataclass(frozen=True)
class Looks:
    clusters: int
    is_fine: bool  # nearly all channels are measurements, so a Gaussian model can suit them
    neighbourhoods: Neighbourhoods | None
    sketch: Array  # [n, 2]: the first rows on two principal axes


def describe_rows(data: TrainingData, table: Searched) -> Looks:
    scores = table.scores(data)
    first = filled(scores[: policy.MEMBER_ROWS])
    axes = principal_scores(first, min(first.shape[1], 10))
    distinct = np.sum(np.diff(np.sort(scores[: policy.MEMBER_ROWS], axis=0), axis=0) > 0, axis=0)
    is_fine = bool(np.mean(distinct >= min(_FINE_VALUES, len(first) // 3)) > 0.9)
    complete = _complete_rows(scores)
    enough = is_fine and len(complete) >= _FEWEST_ROWS and scores.shape[1] > 1
    neighbourhoods = describe_neighbourhoods(complete) if enough else None
    return Looks(count_clusters(axes), is_fine, neighbourhoods, axes[:, :2] / axes[:, 0].std())


def count_filled_dims(data: TrainingData, table: Searched, dim: int) -> float:
    return filled_dims(_complete_rows(table.scores(data)), dim)


def _complete_rows(scores: Array) -> Array:
    complete = scores[~np.isnan(scores).any(axis=1)]
    _, first = np.unique(complete @ np.random.default_rng(0).normal(size=scores.shape[1]), True)
    return complete[np.sort(first)]


def count_clusters(points: Array) -> int:
    """How many compact groups with empty space between them the rows form: 1 if they do not."""
    from sklearn.metrics import silhouette_score  # slow to import, and only tasks need it

    distances, tree = cdist(points, points), hierarchy.linkage(points, "ward")
    reach = np.median(np.sort(distances, axis=1)[:, min(5, len(points) - 1)])
    best, best_silhouette = 1, _SILHOUETTE
    for count in range(2, min(_MOST_CLUSTERS, len(points) // 8) + 1):
        labels = hierarchy.fcluster(tree, count, "maxclust") - 1
        if not labels.any() or np.bincount(labels).min() < 4:
            break
        to_others = np.where(labels[:, None] == labels, np.inf, distances).min(axis=1)
        if np.quantile(to_others, 0.01) > _GAP * reach > 0:
            silhouette = silhouette_score(distances, labels, metric="precomputed")
            if silhouette > best_silhouette:
                best, best_silhouette = count, silhouette
    return best
