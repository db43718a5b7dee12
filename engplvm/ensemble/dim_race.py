"""The race over dims and starts."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from engplvm.ensemble.findings import Cell, Member
from engplvm.ensemble.standings import CONTENDING, WORTH_A_LOOK, Standings
from engplvm.ensemble.steps import Steps
from engplvm.evidence.polish import per_axis_charge
from engplvm.gplvm.fit import Fit
from engplvm.runtime.search import Plan
from engplvm.runtime.tasks import seed_for

LADDER = ((1, 2, 3), (4, 5), (6, 7), (8, 10), (12, 15), (20, 25))

_HEAT = 40  # iterations
_SOLE_DIM_HEAT = 300  # enough to win back an axis that was given up early
_FINAL = 105
_FINALISTS = 2
_CHALLENGERS = "flattened", "unrolled_isomap", "unrolled_spectral"
_STILL_CLIMBING = 10.0  # nats behind the leader
# The share of the prior's variance that rows keep, on the weakest axis
_FAINT = 0.12
_IN_USE = 0.5


def highest_dim(steps: Steps) -> int:
    prepared = steps.prepared
    return min(int(prepared.scaling.varying.sum()), len(prepared.rows) - 2, LADDER[-1][-1])


def climb(steps: Steps, standings: Standings) -> Plan[None]:
    """Go up the ladder until the evidence drops (section V), then close in on the best dim."""
    highest, status = highest_dim(steps), standings.status
    wanted = max((dim for dim, w in (steps.spec.dim_prior or {}).items() if w > 1), default=0)
    for rung in LADDER:
        dims = sorted({min(dim, highest) for dim in rung} - set(standings.dims()))
        if not dims or (status.out_of_time and standings.dims()):
            break
        yield from try_dims(steps, standings, dims)
        top = standings.ranked(dims[-1])
        if not top or (dims[-1] >= wanted and _STILL_CLIMBING < standings.behind(top[0]) < np.inf):
            break
    while standings.ranked() and not status.out_of_time:
        best, tried = standings.ranked()[0].dim, standings.dims()
        below = max((dim for dim in tried if dim < best), default=best)
        above = min((dim for dim in tried if dim > best), default=best)
        between = sorted({(below + best + 1) // 2, (best + above) // 2} - set(tried))
        if not between:
            break
        yield from try_dims(steps, standings, between)


def challenge_from_below(steps: Steps, standings: Standings) -> Plan[None]:
    """A spare dim can lead, or come near, just by untangling better. So it lends its latents."""
    if not standings.ranked():
        return
    above = standings.cells.get((steps.lead, standings.ranked()[0].dim + 1))
    if above and standings.behind(above) < CONTENDING:
        yield from _challenge(steps, standings, above)
    while True:
        leader = standings.ranked()[0]
        yield from _challenge(steps, standings, leader)
        if standings.ranked()[0].dim >= leader.dim:
            return


def _challenge(steps: Steps, standings: Standings, upper: Cell) -> Plan[None]:
    lower = standings.cells.get((steps.lead, upper.dim - 1))
    if not (lower and lower.polished and upper.polished) or standings.status.out_of_time:
        return
    if upper.kernel == "linear" and standings.behind(lower) > WORTH_A_LOOK:
        return
    challengers = [Member(lower.kernel, lower.dim, start) for start in _CHALLENGERS]
    lower.members += challengers
    parent = replace(upper.polished["member"].fit, mean=upper.polished["state"]["mean"])
    yield [_train_from(steps, member, parent, fine=True) for member in challengers]
    if best := next((member for member in lower.ranked() if member in challengers), None):
        yield from steps.polish(lower, best)


def try_dims(steps: Steps, standings: Standings, dims: list[int]) -> Plan[None]:
    first = not standings.dims()
    cells = [cell for dim in dims for cell in _enter(steps, standings, dim)]
    standings.report()
    yield [_race_starts(steps, cell, first and cell is cells[0]) for cell in cells]
    if steps.chooses_starts and steps.lead != "linear":
        neighbours = [standings.cell(steps.lead, dim) for dim in standings.dims()]
        yield [
            _start_from(steps, source, cell, start)
            for low, high in itertools.pairwise(neighbours)
            for source, cell, start in ((low, high, "lower_dim"), (high, low, "higher_dim"))
            if cell.dim in dims and source.ranked()
        ]
    yield [_score(steps, standings, cell) for cell in cells if cell.ranked()]
    if steps.chooses_starts and not steps.sole_dim:
        yield [
            _hold_the_noise(steps, cell, start)
            for cell in cells
            if cell.kernel != "linear" and cell.polished and standings.behind(cell) < WORTH_A_LOOK
            if _weakest_axis(cell.ranked()[0]) > _FAINT
            for start in ("held_pca", "held_isomap_wide")
        ]
    standings.report()


def _enter(steps: Steps, standings: Standings, dim: int) -> list[Cell]:
    """The cells that start afresh at a dim, with their members."""
    spec, starts = steps.spec, steps.spec.start_kinds()
    kernels = [steps.lead] if steps.chooses_starts else steps.kernels
    pairs = list(itertools.product(kernels, starts))
    if steps.chooses_starts and "linear" in steps.kernels:
        pairs = [*(pair for pair in pairs if pair[0] != "linear"), ("linear", "pca")]
    if spec.members:
        rng = np.random.default_rng(seed_for(spec.seed, "members", dim))
        pairs = [pairs[index] for index in rng.integers(len(pairs), size=spec.members)]
    for (kernel, start), count in Counter(pairs).items():
        standings.cell(kernel, dim).members += [Member(kernel, dim, start, n) for n in range(count)]
    return [cell for cell in standings.in_order() if cell.dim == dim]


def _race_starts(steps: Steps, cell: Cell, essential: bool) -> Plan[None]:
    heat = _SOLE_DIM_HEAT if steps.sole_dim else _HEAT
    yield [
        steps.train(member, heat, essential=essential and member is cell.members[0])
        for member in cell.members
    ]
    yield [steps.train(member, _FINAL) for member in cell.ranked()[:_FINALISTS]]


def _start_from(steps: Steps, source: Cell, cell: Cell, start: str) -> Plan[None]:
    member = Member(cell.kernel, cell.dim, start)
    cell.members.append(member)
    yield from _train_from(steps, member, source.ranked()[0].fit)


def _train_from(
    steps: Steps, member: Member, parent: Fit | None, *, fine: bool = False
) -> Plan[None]:
    yield from steps.train(member, _HEAT, parent=parent, fine=fine)
    if member.fit:
        yield from steps.train(member, _FINAL)


def _score(steps: Steps, standings: Standings, cell: Cell) -> Plan[None]:
    best, rivals = cell.ranked()[0], [c for c in standings.in_order() if c.dim == cell.dim]
    behind = max(member.bound for rival in rivals for member in rival.members) - best.bound
    # The sparse bound is fair to the linear kernel, and harsh on all the others.
    if cell.kernel == "linear":
        yield from steps.polish(cell, best, brief=behind > WORTH_A_LOOK)
        return
    frees = steps.spec.lengthscales is None and cell.dim > 1
    yield [steps.polish(cell, best), *([_free_axes(steps, cell, best)] if frees else [])]


def _free_axes(steps: Steps, cell: Cell, shared: Member) -> Plan[None]:
    """A lengthscale an axis counts only if it pays its charge and leaves no axis unused.

    Otherwise a spare dim would cost nothing, and the evidence would be flat past the true dim.
    """
    freed = Member(cell.kernel, cell.dim, "per_axis")
    yield from steps.train(freed, 2 * _HEAT, parent=shared.fit, per_axis=True)
    if freed.fit:
        cell.ard = freed.fit.lengthscales
        if _weakest_axis(freed) < _IN_USE and freed.bound - shared.bound > per_axis_charge(
            cell.dim
        ):
            cell.members.append(freed)
            yield from steps.polish(cell, freed)


def _hold_the_noise(steps: Steps, cell: Cell, start: str) -> Plan[None]:
    """The sparse bound gives up a faint axis that the exact GP would keep, unless noise is held."""
    member = Member(cell.kernel, cell.dim, start)
    cell.members.append(member)
    yield from steps.train(member, _HEAT // 2)
    if member.fit:
        yield from steps.polish(cell, member)


def _weakest_axis(member: Member) -> float:
    assert member.fit
    return float(member.fit.variance.mean(axis=0).max())
