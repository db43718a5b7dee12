"""Measuring a cell's evidence: a polish, then the clustered adaptive proposal (eqs. 12 to 14)."""

import functools
import math
import operator
from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.ensemble import policy
from engplvm.ensemble.evidence_tasks import (
    Pilot,
    Scored,
    bridge_slope,
    first_generation,
    next_generation,
    on_scored_rows,
    polish_member,
    score_noise,
)
from engplvm.ensemble.findings import Cell, MemberState
from engplvm.ensemble.setting import Setting
from engplvm.evidence.bridge import NODES
from engplvm.evidence.clusters import cluster_draws
from engplvm.evidence.mixture import Generation
from engplvm.evidence.weights import Estimate, normalised, summarise
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.runtime.calls import call, gather
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import Failure, seed_for


@dataclass(frozen=True)
class Proposal:
    members: list[MemberState]
    first: Generation
    mixands: list[Pilot]  # best first
    weights: Array  # [mixands]
    shares: Array  # [mixands, members]: where each came from


class Weighing:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.scored = setting, Scored(setting.scored, setting.prior)

    def score_noise(self, cell: Cell) -> Plan[None]:
        found = yield from call(score_noise, "score pure noise", essential=True)(self.scored.table)
        if not isinstance(found, Failure):
            cell.estimate, cell.estimator = Estimate(found, 0.0, math.nan), "exact"

    def polish(self, cell: Cell, member: MemberState, *, brief: bool = False) -> Plan[None]:
        """Take a first measure from this member. The cell keeps the best that it is offered."""
        assert member.fit
        pilot = yield from self._polish(cell, member.fit, brief)
        if isinstance(pilot, Failure) or pilot.log_evidence <= cell.log_evidence:
            return
        error = policy.SEARCH_ERROR * cell.dim**0.5 * (3 if brief else 1)
        cell.polished, cell.pilot = member, pilot
        cell.estimate = Estimate(pilot.log_evidence, error, 1.0)
        cell.estimator = "brief" if brief else "pilot"
        _keep_draws(cell, pilot.draw[None], np.zeros(1), {member: 1.0})

    def adapt(self, cell: Cell, temperatures: int, *, joint: bool) -> Plan[None]:
        """Make the weighted draws of the second generation the cell's estimate."""
        if not (proposal := (yield from self._propose(cell))):
            return
        from_priors, lead = self.setting.spec.hyperparameters == "prior", proposal.mixands[0]
        affordable = policy.ANNEALING_WORK // (len(lead.hyper.ratios) * len(lead.mean) ** 3)
        temperatures = self.setting.scaled(min(temperatures, affordable), 2)
        drawn = yield from gather(
            call(next_generation, _label(cell))(
                self.scored,
                proposal.mixands,
                proposal.weights,
                policy.FIRST_DRAWS if from_priors else policy.CHAINS,
                0 if from_priors else temperatures,
                joint,
                self._seed("second", cell),
                part,
            )
            for part in range(2)  # halves, since the job waits for these
        )
        if not (done := [part for part in drawn if not isinstance(part, Failure)]):
            return
        second = functools.reduce(operator.add, done)
        cell.generations = [
            summarise(g.log_weights + lead.adjustment) for g in (proposal.first, second)
        ]
        # Annealing can only fall short, so this much less than one chain found is a failure.
        if (
            not from_priors
            and cell.generations[-1].log_evidence < lead.log_evidence - 2 * policy.IN_REACH
        ):
            return
        cell.estimate = cell.generations[-1]
        if not from_priors:
            # Where more effort gains much, still more might too, however well the chains agree.
            gain = max(cell.log_evidence - lead.log_evidence - 2 * policy.SEARCH_ERROR, 0)
            error = math.hypot(cell.estimate.standard_error, gain)
            cell.estimate = replace(cell.estimate, standard_error=error)
        cell.estimator = "importance" if from_priors else "annealed"
        shares = np.exp(normalised(second.log_weights)) @ proposal.shares[second.sources]
        by_member = dict(zip(proposal.members, shares, strict=True))
        _keep_draws(cell, second.draws, second.log_weights, by_member)

    def bridge(self, smooth: Cell, rough: Cell) -> Plan[None]:
        """Score the rougher cell by its difference from the smoother.

        Annealing from a Gaussian falls short by more the rougher the kernel is, as its posterior is
        more rugged. A path between two kernels has no such distance to cover.
        """
        assert smooth.pilot and smooth.estimate and rough.pilot and rough.estimate
        moves = self.setting.scaled(policy.BRIDGE_MOVES, 10)
        found = yield from gather(
            call(bridge_slope, _label(rough))(
                self.scored, smooth.pilot, rough.pilot.hyper, t, moves, self._seed(t, rough)
            )
            for t in NODES
        )
        slopes = [slope for slope in found if not isinstance(slope, Failure)]
        if len(slopes) == len(NODES):
            gains, errors = np.transpose(slopes) / len(NODES)
            gain = gains.sum() - policy.END_OF_PATH * (kernel_named(rough.kernel).smoothness < 1)
            error = math.hypot(smooth.estimate.standard_error, *errors)
            rough.estimate = Estimate(smooth.log_evidence + gain, error, smooth.estimate.ess)
            rough.estimator = "bridged"

    def _propose(self, cell: Cell) -> Plan[Proposal | None]:
        """Draw a first generation from the best members, cluster it, and polish the clusters."""
        assert cell.polished and cell.pilot
        members = list(dict.fromkeys([cell.polished, *cell.ranked()]))[: policy.FOLDS]
        fits = [on_scored_rows(member.fit) for member in members if member.fit]
        count = self.setting.scaled(policy.FIRST_DRAWS, 8)
        first = yield from call(first_generation, _label(cell))(
            self.scored, fits, count, self._seed("first", cell)
        )
        if isinstance(first, Failure):
            return None
        clusters = cluster_draws(first, [f.mean for f in fits], [f.variance for f in fits])
        # The cell's own polish stands for the cluster around its member, so nothing found is lost.
        own = [cluster for cluster in clusters if cluster.source == 0][:1]
        entries = [(cell.pilot, own[0].shares if own else np.eye(len(fits))[0])]
        others = [cluster for cluster in clusters if cluster.source]
        pilots = yield from gather(
            self._polish(cell, replace(fits[c.source], mean=c.mean, variance=c.variance), False)
            for c in others
        )
        entries += [
            (p, c.shares) for p, c in zip(pilots, others, strict=True) if isinstance(p, Pilot)
        ]
        entries.sort(key=lambda entry: -entry[0].log_evidence)
        weights = np.exp(normalised(np.array([pilot.log_evidence for pilot, _ in entries])))
        kept = int(np.sum(weights > 1 / policy.FIRST_DRAWS))
        mixands, shares = (
            [pilot for pilot, _ in entries[:kept]],
            np.array([s for _, s in entries[:kept]]),
        )
        cell.pilot, cell.polished = mixands[0], members[shares[0].argmax()]
        return Proposal(members, first, mixands, weights[:kept] / weights[:kept].sum(), shares)

    def _polish(self, cell: Cell, fit: Fit, brief: bool) -> Plan[Pilot | Failure]:
        rounds = 1 if brief else self.setting.scaled(policy.POLISH_ROUNDS, 1)
        temperatures = 3 if brief else self.setting.scaled(policy.TEMPERATURES, 3)
        return call(polish_member, _label(cell))(
            self.scored, fit, rounds, temperatures, self._seed("polish", cell)
        )

    def _seed(self, step: object, cell: Cell) -> int:
        return seed_for(self.setting.spec.seed, step, cell.kernel, cell.dim)


def _label(cell: Cell) -> str:
    return f"weigh the {cell.kernel} cell of dim {cell.dim}"


def _keep_draws(
    cell: Cell, draws: Array, log_weights: Array, shares: dict[MemberState, float]
) -> None:
    cell.draws, cell.log_weights = draws, normalised(log_weights)
    for member in cell.members:
        member.share = float(shares.get(member, 0.0))
