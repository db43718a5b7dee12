"""How the columns' signal and noise differ: the simplest account that the table supports."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.evidence.exact import Exact, Hyperparameters, Level, column_log_likelihoods
from engplvm.gplvm.observed import Observed

_LEVEL_CHARGE = 3.0
_MOST_LEVELS = 4
_LOG_NOISE_SD = 1.0  # of the prior on a column's own noise


def fit_noise(observed: Observed, misfits: Array, units: Array) -> tuple[Array, float]:
    """Each column's noise, and the nats charged for the freedom used.

    The noise is equal in the model's units, equal in the user's (`units` is one user's unit in
    the model's), or each column's own.
    """
    counts, floor = np.maximum(observed.counts, 1), np.array(observed.noise_floor)
    accounts = [(np.full(len(counts), misfits.sum() / counts.sum()), 0.0)]
    if not observed.narrowed:
        floor = observed.column_floors
        accounts.append((units**2 * np.sum(misfits / units**2) / counts.sum(), 0.0))
        charges = 0.5 + np.log(np.maximum(_LOG_NOISE_SD * np.sqrt(counts / 2), 1))
        accounts.append((misfits / counts, charges.sum() - charges.mean()))
    accounts = [(np.maximum(noise, floor), charge) for noise, charge in accounts]
    return max(
        accounts,
        key=lambda a: column_log_likelihoods(observed, 0 * misfits, misfits, a[0]).sum() - a[1],
    )


def level_charge(level: Array) -> float:
    """For each further ratio, and for saying which columns have it."""
    sizes = np.unique(level, return_counts=True)[1]
    return _LEVEL_CHARGE * (len(sizes) - 1) - float(sizes @ np.log(sizes / len(level)))


def fit_levels(exact: Exact, units: Array) -> Hyperparameters:
    """Add levels from a ladder of ratios for as long as each pays its charge."""
    observed, hyper, columns = exact.observed, exact.hyper, np.arange(len(exact.misfits))
    typical = np.median(np.log(hyper.ratios[hyper.level]))
    ladder = np.exp(typical + np.array([-9, -5, -3.2, -2, -1, 0, 1, 2, 3.2, 4.6]))
    rungs = [Level(observed, exact.k, ratio, columns) for ratio in ladder]
    misfits = np.array([rung.misfits for rung in rungs])
    log_determinants = np.array([rung.log_determinants for rung in rungs])
    own_noise = np.maximum(misfits / np.maximum(observed.counts, 1), observed.column_floors)
    profile = column_log_likelihoods(observed, log_determinants, misfits, own_noise)

    def worth(chosen: list[int]) -> float:
        rung = np.array(chosen)[profile[chosen].argmax(axis=0)]
        noise, charge = fit_noise(observed, misfits[rung, columns], units)
        parts = log_determinants[rung, columns], misfits[rung, columns], noise
        return column_log_likelihoods(observed, *parts).sum() - charge - level_charge(rung)

    chosen = max(([rung] for rung in range(len(ladder))), key=worth)
    while len(chosen) < _MOST_LEVELS and not observed.narrowed:
        wider = max(([*chosen, rung] for rung in range(len(ladder))), key=worth)
        if worth(wider) <= worth(chosen):
            break
        chosen = wider
    rung = np.array(chosen)[profile[chosen].argmax(axis=0)]
    used, level = np.unique(rung, return_inverse=True)
    noise, _ = fit_noise(observed, misfits[rung, columns], units)
    return replace(hyper, ratios=ladder[used], level=level, noise=noise)
