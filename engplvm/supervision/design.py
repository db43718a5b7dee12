"""A table's own columns as predictors: numbers on one scale, and an indicator for each category.

The members see each column through a fitted warp, with covariates taken out. A label or a target
may depend on just what that hides, so voters get this second look at the rows.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from engplvm.arrays import Array
from engplvm.data import ColumnKind
from engplvm.prediction.linear import LinearModel, fit_linear
from engplvm.prediction.projection import Latents
from engplvm.supervision.curves import Shapes, find_shifts

MOST_CHANNELS = 1100

_MOST_LEVELS = 30  # of a column; the rarer ones share the row of zeros
_TAIL = 0.005
_FARTHEST = 100  # spans
_HELD_ROWS, _CURVE_ROWS = 60, 500
_SHRINKAGES = (1e-6, 1e-4, 0.01, 0.05, 0.2, 0.6)


@dataclass(frozen=True)
class Channels:
    """A channel is a column of numbers, or the indicator of one level of a column."""

    columns: Array  # [P]
    levels: Array  # [P], NaN for a column of numbers
    centre: Array  # [P]
    scale: Array  # [P]
    span: Array  # [P]: from nearly the lowest value to nearly the highest, after scaling

    @classmethod
    def of(cls, values: Array, kinds: list[ColumnKind]) -> "Channels":
        found = [
            (column, *channel)
            for column, (cells, kind) in enumerate(zip(values.T, kinds, strict=True))
            for channel in _channels_of(cells[~np.isnan(cells)], kind)
        ]
        columns, *parts = np.reshape(found, (-1, 5)).T
        return cls(columns.astype(int), *parts)

    def apply(self, values: Array) -> Array:
        """[N, P], with NaN in the gaps. A value far outside the span counts by its logarithm."""
        cells = values[:, self.columns]
        cells = np.where(np.isnan(self.levels) | np.isnan(cells), cells, cells == self.levels)
        with np.errstate(over="ignore"):
            scaled = (cells - self.centre) / self.scale
        scaled = np.clip(scaled, -_FARTHEST * self.span, _FARTHEST * self.span)
        beyond = np.maximum(np.abs(scaled) / (2 * self.span), 1)
        return scaled * (1 + np.log(beyond)) / beyond


@dataclass(frozen=True)
class Design:
    channels: Channels
    model: LinearModel  # of the channels: it fills their gaps
    shrinkage: float
    shapes: Shapes | None = None  # if the rows are smooth curves
    shifts: list[int] = field(default_factory=list)  # if they are signals or pictures

    @classmethod
    def of(cls, values: Array, kinds: list[ColumnKind]) -> "Design | None":
        """None if there are too many channels to afford, or none that varies."""
        channels = Channels.of(values, kinds)
        if not 0 < len(channels.columns) <= MOST_CHANNELS:
            return None
        scaled = np.clip(channels.apply(values), -channels.span, channels.span)
        held, rest = np.split(scaled, [min(len(scaled) // 5, _HELD_ROWS)])
        trial = fit_linear(rest, 0.1, 0)
        share = max(_SHRINKAGES, key=lambda share: trial.shrunk(share).log_density(held).sum())
        design = cls(channels, fit_linear(scaled, share, 2), share)
        return design._with_curves(values[:_CURVE_ROWS])

    @classmethod
    def of_some(cls, columns: Array, values: Array, kinds: list[ColumnKind]) -> "Design | None":
        """From the values [N, K] of just these `columns` [K]. It is applied to whole rows."""
        if design := cls.of(values, kinds):
            channels = replace(design.channels, columns=columns[design.channels.columns])
            return replace(design, channels=channels, shifts=[])
        return None

    def _with_curves(self, values: Array) -> "Design":
        channels, numeric = self.channels, np.isnan(self.channels.levels)
        filled = np.clip(channels.apply(values), -channels.span, channels.span)
        if (gaps := np.isnan(filled)).any():
            filled[gaps] = self.model.shrunk(self.shrinkage).opine(filled).expected[gaps]
        by_column = np.zeros(values.shape)
        by_column[:, channels.columns[numeric]] = filled[:, numeric]
        shapes = Shapes.of(filled, channels.centre, channels.scale, numeric)
        return replace(self, shapes=shapes, shifts=find_shifts(by_column))

    def latents(self, values: Array) -> Latents:
        """The channels themselves, with their gaps filled. Complete rows need only one draw."""
        mean = self.channels.apply(values)
        gaps, variance = np.isnan(mean), np.zeros(mean.shape)
        if not (rows := gaps.any(axis=1)).any():
            return Latents(mean, variance, mean[:, None])
        model = self.model.shrunk(self.shrinkage)
        projection = model.project(mean[rows])
        mean[gaps], variance[gaps] = (
            part[gaps[rows]] for part in (projection.expected, projection.variance)
        )
        # The model's draws say how gaps vary together, but leave out each one's own noise.
        about = (projection.latents.draws - projection.latents.mean[:, None]) @ model.loadings
        about *= np.sqrt(variance[rows] / (about.var(axis=1) + 1e-12))[:, None]
        draws = np.repeat(mean[:, None], about.shape[1], axis=1)
        draws[rows] += about
        return Latents(mean, variance, draws)


def _channels_of(cells: Array, kind: ColumnKind) -> list[tuple[float, float, float, float]]:
    """The level, centre, scale and span of each. Numbers get an sd of 1."""
    levels, counts = np.unique(cells, return_counts=True)
    if len(levels) < 2:
        return []
    if kind.type == "categorical" or (len(levels) == 2 and kind.type == "binary"):
        common = np.argsort(-counts, kind="stable")[: _MOST_LEVELS if len(levels) > 2 else 1]
        # As if half the rows had each level, so that a rare one is not blown up.
        return [(levels[level], counts[level] / len(cells), 0.5, 4.0) for level in common]
    low, high = np.quantile(cells, [_TAIL, 1 - _TAIL], method="nearest")
    if low == high:
        low, high = levels[[0, -1]]
    shares = (np.clip(cells, low, high) - low) / (high - low)
    return [
        (np.nan, low + shares.mean() * (high - low), shares.std() * (high - low), 1 / shares.std())
    ]
