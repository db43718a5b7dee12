"""The first half of the search: which dims are tested on held-out rows, and how often."""

from engplvm.ensemble import policy
from engplvm.ensemble.held_out import is_linear
from engplvm.ensemble.shape import Looks, count_filled_dims, describe_rows, describe_span
from engplvm.ensemble.sheets import sheet_dim
from engplvm.ensemble.standings import Standings
from engplvm.runtime.calls import both, call, need
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import Failure


class Climb:
    def __init__(self, standings: Standings) -> None:
        self.standings, self.setting = standings, standings.setting
        self.repeats, self.judge = standings.repeats, standings.judge

    def test_dims(self) -> Plan[None]:
        setting, repeats = self.setting, self.repeats
        setting.status.expected_tasks["cells"] = 8 * repeats.count + 8 * len(setting.kernels)
        if setting.sole_dim:
            yield from self._look()
            return
        linear = setting.dims or repeats.next_linear()
        curved = setting.dims or repeats.next_curved(setting.highest_dim)
        looks, _ = yield from both(self._look(), repeats.try_dims(linear, curved))
        # The two ladders go up in step, so that neither waits for the whole of the other.
        while not setting.dims and (curved := repeats.next_curved(self._highest_curved)):
            yield from repeats.try_dims(repeats.next_linear(), curved)
        self._drop_a_thread(looks)
        while not setting.dims and (linear := repeats.next_linear()):
            yield from repeats.try_linear(linear)
        yield from self._repeat_while_unsure()
        yield from self._check_the_sheet()
        if looks.neighbourhoods:
            yield from self._look_within_the_span()

    def _look(self) -> Plan[Looks]:
        table = self.setting.table
        rows = policy.neighbour_rows(len(table.coding.constants))
        looks = yield from need(describe_rows, "describe the table")(table.first(rows))
        self.judge.sheet, self.standings.looks = sheet_dim(looks.neighbourhoods), looks
        self.standings.report()
        return looks

    @property
    def _highest_curved(self) -> int:
        """Noise only ever makes near rows show more dims than there are."""
        sheet = self.judge.sheet
        return min(self.setting.highest_dim, sheet.dim + 1) if sheet else self.setting.highest_dim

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
            top = self.judge.scored_dim(self.standings.keys())
            tried, wanted = repeats.curved_dims, set()
            if top in tried and self.standings.may_be_curved(top):
                below = max((dim for dim in tried if dim < top), default=top)
                above = min((dim for dim in tried if dim > top), default=top + 2)
                wanted = {(below + top + 1) // 2, min((top + above) // 2, self._highest_curved)}
            if sheet and (
                sheet.is_sharp
                or sheet.dim < top
                or (not top and sheet.dependence > 1 - policy.SURE)
            ):
                wanted.add(min(sheet.dim, self.setting.highest_dim))
                yield from repeats.try_linear(
                    [d for d in sheet.chances if d <= self.setting.highest_dim]
                )
            if wanted <= set(tried):
                return
            yield from repeats.try_curved(sorted(wanted))

    def _repeat_while_unsure(self) -> Plan[None]:
        setting, repeats = self.setting, self.repeats
        may_double = not setting.spec.repeats and setting.effort == 1
        while repeats.scores.cells() and not setting.status.out_of_time:
            if not setting.dims:
                yield from self._close_in()
            # More repeats cannot settle a doubt that comes from near rows.
            beliefs = self.standings.posterior(), self.judge.by_dim(self.standings.keys())
            is_sure = any(max(belief.values()) > policy.SURE for belief in beliefs)
            if is_sure or not may_double or repeats.count >= policy.MOST_REPEATS:
                return
            chances = self.judge.by_tested_cell(self.standings.keys())
            doubted = [key.dim for key, chance in chances.items() if chance > policy.OPEN / 2]
            near = range(min(doubted) - 1, max(doubted) + 2)
            # Once every row is tested, the evidence may do better than more curved repeats.
            is_flat = sum(chance for key, chance in chances.items() if is_linear(key)) > policy.SURE
            is_enough = repeats.count >= policy.FOLDS and (
                self.standings.suits_the_evidence() or repeats.values > policy.COSTLY_CELLS
            )
            yield from repeats.double(near, curved=not (is_flat or is_enough))

    def _check_the_sheet(self) -> Plan[None]:
        """Near rows miss faint axes, so they cannot lower the dim of a really flat table."""
        if not (self.judge.sheet and self.repeats.scores.cells()):
            return
        top = self.judge.scored_dim(self.standings.keys())
        is_curved = self.standings.curvature_standing(top) > policy.BAR
        if top > min(self.judge.sheet.chances) and not is_curved:
            table = self.setting.table.first(policy.EMBEDDED_ROWS)
            filled = yield from call(count_filled_dims, "look along the faint axes")(table, top)
            self.judge.may_lower = isinstance(filled, Failure) or filled < policy.FILLED * top

    def _look_within_the_span(self) -> Plan[None]:
        """Noise blurs near rows, and most of it lies outside the dims that linear cells need."""
        flat, top = self.repeats.scores.linear(), self.standings.top_dim()
        span = self.judge.scored_dim(flat) if flat else 0
        if top < 2 or not top <= span < flat[-1].dim:
            return
        table = self.setting.table.first(policy.EMBEDDED_ROWS)
        found = yield from call(describe_span, "look within the linear dims")(table, span)
        sheet = None if isinstance(found, Failure) else sheet_dim(found)
        needed = policy.REPLACING_TRUST if self.judge.sheet else 0
        if sheet and sheet.is_sharp and sheet.dim < top and sheet.trust > needed:
            self.judge.sheet, self.judge.may_lower = sheet, True
            if not self.setting.dims:
                yield from self._close_in()
