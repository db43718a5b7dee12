"""The clusters of one generation's draws, from which the next is proposed (eqs. 12 and 13)."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.linalg import orthogonal_procrustes

from engplvm.arrays import Array
from engplvm.evidence.mixture import Generation
from engplvm.evidence.weights import effective_size, normalised

_MOST_CLUSTERS = 3
_SMALLEST_CLUSTER = 0.1  # of the tempered weight
_TEMPERED_SHARE = 0.25  # the ESS that tempering restores, as a share of the draws


@dataclass(frozen=True)
class Cluster:
    weight: float
    mean: Array  # [N, Q], in the frame of `source`
    variance: Array  # [N, Q]
    source: int  # the mixand that gave it the most weight
    shares: Array  # of its weight, by mixand


def tempered(log_weights: Array) -> Array:
    """Weights raised to the highest power up to 1 that leaves enough of them in play."""
    wanted = _TEMPERED_SHARE * len(log_weights)
    powers = 0.8 ** np.arange(80)
    power = next((p for p in powers if effective_size(p * log_weights) >= wanted), 0.0)
    return np.exp(normalised(power * log_weights))


def cluster_draws(
    generation: Generation, means: list[Array], variances: list[Array]
) -> list[Cluster]:
    """Heaviest first. Draw s of [S, N, Q] came from the Gaussian means[sources[s]].

    Mixands differ by rotation and reflection, so all are first turned to face the heaviest.
    """
    draws, sources, weights = generation.draws, generation.sources, tempered(generation.log_weights)
    heaviest = means[np.bincount(sources, weights).argmax()]
    turns = np.array([orthogonal_procrustes(mean, heaviest)[0] for mean in means])
    aligned = draws @ turns[sources]
    # Two draws of one mode are √(2 Σ variance) apart.
    apart = 1.3 * np.sqrt(2 * max(variance.sum() for variance in variances))
    tree = hierarchy.linkage(aligned.reshape(len(draws), -1), "average")
    labels = hierarchy.fcluster(tree, apart, "distance")
    totals = np.bincount(labels, weights)
    kept = np.argsort(-totals, kind="stable")[:_MOST_CLUSTERS]
    kept = kept[totals[kept] >= min(_SMALLEST_CLUSTER, totals.max())]
    clusters = []
    for label in kept:
        inside = weights * (labels == label) / totals[label]
        shares = np.bincount(sources, inside, len(means))
        source = int(shares.argmax())
        own = aligned @ turns[source].T
        mean = np.tensordot(inside, own, 1)
        # A few draws give a rough variance, so it is shrunk toward the variational one.
        variance = (np.tensordot(inside, (own - mean) ** 2, 1) + variances[source]) / 2
        clusters.append(Cluster(totals[label] / totals[kept].sum(), mean, variance, source, shares))
    return clusters
