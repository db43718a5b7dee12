"""The race over kernels, which start from the lead kernel's best fits."""

import itertools

from engplvm.ensemble.dim_race import highest_dim, try_dims
from engplvm.ensemble.findings import Cell, Member
from engplvm.ensemble.standings import CONTENDING, WORTH_A_LOOK, Standings
from engplvm.ensemble.steps import Steps
from engplvm.runtime.search import Plan

_ITERATIONS = 35
_BY_ROUGHNESS = ("matern52", "matern32", "exponential")
_ROUGHNESS_PAYS = 3.0  # nats over RBF
_MOST_BIAS = {"matern32": 25.0, "exponential": 160.0}  # nats, against the next smoother kernel


def try_kernels(steps: Steps, standings: Standings) -> Plan[None]:
    """In full at the best dim. Elsewhere briefly, unless what they gained there would matter."""
    leads = [cell for cell in standings.ranked() if cell.kernel == steps.lead]
    others = [kernel for kernel in steps.kernels if kernel not in (steps.lead, "linear")]
    if not leads:
        return
    leads.sort(key=lambda cell: cell.dim != standings.ranked()[0].dim)
    best = leads[0]
    hopeless = standings.behind(best) > WORTH_A_LOOK
    yield [_try_kernel(steps, standings, kernel, best, hopeless) for kernel in others]
    winner, plans = standings.ranked()[0], []
    for lead, kernel in itertools.product(leads[1:], others):
        gain = standings.cell(kernel, best.dim).log_evidence - best.log_evidence
        behind = standings.behind(lead) - gain
        if steps.spec.dims or abs(lead.dim - best.dim) == 1 or behind < WORTH_A_LOOK:
            brief = behind > CONTENDING * (2 if kernel == winner.kernel else 1)
            plans.append(_try_kernel(steps, standings, kernel, lead, brief))
    yield plans
    standings.report()


def climb_on(steps: Steps, standings: Standings) -> Plan[None]:
    """Another kernel may still gain from a dim where the lead kernel had stopped gaining."""
    while standings.ranked() and not standings.status.out_of_time:
        winner = standings.ranked()[0]
        dim = winner.dim + 1
        if (
            winner.kernel in (steps.lead, "linear")
            or dim in standings.dims()
            or dim > highest_dim(steps)
        ):
            return
        yield from try_dims(steps, standings, [dim])
        if (lead := standings.cell(steps.lead, dim)).polished:
            yield from _try_kernel(steps, standings, winner.kernel, lead, brief=False)


def _try_kernel(
    steps: Steps, standings: Standings, kernel: str, lead: Cell, brief: bool
) -> Plan[None]:
    assert lead.polished
    source = lead.polished["member"]
    # An axis that needed its noise held needs that under this kernel too.
    start = f"held_{steps.lead}" if source.start.startswith("held_") else steps.lead
    cell, member = standings.cell(kernel, lead.dim), Member(kernel, lead.dim, start)
    cell.members.append(member)
    iterations = _ITERATIONS // 3 if brief else _ITERATIONS
    yield from steps.train(member, iterations, parent=source.fit)
    if member.fit:
        yield from steps.polish(cell, member, brief=brief)


def rough_rival(standings: Standings) -> Cell | None:
    """The dim below a rough leader. A spare dim soaks up roughness, which only bridging credits."""
    leader = standings.ranked()[0]
    below = standings.cells.get(("matern32", leader.dim - 1))
    if below and below.polished and standings.behind(below) < 2 * CONTENDING:
        rough = _roughness_pays(standings, leader.dim) and _roughness_pays(standings, below.dim)
        return below if rough else None
    return None


def _roughness_pays(standings: Standings, dim: int) -> bool:
    smooth = standings.cells.get(("rbf", dim))
    best = standings.ranked(dim)[0].log_evidence
    return not smooth or best > smooth.log_evidence + _ROUGHNESS_PAYS


def bridge_to_rougher(steps: Steps, standings: Standings, dim: int) -> Plan[None]:
    """Where roughness pays, measure each rougher kernel against the one before it.

    Annealing from a Gaussian falls short by more the rougher the kernel is, as its posterior is
    more rugged. A path between two kernels has no such distance to cover.
    """
    cells = {cell.kernel: cell for cell in standings.ranked(dim)}
    for names in itertools.pairwise(_BY_ROUGHNESS):
        if names[0] in cells and names[1] in cells:
            smooth, rough = cells[names[0]], cells[names[1]]
            best = max(cell.log_evidence for cell in cells.values())
            pays = _roughness_pays(standings, dim)
            behind = smooth.log_evidence - rough.log_evidence
            in_play = best - smooth.log_evidence < _ROUGHNESS_PAYS
            if pays and in_play and -_ROUGHNESS_PAYS < behind < _MOST_BIAS[rough.kernel]:
                yield from steps.bridge(smooth, rough)
