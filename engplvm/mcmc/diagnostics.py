"""ESS and R-hat, from ArviZ."""

import warnings

import numpy as np

from engplvm.arrays import Array

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)  # it announces its next version on import
    import arviz

_FEWEST_DRAWS = 8


def diagnose(draws: Array) -> tuple[float, float]:
    """Bulk ESS and rank-normalised split R-hat of [chains, draws]. NaN if they cannot be told."""
    if draws.shape[1] < _FEWEST_DRAWS or not np.ptp(draws, axis=1).all():
        return np.nan, np.nan
    ess = float(arviz.ess(draws))
    if len(draws) == 1:  # ArviZ wants two chains
        draws = draws[0, draws.size % 2 :].reshape(2, -1)
    with np.errstate(all="ignore"):
        return ess, float(arviz.rhat(draws))
