"""The task that turns draws into a job's result."""

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.mcmc.diagnostics import diagnose
from engplvm.mcmc.problem import pose
from engplvm.mcmc.wording import parameter_names, warning
from engplvm.runtime.records import Record
from engplvm.specs.mcmc import McmcSpec

MAX_R_HAT = 1.05
MIN_ESS = 100


def summarise(
    data: TrainingData,
    *,
    spec: Record,
    parameters: Array,
    log_likelihoods: Array,
    last_states: list[Record],
    iterations: int,
    partial: bool,
    ep: list[Record] | None,
    warnings: list[Record],
) -> Record:
    """For parameters [chain, class, draw, 1 + D] and log likelihoods [chain, class, draw]."""
    job, problem = McmcSpec(**spec), pose(data)
    chains, _, draws, _ = parameters.shape
    names = parameter_names(problem, data.classes)
    by_name = parameters.transpose(1, 3, 0, 2).reshape(len(names), chains, draws)
    described = {name: _describe(values) for name, values in zip(names, by_name, strict=True)}
    # The log likelihood stands for the latents, which can be stuck while the parameters move.
    log_likelihood = _describe(log_likelihoods.sum(axis=1))
    watched = [*described.values(), log_likelihood]
    converged = iterations - draws >= job.lengths()[0] and all(map(_has_converged, watched))

    result = {
        "sampler": job.chosen_scheme() or {"scheme": "default"},
        "likelihood": job.likelihood,
        "classes": data.classes,
        "rows": len(problem.rows),
        "chains": chains,
        "warmup": iterations - draws,
        "draws": draws,
        "parameters": described,
        "log_likelihood": log_likelihood,
        "min_ess": _number(np.array([one["ess"] for one in described.values()], float).min()),
        "max_r_hat": _number(np.array([one["r_hat"] for one in described.values()], float).max()),
        "converged": converged,
        "acceptance": _acceptance([state["steps"] for state in last_states]),
        "cubic_operations": sum(state["cubic_operations"] for state in last_states),
        "ep": ep and _describe_ep(ep, names),
        "partial": partial,
    }
    if partial:
        message = f"The time limit stopped the chains after {iterations:,} iterations."
        warnings = [warning("time_limit", message), *warnings]
    if not converged:
        warnings = [_not_converged(job, described | {"log_likelihood": log_likelihood}), *warnings]
    return result | {"summary": _sentence(result), "warnings": warnings}


def _describe(draws: Array) -> Record:
    ess, r_hat = diagnose(draws)
    return {"mean": draws.mean(), "sd": draws.std(), "ess": _number(ess), "r_hat": _number(r_hat)}


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _has_converged(described: Record) -> bool:
    return (described["r_hat"] or np.inf) < MAX_R_HAT and (described["ess"] or 0) >= MIN_ESS


def _acceptance(steps: list[Record]) -> Record:
    return {
        move: np.mean([one["accepted"][move] / one["proposed"][move] for one in steps])
        for move in steps[0]["proposed"]
        if all(move in one["proposed"] for one in steps)
    }


def _describe_ep(fits: list[Record], names: list[str]) -> Record:
    best = np.concatenate([fit["parameters"] for fit in fits]).tolist()
    return {
        "log_evidence": sum(fit["log_evidence"] for fit in fits),
        "parameters": dict(zip(names, best, strict=True)),
    }


def _not_converged(job: McmcSpec, watched: dict[str, Record]) -> Record:
    failing = [name for name, described in watched.items() if not _has_converged(described)]
    cause = "They were stopped in warm-up."
    if failing:
        worst = min(failing, key=lambda name: watched[name]["ess"] or 0)
        cause = (
            f"{len(failing)} of {len(watched)} quantities miss an R-hat under {MAX_R_HAT} or an "
            f"ESS of {MIN_ESS}; the worst is {worst}."
        )
    other = ', or omit "scheme" and the operators' if job.chosen_scheme() else ""
    advice = f'Treat the estimates as rough. Run longer chains ("warmup" and "draws"){other}.'
    return warning("not_converged", f"The chains have not converged. {cause} {advice}")


def _sentence(result: Record) -> str:
    chains = "One chain" if result["chains"] == 1 else f"{result['chains']} chains"
    verdict = "converged" if result["converged"] else "did not converge"
    opening = f"{chains} of {result['draws']:,} draws on {result['rows']:,} rows {verdict}"
    if result["min_ess"] is None or result["max_r_hat"] is None:
        return f"{opening}: there were too few moves to estimate R-hat and ESS."
    return (
        f"{opening}: over the parameters, R-hat is at most {result['max_r_hat']:.3f} "
        f"and ESS at least {result['min_ess']:,.0f}."
    )
