"""95% intervals whose width follows the row, calibrated on the errors of held-out rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from engplvm.arrays import Array

COVERAGE = 0.95

_PULL_TO_ONE_WIDTH = 5.0


class Signs(NamedTuple):
    """What hints at the size of N rows' errors."""

    hints: Array  # [N, H], each a variance up to an unknown factor
    from_gaps: Array  # [N]: the variance of the prediction over the ways to fill the row's gaps


@dataclass(frozen=True)
class Widths:
    """A row's error has the variance `hints @ factors + from_gaps`."""

    factors: Array  # [H]
    multiple: float  # of its sd, that holds 95% of errors

    @classmethod
    def fit(cls, signs: Signs, errors: Array) -> "Widths":
        """The first hint must be constant. The likelihood is Laplace's, as errors have outliers."""
        sizes = np.abs(errors) + 1e-9
        units = 2 * sizes.mean() ** 2 / (signs.hints.mean(axis=0) + 1e-100)
        hints, pull = signs.hints * units, _PULL_TO_ONE_WIDTH * (np.arange(len(units)) > 0)

        def loss(shares: Array) -> tuple[float, Array]:
            variance = hints @ shares + signs.from_gaps
            misses = sizes * np.sqrt(2 / variance)
            value = np.sum(misses + 0.5 * np.log(variance)) + pull @ shares
            return value, 0.5 * (1 - misses) / variance @ hints + pull

        bounds = [(0.02, None)] + [(0, None)] * (len(units) - 1)
        shares = minimize(loss, np.eye(len(units))[0], jac=True, method="L-BFGS-B", bounds=bounds).x
        ratios = np.sort(sizes / np.sqrt(hints @ shares + signs.from_gaps))
        # Under 19 rows cannot show the 95th percentile, so an exponential tail is assumed.
        rank, count = int(np.ceil(COVERAGE * (len(ratios) + 1))), len(ratios)
        stretch = max(1, np.log(1 - COVERAGE) / -np.log(count + 1))
        return cls(shares * units, float(ratios[min(rank, count) - 1] * stretch))

    def half_widths(self, signs: Signs) -> Array:
        return self.multiple * np.sqrt(signs.hints @ self.factors + signs.from_gaps)
