"""A rising map from a column's values to the real line."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from engplvm.arrays import Array

KNOTS = 12
_FARTHEST = 1e12  # scales: past this a value is no odder, and its square might overflow


@dataclass(frozen=True)
class Warp:
    """Up to four stages, each of which may be left out.

    1. Above a `guard` y stays as it is, and below it falls to minus infinity at 0.
    2. It is centred and scaled.
    3. If `bent`, asinh pulls in what is far from the centre, as a logarithm does.
    4. Straight lines through `knots` give z. They carry on past the first and the last.
    """

    centre: float
    scale: float
    guard: float = 0.0
    bent: bool = False
    knots: list[float] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)

    def __call__(self, values: Array) -> Array:
        points = self._before_knots(values)
        return _lines(points, self.knots, self.heights) if self.knots else points

    def inverse(self, z: Array) -> Array:
        points = _lines(z, self.heights, self.knots) if self.knots else z
        values = self.centre + self.scale * (np.sinh(points.clip(-40, 40)) if self.bent else points)
        if not self.guard:
            return values
        below = np.clip(values / self.guard - 1, -40, 0)
        return np.where(values < self.guard, self.guard * np.exp(below), values)

    def log_slope(self, values: Array) -> Array:
        points, total = self._before_knots(values), np.full(values.shape, -np.log(self.scale))
        if self.guard:
            total -= np.log(_within(values / self.guard, 1e-17, 1.0))
        if self.bent:
            total -= np.log(np.cosh(points))
        if self.knots:
            slopes = np.log(np.diff(self.heights) / np.diff(self.knots))
            total += slopes[np.searchsorted(self.knots[1:-1], points)]
        return total

    def through(self, values: Array, heights: Array) -> "Warp":
        """This warp, with knots that take these rising values to these heights."""
        knots = self._before_knots(values)
        apart = np.ones(len(knots), bool)
        apart[1:] = np.minimum(knots[1:] - knots[:-1], heights[1:] - heights[:-1]) > 1e-9
        if np.count_nonzero(apart) < 2:
            return replace(
                self, knots=[knots[0], knots[0] + 1], heights=[heights[0], heights[0] + 1]
            )
        return replace(self, knots=knots[apart].tolist(), heights=heights[apart].tolist())

    def _before_knots(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            if self.guard:
                ratio = _within(values / self.guard, 1e-17, 1.0)
                values = np.where(values < self.guard, self.guard * (1 + np.log(ratio)), values)
            points = _within((values - self.centre) / self.scale, -_FARTHEST, _FARTHEST)
        return np.arcsinh(points) if self.bent else points


def _within(values: Array, low: Array | float, high: Array | float) -> Array:
    """On one column, most of the time of np.clip goes on checking its arguments."""
    return np.minimum(np.maximum(values, low), high)


def _lines(x: Array, xs: list[float], ys: list[float]) -> Array:
    below, above = (ys[1] - ys[0]) / (xs[1] - xs[0]), (ys[-1] - ys[-2]) / (xs[-1] - xs[-2])
    beyond = below * np.minimum(x - xs[0], 0) + above * np.maximum(x - xs[-1], 0)
    return np.interp(x, xs, ys) + beyond


def centre_and_scale(values: Array) -> tuple[float, float]:
    """The mean and sd of values [N], once those far outside the rest are pulled in."""
    [centre], [scale] = centres_and_scales(values)
    return float(centre), float(scale)


def centres_and_scales(values: Array) -> tuple[Array, Array]:
    """The same, each [..., 1], of many columns [..., N] at once."""
    ordered, count = np.sort(values), values.shape[-1]
    low, high = ordered[..., count // 20, None], ordered[..., -1 - count // 20, None]
    reach = np.where(high > low, high - low, np.inf)
    values = _within(values, low - reach, high + reach)
    unit = np.abs(values).max(-1, keepdims=True)  # keeps squares of huge and tiny units in range
    values = values / unit
    centre = values.sum(-1, keepdims=True) / count
    return centre * unit, np.sqrt(((values - centre) ** 2).sum(-1, keepdims=True) / count) * unit


def normal_scores(distinct: Array, counts: Array, base: Warp, cuts: Array | None = None) -> Warp:
    """Knots that give a normal spread to a column with these counts of its distinct values.

    They sit at `cuts` between the distinct values, or else midway.
    """
    below = counts.cumsum()
    heights, chance = ndtri(below[:-1] / below[-1]), float(below[-1]) ** -0.5
    cuts = distinct[:-1] / 2 + distinct[1:] / 2 if cuts is None else cuts
    if len(cuts) <= KNOTS:
        return base.through(cuts, heights)
    # Each new knot goes where the lines so far miss most rows, such as between two humps.
    points, crowding = base(cuts), np.exp(-(heights**2) / 4)
    chosen = np.zeros(len(cuts), bool)
    chosen[0] = chosen[-1] = True
    for _ in range(KNOTS - 2):
        misses = np.abs(np.interp(points, points[chosen], heights[chosen]) - heights) * crowding
        if misses[worst := misses.argmax()] < chance:
            break
        chosen[worst] = True
    return base.through(cuts[chosen], heights[chosen])
