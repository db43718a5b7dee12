"""Which voters a labelled job trains, and what it reports of them."""

from dataclasses import dataclass, field
from typing import Any

from engplvm.prediction.members import AnyMember
from engplvm.prediction.units import Units
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, SearchFailed, require
from engplvm.runtime.tasks import Failure, Task, make_task, seed_for
from engplvm.specs.ensemble import EnsembleSpec

PAPER_CLASSIFIER = "svm"
# Views and classifiers that make different mistakes. The first runs even when time is up.
_LINEAR_VOTERS = (
    ("whitened", "kernel_ridge"),
    ("plain", "svm"),
    ("turned", "forest"),
    ("plain", "gaussian"),
    ("plain", "neighbours"),
)
_CURVED_CLASSIFIER = "kernel_ridge"
_THOROUGH_ITERATIONS = 100  # a spec that allows fewer gets no tuning and no forest


@dataclass(frozen=True)
class Ballot:
    """A trained voter."""

    described: Record  # JSON
    voter: Record
    opinions: Any
    weight: float  # its member's evidence weight


@dataclass
class Classification:
    """The steps of training a job's classifier. Each is a plan."""

    spec: EnsembleSpec
    units: Units
    labelled: Record
    scores: dict[str, Record] = field(default_factory=dict)
    held_out: Any = None  # [validated rows, C]: the committee's log probabilities, once fused

    @classmethod
    def begin(cls, spec: EnsembleSpec, units: Units) -> "Plan[Classification]":
        seed = seed_for(spec.seed, "folds")
        task = _task("choose_labelled", "choose the labelled rows", essential=True, seed=seed)
        return cls(spec, units, (yield from require(task)))

    @property
    def _thorough(self) -> bool:
        return self.spec.iterations_for(_THOROUGH_ITERATIONS) == _THOROUGH_ITERATIONS

    def score_baseline(self) -> Plan[None]:
        arguments = {"labelled": self.labelled, "units": self.units, "tune": self._thorough}
        [result] = yield [_task("score_logistic", "score the logistic baseline", **arguments)]
        if not isinstance(result, Failure):
            self.scores["logistic"] = result["scores"]

    def train_linear_voters(self, name: str, member: AnyMember) -> Plan[list[Ballot | None]]:
        chosen = self.spec.classifier
        pairs = [(view, chosen) for view in ("plain", "whitened")] if chosen else _LINEAR_VOTERS
        return (
            yield [
                self.train_voter(name, member, classifier, view, essential=not place)
                for place, (view, classifier) in enumerate(pairs)
                if chosen or self._thorough or classifier != "forest"
            ]
        )

    def train_curved_voter(self, name: str, member: AnyMember) -> Plan[Ballot | None]:
        return self.train_voter(name, member, self.spec.classifier or _CURVED_CLASSIFIER)

    def train_voter(
        self,
        name: str,
        member: AnyMember,
        classifier: str,
        view: str = "plain",
        *,
        weight: float = 1.0,
        essential: bool = False,
    ) -> Plan[Ballot | None]:
        [result] = yield [
            _task(
                "train_voter",
                f"train the {classifier} classifier of the {name} member",
                essential=essential,
                labelled=self.labelled,
                units=self.units,
                name=name,
                member=member,
                view=view,
                classifier=classifier,
                tune=self._thorough,
            )
        ]
        if isinstance(result, Failure):
            if essential:
                raise SearchFailed(f"Could not train the {classifier} classifier. {result.message}")
            return None
        described = {"member": name, "view": view, "classifier": classifier} | result["scores"]
        return Ballot(described, result["voter"], result["opinions"], weight)

    def fuse(self, ballots: list[Ballot], classes: list[str]) -> Plan[tuple[Record, Record]]:
        """The committee, and the JSON that describes it but for `scores`."""
        fused = yield from require(
            _task(
                "fuse_voters",
                "fuse the classifiers",
                essential=True,
                labelled=self.labelled,
                rule=self.spec.fusion,
                opinions=[ballot.opinions for ballot in ballots],
                weights=[ballot.weight for ballot in ballots],
            )
        )
        self.scores["ensemble"], fusion = fused["scores"], fused["fusion"]
        self.held_out = fused["held_out"]
        weighed = list(zip(ballots, fusion["weights"].tolist(), strict=True))
        committee = {
            "voters": [ballot.voter for ballot in ballots],
            "fusion": fusion,
            "class_shares": self.labelled["class_shares"],
        }
        return committee, {
            "classes": classes,
            "fusion": self.spec.fusion,
            "training_rows": len(self.labelled["rows"]),
            "validated_rows": len(self.labelled["folds"]),
            "confusion": fused["confusion"],
            "voters": [ballot.described | {"weight": weight} for ballot, weight in weighed],
        }


def _task(name: str, label: str, /, **arguments: Any) -> Task:
    return make_task(f"engplvm.classification.tasks:{name}", label, **arguments)
