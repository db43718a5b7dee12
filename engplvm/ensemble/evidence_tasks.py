"""The tasks that score a cell on the exact GP."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.ensemble import charges, policy
from engplvm.ensemble.searched import Searched
from engplvm.evidence.annealing import anneal
from engplvm.evidence.bridge import slope_at
from engplvm.evidence.columns import fit_levels, fit_noise
from engplvm.evidence.exact import Exact, Hyperparameters, column_log_likelihoods
from engplvm.evidence.gaussian import Gaussian
from engplvm.evidence.mixture import Generation, anneal_generation, draw_generation
from engplvm.evidence.polish import hyperparameters_of, polish
from engplvm.evidence.proposal import joint_mixand
from engplvm.evidence.target import Target
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.priors import LatentPrior

_FIRST_STEP = 0.4


@dataclass(frozen=True)
class Scored:
    """The rows that the evidence is of, and the prior on their latents."""

    table: Searched
    prior: LatentPrior

    def target(self, data: TrainingData, hyper: Hyperparameters) -> Target:
        return Target(self.table.observed(data), hyper, self.prior)


@dataclass(frozen=True)
class Pilot:
    """A polished member, and the one short annealed chain that gives a first measure."""

    hyper: Hyperparameters
    mean: Array  # [N, Q] and
    precision: Array  # [N, Q, Q]: a Gaussian for each row
    noise_charge: float
    step: float  # of Hamiltonian moves, as the chain tuned it
    log_integral: float  # around this mode
    draw: Array  # where the chain ended

    def gaussian(self) -> Gaussian:
        return Gaussian(self.mean, self.precision)

    @cached_property
    def adjustment(self) -> float:
        return charges.adjustment(self.hyper, self.gaussian(), self.noise_charge)

    @property
    def log_evidence(self) -> float:
        return self.log_integral + self.adjustment


def score_noise(data: TrainingData, table: Searched) -> float:
    """The cell of dim 0, in closed form: independent noise in each channel."""
    observed = table.observed(data)
    misfits = observed.squares - observed.filled.sum(axis=0) ** 2 / np.maximum(observed.counts, 1)
    noise, charge = fit_noise(observed, misfits, table.coding.units)
    return float(column_log_likelihoods(observed, 0 * noise, misfits, noise).sum() - charge)


def polish_member(
    data: TrainingData, scored: Scored, fit: Fit, rounds: int, temperatures: int, seed: int
) -> Pilot:
    observed, rng = scored.table.observed(data), np.random.default_rng(seed)
    polished = polish(observed, on_scored_rows(fit), scored.table.coding.units, rounds, rng)
    hyper, q, charge = polished.hyper, polished.q, polished.noise_charge
    target = Target(observed, hyper, scored.prior)
    chain = anneal(target, q, temperatures, _FIRST_STEP, rng, tune=True)
    draw = chain.latents.astype(np.float32)
    return Pilot(hyper, q.mean, q.precision, charge, chain.step, chain.log_weight, draw)


def first_generation(
    data: TrainingData, scored: Scored, fits: list[Fit], count: int, seed: int
) -> Generation:
    """Draws from the mixture of the members' posteriors, at the first's hyperparameters."""
    observed, rng = scored.table.observed(data), np.random.default_rng(seed)
    mixands = [Gaussian(fit.mean, np.eye(fit.dim) / fit.variance[:, None]) for fit in fits]
    exact = Exact(observed, hyperparameters_of(fits[0], len(observed.counts)), mixands[0].draw(rng))
    target = Target(observed, fit_levels(exact, scored.table.coding.units), scored.prior)
    return draw_generation(target, mixands, np.full(len(fits), 1 / len(fits)), count, rng).compact()


def next_generation(
    data: TrainingData,
    scored: Scored,
    pilots: list[Pilot],
    weights: Array,
    count: int,
    temperatures: int,
    joint: bool,
    seed: int,
    part: int,
) -> Generation:
    """Draws from the mixture of the polished clusters, at the first's hyperparameters.

    With no temperatures, each is weighed at hyperparameters drawn from their priors instead.
    """
    target, rng = scored.target(data, pilots[0].hyper), np.random.default_rng(seed)
    mixands = [pilot.gaussian() for pilot in pilots]
    if joint:
        mixands = [joint_mixand(target, q, temperatures // 10, rng) for q in mixands]
    rng = np.random.default_rng([seed, part])  # the parts share their mixands
    if temperatures:
        step = pilots[0].step
        return anneal_generation(target, mixands, weights, count, temperatures, step, rng).compact()

    def weigh(latents: Array) -> float:
        return target.with_prior_hyperparameters(rng)(latents)

    return draw_generation(weigh, mixands, weights, count, rng).compact()


def bridge_slope(
    data: TrainingData,
    scored: Scored,
    start: Pilot,
    end: Hyperparameters,
    t: float,
    moves: int,
    seed: int,
) -> tuple[float, float]:
    target, rng = scored.target(data, start.hyper), np.random.default_rng(seed)
    return slope_at(t, target, end, start.gaussian(), scored.table.coding.units, moves, rng)


def on_scored_rows(fit: Fit) -> Fit:
    rows = slice(policy.SCORED_ROWS)
    return replace(fit, mean=fit.mean[rows], variance=fit.variance[rows])
