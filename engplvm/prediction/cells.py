"""Each cell's likelihood of new rows: the terms of eq. 22."""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.fit import Fit
from engplvm.gplvm.gaps import with_affordable_gaps
from engplvm.gplvm.observed import Observed
from engplvm.gplvm.sheet import refine
from engplvm.matrix import Matrix
from engplvm.prediction.curved import CurvedMember, on_channels
from engplvm.prediction.embedding import sheet_of
from engplvm.prediction.projection import in_blocks
from engplvm.prediction.sheets import SheetModel
from engplvm.prediction.units import Coded, Units

_ROUNDS = 3


@dataclass(frozen=True)
class CellScorer:
    units: Units
    members: list[CurvedMember | SheetModel | None]  # None stands for the cell of dim 0
    noise: Array  # [C], of that cell

    @classmethod
    def of(cls, units: Units, values: Array, fits: list[Fit | None]) -> "CellScorer":
        """Each fit on these first rows alone, so that none is ahead for having seen more."""
        rows, count = units.coded(values), len(values)
        scores = with_affordable_gaps(rows.scores)

        def member(fit: Fit) -> CurvedMember | SheetModel:
            fit = replace(fit, mean=fit.mean[:count], variance=fit.variance[:count])
            if not units.stepped:
                return CurvedMember.from_fit(scores, on_channels(fit, scores.shape[1]))
            # With Gaussian noise, a dim would gain by bending that noise into steps.
            points, rng = len(fit.inducing), np.random.default_rng(0)
            sheet = refine(sheet_of(rows, fit), rows.cells, points, _ROUNDS, rng, rows.prior)
            return SheetModel(sheet, units.attenuation)

        observed = Observed.of(scores, shared_variances=False)
        noise = np.maximum(
            observed.squares / np.maximum(observed.counts, 1), observed.column_floors
        )
        noise = np.where(units.coarseness > 0, 1.0, noise)
        return cls(units, [member(fit) if fit else None for fit in fits], noise)

    def log_likelihoods(self, values: Array | Matrix) -> Array:
        """[N, cells], in the user's units."""

        def score(block: Array) -> Array:
            rows = self.units.coded(block)
            by_cell = np.column_stack([self._log_density(each, rows) for each in self.members])
            by_cell[np.isnan(rows.scores).all(axis=1)] = 0
            return by_cell + self.units.log_jacobian(block, rows)[:, None]

        return in_blocks(score, values, max(values.shape[1] // 4, 500))

    def _log_density(self, member: CurvedMember | SheetModel | None, rows: Coded) -> Array:
        if isinstance(member, CurvedMember):
            return member.log_density(rows.scores)
        if member:
            return member.project(rows).log_density
        if self.units.stepped:
            return rows.cells.tilt(0.0, self.noise).log_density.sum(axis=1)
        return -0.5 * np.nansum(
            rows.scores**2 / self.noise + np.log(2 * np.pi * self.noise), axis=1
        )
