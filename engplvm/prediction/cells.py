"""Each cell's likelihood of new rows: the terms of eq. 22."""

from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.observed import Observed
from engplvm.prediction.curved import CurvedMember
from engplvm.prediction.linear import LinearMember
from engplvm.prediction.members import AnyMember
from engplvm.prediction.projection import in_blocks
from engplvm.prediction.units import Units
from engplvm.runtime.records import Record


def cell_members(values: Array, fits: list[Record | None]) -> list[AnyMember]:
    """Each fit on these first rows alone, so that none is ahead for having seen more.

    None stands for the cell of dim 0.
    """
    values = with_affordable_gaps(values)
    return [_on_rows(values, Fit(**fit)) if fit else _noise(values) for fit in fits]


def log_likelihoods(members: list[AnyMember], units: Units, values: Array) -> Array:
    """[N, cells], in the user's units."""

    def score(block: Array) -> Array:
        scaled = units.to_model(block)
        by_cell = np.column_stack([member.log_density(scaled) for member in members])
        by_cell[np.isnan(scaled).all(axis=1)] = 0
        return by_cell + units.log_jacobian(scaled)[:, None]

    return in_blocks(score, values, max(values.shape[1], 500))


def _on_rows(values: Array, fit: Fit) -> CurvedMember:
    count = len(values)
    first = replace(fit, mean=fit.mean[:count], variance=fit.variance[:count])
    return CurvedMember.from_fit(values, first)


def _noise(values: Array) -> LinearMember:
    observed, columns = Observed.of(values, shared_variances=False), values.shape[1]
    noise = np.maximum(observed.squares / np.maximum(observed.counts, 1), observed.column_floors)
    return LinearMember(np.zeros(columns), np.zeros((1, columns)), noise)
