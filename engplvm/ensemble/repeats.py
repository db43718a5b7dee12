"""The repeats: each climbs the dims on rows and starts of its own, and all are pooled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from engplvm.ensemble import policy
from engplvm.ensemble.held_out import HeldOut
from engplvm.ensemble.repeat_tasks import (
    Fold,
    Tested,
    heat_starts,
    score_curved,
    score_linear,
    sum_products,
)
from engplvm.ensemble.setting import Setting
from engplvm.ensemble.training import Shape, Start
from engplvm.evidence.score import CellKey
from engplvm.gplvm.factors import Products
from engplvm.gplvm.optimiser import Trained
from engplvm.runtime.calls import call, gather
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import Failure, seed_for

_SHARD_CELLS = 1_000_000


class Repeats:
    def __init__(self, setting: Setting, on_scores: Callable[[], None]) -> None:
        self.setting, self.on_scores, table = setting, on_scores, setting.table
        self.scores = HeldOut(len(table.rows), len(np.unique(table.coding.owners)))
        self.tested: dict[tuple[int, int], Tested] = {}  # by dim and repeat
        self.linear_dims: list[int] = []
        self.curved_dims: list[int] = []
        self.values = len(table.rows) * self.scores.columns
        is_short = self.values < policy.MANY_CELLS and setting.effort == 1
        self.count = setting.spec.repeats or (policy.FOLDS if is_short else 2)
        self._folded = table.first(policy.folded_rows(len(table.coding.owners)))
        self._rest: Products | None = None  # of the other rows
        self.may_curve = bool(setting.curved)
        self._members: dict[tuple[int, int], Trained] = {}

    def fold(self, repeat: int) -> Fold:
        return Fold(self._folded, repeat, seed_for(self.setting.spec.seed, "fold"))

    def best_repeats(self, dim: int) -> list[int]:
        """Those whose member at this dim came nearest to the best of any dim on their own fold."""

        def shortfall(repeat: int) -> float:
            rivals = [t.explained.mean() for (_, r), t in self.tested.items() if r == repeat]
            return max(rivals) - self.tested[dim, repeat].explained.mean()

        return sorted(sorted(r for d, r in self.tested if d == dim), key=shortfall)

    def next_linear(self) -> list[int]:
        """The dims of the next rung, or none if the climb has stopped gaining."""
        cells, highest = self.scores.linear(), max(self.linear_dims, default=0)
        may_stop = cells and highest >= self.setting.wanted_dim
        if may_stop and not (self._still_climbing(cells, 2) and self._may_catch_up(cells)):
            return []
        top = next((top for top in policy.LINEAR_LADDER if top > highest), highest)
        dims = range(highest + 1, min(top, self.setting.highest_linear_dim) + 1)
        return list(dims) if self.setting.linear else []

    def next_curved(self, limit: int) -> list[int]:
        """The same, for curved cells of up to `limit` dims."""
        cells, highest = self.scores.curved(), max(self.curved_dims, default=0)
        may_stop = highest >= self.setting.wanted_dim
        if may_stop and not (self._still_climbing(cells, 1) and self._curvature_pays(cells[-1])):
            return []
        rung = next((rung for rung in policy.CURVED_LADDER if rung[-1] > highest), ())
        dims = {min(dim, limit) for dim in rung if self.may_curve}
        return sorted(dim for dim in dims if dim > highest)

    def try_dims(self, linear: Sequence[int], curved: Sequence[int]) -> Plan[None]:
        yield from gather([self.try_linear(linear), self.try_curved(curved)])

    def try_linear(self, dims: Sequence[int]) -> Plan[None]:
        if self.setting.linear and (new := sorted(set(dims) - set(self.linear_dims))):
            if not self.linear_dims:
                yield from self._sum_the_rest()
            self.linear_dims += new
            yield from gather(self._linear(repeat, new) for repeat in range(self._linear_count))
            self.on_scores()

    def try_curved(self, dims: Sequence[int]) -> Plan[None]:
        if self.may_curve and (new := sorted(set(dims) - set(self.curved_dims))):
            self.curved_dims = sorted(self.curved_dims + new)
            yield from gather(self._curved(repeat, new) for repeat in range(self.count))
            self.on_scores()

    def forget_curved(self) -> None:
        self.may_curve, self.curved_dims = False, []
        self.scores.forget_curved()

    def misfit(self, dim: int) -> float:
        """Of a Gaussian to the noise, at the nearest dim that has sheets."""
        nearest = min(sorted(d for d, _ in self.tested), key=lambda d: abs(d - dim), default=None)
        return float(
            np.median([t.misfit for (d, _), t in self.tested.items() if d == nearest] or 0)
        )

    def double(self, dims: range, *, curved: bool) -> Plan[None]:
        """Twice the repeats, for the linear cells of these dims and perhaps the curved ones."""
        added, self.count = range(self.count, 2 * self.count), 2 * self.count
        bent = [dim for dim in self.curved_dims if dim in dims and curved]
        plans = [self._curved(repeat, bent) for repeat in added if bent]
        flat = [cell for cell in self.scores.linear() if cell.dim in dims]
        for repeat in range(self._linear_count):
            if new := [cell.dim for cell in flat if repeat not in self.scores.by_repeat[cell]]:
                plans.append(self._linear(repeat, new))
        yield from gather(plans)
        self.on_scores()

    @property
    def _linear_count(self) -> int:
        """They are cheap, so they get twice the repeats, and test each row equally often."""
        return -(-2 * self.count // policy.FOLDS) * policy.FOLDS

    def _still_climbing(self, cells: list[CellKey], back: int) -> bool:
        if len(cells) <= back or self.setting.status.out_of_time:
            return False
        holder = max(cells[:-back], key=self.scores.explained)
        return any(self.scores.standing(cell, holder) > 1 for cell in cells[-back:])

    def _may_catch_up(self, flat: list[CellKey]) -> bool:
        """Each further dim gains less than the last, so at most about half as much on average."""
        explained, left = self.scores.explained, max(self.setting.highest_dim - flat[-1].dim, 0)
        reach = explained(flat[-1]) + left * (explained(flat[-1]) - explained(flat[-3])) / 4
        return reach >= max(map(explained, self.scores.cells()))

    def _curvature_pays(self, cell: CellKey) -> bool:
        flat = [c for c in self.scores.linear() if c.dim == cell.dim]
        return not flat or self.scores.standing(cell, flat[0]) > 0

    def _sum_the_rest(self) -> Plan[None]:
        table = self.setting.table
        rows, size = table.rows[len(self._folded.rows) :], _SHARD_CELLS // len(table.coding.owners)
        summed = yield from gather(
            call(sum_products, "sum a shard of the rows")(replace(table, rows=rows[at : at + size]))
            for at in range(0, len(rows), size)
        )
        if done := [part for part in summed if not isinstance(part, Failure)]:
            self._rest = sum(done[1:], done[0])

    def _linear(self, repeat: int, dims: list[int]) -> Plan[None]:
        assert self.setting.linear
        label = f"test the linear cells up to dim {dims[-1]} in repeat {repeat + 1}"
        found = yield from call(score_linear, label)(self.fold(repeat), self._rest, dims)
        if not isinstance(found, Failure):
            is_first = not self.scores.cells()
            for dim, explained in zip(dims, found, strict=True):
                self.scores.add(CellKey(self.setting.linear, dim), repeat, explained)
            if is_first:  # so that a provisional answer comes early
                self.on_scores()

    def _curved(self, repeat: int, dims: list[int]) -> Plan[None]:
        """Each dim begins from starts of its own, and is then challenged by both its neighbours."""
        yield from gather(self._heat(dim, repeat) for dim in dims)
        fits = {d: trained.fit for (d, r), trained in self._members.items() if r == repeat}

        def neighbours(dim: int) -> list[Start]:
            sides = sorted(d for d in fits if d < dim)[-1:] + sorted(d for d in fits if d > dim)[:1]
            return [Start(parent=fits[side]) for side in sides]

        yield from gather(self._score(dim, repeat, neighbours(dim)) for dim in dims if dim in fits)

    def _heat(self, dim: int, repeat: int) -> Plan[None]:
        spec = self.setting.spec
        kinds = policy.STARTS[repeat % len(policy.STARTS)]
        if isinstance(spec.starts, list):
            kinds = tuple(spec.starts[(2 * repeat + step) % len(spec.starts)] for step in (0, 1))
        starts = [Start(kind) for kind in dict.fromkeys(kinds)]
        found = yield from call(heat_starts, f"train at dim {dim} in repeat {repeat + 1}")(
            self.fold(repeat), self._shape(dim), starts, self._heat_length, self._seed(dim, repeat)
        )
        if not isinstance(found, Failure):
            self._members[dim, repeat] = found

    def _score(self, dim: int, repeat: int, challengers: list[Start]) -> Plan[None]:
        shape, holder, seed = self._shape(dim), self._members[dim, repeat], self._seed(dim, repeat)
        found = yield from call(score_curved, f"test dim {dim} in repeat {repeat + 1}")(
            self.fold(repeat), shape, holder, challengers, self._heat_length, seed
        )
        if not isinstance(found, Failure):
            self.tested[dim, repeat], self._members[dim, repeat] = found, found.member
            self.scores.add(CellKey(shape.kernel, dim), repeat, found.explained)

    def _shape(self, dim: int) -> Shape:
        assert self.setting.curved
        return replace(self.setting.shape(self.setting.curved, dim), per_axis=False)

    @property
    def _heat_length(self) -> int:
        return max(self.setting.spec.iterations_for(4 * policy.HEAT) // 4, 4)

    def _seed(self, dim: int, repeat: int) -> int:
        return seed_for(self.setting.spec.seed, "repeat", dim, repeat)
