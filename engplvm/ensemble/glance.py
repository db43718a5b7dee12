"""A first provisional answer from a small sample, since a large table takes long to prepare."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.policy import MEMBER_ROWS, NEIGHBOUR_ROWS
from engplvm.ensemble.posterior import marginals
from engplvm.evidence.neighbours import filled_dims
from engplvm.gplvm.starts import principal_scores
from engplvm.numerics.ranks import column_ranks
from engplvm.runtime.calls import call
from engplvm.runtime.search import Plan, Status
from engplvm.runtime.tasks import Failure
from engplvm.specs.ensemble import EnsembleSpec

_FEWEST_VALUES = 10_000  # on a smaller table, the search's own first answer comes soon enough
_ROWS, _COLUMNS, _MOST_DIMS = 600, 200, 25
_DOUBT = 0.3  # of the log of the dim


@dataclass(frozen=True)
class Glimpse:
    dim: float
    rows: Array
    latent: Array  # [n, 2]


def glance(spec: EnsembleSpec, data: TrainingData, status: Status) -> Plan[None]:
    if np.prod(data.values.shape) < _FEWEST_VALUES:
        return
    seen = yield from call(glance_at_rows, "glance at the table")()
    if isinstance(seen, Failure) or status.provisional:
        return
    dims = np.array(sorted(set(spec.dims or []) - {0}) or range(1, _MOST_DIMS + 1))
    weights = [(spec.dim_prior or {}).get(dim, 1) + 1e-300 for dim in dims.tolist()]
    chances = softmax(np.log(weights) - 0.5 * (np.log(dims / seen.dim) / _DOUBT) ** 2)
    likely = chances > 0.01
    cells = [
        {"dim": dim, "kernel": kernel, "probability": float(chance) / len(spec.kernels)}
        for dim, chance in zip(dims[likely].tolist(), softmax(np.log(chances[likely])), strict=True)
        for kernel in spec.kernels
    ]
    embedding = {"rows": seen.rows.tolist(), "latent": seen.latent.round(3).tolist()}
    status.provisional = marginals(cells) | {"embedding": embedding}


def glance_at_rows(data: TrainingData) -> Glimpse:
    """Principal axes of the ranks that beat shuffled columns, and the dims that rows fill there."""
    rng, stored = np.random.default_rng(0), data.values.stored
    rows = rng.choice(len(data.values), min(_ROWS, len(data.values)), replace=False)
    columns = rng.permutation([c for c, kind in enumerate(data.kinds) if kind.use == "feature"])
    if data.values.is_sparse:
        fullness = np.bincount(stored[rows].indices, minlength=len(data.kinds))[columns]
        values = stored[rows][:, columns[np.argsort(-fullness, kind="stable")[:_COLUMNS]]].toarray()
    else:
        values = stored[np.ix_(rows, columns[:_COLUMNS])]
    ranks = np.ma.masked_invalid(column_ranks(values))
    scores = ((ranks - ranks.mean(axis=0)) / ranks.std(axis=0)).filled(0.0)
    axes, by_chance = (
        principal_scores(s, _MOST_DIMS) for s in (scores, rng.permuted(scores, axis=0))
    )
    span = max(int(np.sum(axes.std(axis=0) > by_chance[:, 0].std())), 1)
    distinct = np.unique(axes[:, :span], axis=0)
    dim = np.clip(filled_dims(distinct, span), 1, span) if len(distinct) >= NEIGHBOUR_ROWS else span
    return Glimpse(float(dim), rows[:MEMBER_ROWS], axes[:MEMBER_ROWS, :2] / (axes[:, 0].std() or 1))
