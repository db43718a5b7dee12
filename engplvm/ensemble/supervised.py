"""What an ensemble job learns from its labels or its target, and how that answers for rows.

`train_supervised` runs while the search for the dimension does, and `finish_supervised` after it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.classification.committee import Committee
from engplvm.classification.plan import PAPER_CLASSIFIER, Ballot, Classification
from engplvm.data import RowAnswers, TrainingData
from engplvm.ensemble.findings import Findings, Member
from engplvm.prediction.members import BEST, LINEAR, AnyMember
from engplvm.prediction.projection import Projection
from engplvm.prediction.units import Units
from engplvm.runtime import records
from engplvm.runtime.calls import both, gather
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status
from engplvm.specs.ensemble import EnsembleSpec

# Makes a member of the search ready for new rows, or gives None if that fails.
Adopt = Callable[[Member], Plan[AnyMember | None]]

_LEAST_WEIGHT = 1e-3  # of the heaviest member's, to be worth a classifier
_CURVED_VOTERS = "rbf_10", "rbf_5"


@dataclass(frozen=True)
class HeldOut:
    """What cross-validated rows were told with their own labels hidden."""

    rows: Array
    log_probabilities: Array


@dataclass(frozen=True)
class Supervisor:
    """The part of a model that classifies. It adds nothing for a job with no label."""

    committee: Committee | None = None
    held_out: HeldOut | None = None

    @classmethod
    def from_released(cls, model: Record) -> "Supervisor":
        """From a whole model record of the first stored format."""
        parts = {"committee": model["predictor"]["committee"], "held_out": model["held_out"]}
        return records.restore(parts, cls)

    def add_answers(
        self, answers: RowAnswers, values: Array, scaled: Array, projections: dict[str, Projection]
    ) -> RowAnswers:
        """For a block of rows, given in the user's units and in the members'."""
        if not self.committee:
            return answers
        latents = {name: projection.latents for name, projection in projections.items()}
        probabilities = self.committee.probabilities(latents)
        probabilities[np.isnan(scaled).all(axis=1)] = self.committee.class_shares
        return replace(answers, probabilities=probabilities)

    def with_held_out(self, answers: RowAnswers) -> RowAnswers:
        """The answers for all training rows, with the cross-validated ones put in."""
        if not self.held_out or answers.probabilities is None:
            return answers
        probabilities = answers.probabilities.copy()
        probabilities[self.held_out.rows] = np.exp(self.held_out.log_probabilities)
        return replace(answers, probabilities=probabilities)


@dataclass(frozen=True)
class Training:
    """What `train_supervised` hands to `finish_supervised`."""

    classification: Classification | None = None
    ballots: list[Ballot] = field(default_factory=list)


@dataclass(frozen=True)
class Supervised:
    supervisor: Supervisor
    result: Record  # JSON, to add to the job's result
    members: dict[str, AnyMember]  # further ones whose projections the supervisor needs


def train_supervised(
    spec: EnsembleSpec,
    data: TrainingData,
    status: Status,
    units: Units,
    members: dict[str, AnyMember],
) -> Plan[Training]:
    """`members` are the wide ones, by name. The linear one must be among them."""
    if data.labels is None:
        return Training()
    status.expected_tasks["supervised"] = 11
    steps = yield from Classification.begin(spec, units)
    if spec.fusion != "stacking":
        yield from steps.score_baseline()
        return Training(steps)
    curved = (steps.train_curved_voter(n, members[n]) for n in _CURVED_VOTERS if n in members)
    voters = both(steps.train_linear_voters(LINEAR, members[LINEAR]), gather(curved))
    (on_linear, on_curved), _ = yield from both(voters, steps.score_baseline())
    return Training(steps, list(filter(None, on_linear + on_curved)))


def finish_supervised(
    spec: EnsembleSpec,
    data: TrainingData,
    training: Training,
    findings: Findings,
    best: AnyMember,
    adopt: Adopt,
) -> Plan[Supervised]:
    """`best` is the member that embeds the table, made ready for new rows."""
    steps, classifier = training.classification, spec.classifier or PAPER_CLASSIFIER
    if steps is None:
        return Supervised(Supervisor(), {"classification": None}, {})
    adopted: dict[str, AnyMember] = {}

    def ballot(index: int) -> Plan[Ballot | None]:
        member, name = findings.members[index], f"member_{index}"
        if index == findings.best:
            weight = max(member.weight, 1e-300)  # all weights are 0 if the table is noise
            essential = spec.fusion != "stacking"
            voter = steps.train_voter(BEST, best, classifier, weight=weight, essential=essential)
            return (yield from voter)
        if (ready := (yield from adopt(member))) is None:
            return None
        trained = yield from steps.train_voter(name, ready, classifier, weight=member.weight)
        if trained:
            adopted[name] = ready
        return trained

    least = _LEAST_WEIGHT * max(m.weight for m in findings.members) * (spec.fusion != "vote")
    chosen = [
        index
        for index, member in enumerate(findings.members)
        if index == findings.best
        or (spec.fusion != "stacking" and member.fit and member.weight >= least)
    ]
    searched = yield from gather(map(ballot, chosen))
    ballots = training.ballots if spec.fusion == "stacking" else list(filter(None, searched))
    committee, described = yield from steps.fuse(ballots, data.classes)
    if single := searched[chosen.index(findings.best)]:
        steps.scores["single_member"] = {n: single.described[n] for n in ("accuracy", "log_loss")}
    order = "ensemble", "single_member", "logistic"
    described["cross_validation"] = {n: steps.scores[n] for n in order if n in steps.scores}
    held_out = HeldOut(steps.labelled["rows"][: len(steps.held_out)], steps.held_out)
    supervisor = Supervisor(records.restore(committee, Committee), held_out)
    return Supervised(supervisor, {"classification": described}, adopted)
