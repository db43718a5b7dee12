"""Giving cells their members. Each step is a plan that runs tasks and records what they found."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from engplvm.ensemble import policy
from engplvm.ensemble.findings import Cell, Cells, MemberState
from engplvm.ensemble.member_tasks import (
    Outcome,
    anchor_in_time,
    linear_members,
    member_of_sheet,
    train_member,
)
from engplvm.ensemble.searched import Searched
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.training import Start, collapsed, gave_up_axes
from engplvm.evidence.score import CellKey
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.sheet import Sheet
from engplvm.runtime.calls import call, gather
from engplvm.runtime.search import SKIPPED, Plan
from engplvm.runtime.tasks import Failure, seed_for


class Members:
    def __init__(self, setting: Setting, cells: Cells) -> None:
        self.setting, self.cells = setting, cells
        self.table = setting.embedded if setting.sole_dim else setting.scored

    def enter(self, cell: Cell, name: str, *, held: bool = False) -> MemberState:
        copy = sum(member.start == name for member in cell.members)
        cell.members.append(MemberState(cell.kernel, cell.dim, name, copy, held))
        return cell.members[-1]

    def train(
        self,
        member: MemberState,
        start: Start | None,
        iterations: int,
        *,
        per_axis: bool = False,
        essential: bool = False,
        table: Searched | None = None,
    ) -> Plan[None]:
        """From a start, or else on from the member's own fit."""
        table = table or self.table
        spec, start = self.setting.spec, start or Start(parent=member.fit)
        if spec.iterations:
            iterations = min(iterations, spec.iterations - member.iterations)
        if not (start.kind or start.parent or start.sheet) or (iterations < 2 and member.fit):
            return
        shape = self.setting.shape(member.kernel, member.dim)
        label = f"train the {member.kernel} member of dim {member.dim} from {member.start}"
        found = yield from call(train_member, label, essential=essential)(
            table,
            replace(shape, per_axis=per_axis or shape.per_axis),
            replace(start, held=member.held),
            iterations,
            self._seed(member),
        )
        _record(member, found, table)

    def race_starts(self, kernels: list[str], dim: int, *, essential: bool = False) -> Plan[None]:
        """Every start of the spec gets a heat in each of these cells, and the best two a final."""
        spec = self.setting.spec
        pairs = list(itertools.product(kernels, spec.start_kinds()))
        if spec.members:
            rng = np.random.default_rng(seed_for(spec.seed, "members", dim))
            pairs = [pairs[index] for index in rng.integers(len(pairs), size=spec.members)]
        heat = policy.SOLE_DIM_ITERATIONS[0] if self.setting.sole_dim else policy.HEAT
        entered = [
            (self.enter(self.cells[CellKey(kernel, dim)], kind), Start(kind))
            for kernel, kind in Counter(pairs).elements()
        ]
        yield from gather(
            self.train(member, start, heat, essential=essential and not place)
            for place, (member, start) in enumerate(entered)
        )
        cells = [cell for cell in self.cells.at(dim) if cell.kernel in kernels]
        finalists = [member for cell in cells for member in cell.ranked()[:2]]
        yield from gather(self.train(member, None, 3 * policy.HEAT) for member in finalists)

    def train_from(self, cell: Cell, name: str, start: Start) -> Plan[None]:
        member = self.enter(cell, name)
        yield from self.train(member, start, policy.HEAT)
        yield from self.train(member, None, 2 * policy.HEAT)

    def copy_sheet(self, cell: Cell, sheet: Sheet) -> Plan[None]:
        """For a cell that is out of the running, and only has to answer for observed rows."""
        shape, member = self.setting.shape(cell.kernel, cell.dim), self.enter(cell, "repeat")
        label = f"keep the {cell.kernel} member of dim {cell.dim}"
        found = yield from call(member_of_sheet, label, essential=True)(self.table, shape, sheet)
        _record(member, found, self.table)

    def fit_linear(self, cells: list[Cell]) -> Plan[None]:
        if cells:
            yield from self._factor([self.enter(cell, "factors") for cell in cells], self.table)

    def finish(self, member: MemberState, sheet: Sheet | None, has_time: bool) -> Plan[None]:
        """The member that embeds the table takes in more rows, and the time if there is one."""
        setting, spec = self.setting, self.setting.spec
        table, label = setting.embedded, "finish the best member"
        shape = setting.shape(member.kernel, member.dim)
        points = spec.inducing_points or policy.sheet_points(len(table.rows), member.dim)
        is_linear = kernel_named(member.kernel).is_linear
        if setting.sole_dim and not (is_linear and setting.keeps_units):
            yield from self.train(member, None, spec.iterations or policy.SOLE_DIM_ITERATIONS[1])
        elif is_linear:
            yield from self._factor([member], table)
        elif sheet and len(sheet.latents) > len(self.table.rows):
            lent = replace(shape, inducing_points=points)
            _record(member, (yield from call(member_of_sheet, label)(table, lent, sheet)), table)
        if member.fit and not setting.dims and gave_up_axes(member.fit):
            member.held = True
            yield from self.train(member, Start("pca"), 2 * policy.HEAT, table=table)
        if has_time and member.fit:
            iterations, table = (
                spec.iterations_for(5 * policy.HEAT),
                table.first(len(member.fit.mean)),
            )
            anchor = call(anchor_in_time, "anchor the first axis in time", essential=True)
            found_in_time = yield from anchor(
                table, shape, member.fit, iterations, self._seed(member)
            )
            _record(member, found_in_time, table)

    def _factor(self, members: list[MemberState], table: Searched) -> Plan[None]:
        """Fit linear members that hold these rows, though they learn from more."""
        found = yield from call(linear_members, "fit the linear members", essential=True)(
            self.setting.table.first(policy.LEARNED_ROWS),
            [member.dim for member in members],
            len(table.rows),
            self.setting.keeps_units,
        )
        for place, member in enumerate(members):
            _record(member, found if isinstance(found, Failure) else found[place], table)

    def _seed(self, member: MemberState) -> int:
        identity = member.kernel, member.dim, member.start, member.copy, member.iterations
        return seed_for(self.setting.spec.seed, *identity)


def _record(member: MemberState, found: Outcome | Failure, table: Searched) -> None:
    if isinstance(found, Failure):
        member.message = found.message
        if not member.fit:
            member.status = "skipped" if found is SKIPPED else "failed"
        return
    trained = found.trained
    member.fit, member.rows, member.bound = trained.fit, table.rows, trained.bound
    member.status = "converged" if trained.converged else "stopped"
    if collapsed(trained.fit):
        member.status = "collapsed"
    member.iterations += trained.iterations
    if found.retried:
        member.message = "Started again with less noise, after it collapsed or failed."
