"""Which voters a labelled job trains, and what it reports of them."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from engplvm.classification.committee import Committee
from engplvm.classification.tasks import Ballot, fuse_voters, train_voter
from engplvm.data import TrainingData
from engplvm.mcmc.held_out import Score
from engplvm.prediction.answerers import LINEAR
from engplvm.runtime.calls import call, gather, need
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import Failure
from engplvm.specs.classification import ClassificationSpec
from engplvm.supervision.lessons import Lessons
from engplvm.supervision.views import COLUMNS, Source

PAPER_CLASSIFIER = "svm"

# Views and classifiers that make different mistakes. The first runs even when time is up.
_VOTERS = (
    (LINEAR, "whitened", "kernel_ridge"),
    (COLUMNS, "ranged", "kernel_ridge"),
    (COLUMNS, "ranged", "svm"),
    (COLUMNS, "ranged", "local"),
    (COLUMNS, "plain", "forest"),
    (COLUMNS, "plain", "boosting"),
    (LINEAR, "plain", "gaussian"),
)
_VIEWS_OF_A_CHOSEN_CLASSIFIER = (
    (LINEAR, "plain"),
    (LINEAR, "whitened"),
    (COLUMNS, "ranged"),
)
_BASELINE = COLUMNS, "plain", "logistic"
_MOST_BOOSTED_CLASSES = 5  # its cost grows with them


@dataclass(frozen=True)
class Candidate:
    """A voter that may join the committee."""

    ballot: Ballot
    view: str
    classifier: str
    curved: bool
    weight: float = 1.0  # its member's evidence weight


def train_candidate(
    lessons: Lessons, source: Source, view: str, classifier: str, *, essential: bool = False
) -> Plan[Candidate | None]:
    label = f'train the {classifier} classifier on the {view} view of "{source.name}"'
    task = need(train_voter, label) if essential else call(train_voter, label)
    ballot = yield from task(lessons.labelled, source, view, classifier, lessons.thorough)
    if isinstance(ballot, Failure):
        return None
    return Candidate(ballot, view, classifier, source.is_curved or classifier == "local")


def train_baseline(lessons: Lessons) -> Plan[Candidate | None]:
    return train_candidate(lessons, *lessons.look(*_BASELINE[:2]), _BASELINE[2])


def train_stack(
    spec: ClassificationSpec, lessons: Lessons, classes: int
) -> Plan[list[Candidate | None]]:
    """The voters that do not wait for the search. By default the baseline is one of them."""
    voters = (
        [(*view, spec.classifier) for view in _VIEWS_OF_A_CHOSEN_CLASSIFIER]
        if spec.classifier
        else _default_voters(lessons, classes)
    )
    looks = {
        (source.name, seen, classifier): source
        for name, view, classifier in voters
        for source, seen in [lessons.look(name, view)]
    }
    return gather(
        train_candidate(lessons, source, view, classifier, essential=not place)
        for place, ((_, view, classifier), source) in enumerate(looks.items())
    )


def _default_voters(lessons: Lessons, classes: int) -> list[tuple[str, str, str]]:
    voters = [v for v in _VOTERS if v[2] != "boosting" or classes <= _MOST_BOOSTED_CLASSES]
    if lessons.design and lessons.design.shifts:
        voters.append((COLUMNS, "ranged", "shifted_svm"))
    return [*voters, _BASELINE]


def fuse(
    spec: ClassificationSpec,
    data: TrainingData,
    lessons: Lessons,
    candidates: list[Candidate],
    compared: dict[str, Candidate | None],
) -> Plan[tuple[Committee, Record]]:
    """The committee, and the JSON that describes it beside the `compared` classifiers."""
    assert data.labels is not None
    labelled, ballots = lessons.labelled, [candidate.ballot for candidate in candidates]
    fused = yield from need(fuse_voters, "fuse the classifiers")(
        labelled, spec.fusion, [each.opinions for each in ballots], [c.weight for c in candidates]
    )
    gauged = yield from lessons.gauge(np.exp(fused.held_out))
    counts = np.bincount(data.labels[data.labels >= 0], minlength=len(data.classes))
    weights = fused.fusion.weights
    heard = np.flatnonzero((weights > 0) | (weights == weights.max()))
    committee = Committee(
        [ballots[place].voter for place in heard],
        replace(fused.fusion, weights=weights[heard]),
        counts / counts.sum(),
        gauged.familiarity,
        labelled.validated,
        fused.held_out,
    )
    scores: dict[str, Score] = {"ensemble": fused.scores}
    scores |= {name: other.ballot.scores for name, other in compared.items() if other}
    curved = [candidate.curved for candidate in candidates]
    return committee, {
        "classes": data.classes,
        "fusion": spec.fusion,
        "training_rows": len(labelled.rows),
        "validated_rows": len(labelled.folds),
        "cross_validation": {name: asdict(each) for name, each in scores.items()},
        "confusion": fused.confusion.tolist(),
        "curved_share": float(weights[curved].sum() / (weights.sum() or 1)),
        "voters": [
            {"member": each.ballot.voter.member, "view": each.view, "classifier": each.classifier}
            | asdict(each.ballot.scores)
            | {"weight": weight}
            for each, weight in zip(candidates, weights.tolist(), strict=True)
        ],
    }
