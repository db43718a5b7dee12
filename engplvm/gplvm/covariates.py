"""Known causes, whose effect on each channel is fitted first and kept out of the latents.

A row's size factor is one of them. Its effect is not fitted, since the latents move a row's total
too. It is what thinning a count would do to its channel.
"""

from dataclasses import dataclass, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.scaling import fit_scaling

_ROUNDS = 6
_RIDGE = 2.0  # rows' worth of belief that an effect is 0


@dataclass(frozen=True)
class Term:
    """One regressor: a column's value, its logarithm, or whether it holds a level."""

    column: int
    level: float | None = None
    logged: bool = False


@dataclass(frozen=True)
class Design:
    terms: list[Term]
    usual_counts: Array | None  # [D], 0 but for count columns: a row's size is its total over these

    @property
    def has_size(self) -> bool:
        return self.usual_counts is not None or any(term.logged for term in self.terms)

    def __call__(self, values: Array) -> Array:
        """[N, K], with NaN where a regressor is unknown. A size factor comes last."""
        parts = []
        for term in self.terms:
            column = values[:, term.column]
            if term.level is not None:
                seen = [other.level or 0.0 for other in self.terms if other.column == term.column]
                column = np.where(np.isin(column, seen), column == term.level, np.nan)
            elif term.logged:
                column = np.log(np.where(column > 0, column, np.nan))
            parts.append(column)
        if self.usual_counts is not None:
            gaps, usual = np.isnan(values), self.usual_counts
            expected = ~gaps @ usual if gaps.any() else usual.sum()
            parts.append(np.log((np.fmax(values, 0) @ np.sign(usual) + 1) / (expected + 1)))
        return np.column_stack(parts)


@dataclass(frozen=True)
class Covariates:
    """Channel c is offset[c] + spread[c] × what members model. An unknown regressor is average."""

    design: Design
    centres: Array  # [K]
    scales: Array  # [K]
    effects: Array  # [K, C]
    spread: Array  # [C]

    @classmethod
    def fit(cls, design: Design, values: Array, cells: Cells, by_size: Array) -> "Covariates":
        """By EM under the channels' own likelihoods. The effect `by_size` [C] is known."""
        raw = design(values)
        scaling = fit_scaling(raw, "standard")
        centres, scales, free = scaling.centre, scaling.scale, slice(raw.shape[1] - design.has_size)
        effects, variance = np.zeros((len(scales), len(by_size))), np.ones(len(by_size))
        effects[free.stop :] = by_size * scales[-1]
        regressors = cls(design, centres, scales, effects, variance).regressors(values)
        gram = regressors.T @ regressors
        ridged = gram[free, free] + _RIDGE * np.eye(free.stop)
        counts, stepped = np.maximum(cells.present.sum(axis=0), 1), cells.stepped
        for _ in range(_ROUNDS if free.stop else 1):
            pull, (bend, spread) = -_RIDGE * effects[free] / variance, np.zeros((2, len(variance)))
            for rows in cells.blocks():
                tilted = cells[rows].tilt(regressors[rows] @ effects, variance)
                pull += regressors[rows, free].T @ tilted.slope
                bend += tilted.curvature.sum(axis=0)
                spread += tilted.spread.sum(axis=0)
            bend = np.maximum(bend / len(cells), 0.1 / variance)
            effects[free] += np.clip(np.linalg.solve(ridged, pull / bend), -1, 1)
            # A channel seen in steps has variance 1 in all, and the covariates take their part.
            taken = np.einsum("kc,kl,lc->c", effects, gram, effects, optimize=True) / len(raw)
            left = variance * spread / counts
            variance = np.where(stepped, np.maximum(1 - taken, 0.1), np.maximum(left, 0.01))
        return cls(design, centres, scales, effects, np.sqrt(variance))

    def offsets(self, values: Array) -> Array:
        return self.regressors(values) @ self.effects

    def only(self, channels: Array) -> "Covariates":
        return replace(self, effects=self.effects[:, channels], spread=self.spread[channels])

    def regressors(self, values: Array) -> Array:
        return np.nan_to_num((self.design(values) - self.centres) / self.scales).clip(-1e3, 1e3)
