"""The tasks that score a cell on the exact GP."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble.subsample import SCORED_ROWS, Subsample
from engplvm.evidence.annealing import anneal
from engplvm.evidence.bridge import slope_at
from engplvm.evidence.columns import fit_levels, fit_noise
from engplvm.evidence.exact import Exact, Hyperparameters, column_log_likelihoods
from engplvm.evidence.filling import filled_dims
from engplvm.evidence.gaussian import Gaussian, curvature
from engplvm.evidence.mixture import Generation, anneal_generation, draw_generation
from engplvm.evidence.polish import Polished, adjustment, hyperparameters_of, polish
from engplvm.evidence.proposal import joint_mixand
from engplvm.evidence.target import Target
from engplvm.evidence.tracking import track
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.observed import Observed
from engplvm.runtime.records import Record

_FIRST_STEP = 0.4
_RACING_DRAWS = 8
_TRACKING_STEPS = 3
_TEMPERATURES_A_REFIT = 3


def score_noise(data: TrainingData, subsample: Record) -> Record:
    """The cell of dim 0, in closed form: independent noise in each column."""
    return {"log_evidence": _noise_evidence(*Subsample(**subsample).scored(data))}


def polish_cell(
    data: TrainingData,
    subsample: Record,
    fit: Record,
    rounds: int,
    temperatures: int,
    prior: str,
    seed: int,
) -> Record:
    """Polish a fit, and take a first measure of its evidence from one short annealed chain."""
    (observed, units), rng = Subsample(**subsample).scored(data), np.random.default_rng(seed)
    polished = polish(observed, _scored_rows(fit), units, rounds, rng)
    target, q = Target(observed, polished.hyper, prior), polished.q
    generation = draw_generation(target, [q], np.ones(1), _RACING_DRAWS, rng)
    pilot = anneal(target, q, temperatures, _FIRST_STEP, rng, tune=True)
    return (
        _compact(generation)
        | _state(polished)
        | {
            "pilot": pilot.log_weight,
            "step": pilot.step,
            "noise_evidence": _noise_evidence(observed, units),
            "filled_dims": filled_dims(list(generation.draws[:3]), rng),
        }
    )


def anneal_pair(
    data: TrainingData,
    subsample: Record,
    state: Record,
    temperatures: int,
    step: float,
    joint: bool,
    prior: str,
    seed: int,
) -> Record:
    (observed, _), rng = Subsample(**subsample).scored(data), np.random.default_rng(seed)
    target, q = _restore(observed, state, prior)
    q = joint_mixand(target, q, min(temperatures // _TEMPERATURES_A_REFIT, 2), rng) if joint else q
    return {"log_weights": [anneal(target, q, temperatures, step, rng).log_weight for _ in (0, 1)]}


def track_cell(
    data: TrainingData, subsample: Record, state: Record, moves: int, prior: str, seed: int
) -> Record:
    """Refit the hyperparameters to the posterior itself, and the Gaussian to its draws."""
    (observed, units), rng = Subsample(**subsample).scored(data), np.random.default_rng(seed)
    target, q = _restore(observed, state, prior)
    tracked = track(target, q, units, moves, _TRACKING_STEPS, rng)
    hyper, draws = tracked.target.hyper, tracked.draws[moves // 3 :]
    exacts = [Exact(observed, hyper, draw) for draw in draws[:: max(len(draws) // 5, 1)]]
    bend = np.mean([curvature(exact) for exact in exacts], axis=0)
    q = Gaussian.with_prior((q.mean + draws.mean(axis=0)) / 2, bend)
    _, charge = fit_noise(observed, exacts[-1].misfits, units)
    return _state(Polished(hyper, q, charge))


def bridge_slope(
    data: TrainingData,
    subsample: Record,
    state: Record,
    end: Record,
    t: float,
    moves: int,
    prior: str,
    seed: int,
) -> Record:
    (observed, units), rng = Subsample(**subsample).scored(data), np.random.default_rng(seed)
    target, q = _restore(observed, state, prior)
    slope, error = slope_at(t, target, Hyperparameters(**end), q, units, moves, rng)
    return {"slope": slope, "error": error}


def first_generation(
    data: TrainingData, subsample: Record, fits: list[Record], count: int, prior: str, seed: int
) -> Record:
    """Draws from the mixture of the members' posteriors, at the first's hyperparameters."""
    (observed, units), rng = Subsample(**subsample).scored(data), np.random.default_rng(seed)
    members = [_scored_rows(fit) for fit in fits]
    mixands = [Gaussian(m.mean, np.eye(m.dim) / m.variance[:, None]) for m in members]
    hyper = hyperparameters_of(members[0], len(observed.counts))
    target = Target(
        observed, fit_levels(Exact(observed, hyper, mixands[0].draw(rng)), units), prior
    )
    weights = np.full(len(fits), 1 / len(fits))
    return _compact(draw_generation(target, mixands, weights, count, rng))


def next_generation(
    data: TrainingData,
    subsample: Record,
    states: list[Record],
    weights: Array,
    count: int,
    part: int,
    prior: str,
    temperatures: int,
    step: float,
    prior_hyperparameters: bool,
    seed: int,
) -> Record:
    """Draws from the mixture of the polished clusters, at the first's hyperparameters."""
    (observed, _), rng = Subsample(**subsample).scored(data), np.random.default_rng(seed)
    target, _ = _restore(observed, states[0], prior)
    refits = min(1 + temperatures // _TEMPERATURES_A_REFIT, 3)
    mixands = [joint_mixand(target, _restore(observed, s, prior)[1], refits, rng) for s in states]
    rng = np.random.default_rng([seed, part])  # the parts share their mixands
    if temperatures and not prior_hyperparameters:
        return _compact(anneal_generation(target, mixands, weights, count, temperatures, step, rng))

    def weigh(latents: Array) -> float:
        drawn = target.with_prior_hyperparameters(rng) if prior_hyperparameters else target
        return drawn(latents)

    return _compact(draw_generation(weigh, mixands, weights, count, rng))


def _noise_evidence(observed: Observed, units: Array) -> float:
    misfits = observed.squares - observed.filled.sum(axis=0) ** 2 / np.maximum(observed.counts, 1)
    noise, charge = fit_noise(observed, misfits, units)
    by_column = column_log_likelihoods(observed, 0 * noise, misfits, noise)
    return float(by_column.sum() - charge)


def _state(polished: Polished) -> Record:
    state = {"hyper": polished.hyper, "mean": polished.q.mean, "precision": polished.q.precision}
    return {"state": state, "adjustment": adjustment(polished)}


def _restore(observed: Observed, state: Record, prior: str) -> tuple[Target, Gaussian]:
    target = Target(observed, Hyperparameters(**state["hyper"]), prior)
    return target, Gaussian(state["mean"], state["precision"])


def _scored_rows(record: Record) -> Fit:
    fit = Fit(**record)
    return replace(fit, mean=fit.mean[:SCORED_ROWS], variance=fit.variance[:SCORED_ROWS])


def _compact(generation: Generation) -> Record:
    return generation._replace(draws=generation.draws.astype(np.float32))._asdict()
