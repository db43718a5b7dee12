"""What the rows look like with no model: up close, and as clusters."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.searched import Searched, filled
from engplvm.evidence.neighbours import (
    Neighbourhoods,
    describe_neighbourhoods,
    filled_dims,
    within_span,
)
from engplvm.evidence.separation import cluster_rows, share_between
from engplvm.gplvm.coding import scores_of
from engplvm.gplvm.starts import principal_scores


@dataclass(frozen=True)
class Looks:
    clusters: int
    between: float  # the share of the variance that lies between them
    is_fine: bool  # nearly all channels are measurements, so a Gaussian model can suit them
    neighbourhoods: Neighbourhoods | None
    sketch: Array  # [n, 2]: the first rows on two principal axes


def describe_rows(data: TrainingData, table: Searched) -> Looks:
    cells = table.cells(data)
    scores = scores_of(cells, table.coding.owners)
    first = filled(scores[: policy.MEMBER_ROWS])
    axes = principal_scores(first, min(first.shape[1], 10))
    distinct = np.sum(np.diff(np.sort(scores[: policy.MEMBER_ROWS], axis=0), axis=0) > 0, axis=0)
    is_fine = bool(np.mean(distinct >= min(policy.FINE_VALUES, len(first) // 3)) > 0.9)
    complete = _complete_rows(scores)
    enough = is_fine and len(complete) >= policy.NEIGHBOUR_ROWS and scores.shape[1] > 1
    neighbourhoods = describe_neighbourhoods(complete) if enough else None
    # A few columns of levels put the rows on a grid, whose gaps lie between no clusters.
    inside = (1 - cells[: len(first)].told).clip(0) * axes.shape[1] / first.shape[1]
    blurred = first + np.sqrt(inside) * np.random.default_rng(0).normal(size=first.shape)
    cluster = cluster_rows(principal_scores(blurred, axes.shape[1]))
    between, sketch = share_between(first, cluster), axes[:, :2] / axes[:, 0].std()
    return Looks(int(cluster.max()) + 1, between, is_fine, neighbourhoods, sketch)


def describe_span(data: TrainingData, table: Searched, dim: int) -> Neighbourhoods:
    return describe_neighbourhoods(within_span(_complete_rows(table.scores(data)), dim))


def count_filled_dims(data: TrainingData, table: Searched, dim: int) -> float:
    return filled_dims(_complete_rows(table.scores(data)), dim)


def _complete_rows(scores: Array) -> Array:
    complete = scores[~np.isnan(scores).any(axis=1)]
    _, first = np.unique(complete @ np.random.default_rng(0).normal(size=scores.shape[1]), True)
    return complete[np.sort(first)]
