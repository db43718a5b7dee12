"""What a set of importance weights says."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array


@dataclass(frozen=True)
class Estimate:
    log_evidence: float
    standard_error: float
    ess: float


def normalised(log_weights: Array) -> Array:
    """Log weights that sum to 1 (eq. 11)."""
    return log_weights - np.logaddexp.reduce(log_weights)


def effective_size(log_weights: Array) -> float:
    return float(1 / np.sum(np.exp(2 * normalised(log_weights))))


def summarise(log_weights: Array) -> Estimate:
    """The log of the mean weight (eq. 21), its standard error, and the effective sample size.

    The delta method's error cannot pass 1, however wild the weights. So with a small ESS it gives
    way to the scatter of the log weights, which is about how far the largest of them moves.
    """
    count, ess = len(log_weights), effective_size(log_weights)
    error = np.sqrt(max(1 / ess - 1 / count, 0) * count / max(count - 1, 1))
    if ess < 5:
        error = max(error, np.std(log_weights) / np.sqrt(max(2 * np.log(count), 1)))
    log_evidence = np.logaddexp.reduce(log_weights) - np.log(count)
    return Estimate(float(log_evidence), float(error), ess)
