"""A job's result."""

from dataclasses import asdict, dataclass

import numpy as np

from engplvm.data import TrainingData
from engplvm.mcmc.chain import State
from engplvm.mcmc.chain_tasks import EpAtMap
from engplvm.mcmc.diagnostics import MAX_R_HAT, MIN_ESS, Diagnosis, finite_or_none
from engplvm.mcmc.draws import Draws
from engplvm.mcmc.held_out import Score, guessing_score
from engplvm.mcmc.problem import Problem
from engplvm.mcmc.wording import parameter_names, table_warnings, warning
from engplvm.runtime.records import Record
from engplvm.runtime.tasks import Failure
from engplvm.specs.mcmc import McmcSpec


@dataclass(frozen=True)
class Findings:
    draws: Draws
    last_states: list[State]
    parameters: list[Diagnosis]
    log_likelihood: Diagnosis  # stands for the latents, which can be stuck while parameters move
    held_out: Score | Failure
    ep: list[EpAtMap] | Failure  # empty unless it was asked for
    failed_chains: list[Failure]
    partial: bool


def summarise(spec: McmcSpec, data: TrainingData, problem: Problem, found: Findings) -> Record:
    chains, _, draws, _ = found.draws.parameters.shape
    names, warmup = parameter_names(problem, data.classes), found.draws.iterations - draws
    parameters = dict(zip(names, found.parameters, strict=True))
    watched = parameters | {"log_likelihood": found.log_likelihood}
    converged = warmup >= spec.lengths()[0] and all(one.converged for one in watched.values())
    scheme = spec.chosen_scheme()
    result: Record = {
        "sampler": asdict(scheme) if scheme else {"scheme": "default"},
        "likelihood": spec.likelihood,
        "hyperprior": spec.hyperprior,
        "classes": data.classes,
        "rows": len(problem.rows),
        "chains": chains,
        "warmup": warmup,
        "draws": draws,
        "parameters": {name: asdict(one) for name, one in parameters.items()},
        "log_likelihood": asdict(found.log_likelihood),
        "min_ess": finite_or_none(np.array([one.ess for one in found.parameters], float).min()),
        "max_r_hat": finite_or_none(np.array([one.r_hat for one in found.parameters], float).max()),
        "converged": converged,
        "held_out": _describe_held_out(found.held_out, problem),
        "acceptance": _acceptance(found.last_states),
        "cubic_operations": sum(state.cubic_operations for state in found.last_states),
        "ep": _describe_ep(found.ep, names),
        "partial": found.partial,
    }
    warnings = [] if converged else [_not_converged(spec, watched)]
    warnings += _run_warnings(found, problem) + table_warnings(data, problem)
    summary = _convergence_sentence(result) + _held_out_sentence(result["held_out"])
    return result | {"summary": summary, "warnings": warnings}


def _acceptance(states: list[State]) -> dict[str, float]:
    steps = [state.steps for state in states]
    return {
        move: float(np.mean([one.accepted[move] / one.proposed[move] for one in steps]))
        for move in steps[0].proposed
        if all(move in one.proposed for one in steps)
    }


def _describe_held_out(score: Score | Failure, problem: Problem) -> Record | None:
    if isinstance(score, Failure):
        return None
    guessing = asdict(guessing_score(problem))
    return asdict(score) | {
        "rows": len(problem.rows),
        "method": "leave-one-out",
        "guessing": guessing,
    }


def _describe_ep(fits: list[EpAtMap] | Failure, names: list[str]) -> Record | None:
    if isinstance(fits, Failure) or not fits:
        return None
    best = np.concatenate([fit.parameters for fit in fits]).tolist()
    return {
        "log_evidence": sum(fit.log_evidence for fit in fits),
        "parameters": dict(zip(names, best, strict=True)),
    }


def _run_warnings(found: Findings, problem: Problem) -> list[Record]:
    warnings = []
    if found.partial:
        message = f"The time limit stopped the chains after {found.draws.iterations:,} iterations."
        warnings.append(warning("time_limit", message))
    if isinstance(found.held_out, Failure):
        message = f"There is no held-out score. {found.held_out.message}"
        warnings.append(warning("held_out_failed", message))
    elif found.held_out.log_loss >= guessing_score(problem).log_loss:
        message = "Held-out rows are predicted no better than by the classes' shares alone."
        warnings.append(warning("no_better_than_guessing", message))
    for failure in found.failed_chains:
        warnings.append(warning("chain_failed", f"A chain was left out. {failure.message}"))
    if isinstance(found.ep, Failure):
        warnings.append(warning("ep_failed", f"There is no EP fit. {found.ep.message}"))
    return warnings


def _not_converged(spec: McmcSpec, watched: dict[str, Diagnosis]) -> Record:
    failing = [name for name, diagnosis in watched.items() if not diagnosis.converged]
    cause = "They were stopped in warm-up."
    if failing:
        worst = min(failing, key=lambda name: watched[name].ess or 0)
        cause = (
            f"{len(failing)} of {len(watched)} quantities miss an R-hat under {MAX_R_HAT} or an "
            f"ESS of {MIN_ESS}; the worst is {worst}."
        )
    other = ', or omit "scheme" and the operators' if spec.chosen_scheme() else ""
    advice = f'Treat the estimates as rough. Run longer chains ("warmup" and "draws"){other}.'
    return warning("not_converged", f"The chains have not converged. {cause} {advice}")


def _convergence_sentence(result: Record) -> str:
    chains = "One chain" if result["chains"] == 1 else f"{result['chains']} chains"
    verdict = "converged" if result["converged"] else "did not converge"
    opening = f"{chains} of {result['draws']:,} draws on {result['rows']:,} rows {verdict}"
    if result["min_ess"] is None or result["max_r_hat"] is None:
        return f"{opening}: there were too few moves to estimate R-hat and ESS."
    return (
        f"{opening}: over the parameters, R-hat is at most {result['max_r_hat']:.3f} "
        f"and ESS at least {result['min_ess']:,.0f}."
    )


def _held_out_sentence(score: Record | None) -> str:
    if score is None:
        return ""
    return (
        f" Left out one at a time, {score['accuracy']:.0%} of the rows get the right class, with a "
        f"log loss of {score['log_loss']:.3f}; guessing has {score['guessing']['log_loss']:.3f}."
    )
