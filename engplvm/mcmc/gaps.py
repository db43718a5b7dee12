"""What a row's other inputs say of those that it lacks, if all are jointly Gaussian."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array

_FARTHEST = 4.0  # sds: one wild value must not set a correlation or a fill
_LEAST_RIDGE = 0.02


@dataclass(frozen=True)
class Gaps:
    precision: Array  # [D, D], of inputs that have mean 0

    @classmethod
    def fit(cls, inputs: Array) -> "Gaps":
        """Each covariance is from the rows that have both inputs. Few rows get a larger ridge."""
        held = 1.0 * ~np.isnan(inputs)
        tamed, pairs = np.nan_to_num(inputs.clip(-_FARTHEST, _FARTHEST)), held.T @ held + 1
        sizes, axes = np.linalg.eigh(tamed.T @ tamed / pairs)
        ridge = max(len(pairs) / pairs.mean(), _LEAST_RIDGE) if len(pairs) else 1.0
        return cls(axes / (np.maximum(sizes, 0) + ridge) @ axes.T)

    def moments(self, inputs: Array) -> tuple[Array, Array]:
        """[N, D]: each gap's mean, and the share of its sd that is left. Both are 0 elsewhere."""
        gaps, (means, shares) = np.isnan(inputs), np.zeros((2, *inputs.shape))
        if not gaps.any():
            return means, shares
        pulls = np.nan_to_num(inputs.clip(-_FARTHEST, _FARTHEST)) @ self.precision
        variances = np.linalg.inv(self.precision).diagonal()
        for row in np.flatnonzero(gaps.any(axis=1)):
            own = gaps[row]
            covariance = np.linalg.inv(self.precision[own][:, own])
            means[row, own] = -covariance @ pulls[row, own]
            shares[row, own] = np.sqrt(covariance.diagonal() / variances[own])
        return means, shares
