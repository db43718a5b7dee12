"""The clustered adaptive proposal (eqs. 12 to 14), as two steps of the search."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble.findings import Cell, Member
from engplvm.ensemble.steps import Steps, first_measure, keep_generation, summary
from engplvm.ensemble.subsample import SCORED_ROWS
from engplvm.evidence.clusters import cluster_draws
from engplvm.evidence.weights import normalised, summarise
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import Failure

_PAIRS_OF_DRAWS = 24
_FEWEST_TEMPERATURES, _MOST_TEMPERATURES = 2, 24
_ANNEALING_WORK = 24 * 200**3  # temperatures × Cholesky factors × rows³
_MOST_MEMBERS = 4
_LEAST_WEIGHT = 0.01


@dataclass(frozen=True)
class Proposal:
    members: list[Member]
    first: Array  # the log weights of the first generation
    mixands: list[Record]  # polished, best first
    weights: Array  # [mixands]
    shares: Array  # [mixands, members]: where each came from


def propose(steps: Steps, cell: Cell) -> Plan[Proposal | None]:
    """Draw a first generation from the members, cluster it, and polish the clusters."""
    assert cell.polished
    lead, count = cell.polished["member"], 2 * steps.scaled(_PAIRS_OF_DRAWS, 8)
    members = [lead, *(m for m in cell.ranked() if m is not lead)][:_MOST_MEMBERS]
    fits = [member.fit for member in members if member.fit]
    [first] = yield [steps.sampling_task("first_generation", cell, fits=fits, count=count)]
    if isinstance(first, Failure):
        return None
    means = [fit.mean[:SCORED_ROWS] for fit in fits]
    variances = [fit.variance[:SCORED_ROWS] for fit in fits]
    clusters = cluster_draws(**first, means=means, variances=variances)
    starts = [replace(fits[c.source], mean=c.mean, variance=c.variance) for c in clusters]
    polishes = yield [steps.polish_task(cell, start, brief=False) for start in starts]
    # The cell's own polish competes too, so adapting cannot lose what it had found.
    entries = [(cell.polished, np.eye(len(fits))[0], 0.0)] + [
        (polished, cluster.shares, np.log(cluster.weight))
        for polished, cluster in zip(polishes, clusters, strict=True)
        if not isinstance(polished, Failure)
    ]
    entries.sort(key=lambda entry: -first_measure(entry[0]))
    weights = np.exp(normalised(np.array([first_measure(e[0]) + e[2] for e in entries])))
    kept = np.flatnonzero(weights > _LEAST_WEIGHT)
    mixands, shares = [entries[i][0] for i in kept], np.array([entries[i][1] for i in kept])
    cell.polished = mixands[0] | {"member": members[shares[0].argmax()]}
    weights = weights[kept] / weights[kept].sum()
    return Proposal(members, first["log_weights"], mixands, weights, shares)


def draw(steps: Steps, cell: Cell, proposal: Proposal | None, *, won: bool) -> Plan[None]:
    """The second generation. Users get the winner's draws by default, so those are annealed."""
    if not proposal:
        return
    from_priors = steps.spec.hyperparameters == "prior"
    parts = 2 if won else 1  # the job waits for the winner
    results = yield [
        steps.sampling_task(
            "next_generation",
            cell,
            states=[mixand["state"] for mixand in proposal.mixands],
            weights=proposal.weights,
            count=len(proposal.first) // parts,
            part=part,
            temperatures=steps.scaled(_temperatures(proposal.mixands[0]), 1) if won else 0,
            step=proposal.mixands[0]["step"],
            prior_hyperparameters=from_priors,
        )
        for part in range(parts)
    ]
    if any(isinstance(result, Failure) for result in results):
        return
    second = {name: np.concatenate([result[name] for result in results]) for name in results[0]}
    cell.generations = [summary(cell, w) for w in (proposal.first, second["log_weights"])]
    shares = np.exp(normalised(second["log_weights"])) @ proposal.shares[second["sources"]]
    keep_generation(cell, second, dict(zip(proposal.members, shares, strict=True)))
    if from_priors:
        cell.estimate = summarise(second["log_weights"]) | {"estimator": "importance"}
    elif cell.estimate:
        cell.estimate["ess"] = cell.generations[-1]["ess"]


def _temperatures(mixand: Record) -> int:
    """The dim and kernel do not hang on these moves, so a costly table gets fewer."""
    work = len(mixand["state"]["hyper"]["ratios"]) * len(mixand["state"]["mean"]) ** 3
    return int(np.clip(_ANNEALING_WORK // work, _FEWEST_TEMPERATURES, _MOST_TEMPERATURES))
