"""From scores to probabilities that can be believed."""

import numpy as np

from engplvm.arrays import Array


def soft_targets(labels: Array, classes: int, doubt: float) -> Array:
    """Indicators [N, C], as if `doubt` more rows had random labels, so none is certain."""
    return (len(labels) * np.eye(classes)[labels] + doubt / classes) / (len(labels) + doubt)


def fit_slope(scores: Array, labels: Array) -> tuple[float, float]:
    """The a of softmax(a × scores) under a Gamma(2, 1) prior, and the loss that it leaves."""
    scores = scores - scores.max(axis=1, keepdims=True)
    wanted, slope = np.vdot(soft_targets(labels, scores.shape[1], 2.0), scores), 1.0
    for _ in range(30):
        weights = np.exp(slope * scores)
        totals = weights.sum(axis=1)
        loss = np.log(totals).sum() - slope * wanted + slope - np.log(slope)
        mean = np.sum(weights * scores, axis=1) / totals
        variance = np.sum(weights * scores**2, axis=1) / totals - mean**2
        step = (wanted - mean.sum() + 1 / slope - 1) / (variance.sum() + 1 / slope**2)
        if abs(step) < 1e-3 * slope:
            break
        slope += np.clip(step, -slope / 2, slope)
    return float(slope), float(loss)
