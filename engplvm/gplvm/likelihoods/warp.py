"""A rising map from a column's values to the real line, chosen to make its noise Gaussian."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import Hints

_KNOTS = 12
_SKEW = 0.4  # a column with less is even enough
_FREEDOM = 8.0  # of the Student-t by which residuals are judged, so that one bad cell has no say
# Nats that a warp must gain over none: in all, and for each row. Knots must gain twice that.
_MARGIN, _MARGIN_A_ROW = 6.0, 0.04
_SHARES = 0.1, 0.3, 1.0  # of the way to the median, by which a logarithm starts outside an end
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
            total -= np.log(np.clip(values / self.guard, 1e-17, 1))
        if self.bent:
            total -= np.log(np.cosh(points))
        if self.knots:
            slopes = np.log(np.diff(self.heights) / np.diff(self.knots))
            total += slopes[np.searchsorted(self.knots[1:-1], points)]
        return total

    def through(self, values: Array, heights: Array) -> "Warp":
        """This warp, with knots that take these rising values to these heights."""
        knots = self._before_knots(values)
        apart = np.r_[True, (np.diff(knots) > 1e-9) & (np.diff(heights) > 1e-9)]
        if apart.sum() < 2:
            return replace(
                self, knots=[knots[0], knots[0] + 1], heights=[heights[0], heights[0] + 1]
            )
        return replace(self, knots=knots[apart].tolist(), heights=heights[apart].tolist())

    def _before_knots(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            if self.guard:
                ratio = np.clip(values / self.guard, 1e-17, 1)
                values = np.where(values < self.guard, self.guard * (1 + np.log(ratio)), values)
            points = np.clip((values - self.centre) / self.scale, -_FARTHEST, _FARTHEST)
        return np.arcsinh(points) if self.bent else points


def _lines(x: Array, xs: list[float], ys: list[float]) -> Array:
    below, above = (ys[1] - ys[0]) / (xs[1] - xs[0]), (ys[-1] - ys[-2]) / (xs[-1] - xs[-2])
    beyond = below * np.minimum(x - xs[0], 0) + above * np.maximum(x - xs[-1], 0)
    return np.interp(x, xs, ys) + beyond


def centre_and_scale(values: Array) -> tuple[float, float]:
    """The mean and sd, once values far outside the rest are pulled in."""
    ordered = np.sort(values)
    low, high = ordered[len(values) // 20], ordered[-1 - len(values) // 20]
    if high > low:
        values = values.clip(low - (high - low), high + (high - low))
    unit = np.abs(values).max()  # keeps the squares of huge and tiny units in range
    return float(np.mean(values / unit) * unit), float(np.std(values / unit) * unit)


def normal_scores(values: Array, base: Warp, cuts: Array | None = None) -> Warp:
    """Knots that give values [N] a normal spread.

    They sit at `cuts` between the distinct values, or else midway.
    """
    distinct, counts = np.unique(values, return_counts=True)
    heights = ndtri(np.cumsum(counts)[:-1] / len(values))
    cuts = distinct[:-1] / 2 + distinct[1:] / 2 if cuts is None else cuts
    chosen = list(range(len(cuts)))
    if len(cuts) > _KNOTS:
        # Each new knot goes where the lines so far miss most rows, such as between two humps.
        points, crowding, chosen = base(cuts), np.exp(-(heights**2) / 4), [0, len(cuts) - 1]
        for _ in range(_KNOTS - 2):
            misses = np.abs(np.interp(points, points[chosen], heights[chosen]) - heights) * crowding
            if misses.max() < len(values) ** -0.5:
                break
            chosen = sorted([*chosen, int(misses.argmax())])
    return base.through(cuts[chosen], heights[chosen])


def choose_warp(values: Array, hints: Callable[[], Hints], guard: float = 0.0) -> Warp:
    """The warp under which a row's neighbours leave the likeliest residuals.

    It is the noise that has to be Gaussian, and not the column. A column that is lopsided only
    because the latents bend it is best left as it is.
    """
    plain = Warp(*centre_and_scale(values), guard)
    standard = plain(values)
    skew = np.mean(standard * standard**2)
    if abs(skew) < _SKEW and abs(np.mean((standard**2) ** 2) - 3) < 0.9:
        return plain
    sample = hints()
    brief = sample.is_one_of_many
    if sample.is_linear or (brief and abs(skew) < _SKEW + 2 * (6 / len(values)) ** 0.5):
        return plain
    bends = _bends(values, plain, [0 if skew > 0 else 1], [0.2]) if brief else _bends(values, plain)
    margin = _MARGIN + _MARGIN_A_ROW * len(sample.values)
    worths = [(_worth(plain, sample), plain)]
    worths += [(_worth(warp, sample) - margin, warp) for warp in bends]
    for base in () if brief else (plain, max(worths, key=lambda pair: pair[0])[1]):
        by_rank = normal_scores(values, base)  # knots fit their own sample, by about a nat each
        worths.append((_worth(by_rank, sample) - (2 + base.bent) * margin - _KNOTS, by_rank))
    best = max(worths, key=lambda pair: pair[0])[1]
    if best.knots or not best.bent:
        return best
    centre, scale = centre_and_scale(best(values))
    return replace(best, knots=[centre, centre + scale], heights=[0.0, 1.0])


def _bends(
    values: Array, plain: Warp, sides: Sequence[int] = (0, 1), shares: Sequence[float] = _SHARES
) -> Iterator[Warp]:
    """Logarithms from the low end (side 0) and from the high end."""
    *ends, middle = np.quantile(values, [0.005, 0.995, 0.5])
    for end in (ends[side] for side in sides):
        for share in shares:
            if scale := share * abs(middle - end):
                centre = end + np.sign(end - middle) * scale
                yield replace(plain, centre=float(centre), scale=float(scale / 3), bent=True)
    if plain.guard:
        yield replace(plain, centre=0.0, scale=plain.guard, bent=True)


def _worth(warp: Warp, sample: Hints) -> float:
    z = warp(sample.values)
    centre, scale = centre_and_scale(z)
    tamed = np.clip((z - centre) / scale, -4, 4)
    near = tamed[sample.neighbours].mean(axis=1)
    slope = max(near @ tamed, 0) / (near @ near + 1e-12)
    squares = ((z - centre) / scale - slope * near) ** 2
    variance = np.median(squares) * 2 + 1e-6
    for _ in range(4):
        variance = np.mean(squares * (_FREEDOM + 1) / (_FREEDOM + squares / variance)) + 1e-6
    misfit = (_FREEDOM + 1) * np.log1p(squares / variance / _FREEDOM) + np.log(variance)
    return float(np.sum(warp.log_slope(sample.values) - np.log(scale) - misfit / 2))
