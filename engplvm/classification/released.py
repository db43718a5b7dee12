"""Classifiers of the first stored format, as records of today's."""

import numpy as np
from scipy.sparse import csr_array

from engplvm.matrix import Matrix
from engplvm.runtime.records import Record


def committee_record(committee: Record, held_out: Record) -> Record:
    """It has no measure of familiarity, so its probabilities stay as they were."""
    return committee | {
        "voters": [
            voter | {"trained": _trained(voter["trained"])} for voter in committee["voters"]
        ],
        "familiarity": None,
        "validated_rows": held_out["rows"],
        "held_out": held_out["log_probabilities"],
    }


def _trained(trained: Record) -> Record:
    kind, state = trained["classifier"], trained["state"]
    return {
        "classifier": state and _classifier(kind, state) | {"kind": kind},
        "seen": trained["seen"],
    }


def _classifier(kind: str, state: Record) -> Record:
    match kind:
        case "kernel_ridge":
            fixed = {"kernel": "exponential", "lengthscales": np.array([2.0])}
            return {"process": state | fixed | {"mean": state["shares"]}}
        case "neighbours":
            return {"rows": state, "count": state["count"]}
        case "forest":
            nodes = len(state["votes"])
            parts = np.ones(nodes), state["votes"], np.arange(nodes + 1)
            leaves = Matrix(csr_array(parts, shape=(nodes, state["classes"])))
            return {"forest": state | {"leaves": leaves.to_record()}}
        case "gp_mcmc":
            return {"model": state}
    return state
