"""The end of an ensemble job: one predictor from all members, and answers for every row."""

from typing import Any

import numpy as np

from engplvm.classification.plan import PAPER_CLASSIFIER, Ballot, Classification
from engplvm.data import TrainingData
from engplvm.ensemble.findings import Findings, Member
from engplvm.ensemble.predictors import Predictors, held_out, prediction_task
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.subsample import Subsample
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status, require
from engplvm.runtime.tasks import Failure, seed_for
from engplvm.specs.ensemble import EnsembleSpec

_LEAST_WEIGHT = 1e-3  # of the heaviest member's, to be worth a classifier
_CUMULATIVE_ROWS, _FEWEST_CUMULATIVE_ROWS = 200, 30
_BLOCKS = 8


def finish(
    spec: EnsembleSpec,
    data: TrainingData,
    status: Status,
    prepared: Prepared,
    findings: Findings,
    predictors: Predictors,
) -> Plan[Record]:
    ending = _Ending(spec, data, prepared, findings, predictors)
    (predictor, added, training), cumulative = yield [ending.answer(), ending.cumulate()]
    result = findings.result | added | {"cumulative_log_likelihood": cumulative}
    steps = predictors.classification
    model = {
        "classes": data.classes,
        "values": data.values,
        "predictor": predictor,
        "training": training,
        "held_out": steps
        and {
            "rows": steps.labelled["rows"][: len(steps.held_out)],
            "log_probabilities": steps.held_out,
        },
        "members": [
            {name: vars(member)[name] for name in ("kernel", "dim", "start", "weight", "rows")}
            | {"fit": member.fit and vars(member.fit)}
            for member in findings.members
        ],
        "best": findings.best,
        "scored_rows": ending.scored_rows,
        "cells": [
            {name: vars(cell)[name] for name in ("kernel", "dim", "member", "draws", "log_weights")}
            | {"probability": described["probability"]}
            for cell, described in zip(findings.cells, result["cells"], strict=True)
        ],
    }
    return {"kind": "ensemble", "result": result, "model": model}


class _Ending:
    def __init__(
        self,
        spec: EnsembleSpec,
        data: TrainingData,
        prepared: Prepared,
        findings: Findings,
        predictors: Predictors,
    ) -> None:
        self.spec, self.data, self.prepared = spec, data, prepared
        self.findings, self.predictors = findings, predictors
        self.best, self.members = findings.members[findings.best], dict(predictors.members)
        self.cell_members = [
            None if cell.member is None else findings.members[cell.member]
            for cell in findings.cells
        ]
        self.sizes = [len(m.fit.mean) for m in [self.best, *self.cell_members] if m and m.fit]
        self.scored_rows = prepared.rows[: min(self.sizes)]

    def answer(self) -> Plan[tuple[Record, Record, list[Record]]]:
        """The predictor, what it adds to the result, and its answers for the training rows."""
        held = held_out(len(self.prepared.rows))
        weighed = yield from require(
            prediction_task(
                "weigh_mixture",
                "weigh the members on held-out rows",
                essential=True,
                subsample=self._subsample(self.best),
                fit=self.best.fit,
                held=held[held < self.sizes[0]],
                held_rows=self.prepared.rows[held],
                understudies=self.predictors.understudies,
                units=self.predictors.units,
                seed=seed_for(self.spec.seed, "mixture"),
            )
        )
        self.members["best"], steps = weighed["member"], self.predictors.classification
        committee, classification = (yield from self._classify(steps)) if steps else (None, None)
        predictor = {
            "columns": self.data.columns,
            "units": self.predictors.units,
            "members": dict(sorted(self.members.items())),  # not in the order that tasks ended
            "mixture": weighed["mixture"],
            "ordinary": weighed["ordinary"],
            "committee": committee,
        }
        last = [self._answer_rows(predictor, weighed["fitted"])]
        training, *single = yield last + ([self._best_ballot(steps)] if steps else [])
        if steps and classification:
            if single[0]:
                scores = {name: single[0].described[name] for name in ("accuracy", "log_loss")}
                steps.scores["single_member"] = scores
            order = "ensemble", "single_member", "logistic"
            classification["cross_validation"] = {
                n: steps.scores[n] for n in order if n in steps.scores
            }
        return predictor, {"axes": weighed["axes"], "classification": classification}, training

    def cumulate(self) -> Plan[Record | None]:
        """Eq. 22, on rows that are as new to the cells as the table allows."""
        rows = self.prepared.rows
        choices = [
            (max(self.sizes), "No cell was fitted to these rows."),
            (min(self.sizes), "Only the best member's kernel was tuned on these rows."),
            (0, "The cells were fitted to these rows, so this is no test of them."),
        ]
        start, note = next(
            (start, note)
            for start, note in choices
            if not start or len(rows) - start >= _FEWEST_CUMULATIVE_ROWS
        )
        [scored] = yield [
            prediction_task(
                "score_cells",
                "score rows under each cell",
                units=self.predictors.units,
                fits=[member and member.fit for member in self.cell_members],
                fitted_rows=self.scored_rows,
                rows=rows[start : start + _CUMULATIVE_ROWS],
            )
        ]
        if isinstance(scored, Failure):
            return None
        totals = np.cumsum(scored["log_likelihoods"], axis=0)
        return {
            "rows": list(range(1, len(totals) + 1)),
            "cells": [
                {"kernel": cell.kernel, "dim": cell.dim, "values": values}
                for cell, values in zip(
                    self.findings.cells, totals.T.round(3).tolist(), strict=True
                )
            ],
            "held_out": start > 0,
            "note": note,
        }

    def _classify(self, steps: Classification) -> Plan[tuple[Record, Record]]:
        ballots = self.predictors.ballots
        if self.spec.fusion != "stacking":
            members = self.findings.members
            least = _LEAST_WEIGHT * max(m.weight for m in members) * (self.spec.fusion != "vote")
            trained = yield [
                self._best_ballot(steps) if member is self.best else self._ballot(steps, index)
                for index, member in enumerate(members)
                if member is self.best or (member.fit and member.weight >= least)
            ]
            ballots = list(filter(None, trained))
        return (yield from steps.fuse(ballots, self.data.classes))

    def _best_ballot(self, steps: Classification) -> Plan[Ballot | None]:
        return steps.train_voter(
            "best",
            self.members["best"],
            self.spec.classifier or PAPER_CLASSIFIER,
            weight=max(self.best.weight, 1e-300),  # all weights are 0 if the table is noise
            essential=self.spec.fusion != "stacking",
        )

    def _ballot(self, steps: Classification, index: int) -> Plan[Ballot | None]:
        member, name = self.findings.members[index], f"member_{index}"
        arguments = {"subsample": self._subsample(member), "fit": member.fit}
        [adopted] = yield [prediction_task("adopt_member", f"ready {name} for rows", **arguments)]
        if isinstance(adopted, Failure):
            return None
        classifier = self.spec.classifier or PAPER_CLASSIFIER
        ballot = yield from steps.train_voter(
            name, adopted["member"], classifier, weight=member.weight
        )
        if ballot:
            self.members[name] = adopted["member"]
        return ballot

    def _answer_rows(self, predictor: Record, fitted: Record) -> Plan[Any]:
        count = len(self.data.values)
        size = int(np.clip(np.ceil(count / _BLOCKS), 500, 10_000))
        return (
            yield [
                require(
                    prediction_task(
                        "answer_rows",
                        f"embed rows {start + 1} to {min(start + size, count)}",
                        essential=True,
                        predictor=predictor,
                        fitted=fitted,
                        fitted_rows=self.best.rows,
                        start=start,
                        stop=start + size,
                    )
                )
                for start in range(0, count, size)
            ]
        )

    def _subsample(self, member: Member) -> Subsample:
        assert member.rows is not None
        return Subsample(vars(self.prepared.scaling), member.rows)
