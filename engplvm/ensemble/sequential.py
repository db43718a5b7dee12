"""The posterior as rows arrive (eq. 22), with no refitting."""

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble.posterior import marginals, passed_down
from engplvm.evidence.weights import normalised
from engplvm.runtime.records import Record


def running_posterior(result: Record, totals: Array) -> Record:
    """The job's posterior times each cell's likelihood of the rows since; `totals` are its logs."""
    with np.errstate(divide="ignore"):
        before = np.log([cell["evidence_probability"] for cell in result["cells"]])
    after = passed_down(result["cells"], np.exp(normalised(before + totals)))
    cells = [
        {
            "kernel": cell["kernel"],
            "dim": cell["dim"],
            "log_likelihood": float(total),
            "probability": probability,
        }
        for cell, total, probability in zip(result["cells"], totals, after, strict=True)
    ]
    return {"cells": cells} | marginals(cells)
