"""What a regressor needs of its target."""

import numpy as np

from engplvm.data import TrainingData
from engplvm.errors import InputError
from engplvm.specs.common import ColumnsSpec

FEWEST_TARGETS = 10


def check_target(spec: ColumnsSpec, data: TrainingData) -> None:
    if data.target is None:
        return
    target = f'The target "{spec.target}"' if spec.target else "The target"
    for row in np.flatnonzero(np.abs(data.target) > 1e150)[:1]:
        raise InputError(f"{target}, row {row + 1} is infinite or too large to square.")
    known = data.target[~np.isnan(data.target) & data.values.has_values()]
    if len(known) < FEWEST_TARGETS:
        raise InputError(
            f"{target} is given in {len(known)} of the rows that hold values. "
            f"At least {FEWEST_TARGETS} are needed, to learn from and to measure the error on."
        )
    if known.min() == known.max():
        raise InputError(f"{target} is {known[0]:g} in every row, so there is nothing to predict.")
