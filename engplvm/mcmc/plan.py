"""The `gp_mcmc` job: chains side by side, each a sequence of short tasks, and then a summary."""

import functools
from collections.abc import Callable

from engplvm.data import TrainingData
from engplvm.mcmc.costs import latent_stride, segment_length
from engplvm.mcmc.draws import Run, gather_draws, model_record
from engplvm.mcmc.problem import Problem, pose
from engplvm.mcmc.wording import table_warnings, warning
from engplvm.runtime.records import Record
from engplvm.runtime.search import SKIPPED, Plan, SearchFailed, Status, require
from engplvm.runtime.tasks import Failure, Task, make_task, seed_for
from engplvm.specs.mcmc import McmcSpec


def plan(spec: McmcSpec, data: TrainingData, status: Status) -> Plan[Record]:
    problem = pose(data)
    length = segment_length(spec, problem)
    segments = -(-sum(spec.lengths()) // length) * spec.chains
    status.expected_tasks["mcmc"] = (segments + spec.ep) * len(problem.positives) + 1

    chains = [_chain(spec, data, problem, chain, length) for chain in range(spec.chains)]
    *ended, ep = yield [*chains, _fit_ep(spec, problem)]
    runs = [chain for chain in ended if not isinstance(chain, Failure)]
    failures = [chain for chain in ended if isinstance(chain, Failure) and chain is not SKIPPED]
    if not runs:
        raise SearchFailed(f"No chain could be run. {failures[0].message}")

    warnings = table_warnings(data, problem)
    warnings += [warning("chain_failed", f"A chain was left out. {f.message}") for f in failures]
    if isinstance(ep, Failure):
        warnings.append(warning("ep_failed", f"There is no EP fit. {ep.message}"))
    draws = gather_draws(runs, *spec.lengths())
    partial = SKIPPED in ended or draws["iterations"] < sum(spec.lengths())
    result = yield from require(
        make_task(
            "engplvm.mcmc.summary:summarise",
            "summarise the chains",
            essential=True,
            spec=spec.model_dump(exclude={"dataset_id", "time_limit"}),
            parameters=draws["parameters"],
            log_likelihoods=draws["log_likelihoods"],
            last_states=[run[-1]["state"] for chain in runs for run in chain],
            iterations=draws["iterations"],
            partial=partial,
            ep=None if isinstance(ep, Failure) else ep,
            warnings=warnings,
        )
    )
    model = model_record(data, problem, spec.likelihood, draws)
    return {"kind": spec.kind, "result": result, "model": model}


def _chain(
    spec: McmcSpec, data: TrainingData, problem: Problem, chain: int, length: int
) -> Plan[list[Run] | Failure]:
    """One run for each class against the rest. If any fails, so does the chain."""
    warmup, draws = spec.lengths()

    def segment(positive: int, start: int, state: Record | None) -> Task:
        return make_task(
            "engplvm.mcmc.chain_tasks:run_segment",
            f'run chain {chain + 1} for "{data.classes[positive]}" from iteration {start}',
            essential=chain == start == 0,
            positive=positive,
            likelihood=spec.likelihood,
            scheme=spec.chosen_scheme(),
            warmup=warmup,
            stride=latent_stride(draws),
            until=min(start + length, warmup + draws),
            seed=seed_for(spec.seed, positive, chain, start),
            state=state,
        )

    starts = range(0, warmup + draws, length)
    runs = yield [_run(functools.partial(segment, one), starts) for one in problem.positives]
    return next((run for run in runs if isinstance(run, Failure)), runs)


def _run(segment: Callable[[int, Record | None], Task], starts: range) -> Plan[Run | Failure]:
    run: Run = []
    for start in starts:
        [result] = yield [segment(start, run[-1]["state"] if run else None)]
        if isinstance(result, Failure):
            return run if run and result is SKIPPED else result
        run.append(result)
    return run


def _fit_ep(spec: McmcSpec, problem: Problem) -> Plan[list[Record] | Failure | None]:
    if not spec.ep:
        return None
    function = "engplvm.mcmc.chain_tasks:fit_ep"
    fits = yield [
        make_task(function, "fit EP", positive=positive, likelihood=spec.likelihood)
        for positive in problem.positives
    ]
    return next((fit for fit in fits if isinstance(fit, Failure)), fits)
