"""Rows into the model's units, and answers back into the user's."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array
from engplvm.runtime.records import Record
from engplvm.scaling import Scaling

_FARTHEST = 1e6  # sds. Past this a value is no odder, and its square might overflow.


@dataclass(frozen=True)
class Units:
    scaling: Scaling
    spread: Array  # [varying columns]: their sd in the model's units
    known: Array  # [D] bool: the column held a value in training

    @classmethod
    def of(cls, scaling: Scaling, values: Array) -> "Units":
        spread = np.sqrt(np.nanmean(scaling.apply(values) ** 2, axis=0))
        return cls(scaling, spread, ~np.isnan(values).all(axis=0))

    @classmethod
    def from_record(cls, record: Record) -> "Units":
        return cls(Scaling(**record["scaling"]), record["spread"], record["known"])

    def to_model(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            limit = _FARTHEST * self.spread
            return np.clip(self.scaling.apply(values), -limit, limit)

    def to_user(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """Values and their sd [N, D]. A column that never held a value gets NaN."""
        centre, scale, varying = self.scaling.centre, self.scaling.scale, self.scaling.varying
        values, sd = np.tile(np.where(self.known, 0.0, np.nan), (2, len(mean), 1))
        values[:, varying], sd[:, varying] = mean, np.sqrt(variance)
        return centre + scale * values, scale * sd

    def log_jacobian(self, scaled: Array) -> Array:
        """[N]: what a row's log density gains in the user's units."""
        return ~np.isnan(scaled) @ -np.log(self.scaling.scale[self.scaling.varying])

    def broken_constants(self, values: Array) -> Array:
        """[N, D] bool: a column that was constant in training has another value."""
        same = np.isclose(values, self.scaling.centre, rtol=1e-6, atol=0) | np.isnan(values)
        return self.known & ~self.scaling.varying & ~same
