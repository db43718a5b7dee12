"""The end of an ensemble job: one predictor from all members, and answers for every row."""

import functools
import itertools
import operator
from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import RowAnswers, TrainingData
from engplvm.ensemble.answering import answer, heard_by
from engplvm.ensemble.findings import Findings, MemberState
from engplvm.ensemble.predictors import Predictors
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.stored import Stored, StoredCell, StoredMember, cell_fits
from engplvm.ensemble.supervised import Supervised, Supervisor, finish_supervised
from engplvm.gplvm.fit import Fit
from engplvm.matrix import Matrix
from engplvm.prediction.answerers import BEST, SHEET, Projector
from engplvm.prediction.axes import Axes
from engplvm.prediction.cells import CellScorer
from engplvm.prediction.embedding import (
    Embedding,
    finish_embedding,
    grow_sheet,
    grown_rows,
    sum_shard,
)
from engplvm.prediction.predictor import Predictor
from engplvm.prediction.projection import join
from engplvm.prediction.stacking import Stack
from engplvm.prediction.tasks import adopt_member, stack_answerers, weigh_answerers
from engplvm.prediction.units import Units
from engplvm.runtime import records
from engplvm.runtime.calls import both, call, gather, need, shared
from engplvm.runtime.records import Record
from engplvm.runtime.search import Plan, Status
from engplvm.runtime.tasks import Failure, seed_for
from engplvm.specs.ensemble import EnsembleSpec

_CUMULATIVE_ROWS, _FEWEST_CUMULATIVE_ROWS = 200, 30
_TASK_CELLS, _MOST_TASKS = 100_000, 32
_LONG_SHARD = 10_000  # rows: past this there are twice as many tasks


def finish(
    spec: EnsembleSpec,
    data: TrainingData,
    status: Status,
    prepared: Prepared,
    findings: Findings,
    predictors: Predictors,
) -> Plan[Record]:
    ending = _Ending(spec, data, prepared, findings, predictors)
    (stored, added), cumulative = yield from both(ending.answer(), ending.cumulate())
    result = findings.result | added | {"cumulative_log_likelihood": cumulative}
    # The table is copied once. A trip through bytes would hold three more copies of it.
    model = records.loads(records.dumps(replace(stored, values=Matrix(np.zeros((0, 0))))))
    model["values"] = Matrix(data.values.stored.copy()).to_record()
    return {"kind": "ensemble", "result": result, "model": model}


def answer_rows(
    data: TrainingData, predictor: Predictor, supervisor: Supervisor, start: int, stop: int
) -> RowAnswers:
    return answer(predictor, supervisor, Matrix(data.values.stored[start:stop]), fills=False)


def score_cells(
    data: TrainingData, units: Units, fits: list[Fit | None], fitted_rows: Array, rows: Array
) -> Array:
    return CellScorer.of(units, data.values[fitted_rows], fits).log_likelihoods(data.values[rows])


@dataclass(frozen=True)
class _Ending:
    spec: EnsembleSpec
    data: TrainingData
    prepared: Prepared
    findings: Findings
    predictors: Predictors

    def answer(self) -> Plan[tuple[Stored, Record]]:
        """The model, and what it adds to the result."""
        embedding, supervised = yield from both(self._embed(), self._supervise())
        members = self.predictors.answerers | {SHEET: embedding.member} | supervised.members
        tests = self.predictors.tests | {SHEET: embedding.tested}
        tried = self._shared_units, self.predictors.groundwork.trial
        supervisor = supervised.supervisor

        def judge() -> Plan[tuple[Predictor, RowAnswers]]:
            """None of this needs the stack, which only fills gaps."""
            weighing = need(weigh_answerers, "weigh the answerers on held-out rows")
            weighed = yield from weighing(*tried, tests, self.predictors.judges)
            judges = {*weighed.mixture, *weighed.jury.names, *heard_by(supervisor)}
            predictor = Predictor(
                self.data.columns,
                replace(self._units, clock=embedding.clock),
                {name: members[name] for name in sorted(judges)},
                SHEET,
                weighed.mixture,
                Stack({}, *np.zeros((5, 0))),
                weighed.jury,
                weighed.ordinary,
                embedding.alignment,
            )
            seen = replace(predictor, ordinary=weighed.seen)
            return predictor, (yield from self._answer_rows(seen, supervisor))

        untested = None if len(embedding.tested.expected) else embedding.member
        stacking = need(stack_answerers, "weigh the answerers' fills")(*tried, tests, untested)
        (predictor, training), stack = yield from both(judge(), stacking)
        answerers = {name: members[name] for name in sorted({*predictor.answerers, *stack.weights})}
        predictor = replace(predictor, answerers=answerers, stack=stack)
        stored = self._stored(predictor, supervisor, training)
        return stored, _described(embedding.axes) | supervised.result

    def cumulate(self) -> Plan[Record | None]:
        """Eq. 22, on rows that are as new to the cells as the table allows."""
        rows, cells = self.prepared.rows, self.findings.cells
        choices = [
            (max(self._sizes), "No cell was fitted to these rows."),
            (min(self._sizes), "Only the best member's kernel was tuned on these rows."),
            (0, "The cells were fitted to these rows, so this is no test of them."),
        ]
        start, note = next(
            (start, note)
            for start, note in choices
            if not start or len(rows) - start >= _FEWEST_CUMULATIVE_ROWS
        )
        scored = yield from call(score_cells, "score rows under each cell")(
            self._units.only(self.prepared.searched),
            self._cell_fits,
            rows[: min(self._sizes)],
            rows[start : start + _CUMULATIVE_ROWS],
        )
        if isinstance(scored, Failure):
            return None
        totals = np.cumsum(scored, axis=0).T.round(3).tolist()
        return {
            "rows": list(range(1, len(scored) + 1)),
            "cells": [
                {"kernel": cell.kernel, "dim": cell.dim, "values": values}
                for cell, values in zip(cells, totals, strict=True)
            ],
            "held_out": start > 0,
            "note": note,
        }

    def _embed(self) -> Plan[Embedding]:
        fit, units, trial = self._best.fit, self._shared_units, self.predictors.groundwork.trial
        assert fit
        rows, seed = self.prepared.rows, seed_for(self.spec.seed, "embedding")
        count = grown_rows(len(rows), len(self._units.spread), len(self.data.columns))
        first = rows[: max(count, len(fit.mean))]
        has_more, sums = len(first) < len(rows), None
        sheet = yield from need(grow_sheet, "grow the embedding")(units, first, fit, seed, has_more)
        if has_more:
            model = units, shared(sheet)
            parts = yield from gather(
                need(sum_shard, f"learn from shard {index + 1} of the rows")(
                    *model, np.sort(rows[start:stop]), seed_for(seed, index)
                )
                for index, (start, stop) in enumerate(self._shards(len(rows)))
            )
            sums = functools.reduce(operator.add, parts)
        main_dims = self.findings.result["main_dims"]
        finishing = need(finish_embedding, "test and describe the embedding")
        return (yield from finishing(units, trial, first, sheet, sums, main_dims, seed + 1))

    def _supervise(self) -> Plan[Supervised]:
        best, spec, training = self._best, self.spec, self.predictors.training
        assert best.fit and best.rows is not None
        ready: Projector = self.predictors.groundwork.linear  # unused if there are no labels
        if self.data.labels is not None:
            adopting = need(adopt_member, "ready the best member for labels")
            ready = yield from adopting(self._units, best.rows, best.fit)
        supervised = yield from finish_supervised(
            spec, self.data, training, self.findings, ready, self._adopt
        )
        return replace(supervised, members=supervised.members | {BEST: ready})

    def _adopt(self, member: MemberState) -> Plan[Projector | None]:
        assert member.fit and member.rows is not None
        adopting = call(adopt_member, "ready a member for labels")
        adopted = yield from adopting(self._units, member.rows, member.fit)
        return None if isinstance(adopted, Failure) else adopted

    def _answer_rows(self, predictor: Predictor, supervisor: Supervisor) -> Plan[RowAnswers]:
        model = shared(predictor), shared(supervisor)
        parts = yield from gather(
            need(answer_rows, f"embed rows {start + 1} to {stop}")(*model, start, stop)
            for start, stop in self._shards(len(self.data.values))
        )
        return join(parts)

    def _shards(self, rows: int) -> list[tuple[int, int]]:
        """The ends of runs of rows, each of which is worth the cost of sending it a model."""
        cells = rows * max(len(self.data.columns), 100)
        most = _MOST_TASKS * (1 + (rows > _MOST_TASKS * _LONG_SHARD))
        tasks = min(-(-cells // _TASK_CELLS), most, -(-rows // 500))
        return list(itertools.pairwise(np.linspace(0, rows, tasks + 1).astype(int).tolist()))

    def _stored(self, predictor: Predictor, supervisor: Supervisor, training: RowAnswers) -> Stored:
        data = self.data
        return Stored(
            classes=data.classes,
            kinds=data.kinds,
            values=data.values,
            predictor=predictor,
            supervisor=supervisor,
            training=training,
            members=self._members,
            best=self.findings.best,
            cells=self._cells,
            scored_rows=self.prepared.rows[: min(self._sizes)],
            searched=self.prepared.searched,
        )

    @property
    def _units(self) -> Units:
        return self.predictors.groundwork.units

    @functools.cached_property
    def _shared_units(self) -> Units:
        return shared(self._units)

    @property
    def _best(self) -> MemberState:
        return self.findings.members[self.findings.best]

    @property
    def _members(self) -> list[StoredMember]:
        found = self.findings.members
        return [StoredMember(m.kernel, m.dim, m.start, m.weight, m.rows, m.fit) for m in found]

    @property
    def _cells(self) -> list[StoredCell]:
        return [
            StoredCell(c.kernel, c.dim, shown["probability"], c.member, c.draws, c.log_weights)
            for c, shown in zip(self.findings.cells, self.findings.result["cells"], strict=True)
        ]

    @property
    def _cell_fits(self) -> list[Fit | None]:
        return cell_fits(self._cells, self._members)

    @property
    def _sizes(self) -> list[int]:
        return [len(fit.mean) for fit in [self._best.fit, *self._cell_fits] if fit]


def _described(axes: Axes) -> Record:
    leaders = [
        {"axis": axis, "columns": [{"name": name, "share": share} for name, share in each.items()]}
        for axis, each in enumerate(axes.leaders, 1)
    ]
    return {"axes": leaders, "loadings": axes.loadings, "ard_lengthscales": axes.lengthscales}
