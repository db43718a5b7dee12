"""Whether a simpler picture than a curved sheet suits the table: a flat one, or clusters."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.subsample import Subsample
from engplvm.gplvm.starts import principal_scores
from engplvm.runtime.records import Record

_MOST_CLUSTERS = 10
_SILHOUETTE = 0.55
_GAP = 2.0  # between two clusters, in units of the distance from a row to its 5th neighbour


def describe_shape(data: TrainingData, subsample: Record) -> Record:
    values = Subsample(**subsample).values(data)
    return {"clusters": count_clusters(principal_scores(values, min(values.shape[1], 10)))}


def count_clusters(points: Array) -> int:
    """How many compact groups with empty space between them the rows form: 1 if they do not."""
    distances, tree = cdist(points, points), hierarchy.linkage(points, "ward")
    reach = np.median(np.sort(distances, axis=1)[:, min(5, len(points) - 1)])
    best, best_silhouette = 1, _SILHOUETTE
    for count in range(2, min(_MOST_CLUSTERS, len(points) // 8) + 1):
        labels = hierarchy.fcluster(tree, count, "maxclust") - 1
        inside = labels[:, None] == np.arange(labels.max() + 1)
        if inside.sum(axis=0).min() < 4:
            break
        to_others = np.where(labels[:, None] == labels, np.inf, distances).min(axis=1)
        mean_to = distances @ inside / inside.sum(axis=0)
        own, nearest = mean_to[inside], np.where(inside, np.inf, mean_to).min(axis=1)
        silhouette = np.mean((nearest - own) / np.maximum(own, nearest))
        if silhouette > best_silhouette and np.quantile(to_others, 0.01) > _GAP * reach:
            best, best_silhouette = count, silhouette
    return best
