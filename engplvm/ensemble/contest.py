"""The contest by evidence, among the dims that held-out rows leave in doubt and among kernels."""

import itertools

import numpy as np

from engplvm.ensemble import policy
from engplvm.ensemble.charges import per_axis_charge
from engplvm.ensemble.findings import Cell, Cells
from engplvm.ensemble.members import Members
from engplvm.ensemble.repeats import Repeats
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.training import Start
from engplvm.ensemble.weighing import Weighing
from engplvm.evidence.proposal import JOINT_SIZE
from engplvm.evidence.score import CellKey
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.kernels import kernel_named
from engplvm.runtime.calls import gather
from engplvm.runtime.search import Plan


class Contest:
    """If it is `thorough`, the evidence helps to choose the dim. Otherwise it ranks kernels."""

    def __init__(self, setting: Setting, cells: Cells, repeats: Repeats, thorough: bool) -> None:
        self.setting, self.cells, self.repeats, self.thorough = setting, cells, repeats, thorough
        self.members, self.weighing = Members(setting, cells), Weighing(setting)
        self.entered: list[int] = []

    def enter(self, dim: int, *, curved: bool) -> Plan[None]:
        """Train the lead kernel at this dim, if it is `curved`, and take first measures."""
        if dim in self.entered:
            return
        self.entered.append(dim)
        setting, plans = self.setting, []
        if not setting.chooses_starts:
            yield from self.members.race_starts(setting.kernels, dim)
        else:
            if setting.curved and curved:
                plans.append(self._train_lead(self.cells[CellKey(setting.curved, dim)]))
            if setting.linear and not (cell := self.cells[CellKey(setting.linear, dim)]).members:
                plans.append(self.members.fit_linear([cell]))
            yield from gather(plans)
        yield from gather(self._measure(cell) for cell in self.cells.at(dim) if cell.ranked())

    def try_kernels(self, dim: int, kernels: list[str], *, brief: bool) -> Plan[None]:
        """They start from the lead kernel's member."""
        lead = self.cells[CellKey(self.setting.lead, dim)]
        if not (source := lead.best):
            return

        def try_one(cell: Cell) -> Plan[None]:
            # An axis that needed its noise held needs that under this kernel too.
            name = f"held_{lead.kernel}" if source.held else lead.kernel
            member = self.members.enter(cell, name, held=source.held)
            iterations = policy.HEAT // 2 if brief else policy.HEAT
            yield from self.members.train(member, Start(parent=source.fit), iterations)
            if member.fit:
                yield from self.weighing.polish(cell, member, brief=brief)

        cells = [self.cells[CellKey(k, dim)] for k in kernels if not kernel_named(k).is_linear]
        yield from gather(try_one(cell) for cell in cells if not cell.members)

    def closest_rival(self, dim: int) -> list[int]:
        """The other dim, if any, that a rougher kernel could bring level with this one.

        A spare axis mimics roughness, so the kernels' order at one dim says little of the next.
        """
        leads = {d: self.cells[CellKey(self.setting.lead, d)].log_evidence for d in self.entered}
        least = leads.pop(dim, np.inf) - policy.ROUGH_GAIN
        return sorted((d for d in leads if leads[d] > least), key=lambda d: -leads[d])[:1]

    def settle(self, leader: Cell, rival_dims: list[int]) -> Plan[None]:
        """Measure well the likeliest cell, and the kernels and dims that come close to it."""
        if not leader.pilot:
            return
        others = [cells[0] for dim in rival_dims if (cells := self.cells.by_evidence(dim))]
        # A first measure may fall far short, so it does not rule a dim out.
        close = [c for c in others if abs(leader.log_evidence - c.log_evidence) < policy.ROUGH_GAIN]
        rivals = self.cells.by_evidence(leader.dim)[:3] * self.thorough
        close += [c for c in rivals if abs(leader.log_evidence - c.log_evidence) < policy.IN_REACH]
        yield from self.adapt(list(dict.fromkeys([leader, *close])))
        if self.thorough:
            yield from gather(self._bridge_to_rougher(cell.dim) for cell in [leader, *others])

    def adapt(self, cells: list[Cell]) -> Plan[None]:
        # The better proposal is for all or for none, or it would favour those that get it.
        size = max((cell.dim for cell in cells), default=0) * len(self.setting.scored.rows)
        joint = self.thorough and size <= JOINT_SIZE
        temperatures = policy.TEMPERATURES if self.thorough else policy.TEMPERATURES // 3
        yield from gather(self.weighing.adapt(cell, temperatures, joint=joint) for cell in cells)

    def _train_lead(self, cell: Cell) -> Plan[None]:
        repeats = self.repeats.best_repeats(cell.dim)[: 2 if self.thorough else 1]
        if not repeats:
            yield from self.members.race_starts([cell.kernel], cell.dim)
        starts = [("repeat", Start(sheet=self.repeats.tested[cell.dim, r].sheet)) for r in repeats]
        if repeats and self.thorough:
            # The repeats may all have folded a curve that the rows they left out would hold open.
            starts.append(("isomap", Start("isomap")))
        yield from gather(self.members.train_from(cell, name, start) for name, start in starts)

    def _measure(self, cell: Cell) -> Plan[None]:
        best = cell.ranked()[0]
        assert best.fit
        if kernel_named(cell.kernel).is_linear or not self.thorough:
            yield from self.weighing.polish(cell, best, brief=not self.thorough)
            return
        plans = [self.weighing.polish(cell, best)]
        if self.setting.chooses_starts:
            if self.setting.spec.lengthscales is None and cell.dim > 1:
                plans.append(self._free_axes(cell))
            if _weakest_axis(best.fit) > policy.FAINT_VARIANCE and not self.setting.sole_dim:
                plans.append(self._hold_the_noise(cell))
        yield from gather(plans)

    def _free_axes(self, cell: Cell) -> Plan[None]:
        """A lengthscale an axis counts only if it pays its charge and leaves no axis unused.

        Otherwise a spare dim would cost nothing, and the evidence would be flat past the true dim.
        """
        shared, freed = cell.ranked()[0], self.members.enter(cell, "per_axis")
        yield from self.members.train(
            freed, Start(parent=shared.fit), 2 * policy.HEAT, per_axis=True
        )
        pays = freed.bound - shared.bound > per_axis_charge(cell.dim)
        if freed.fit and pays and _weakest_axis(freed.fit) < np.mean(policy.FADING):
            yield from self.weighing.polish(cell, freed)
        else:
            cell.members.remove(freed)

    def _hold_the_noise(self, cell: Cell) -> Plan[None]:
        """The sparse bound gives up a faint axis that the exact GP would keep."""

        def held(start: Start) -> Plan[None]:
            member = self.members.enter(cell, f"held_{start.kind}", held=True)
            yield from self.members.train(member, start, 2 * policy.HEAT // 3)
            if member.fit:
                yield from self.weighing.polish(cell, member)

        yield from gather([held(Start("pca")), held(Start("isomap_wide"))])

    def _bridge_to_rougher(self, dim: int) -> Plan[None]:
        """Where roughness pays, measure each rougher kernel against the one before it."""
        cells = self.cells.by_evidence(dim)
        rough = [cell for cell in cells if kernel_named(cell.kernel).smoothness < float("inf")]
        rough = [cell for cell in rough if not kernel_named(cell.kernel).initial_shape]
        rough.sort(key=lambda cell: -kernel_named(cell.kernel).smoothness)
        smooth = max((cell.log_evidence for cell in cells if cell not in rough), default=-1e300)
        for smoother, rougher in itertools.pairwise(rough):
            best = max(cell.log_evidence for cell in cells)
            pays = best > smooth + policy.SEARCH_ERROR > best - smoother.log_evidence + smooth
            behind = smoother.log_evidence - rougher.log_evidence
            if pays and -policy.SEARCH_ERROR < behind < policy.ROUGH_BIAS:
                yield from self.weighing.bridge(smoother, rougher)


def _weakest_axis(fit: Fit) -> float:
    return float(fit.variance.mean(axis=0).max())
