"""The search over cells. Everything gets a little work, and what does well gets more."""

from engplvm.data import TrainingData
from engplvm.ensemble.adapting import Proposal, draw, propose
from engplvm.ensemble.dim_race import challenge_from_below, climb, try_dims
from engplvm.ensemble.findings import Cell, Findings, Member
from engplvm.ensemble.kernel_race import bridge_to_rougher, climb_on, rough_rival, try_kernels
from engplvm.ensemble.prepare import Prepared
from engplvm.ensemble.result import conclude, embedding_member
from engplvm.ensemble.standings import CONTENDING, Standings
from engplvm.ensemble.steps import Steps
from engplvm.evidence.proposal import JOINT_SIZE
from engplvm.runtime.search import Plan, SearchFailed, Status, require
from engplvm.runtime.tasks import make_task
from engplvm.specs.ensemble import EnsembleSpec

_CONTENDERS = 4
_CLOSE_DIMS = 3
_REFIT_GAIN = 15.0  # nats: about the most that refitting its hyperparameters gains a cell
_EMBEDDING_ITERATIONS = 300
_SOLE_DIM_ITERATIONS = 700


def search_cells(
    spec: EnsembleSpec, data: TrainingData, status: Status, prepared: Prepared
) -> Plan[Findings]:
    steps, standings = Steps(spec, prepared), Standings(spec, status)
    if spec.latent_prior == "normal" and (not spec.dims or 0 in spec.dims):
        yield from steps.score_noise(standings.cell(steps.lead, 0))
    if spec.dims:
        yield from try_dims(steps, standings, sorted(set(spec.dims) - {0}))
    else:
        yield from climb(steps, standings)
    if steps.chooses_starts:
        yield from challenge_from_below(steps, standings)
        yield from try_kernels(steps, standings)
        if not spec.dims:
            yield from climb_on(steps, standings)
    # Only a time limit or a failure leaves a trained cell unscored.
    unscored = [cell for cell in standings.in_order() if cell.ranked() and not cell.estimate]
    yield [steps.polish(cell, cell.ranked()[0], brief=True) for cell in unscored]
    if not standings.ranked():
        causes = (m.message for cell in standings.in_order() for m in cell.members if m.message)
        raise SearchFailed(f"No member could be trained and scored. {next(causes, '')}")
    yield from _settle(steps, standings)

    cells = standings.in_order()
    best = embedding_member(spec, cells)
    yield from _finish_training(steps, best)
    task = make_task(
        "engplvm.ensemble.shape:describe_shape",
        "describe the table",
        essential=True,
        subsample=steps.scored,
    )
    shape = yield from require(task)
    return conclude(spec, prepared, cells, best, shape["clusters"], status.out_of_time)


def _settle(steps: Steps, standings: Standings) -> Plan[None]:
    """Measure the contenders well, and better still where two dims are close."""
    ranked = standings.ranked()
    if steps.spec.hyperparameters == "prior":
        found = yield [propose(steps, cell) for cell in ranked]
        yield [draw(steps, *pair, won=False) for pair in zip(ranked, found, strict=True)]
        return
    in_reach = [cell for cell in ranked if standings.behind(cell) < CONTENDING]
    leaders = [standings.ranked(dim)[0] for dim in standings.dims() if standings.ranked(dim)]
    leaders = [cell for cell in leaders if cell is ranked[0] or cell in in_reach]
    # Roughness is judged against the lead kernel, so that needs as good an estimate.
    leads = [cell for cell in in_reach if cell.kernel == steps.lead]
    rival = rough_rival(standings)
    rivals = [rival] if rival else []
    contenders = list(dict.fromkeys([*in_reach[:_CONTENDERS], *leaders, *leads, *rivals]))
    # The better estimator is for all or for none, or it would favour those that get it.
    joint = max(cell.dim for cell in contenders) * len(steps.scored.rows) <= JOINT_SIZE
    found = yield [_contend(steps, cell, cell in leaders, joint) for cell in contenders]
    proposals = {cell: p for cell, p in zip(contenders, found, strict=True) if p}
    standings.report()
    close = [c for c in standings.ranked() if c in contenders and standings.behind(c) < _REFIT_GAIN]
    dims = list(dict.fromkeys(cell.dim for cell in close))[:_CLOSE_DIMS]
    if len(dims) > 1:
        best_two = [c for dim in dims for c in standings.ranked(dim)[:2] if c in close]
        yield [_refine(steps, cell, joint) for cell in best_two]
    bridged = sorted({*dims, *(cell.dim for cell in rivals)})
    yield [bridge_to_rougher(steps, standings, dim) for dim in bridged]
    if (winner := standings.ranked()[0]) not in proposals:
        proposals[winner] = yield from propose(steps, winner)
    yield [draw(steps, cell, p, won=cell is winner) for cell, p in proposals.items()]


def _contend(steps: Steps, cell: Cell, adapts: bool, joint: bool) -> Plan[Proposal | None]:
    proposal = (yield from propose(steps, cell)) if adapts else None
    yield from steps.anneal(cell, temperatures=22, joint=joint)
    return proposal


def _refine(steps: Steps, cell: Cell, joint: bool) -> Plan[None]:
    yield from steps.track(cell)
    yield from steps.anneal(cell, temperatures=65, joint=joint)


def _finish_training(steps: Steps, member: Member) -> Plan[None]:
    """The member that embeds the table takes in more rows, or more iterations if all were asked."""
    if steps.sole_dim:
        yield from steps.train(member, steps.spec.iterations or _SOLE_DIM_ITERATIONS)
    elif len(steps.prepared.rows) > len(steps.scored.rows):
        yield from steps.train(member, _EMBEDDING_ITERATIONS, all_rows=True)
