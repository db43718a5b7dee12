"""The `gp_mcmc` job: chains side by side, each a sequence of short tasks, and then a summary."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from engplvm.data import TrainingData
from engplvm.mcmc.chain_tasks import EpAtMap, Sampling, fit_ep, run_segment
from engplvm.mcmc.costs import latent_stride, segment_length
from engplvm.mcmc.diagnostics import MIN_ESS, Diagnosis, diagnose_each
from engplvm.mcmc.draws import Draws, Run, gather_draws
from engplvm.mcmc.held_out import Score, leave_one_out, scored_parameters
from engplvm.mcmc.model import Posterior
from engplvm.mcmc.problem import Assumptions, pose
from engplvm.mcmc.summary import Findings, summarise
from engplvm.runtime.calls import both, call, gather, need
from engplvm.runtime.records import Record
from engplvm.runtime.search import SKIPPED, Plan, SearchFailed, Status
from engplvm.runtime.tasks import Failure, seed_for
from engplvm.specs.mcmc import McmcSpec

Result = TypeVar("Result")


def plan(spec: McmcSpec, data: TrainingData, status: Status) -> Plan[Record]:
    steps = _Steps(spec, data)
    problem, (warmup, wanted) = steps.problem, spec.lengths()
    runs: dict[int, list[Run]] = {c: [[] for _ in problem.positives] for c in range(spec.chains)}
    failures: list[Failure] = []
    starts = range(0, warmup + wanted, segment_length(spec, problem))
    status.expected_tasks["mcmc"] = (spec.ep + 1) * len(problem.positives)
    while True:
        status.expected_tasks["mcmc"] += len(starts) * len(runs) * len(problem.positives) + 1
        chains = gather(steps.chain(chain, run, starts) for chain, run in runs.items())
        if starts.start:
            ended = yield from chains
        else:
            ended, ep = yield from both(chains, steps.fit_ep())
        runs = {c: run for c, run in zip(runs, ended, strict=True) if not isinstance(run, Failure)}
        failures += [run for run in ended if isinstance(run, Failure) and run is not SKIPPED]
        if not runs:
            raise SearchFailed(f"No chain could be run. {failures[0].message}")
        draws = gather_draws(list(runs.values()), warmup, starts.stop - warmup)
        partial = SKIPPED in ended or draws.iterations < starts.stop
        diagnoses = yield from _diagnose(draws)
        if partial or not _worth_more(diagnoses, starts.stop - warmup, spec.most_draws()):
            break
        starts = range(starts.stop, starts.stop + wanted, starts.step)

    held_out = yield from steps.score(draws)
    findings = Findings(
        draws,
        last_states=[run[-1].state for chain in runs.values() for run in chain],
        parameters=diagnoses[:-1],
        log_likelihood=diagnoses[-1],
        held_out=held_out,
        ep=ep,
        failed_chains=failures,
        partial=partial,
    )
    posterior = Posterior(data.columns, data.classes, data.kinds, steps.assumptions, problem, draws)
    result = summarise(spec, data, problem, findings)
    return {"kind": spec.kind, "result": result, "model": posterior.to_record()}


class _Steps:
    """Each is taken once for each class against the rest."""

    def __init__(self, spec: McmcSpec, data: TrainingData) -> None:
        self.spec, self.classes, self.problem = spec, data.classes, pose(data)
        self.assumptions = Assumptions(spec.likelihood, spec.hyperprior)
        warmup, draws = spec.lengths()
        self.sampling = Sampling(
            self.assumptions, spec.chosen_scheme(), warmup, latent_stride(draws)
        )

    def chain(self, chain: int, runs: list[Run], starts: range) -> Plan[list[Run] | Failure]:
        """Its runs so far, each with a further segment from each of these iterations."""
        by_class = zip(self.problem.positives, runs, strict=True)
        return _all_or_failure(self._run(chain, one, [*run], starts) for one, run in by_class)

    def fit_ep(self) -> Plan[list[EpAtMap] | Failure]:
        positives = self.problem.positives if self.spec.ep else []
        return _all_or_failure(call(fit_ep, "fit EP")(self.assumptions, one) for one in positives)

    def score(self, draws: Draws) -> Plan[Score | Failure]:
        task = call(leave_one_out, "score held-out rows", essential=True)
        against_rest = yield from _all_or_failure(
            task(self.assumptions, positive, scored_parameters(draws, place))
            for place, positive in enumerate(self.problem.positives)
        )
        if isinstance(against_rest, Failure):
            return against_rest
        probabilities = self.problem.class_probabilities(against_rest, len(self.classes))
        return Score.of(probabilities, self.problem.labels)

    def _run(self, chain: int, positive: int, run: Run, starts: range) -> Plan[Run | Failure]:
        for start in starts:
            label = f'run chain {chain + 1} for "{self.classes[positive]}" from iteration {start}'
            segment = yield from call(run_segment, label, essential=chain == start == 0)(
                self.sampling,
                positive,
                until=min(start + starts.step, starts.stop),
                seed=seed_for(self.spec.seed, positive, chain, start),
                state=run[-1].state if run else None,
            )
            if isinstance(segment, Failure):
                return run if run and segment is SKIPPED else segment
            run.append(segment)
        return run


def _worth_more(diagnoses: list[Diagnosis], draws: int, most: int) -> bool:
    """The chains have not converged, but at their pace so far `most` draws would be enough."""
    in_reach = all((one.ess or 0) * most / draws >= MIN_ESS for one in diagnoses)
    return draws < most and in_reach and not all(one.converged for one in diagnoses)


def _diagnose(draws: Draws) -> Plan[list[Diagnosis]]:
    """Each parameter, class by class, and then the log likelihood."""
    quantities = [*draws.parameters.transpose(1, 3, 0, 2), [draws.log_likelihoods.sum(axis=1)]]
    return need(diagnose_each, "summarise the chains")(np.concatenate(quantities))


def _all_or_failure(plans: Iterable[Plan[Result | Failure]]) -> Plan[list[Result] | Failure]:
    results: list[Result] = []
    for result in (yield from gather(plans)):
        if isinstance(result, Failure):
            return result
        results.append(result)
    return results
