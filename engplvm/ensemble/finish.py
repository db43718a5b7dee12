"""The end of an ensemble job: one predictor from all members, and answers for every row."""

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.findings import Findings, Member
from engplvm.ensemble.predictors import Predictors, held_out, prediction_task
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.subsample import Subsample
from engplvm.ensemble.supervised import Supervisor, finish_supervised
from engplvm.prediction.members import AnyMember, open_member
from engplvm.prediction.predictor import Predictor
from engplvm.runtime import records
from engplvm.runtime.calls import gather, need
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status, require
from engplvm.runtime.tasks import Failure, seed_for
from engplvm.specs.ensemble import EnsembleSpec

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
    answered, cumulative = yield [ending.answer(), ending.cumulate()]
    predictor, supervisor, added, training = answered
    result = findings.result | added | {"cumulative_log_likelihood": cumulative}
    model = {
        "classes": data.classes,
        "values": data.values,
        "predictor": predictor,
        "training": training,
        "supervisor": supervisor,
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
    return {"kind": "ensemble", "result": result, "model": records.loads(records.dumps(model))}


def answer_rows(
    data: TrainingData,
    predictor: Record,
    supervisor: Supervisor,
    fitted: Record,
    fitted_rows: Array,
    start: int,
    stop: int,
) -> Record:
    """Training rows, as new rows, but where the best member's own fit has them, in its place."""
    model, values = Predictor.from_record(predictor), data.values[start:stop]
    answers = model.predict(values, supervisor.add_answers)
    assert answers.latent is not None and answers.latent_sd is not None
    assert answers.values is not None and answers.values_sd is not None

    def keys(rows: Array) -> list[bytes]:
        return [row.tobytes() for row in np.nan_to_num(model.units.to_model(rows), nan=np.inf) + 0]

    places = {key: place for place, key in enumerate(keys(data.values[fitted_rows]))}
    for row, key in enumerate(keys(values)):
        if key in places:
            answers.latent[row] = fitted["mean"][places[key]]
            answers.latent_sd[row] = np.sqrt(fitted["variance"][places[key]])
    gaps = np.isnan(values)
    return vars(answers) | {"values": answers.values[gaps], "values_sd": answers.values_sd[gaps]}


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
        self.best = findings.members[findings.best]
        self.cell_members = [
            None if cell.member is None else findings.members[cell.member]
            for cell in findings.cells
        ]
        self.sizes = [len(m.fit.mean) for m in [self.best, *self.cell_members] if m and m.fit]
        self.scored_rows = prepared.rows[: min(self.sizes)]

    def answer(self) -> Plan[tuple[Record, Supervisor, Record, list[Record]]]:
        """The model's two parts, what they add to the result, and the training rows' answers."""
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
        best, begun = open_member(weighed["member"]), self.predictors.training
        supervised = yield from finish_supervised(
            self.spec, self.data, begun, self.findings, best, self._adopt
        )
        members = self.predictors.members | {"best": best} | supervised.members
        predictor = {
            "columns": self.data.columns,
            "units": self.predictors.units,
            "members": dict(sorted(members.items())),  # not in the order that tasks ended
            "mixture": weighed["mixture"],
            "ordinary": weighed["ordinary"],
        }
        supervisor = supervised.supervisor
        training = yield from self._answer_rows(predictor, supervisor, weighed["fitted"])
        return predictor, supervisor, {"axes": weighed["axes"]} | supervised.result, training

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

    def _adopt(self, member: Member) -> Plan[AnyMember | None]:
        arguments = {"subsample": self._subsample(member), "fit": member.fit}
        [adopted] = yield [prediction_task("adopt_member", "ready a member for rows", **arguments)]
        return None if isinstance(adopted, Failure) else open_member(adopted["member"])

    def _answer_rows(
        self, predictor: Record, supervisor: Supervisor, fitted: Record
    ) -> Plan[list[Record]]:
        count, rows = len(self.data.values), self.best.rows
        size = int(np.clip(np.ceil(count / _BLOCKS), 500, 10_000))
        assert rows is not None
        return gather(
            need(answer_rows, f"embed rows {start + 1} to {min(start + size, count)}")(
                predictor, supervisor, fitted, rows, start, start + size
            )
            for start in range(0, count, size)
        )

    def _subsample(self, member: Member) -> Subsample:
        assert member.rows is not None
        return Subsample(vars(self.prepared.scaling), member.rows)
