"""The posterior as rows arrive (eq. 22), with no refitting."""

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble.posterior import marginals, passed_down
from engplvm.evidence.weights import normalised
from engplvm.runtime.records import Record

MOST_NATS_A_ROW = 3.0


def bounded(log_likelihoods: Array) -> Array:
    """[N, cells], with no cell far behind a row's likeliest.

    A bad row is unlikely under every cell, but by thousands of nats more under some. The log of
    observations cannot be amended, so that one row would outweigh all that came after it.
    """
    return np.maximum(log_likelihoods, log_likelihoods.max(axis=1, keepdims=True) - MOST_NATS_A_ROW)


def running_posterior(result: Record, totals: Array) -> Record:
    """The job's posterior times each cell's likelihood of the rows since; `totals` are its logs."""
    before = [cell["evidence_probability"] for cell in result["cells"]]
    with np.errstate(divide="ignore"):
        after = np.exp(normalised(np.log(before) + totals))
    cells = [
        {
            "kernel": cell["kernel"],
            "dim": cell["dim"],
            "log_likelihood": float(total),
            "probability": probability,
        }
        for cell, total, probability in zip(
            result["cells"], totals, passed_down(result["cells"], after), strict=True
        )
    ]
    return {"cells": cells} | marginals(cells)
