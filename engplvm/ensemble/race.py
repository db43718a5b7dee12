"""The search over cells. Held-out rows narrow the dims down, and the evidence settles the rest."""

from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.climb import Climb
from engplvm.ensemble.contest import Contest
from engplvm.ensemble.findings import Findings
from engplvm.ensemble.held_out import is_linear
from engplvm.ensemble.posterior import Evidence
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.result import conclude
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.standings import Standings
from engplvm.runtime.calls import gather
from engplvm.runtime.search import Plan, SearchFailed, Status
from engplvm.specs.ensemble import EnsembleSpec


def search_cells(
    spec: EnsembleSpec, data: TrainingData, status: Status, prepared: Prepared
) -> Plan[Findings]:
    standings = Standings(Setting(spec, prepared, status))
    yield from Climb(standings).test_dims()
    contest = yield from Race(standings).weigh()
    cell, repeats = standings.embedding_cell(), standings.repeats
    assert cell.best
    sheets = [repeats.tested[cell.dim, r].sheet for r in repeats.best_repeats(cell.dim)]
    has_time = any(kind.use == "time" for kind in data.kinds)
    yield from contest.members.finish(cell.best, next(iter(sheets), None), has_time)
    return conclude(standings, data, cell.best)


class Race:
    """The second half: which cells get members, and which are weighed by their evidence."""

    def __init__(self, standings: Standings) -> None:
        self.standings, self.setting, self.cells = standings, standings.setting, standings.cells
        self.repeats, self.judge = standings.repeats, standings.judge

    def weigh(self) -> Plan[Contest]:
        setting, sheet = self.setting, self.judge.sheet
        overruled = bool(
            sheet and sheet.is_sharp and not setting.sole_dim and sheet.trust > policy.SURE
        )
        contest = Contest(setting, self.cells, self.repeats, self.standings.suits_the_evidence())
        if contest.thorough:
            self.judge.others.append(Evidence(self.cells, len(setting.scored.rows)))
        top = self.standings.top_dim()
        dims = setting.dims or [top]
        if contest.thorough and not overruled and not setting.dims:
            doubted = [
                dim for dim, chance in self.standings.posterior().items() if chance > policy.OPEN
            ]
            dims = sorted({*doubted[:3], top} - {0})
        plans = [contest.enter(dim, curved=self.standings.may_be_curved(dim)) for dim in dims]
        plans += [contest.weighing.score_noise(cell) for cell in self.cells.at(0)]
        yield from gather(plans)
        yield from self._keep_the_rest(contest)
        self.standings.report()

        yield from self._try_kernels(contest)
        if setting.spec.hyperparameters == "prior":
            yield from contest.adapt([cell for cell in self.cells.at() if cell.pilot])
        else:
            ranked = [dim for dim in self.standings.posterior() if dim in contest.entered]
            rivals = ranked[1:3] if contest.thorough and not overruled else []
            leader = self.standings.embedding_cell()
            yield from contest.settle(leader, rivals)
            top = self.standings.top_dim()  # a dim that takes the lead late still gets every kernel
            if top != leader.dim and len(self.cells.at(top)) < len(setting.kernels):
                yield from self._try_kernels(contest)
                yield from contest.settle(self.standings.embedding_cell(), [])
        return contest

    def _keep_the_rest(self, contest: Contest) -> Plan[None]:
        """Every tested cell needs a member, to weigh the rows that arrive later."""
        members, repeats = contest.members, self.repeats
        likely = [dim for dim, chance in self.standings.posterior().items() if chance > 0.001]
        kept = [self.cells[key] for key in repeats.scores.cells()]
        bare = [
            c for c in kept if not c.ranked() and (c.dim <= max(likely) + 2 or self.setting.dims)
        ]
        plans = [members.fit_linear([cell for cell in bare if is_linear(cell.key)])]
        for cell in (cell for cell in bare if not is_linear(cell.key)):
            sheet = repeats.tested[cell.dim, repeats.best_repeats(cell.dim)[0]].sheet
            plans.append(members.copy_sheet(cell, sheet))
        yield from gather(plans)
        if not any(cell.best for cell in self.cells.at()):  # the time ran out, or all failed
            yield from members.race_starts(
                [self.setting.lead], self.standings.top_dim(), essential=True
            )
        if not any(cell.best for cell in self.cells.at()):
            causes = (m.message for cell in self.cells.at() for m in cell.members if m.message)
            raise SearchFailed(f"No member could be trained. {next(causes, '')}")
        self.standings.is_final = True

    def _try_kernels(self, contest: Contest) -> Plan[None]:
        """All at the likeliest dim and its closest rival, and the winner at the other dims too."""
        setting, top = self.setting, self.standings.top_dim()
        if not setting.chooses_starts:
            return
        yield from contest.enter(top, curved=self.standings.may_be_curved(top))
        brief = not contest.thorough or self.standings.curvature_standing(top) < -policy.BAR
        yield from contest.try_kernels(top, setting.kernels, brief=brief)
        others = [dim for dim in contest.entered if dim != top]
        winners = [cell.kernel for cell in self.cells.by_evidence(top)[:1]]
        yield from gather(contest.try_kernels(dim, winners, brief=brief) for dim in others)
        # The dim may have changed, and dims that were asked for by name get every kernel.
        top = self.standings.top_dim()
        close = [top] if brief else [top, *contest.closest_rival(top)]
        yield from gather(
            contest.try_kernels(dim, setting.kernels, brief=brief or dim not in close)
            for dim in setting.dims or close
        )
