"""Between the user's units and the model's."""

from dataclasses import dataclass

import numpy as np

from engplvm.arrays import Array


@dataclass(frozen=True)
class Scaling:
    """Centres and scales the columns that vary. The others say nothing and are set aside."""

    centre: Array  # [D]; 0 for a column with no values
    scale: Array  # [D]
    varying: Array  # [D] bool

    def apply(self, values: Array) -> Array:
        """[N, D] in the user's units to [N, varying columns] in the model's."""
        return ((values - self.centre) / self.scale)[:, self.varying]


def varying_columns(values: Array) -> Array:
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


def fit_scaling(values: Array, method: str) -> Scaling:
    varying = varying_columns(values)
    centre = np.nan_to_num(np.fmax.reduce(values, axis=0))
    scale = np.ones(values.shape[1])
    # Dividing by the largest value first keeps the squares of huge and tiny units in range.
    unit = np.nanmax(np.abs(values[:, varying]), axis=0)
    relative = values[:, varying] / unit
    centre[varying] = np.nanmean(relative, axis=0) * unit
    sd = np.nanstd(relative, axis=0) * unit
    if method == "standard":
        scale[varying] = sd
    elif method == "global":
        scale[varying] = sd.max() * np.sqrt(np.mean((sd / sd.max()) ** 2))
    elif not 0.1 < sd.max() < 30:
        # The model is the same under one factor for all columns, but its jitter is absolute.
        scale[varying] = 10 ** np.round(np.log10(sd.max()))
    return Scaling(centre, scale, varying)
