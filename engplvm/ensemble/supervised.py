"""What an ensemble job learns from its labels or its target, and how that answers for rows.

`train_supervised` runs while the search for the dimension does, and `finish_supervised` after it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.classification import plan as classes
from engplvm.classification.committee import Committee
from engplvm.classification.plan import Candidate
from engplvm.classification.released import committee_record
from engplvm.data import RowAnswers, TrainingData
from engplvm.ensemble.findings import Findings, MemberState
from engplvm.prediction.answerers import BEST, LINEAR, Projector
from engplvm.prediction.linear import LinearModel
from engplvm.prediction.projection import Projection
from engplvm.prediction.units import Units
from engplvm.regression.panel import Panel
from engplvm.regression.plan import train_panel
from engplvm.runtime import records
from engplvm.runtime.calls import both, gather, need
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status
from engplvm.runtime.tasks import seed_for
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.supervision.design import MOST_CHANNELS, Design
from engplvm.supervision.lessons import Lessons, choose_rows, fit_design, fit_strongest
from engplvm.supervision.views import COLUMNS, SHAPES, STRONGEST, Source, design_latents

# Makes a member of the search ready for new rows, or gives None if that fails.
Adopt = Callable[[MemberState], Plan[Projector | None]]

_LEAST_WEIGHT = 1e-3  # of the heaviest member's, to be worth a classifier
_THOROUGH_ITERATIONS = 100  # a spec that allows fewer gets no tuning
_TASKS = 12  # for a label, or for a target


@dataclass(frozen=True)
class Supervisor:
    """The part of a model that classifies and predicts. It adds nothing if the job did neither."""

    design: Design | None = None
    committee: Committee | None = None
    panel: Panel | None = None
    strongest: Design | None = None  # of a wide table's scores

    @classmethod
    def from_released(cls, model: Record) -> "Supervisor":
        """From a whole model record of the first stored format."""
        if not (committee := model["predictor"]["committee"]):
            return cls()
        return records.restore({"committee": committee_record(committee, model["held_out"])}, cls)

    def add_answers(
        self, answers: RowAnswers, values: Array, scaled: Array, projections: dict[str, Projection]
    ) -> RowAnswers:
        """For a block of rows, given in the user's units and in the members'."""
        latents = {name: projection.latents for name, projection in projections.items()}
        blank = np.isnan(scaled).all(axis=1)
        if self.design:
            latents |= design_latents(self.design, values)
            blank &= np.isnan(values[:, self.design.channels.columns]).all(axis=1)
        if self.strongest:
            latents[STRONGEST] = self.strongest.latents(scaled)
        if self.committee:
            probabilities, unfamiliar = self.committee.predict(latents, blank)
            answers = replace(answers, probabilities=probabilities, unfamiliar=unfamiliar)
        if self.panel:
            predicted, unfamiliar = self.panel.predict(latents, blank)
            if answers.unfamiliar is not None:
                unfamiliar |= answers.unfamiliar
            answers = replace(_with_predictions(answers, predicted), unfamiliar=unfamiliar)
        return answers

    def with_held_out(self, answers: RowAnswers) -> RowAnswers:
        """The answers for all training rows, with the cross-validated ones put in."""
        if self.committee:
            probabilities = np.array(answers.probabilities)
            probabilities[self.committee.validated_rows] = np.exp(self.committee.held_out)
            answers = replace(answers, probabilities=probabilities)
        if self.panel:
            predicted = np.array(
                [answers.prediction, answers.prediction_low, answers.prediction_high]
            )
            predicted[:, self.panel.validated_rows] = self.panel.held_out
            answers = _with_predictions(answers, predicted)
        return answers


@dataclass(frozen=True)
class _Classes:
    lessons: Lessons
    baseline: Candidate | None
    stack: list[Candidate]


@dataclass(frozen=True)
class Training:
    """What `train_supervised` hands to `finish_supervised`."""

    design: Design | None = None
    classes: _Classes | None = None
    panel: Panel | None = None
    regression: Record | None = None  # JSON
    strongest: Design | None = None


@dataclass(frozen=True)
class Supervised:
    supervisor: Supervisor
    result: Record  # JSON, to add to the job's result
    members: dict[str, Projector] = field(default_factory=dict)  # further ones that it needs


def train_supervised(
    spec: EnsembleSpec,
    data: TrainingData,
    status: Status,
    units: Units,
    linear: LinearModel,
) -> Plan[Training]:
    asked = (data.labels is not None) + (data.target is not None)
    if not asked:
        return Training()
    status.expected_tasks["supervised"] = _TASKS * asked
    seed = seed_for(spec.seed, "folds")
    design = yield from need(fit_design, "scale the columns for prediction")(seed)
    sources, strongest = {LINEAR: Source(LINEAR, linear, units)}, None
    if design and len(data.columns) <= MOST_CHANNELS:
        sources[COLUMNS] = Source(COLUMNS, design=design)
    else:
        choosing = need(fit_strongest, "choose the strongest columns for prediction")
        if strongest := (yield from choosing(units, linear, seed)):
            sources[STRONGEST] = Source(STRONGEST, units=units, design=strongest)
    if design and design.shapes:
        sources[SHAPES] = Source(SHAPES, design=design)

    def begin(for_target: bool) -> Plan[Lessons]:
        labelled = yield from need(choose_rows, "choose the rows to learn from")(for_target, seed)
        thorough = spec.iterations_for(_THOROUGH_ITERATIONS) == _THOROUGH_ITERATIONS
        return Lessons(labelled, sources, thorough)

    def learn_classes() -> Plan[_Classes | None]:
        if data.labels is None:
            return None
        lessons = yield from begin(for_target=False)
        if spec.fusion != "stacking":
            return _Classes(lessons, (yield from classes.train_baseline(lessons)), [])
        baseline, stack = yield from both(
            classes.train_baseline(lessons), classes.train_stack(spec, lessons, len(data.classes))
        )
        return _Classes(lessons, baseline, list(filter(None, stack)))

    def learn_target() -> Plan[tuple[Panel | None, Record | None]]:
        if data.target is None:
            return None, None
        return (yield from train_panel(spec, data, (yield from begin(for_target=True))))

    learnt, (panel, regression) = yield from both(learn_classes(), learn_target())
    return Training(design, learnt, panel, regression, strongest)


def finish_supervised(
    spec: EnsembleSpec,
    data: TrainingData,
    training: Training,
    findings: Findings,
    best: Projector,
    adopt: Adopt,
) -> Plan[Supervised]:
    """`best` is the member that embeds the table, made ready for new rows."""
    supervisor = Supervisor(training.design, panel=training.panel, strongest=training.strongest)
    result = {"classification": None, "regression": training.regression}
    if training.classes is None:
        return Supervised(supervisor, result)
    lessons, stacking = training.classes.lessons, spec.fusion == "stacking"
    adopted: dict[str, Projector] = {}

    def candidate(index: int) -> Plan[Candidate | None]:
        member, is_best = findings.members[index], index == findings.best
        name, ready = (BEST, best) if is_best else (f"member_{index}", (yield from adopt(member)))
        if ready is None:
            return None
        source = replace(lessons.sources[LINEAR], name=name, member=ready)
        classifier = spec.classifier or classes.PAPER_CLASSIFIER
        trained = yield from classes.train_candidate(
            lessons, source, "plain", classifier, essential=is_best and not stacking
        )
        if trained and not is_best:
            adopted[name] = ready
        # All weights are 0 if the table is noise.
        return trained and replace(trained, weight=max(member.weight, 1e-300 * is_best))

    least = _LEAST_WEIGHT * max(m.weight for m in findings.members) * (spec.fusion != "vote")
    chosen = [
        index
        for index, member in enumerate(findings.members)
        if index == findings.best or (not stacking and member.fit and member.weight >= least)
    ]
    searched = yield from gather(map(candidate, chosen))
    voters = [*training.classes.stack, *filter(None, searched)]
    compared = {
        "single_member": searched[chosen.index(findings.best)],
        "logistic": training.classes.baseline,
    }
    committee, described = yield from classes.fuse(spec, data, lessons, voters, compared)
    result["classification"] = described
    return Supervised(replace(supervisor, committee=committee), result, adopted)


def _with_predictions(answers: RowAnswers, predicted: Array) -> RowAnswers:
    centre, low, high = predicted
    return replace(answers, prediction=centre, prediction_low=low, prediction_high=high)
