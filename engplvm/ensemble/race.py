"""The search over cells. Held-out rows narrow the dims down, and the evidence settles the rest."""

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble import policy
from engplvm.ensemble.contest import Contest
from engplvm.ensemble.findings import Cell, Cells, Findings
from engplvm.ensemble.held_out import is_linear
from engplvm.ensemble.posterior import Evidence, Judge
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.repeats import Repeats
from engplvm.ensemble.result import conclude
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.shape import Looks, count_filled_dims, describe_rows
from engplvm.ensemble.sheets import sheet_dim
from engplvm.evidence.score import CellKey
from engplvm.gplvm.moves import principal_axes
from engplvm.runtime.calls import both, call, gather, need
from engplvm.runtime.search import Plan, SearchFailed, Status
from engplvm.runtime.tasks import Failure
from engplvm.specs.ensemble import EnsembleSpec

_NEIGHBOUR_ROWS, _NEIGHBOUR_CELLS = 10_000, 1_500_000
_IN_DOUBT = 0.03  # a dim with this much probability is still in the running


def search_cells(
    spec: EnsembleSpec, data: TrainingData, status: Status, prepared: Prepared
) -> Plan[Findings]:
    race = Race(Setting(spec, prepared, status))
    looks = yield from race.test_dims()
    contest = yield from race.weigh(looks)
    cell = race.embedding_cell()
    assert cell.best
    sheets = [race.repeats.tested[cell.dim, r].sheet for r in race.repeats.best_repeats(cell.dim)]
    has_time = any(kind.use == "time" for kind in data.kinds)
    yield from contest.members.finish(cell.best, next(iter(sheets), None), has_time)
    return conclude(
        race.setting, data, race.judge, race.keys(), cell.best, looks, race.repeats.count
    )


class Race:
    def __init__(self, setting: Setting) -> None:
        self.setting, self.cells = setting, Cells(setting.kernels)
        self.repeats = Repeats(setting, self._report)
        self.judge = Judge(setting.spec, self.cells, self.repeats.scores)
        self.is_final = False  # once it is, only cells that have a member count
        self._sketch: Array | None = None

    def keys(self) -> list[CellKey]:
        # If time ran out before any cell was tested, nothing speaks for noise or against it.
        if self.setting.has_noise_cell and self.repeats.scores.cells():
            self.cells[CellKey(self.setting.lead, 0)]
        if not self.is_final:
            for key in self.repeats.scores.cells():
                self.cells[key]
        tested = () if self.is_final else self.repeats.scores.by_repeat
        return [c.key for c in self.cells.at() if c.best or not c.dim or c.key in tested]

    def posterior(self) -> dict[int, float]:
        """Likeliest first."""
        keys = self.keys()
        found = self.judge.fields(keys)["dimension_posterior"] if keys else {}
        return {int(dim): found[dim] for dim in sorted(found, key=lambda dim: -found[dim])}

    def test_dims(self) -> Plan[Looks]:
        setting, repeats = self.setting, self.repeats
        setting.status.expected_tasks["cells"] = 8 * repeats.count + 8 * len(setting.kernels)
        if setting.sole_dim:
            return (yield from self._look())
        if setting.dims:
            tries = gather([repeats.try_linear(setting.dims), repeats.try_curved(setting.dims)])
            looks, _ = yield from both(self._look(), tries)
            self._drop_a_thread(looks)
        else:
            looks, _ = yield from both(
                self._begin(), repeats.climb_linear(policy.LINEAR_LADDER[:1])
            )
            yield from repeats.climb_curved(self._highest_curved, policy.CURVED_LADDER[1:])
            self._drop_a_thread(looks)
            yield from repeats.climb_linear(policy.LINEAR_LADDER[1:])
        yield from self._go_on_where_repeats_disagree(looks)
        yield from self._check_the_sheet()
        return looks

    def weigh(self, looks: Looks) -> Plan[Contest]:
        setting, sheet = self.setting, self.judge.sheet
        overruled = bool(sheet and sheet.is_sharp and not setting.sole_dim and sheet.trust > 0.9)
        contest = Contest(setting, self.cells, self.repeats, self._suits_the_evidence(looks))
        if contest.thorough:
            self.judge.others.append(Evidence(self.cells))
        top = self._top_dim()
        dims = setting.dims or [top]
        if contest.thorough and not overruled and not setting.dims:
            doubted = [dim for dim, chance in self.posterior().items() if chance > 2 * _IN_DOUBT]
            dims = sorted({*doubted[:3], top} - {0})
        plans = [contest.enter(dim, curved=self._may_be_curved(dim)) for dim in dims]
        plans += [contest.weighing.score_noise(cell) for cell in self.cells.at(0)]
        yield from gather(plans)
        yield from self._keep_the_rest(contest)
        self._report()

        yield from self._try_kernels(contest)
        if setting.spec.hyperparameters == "prior":
            yield from contest.adapt([cell for cell in self.cells.at() if cell.pilot])
        else:
            ranked = [dim for dim in self.posterior() if dim in contest.entered]
            rivals = ranked[1:3] if contest.thorough and not overruled else []
            yield from contest.settle(self.embedding_cell(), rivals)
        return contest

    def embedding_cell(self) -> Cell:
        """The likeliest cell of the likeliest dim above 0."""
        keys, dim = self.keys(), self._top_dim()
        chances = [cell["probability"] for cell in self.judge.fields(keys)["cells"]]
        here = [(chance, key) for chance, key in zip(chances, keys, strict=True) if key.dim == dim]
        return self.cells[max(here, key=lambda pair: pair[0])[1]]

    def _look(self) -> Plan[Looks]:
        table = self.setting.table
        rows = min(_NEIGHBOUR_ROWS, max(_NEIGHBOUR_CELLS // len(table.coding.constants), 1000))
        looks = yield from need(describe_rows, "describe the table")(table.first(rows))
        self.judge.sheet, self._sketch = sheet_dim(looks.neighbourhoods), looks.sketch
        self._report()
        return looks

    def _begin(self) -> Plan[Looks]:
        looks = yield from self._look()
        yield from self.repeats.climb_curved(self._highest_curved, policy.CURVED_LADDER[:1])
        return looks

    def _top_dim(self) -> int:
        fallback = self.setting.dims[0] if self.setting.dims else self.setting.wanted_dim
        return next(
            (dim for dim in self.posterior() if dim), min(fallback, self.setting.highest_dim)
        )

    @property
    def _highest_curved(self) -> int:
        """Noise only ever makes near rows show more dims than there are."""
        sheet = self.judge.sheet
        return min(self.setting.highest_dim, sheet.dim + 1) if sheet else self.setting.highest_dim

    def _suits_the_evidence(self, looks: Looks) -> bool:
        """It is of a Gaussian model and of few rows, and it is wasted on plain noise."""
        setting, covariates = self.setting, self.setting.table.coding.covariates
        has_size = covariates and covariates.design.has_size  # which only hides a count's steps
        is_short = len(setting.table.rows) <= policy.EVIDENCE_ROWS or setting.sole_dim
        is_gaussian = self.repeats.misfit(self._top_dim()) < policy.MOST_MISFIT
        is_noise = self.posterior().get(0, 0) > 1 - _IN_DOUBT
        return looks.is_fine and not has_size and is_short and is_gaussian and not is_noise

    def _drop_a_thread(self, looks: Looks) -> None:
        """One curved axis can visit any number of clusters, in an order that means nothing."""
        scores = self.repeats.scores
        if looks.clusters > 1 and self.repeats.linear_dims and scores.cells():
            inside = max(map(scores.explained, scores.cells())) - looks.between
            if inside < policy.INSIDE_CLUSTERS * (1 - looks.between):
                self.repeats.forget_curved()

    def _close_in(self) -> Plan[None]:
        """Fill the gaps that the ladder left beside the best curved dim, and try the sheet's."""
        sheet, repeats = self.judge.sheet, self.repeats
        while not self.setting.status.out_of_time and repeats.curved_dims:
            by_dim, tried = self.judge.by_dim(self.keys()), repeats.curved_dims
            top = max(by_dim, key=lambda dim: by_dim[dim])
            wanted = set()
            if top in tried and self._may_be_curved(top):
                below = max((dim for dim in tried if dim < top), default=top)
                above = min((dim for dim in tried if dim > top), default=top + 2)
                wanted = {(below + top + 1) // 2, min((top + above) // 2, self._highest_curved)}
            if sheet and (
                sheet.is_sharp or sheet.dim < top or (not top and sheet.dependence > 0.2)
            ):
                wanted.add(min(sheet.dim, self.setting.highest_dim))
                yield from repeats.try_linear(
                    [d for d in sheet.chances if d <= self.setting.highest_dim]
                )
            if wanted <= set(tried):
                return
            yield from repeats.try_curved(sorted(wanted))

    def _check_the_sheet(self) -> Plan[None]:
        """Near rows miss faint axes, so they cannot lower the dim of a really flat table."""
        if not (self.judge.sheet and self.repeats.scores.cells()):
            return
        by_dim = self.judge.by_dim(self.keys())
        top = max(by_dim, key=lambda dim: by_dim[dim])
        if top > min(self.judge.sheet.chances) and not self._is_curved(top):
            table = self.setting.table.first(policy.EMBEDDED_ROWS)
            filled = yield from call(count_filled_dims, "look along the faint axes")(table, top)
            self.judge.may_lower = isinstance(filled, Failure) or filled < 0.85 * top

    def _go_on_where_repeats_disagree(self, looks: Looks) -> Plan[None]:
        repeats, spec = self.repeats, self.setting.spec
        mended: set[int] = set()
        while self.repeats.scores.cells() and not self.setting.status.out_of_time:
            if not self.setting.dims:
                yield from self._close_in()
            posterior = self.judge.by_dim(self.keys())
            top = max(posterior, key=lambda dim: posterior[dim])
            doubted = sorted(dim for dim, chance in posterior.items() if chance > _IN_DOUBT)
            near, may_curve = (
                range(doubted[0] - 1, doubted[-1] + 2),
                any(map(self._may_be_curved, doubted)),
            )
            curved = [dim for dim in repeats.curved_dims if dim in near and may_curve]
            # A failed search only ever scores too low, and so passes the answer to a higher dim.
            if uneven := [d for d in curved if d <= top and d not in mended and self._is_uneven(d)]:
                mended.update(uneven)
                yield from gather(repeats.mend(dim) for dim in uneven)
                continue
            may_double = not spec.repeats and self.setting.effort == 1
            is_sure = max(self.posterior().values()) > policy.SURE
            if is_sure or not may_double or repeats.count >= policy.MOST_REPEATS:
                return
            yield from repeats.double(near, curved if self._curved_need_more(curved, looks) else [])
            mended.clear()

    def _curved_need_more(self, dims: list[int], looks: Looks) -> bool:
        """They are costly, and once every row is tested the evidence is the better judge."""
        chances = self.judge.by_tested_cell(self.keys())
        if sum(chance for key, chance in chances.items() if is_linear(key)) > policy.SURE:
            return False
        is_enough = self.repeats.count >= policy.FOLDS and self._suits_the_evidence(looks)
        return not is_enough or any(map(self._is_uneven, dims[:-1]))

    def _is_uneven(self, dim: int) -> bool:
        """Whether the repeats differ, on what the next dim gains, by more than their rows would."""
        scores, above = self.repeats.scores, [d for d in self.repeats.curved_dims if d > dim]
        if not above or len(self.repeats.best_repeats(dim)) < 2:
            return False
        gain = scores.gain(CellKey(self.setting.lead, above[0]), CellKey(self.setting.lead, dim))
        return gain.repeat_error > policy.UNEVEN * gain.row_error and gain.mean > 0

    def _curvature_standing(self, dim: int) -> float:
        """Of the lead kernel over the linear one, at the nearest dim where both were tested."""
        scores, linear = self.repeats.scores, self.setting.linear
        curved = [key for key in scores.cells() if not is_linear(key) and key.dim <= dim]
        if not (curved and linear and CellKey(linear, dim) in scores.by_repeat):
            return float("inf") if self.repeats.may_curve else -float("inf")
        return scores.standing(curved[-1], CellKey(linear, dim))

    def _is_curved(self, dim: int) -> bool:
        return self._curvature_standing(dim) > policy.BAR

    def _may_be_curved(self, dim: int) -> bool:
        """A short table may hide its curvature from held-out rows."""
        is_short = len(self.setting.table.rows) <= policy.SCORED_ROWS
        sheet = self.judge.sheet
        is_sheet = bool(sheet and sheet.dim == dim and self.judge.may_lower and sheet.is_sharp)
        may = is_short or is_sheet or self._curvature_standing(dim) > 0
        return bool(self.setting.dims) or (may and self.repeats.may_curve)

    def _keep_the_rest(self, contest: Contest) -> Plan[None]:
        """Every tested cell needs a member, to weigh the rows that arrive later."""
        members, repeats = contest.members, self.repeats
        likely = [dim for dim, chance in self.posterior().items() if chance > 0.001]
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
            yield from members.race_starts([self.setting.lead], self._top_dim(), essential=True)
        if not any(cell.best for cell in self.cells.at()):
            causes = (m.message for cell in self.cells.at() for m in cell.members if m.message)
            raise SearchFailed(f"No member could be trained. {next(causes, '')}")
        self.is_final = True

    def _try_kernels(self, contest: Contest) -> Plan[None]:
        """All at the likeliest dim. If one beats the lead kernel there, also at the other dims."""
        setting, top = self.setting, self._top_dim()
        if not setting.chooses_starts:
            return
        yield from contest.enter(top, curved=self._may_be_curved(top))
        brief = not contest.thorough or self._curvature_standing(top) < -policy.BAR
        yield from contest.try_kernels(top, setting.kernels, brief=brief)
        others = [dim for dim in contest.entered if dim != top]
        winners = [cell.kernel for cell in self.cells.by_evidence(top)[:1]]
        yield from gather(contest.try_kernels(dim, winners, brief=brief) for dim in others)
        # The dim may have changed, and dims that were asked for by name get every kernel.
        top = self._top_dim()
        yield from gather(
            contest.try_kernels(dim, setting.kernels, brief=brief or dim != top)
            for dim in setting.dims or [top]
        )

    def _report(self) -> None:
        if not any(key.dim for key in self.keys()):
            return
        fields, rows = self.judge.fields(self.keys()), self.setting.table.rows
        dim, latent = fields["best"]["dim"], self._sketch
        if best := self.repeats.best_repeats(dim)[:1]:
            latent = principal_axes(self.repeats.tested[dim, best[0]].member.fit).mean[:, :2]
            rows = self.repeats.fold(best[0]).split()[0].rows
        del fields["cells"]
        if latent is not None:
            embedding = {"rows": rows[: len(latent)].tolist(), "latent": latent.round(3).tolist()}
            fields["embedding"] = embedding
        self.setting.status.provisional = fields
