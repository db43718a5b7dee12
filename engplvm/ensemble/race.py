"""The search over cells. Everything gets a little work, and what does well gets more."""

from collections import Counter
from dataclasses import replace

import numpy as np

from engplvm.data import TrainingData
from engplvm.ensemble.findings import Cell, Findings, Member
from engplvm.ensemble.posterior import log_priors
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.result import conclude, posterior_fields
from engplvm.ensemble.steps import Steps
from engplvm.ensemble.subsample import SCORED_ROWS
from engplvm.evidence.polish import per_axis_charge
from engplvm.search import Plan, SearchFailed, Status, require
from engplvm.specs.ensemble import EnsembleSpec
from engplvm.tasks import make_task, seed_for

LADDER = ((1, 2, 3), (4, 5), (6, 7), (8, 10), (12, 15), (20, 25))
FITTED_ROWS = 2000  # the most that a member trains on; the others are embedded by projection

# Iterations
_HEAT = 40
_FINAL = 105
_OTHER_KERNEL = 35
_EMBEDDING = 300
_SOLE_DIM = 1000

_FINALISTS = 2
_CONTENDERS = 4
# Nats behind the leader
_STILL_CLIMBING = 10.0
_WORTH_A_LOOK = 60.0
_CONTENDING = 30.0
_CLOSE = 8.0
_AXIS_IN_USE = 0.5  # the most of the prior's variance that its rows may keep


def search_cells(
    spec: EnsembleSpec, data: TrainingData, status: Status, prepared: Prepared
) -> Plan[Findings]:
    return _Race(spec, status, prepared).run()


class _Race:
    def __init__(self, spec: EnsembleSpec, status: Status, prepared: Prepared) -> None:
        self.spec, self.status, self.prepared = spec, status, prepared
        self.steps, self.cells = Steps(spec, prepared), dict[tuple[str, int], Cell]()
        self.kernels = list(dict.fromkeys(spec.kernels))
        self.lead = "rbf" if "rbf" in self.kernels else self.kernels[0]
        self.asked = sorted(set(spec.dims or []) - {0})
        self.highest = min(int(prepared.scaling.varying.sum()), len(prepared.rows) - 2)
        self.sole_dim = len(self.asked) == 1  # with no dims to compare, all effort goes into it
        self.rows = FITTED_ROWS if self.sole_dim else SCORED_ROWS

    def run(self) -> Plan[Findings]:
        if self.spec.latent_prior == "normal" and (not self.spec.dims or 0 in self.spec.dims):
            yield from self.steps.score_noise(self._cell(self.lead, 0))
        yield from self._try_dims(self.asked) if self.asked else self._climb()
        yield from self._try_kernels()
        # Only a time limit or a failure leaves a trained cell unscored.
        unscored = [cell for cell in self.cells.values() if cell.ranked() and not cell.estimate]
        yield [self.steps.polish(cell, cell.ranked()[0], brief=True) for cell in unscored]
        if not any(cell.polished for cell in self.cells.values()):
            member = next(m for cell in self.cells.values() for m in cell.members)
            raise SearchFailed(f"No member could be trained and scored. {member.message or ''}")
        yield from self._settle()
        return (yield from self._embed())

    def _climb(self) -> Plan[None]:
        """Go up the ladder until the evidence drops (section V), then try skipped neighbours."""
        wanted = max((d for d, w in (self.spec.dim_prior or {}).items() if w > 1), default=0)
        for rung in LADDER:
            dims = sorted({min(dim, self.highest) for dim in rung} - set(self._dims()))
            if not dims or (self.status.out_of_time and self._dims()):
                break
            yield from self._try_dims(dims)
            if (
                dims[-1] >= wanted
                and self._behind(self.cells[self.lead, dims[-1]]) > _STILL_CLIMBING
            ):
                break
        while not self.status.out_of_time:
            best, tried = self._standings()[0].dim, [0, *self._dims()]
            below = max((dim for dim in tried if dim < best), default=best)
            above = min((dim for dim in tried if dim > best), default=best)
            between = sorted({(below + best + 1) // 2, (best + above) // 2} - set(tried))
            if not between:
                break
            yield from self._try_dims(between)

    def _try_dims(self, dims: list[int]) -> Plan[None]:
        first = not self._dims()
        cells = [
            self._enter(kernel, dim, starts) for dim in dims for kernel, starts in self._grid(dim)
        ]
        self._report()
        yield [self._race_members(cell, first and cell is cells[0]) for cell in cells]
        for dim in dims:
            self._cell(self.lead, dim)
        if self.spec.starts is None and self.spec.members is None:
            yield from self._start_from_neighbours(dims)
        yield [self._score(cell) for cell in cells]
        self._report()

    def _grid(self, dim: int) -> list[tuple[str, list[str]]]:
        """The kernels that start afresh at a dim, with their starts."""
        spec, starts = self.spec, self.spec.start_kinds()
        if spec.members is None:
            kernels = [self.lead] if spec.starts is None else self.kernels
            return [(kernel, list(starts)) for kernel in kernels]
        rng = np.random.default_rng(seed_for(spec.seed, "members", dim))
        pairs = rng.integers([len(self.kernels), len(starts)], size=(spec.members, 2))
        grid = [(k, [starts[s] for i, s in pairs if self.kernels[i] == k]) for k in self.kernels]
        return [(kernel, list(kinds)) for kernel, kinds in grid if kinds]

    def _enter(self, kernel: str, dim: int, starts: list[str]) -> Cell:
        cell, copies = self._cell(kernel, dim), Counter[str]()
        for start in starts:
            cell.members.append(Member(kernel, dim, start, copies[start]))
            copies[start] += 1
        return cell

    def _race_members(self, cell: Cell, essential: bool) -> Plan[None]:
        heat = _HEAT * (3 if self.sole_dim else 1)
        yield [
            self.steps.train(member, heat, self.rows, essential=essential and not index)
            for index, member in enumerate(cell.members)
        ]
        yield [self.steps.train(m, _FINAL, self.rows) for m in cell.ranked()[:_FINALISTS]]

    def _start_from_neighbours(self, dims: list[int]) -> Plan[None]:
        """Start each dim from the best fits of the dims on either side of it."""
        fitted = [dim for dim in self._dims() if self.cells[self.lead, dim].ranked()]
        plans = []
        for low, high in zip(fitted, fitted[1:], strict=False):
            for source, dim, start in (low, high, "lower_dim"), (high, low, "higher_dim"):
                if dim in dims:
                    plans.append(self._start_from(self.cells[self.lead, source], dim, start))
        yield plans

    def _start_from(self, source: Cell, dim: int, start: str) -> Plan[None]:
        member, parent = Member(self.lead, dim, start), source.ranked()[0].fit
        yield from self.steps.train(member, _HEAT, self.rows, parent=parent)
        if member.fit:
            yield from self.steps.train(member, _FINAL, self.rows)
        self._cell(self.lead, dim).members.append(member)

    def _score(self, cell: Cell) -> Plan[None]:
        """Polish the best member, and its copy with a lengthscale an axis if that pays."""
        if not cell.ranked():
            return
        best = cell.ranked()[0]
        yield from self.steps.polish(cell, best)
        if self.spec.lengthscales is None and cell.dim > 1:
            freed = replace(best, start="per_axis", fit=None, iterations=0, share=0.0)
            yield from self.steps.train(freed, 2 * _HEAT, self.rows, parent=best.fit, per_axis=True)
            if freed.fit and freed.bound is not None and best.bound is not None:
                in_use = freed.fit.variance.mean(axis=0).max() < _AXIS_IN_USE
                cell.ard = freed.fit.lengthscales
                if in_use and freed.bound - best.bound > per_axis_charge(cell.dim):
                    cell.members.append(freed)
                    yield from self.steps.polish(cell, freed)

    def _try_kernels(self) -> Plan[None]:
        """Start the other kernels from the lead's best fit: briefly, away from the best dim."""
        if self.spec.starts is not None or self.spec.members is not None:
            return
        leads = [cell for cell in self._standings() if cell.polished]
        if not leads:
            return
        best, others = leads[0], [kernel for kernel in self.kernels if kernel != self.lead]
        yield [self._try_kernel(kernel, best, brief=False) for kernel in others]
        winner = next(cell for cell in self._standings() if cell.polished)
        yield [
            self._try_kernel(kernel, cell, brief=not self._worth_a_look(kernel, cell, best, winner))
            for cell in leads[1:]
            if self.asked or abs(cell.dim - best.dim) == 1 or self._behind(cell) < _WORTH_A_LOOK
            for kernel in others
        ]
        self._report()

    def _worth_a_look(self, kernel: str, lead: Cell, best: Cell, winner: Cell) -> bool:
        """Guess that a kernel gains at this dim what it gained at the best."""
        gain = self._cell(kernel, best.dim).log_evidence - best.log_evidence
        behind = winner.log_evidence - (lead.log_evidence + gain)
        return behind < (_WORTH_A_LOOK if kernel == winner.kernel else _CONTENDING / 2)

    def _try_kernel(self, kernel: str, lead: Cell, brief: bool) -> Plan[None]:
        assert lead.polished
        cell, parent = self._enter(kernel, lead.dim, [self.lead]), lead.polished["member"].fit
        [member] = cell.members
        iterations = _OTHER_KERNEL // 3 if brief else _OTHER_KERNEL
        yield from self.steps.train(member, iterations, self.rows, parent=parent)
        if member.fit:
            yield from self.steps.polish(cell, member, brief=brief)

    def _settle(self) -> Plan[None]:
        """Adapt and anneal the contenders, then anneal again for longer if it is close."""
        sampled = [cell for cell in self._standings() if cell.polished]
        if self.spec.hyperparameters == "prior":
            yield [self.steps.adapt(cell) for cell in sampled]
            return
        contenders = [c for c in sampled[:_CONTENDERS] if self._behind(c) < _CONTENDING]
        yield [self._contend(cell, cell is sampled[0]) for cell in contenders]
        self._report()
        close = [cell for cell in contenders if self._behind(cell) < _CLOSE]
        if len({cell.dim for cell in close}) > 1:
            yield [self.steps.anneal(cell, 3, 150) for cell in close]

    def _contend(self, cell: Cell, leads: bool) -> Plan[None]:
        yield from self.steps.adapt(cell)
        yield from self.steps.anneal(cell, 3, 50)

    def _embed(self) -> Plan[Findings]:
        """Train the best member on more rows, and describe the table from it."""
        cells = [cell for cell in self.cells.values() if cell.estimate]
        probabilities = posterior_fields(self.spec, cells)
        by_dim = probabilities["dimension_posterior"]
        cell = max(
            (cell for cell in cells if cell.polished),
            key=lambda c: (
                by_dim[str(c.dim)],
                probabilities["cells"][cells.index(c)]["probability"],
            ),
        )
        assert cell.polished
        best = cell.polished["member"]
        iterations = self.spec.iterations or (_SOLE_DIM if self.sole_dim else _EMBEDDING)
        if self.sole_dim or len(self.prepared.rows) > self.rows or self.spec.iterations:
            grown = replace(best, iterations=0) if len(self.prepared.rows) > self.rows else best
            yield from self.steps.train(grown, iterations, FITTED_ROWS, inducing_points=50)
            vars(best).update(vars(grown))
        task = make_task(
            "engplvm.ensemble.shape:describe_shape",
            "describe the table",
            essential=True,
            subsample=self.steps.subsample(len(best.rows)),
            fit=best.fit,
        )
        shape = yield from require(task)
        return conclude(
            self.spec,
            self.prepared,
            list(self.cells.values()),
            best,
            shape,
            self.status.out_of_time,
        )

    def _cell(self, kernel: str, dim: int) -> Cell:
        return self.cells.setdefault((kernel, dim), Cell(kernel, dim))

    def _dims(self) -> list[int]:
        return sorted({dim for _, dim in self.cells} - {0})

    def _rating(self, cell: Cell) -> float:
        return cell.log_evidence + float(log_priors(self.spec, [cell])[0]) * bool(
            self.spec.dim_prior or self.spec.kernel_prior
        )

    def _standings(self) -> list[Cell]:
        return sorted(self.cells.values(), key=lambda c: (-self._rating(c), c.dim, c.kernel))

    def _behind(self, cell: Cell) -> float:
        return self._rating(self._standings()[0]) - self._rating(cell)

    def _report(self) -> None:
        scored = [cell for cell in self.cells.values() if cell.estimate]
        if any(cell.polished for cell in scored):
            fields = posterior_fields(self.spec, scored)
            self.status.provisional = {k: v for k, v in fields.items() if k != "cells"}
        members = sum(len(cell.members) for cell in self.cells.values())
        self.status.expected_tasks["cells"] = 2 * members + 6 * len(self.kernels) + 12
