"""ESS and R-hat, from ArviZ."""

import functools
import warnings
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from engplvm.arrays import Array
from engplvm.data import TrainingData
from engplvm.numerics.caches import ensure_cache_folder

MAX_R_HAT = 1.05
MIN_ESS = 100
_FEWEST_DRAWS = 8


@dataclass(frozen=True)
class Diagnosis:
    mean: float
    sd: float
    ess: float | None  # None if it cannot be told
    r_hat: float | None

    @property
    def converged(self) -> bool:
        return (self.r_hat or np.inf) < MAX_R_HAT and (self.ess or 0) >= MIN_ESS


@functools.cache
def load_arviz() -> ModuleType:
    """It is slow to import, and then announces its next version and notes the day in a file."""
    ensure_cache_folder()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz
    return arviz


def diagnose(draws: Array) -> tuple[float, float]:
    """Bulk ESS and rank-normalised split R-hat of [chains, draws]. NaN if they cannot be told."""
    if draws.shape[1] < _FEWEST_DRAWS or not np.ptp(draws, axis=1).all():
        return np.nan, np.nan
    ess = float(load_arviz().ess(draws))
    if len(draws) == 1:  # ArviZ wants two chains
        draws = draws[0, draws.size % 2 :].reshape(2, -1)
    with np.errstate(all="ignore"):
        return ess, float(load_arviz().rhat(draws))


def diagnose_each(_data: TrainingData, quantities: Array) -> list[Diagnosis]:
    """The task, for quantities [quantity, chain, draw]."""
    return [
        Diagnosis(draws.mean(), draws.std(), *map(finite_or_none, diagnose(draws)))
        for draws in quantities
    ]


def finite_or_none(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
