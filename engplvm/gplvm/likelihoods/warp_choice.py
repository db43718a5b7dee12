"""Choosing a column's warp, so that its noise is Gaussian."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from engplvm.arrays import Array
from engplvm.gplvm.likelihoods.base import Hints
from engplvm.gplvm.likelihoods.warp import (
    KNOTS,
    Warp,
    centre_and_scale,
    centres_and_scales,
    normal_scores,
)

_SKEW = 0.4  # a column with less is even enough
_FREEDOM = 8.0  # of the Student-t by which residuals are judged, so that one bad cell has no say
# Nats that a warp must gain over none: in all, and for each row. Knots must gain twice that.
_MARGIN, _MARGIN_A_ROW = 6.0, 0.04
_SHARES = 0.1, 0.3, 1.0  # of the way to the median, by which a logarithm starts outside an end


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
    warps, margin = [plain, *bends], _MARGIN + _MARGIN_A_ROW * len(sample.values)
    worths = _worths(warps, sample)
    worths[1:] -= margin
    if not brief:
        tally = np.unique(values, return_counts=True)
        bases = [plain, warps[worths.argmax()]] if worths.argmax() else [plain]
        by_rank = [normal_scores(*tally, base) for base in bases]
        # Knots fit their own sample, by about a nat each.
        charges = [(2 + base.bent) * margin + KNOTS for base in bases]
        warps, worths = warps + by_rank, np.append(worths, _worths(by_rank, sample) - charges)
    best = warps[worths.argmax()]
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


def _worths(warps: list[Warp], sample: Hints) -> Array:
    """The log likelihood of the sample under each, when a row is predicted by its neighbours."""
    z, count = np.array([warp(sample.values) for warp in warps]), len(sample.values)
    centres, scales = centres_and_scales(z)
    standard = (z - centres) / scales
    tamed = standard.clip(-4, 4)
    near = tamed.take(sample.neighbours.T, axis=1).mean(axis=1)
    slopes = np.maximum((near * tamed).sum(axis=1), 0) / ((near * near).sum(axis=1) + 1e-12)
    squares = (standard - slopes[:, None] * near) ** 2
    variances = np.median(squares, axis=1, keepdims=True) * 2 + 1e-6
    for _ in range(4):
        weighted = squares * (_FREEDOM + 1) / (_FREEDOM + squares / variances)
        variances = weighted.sum(axis=1, keepdims=True) / count + 1e-6
    misfits = (_FREEDOM + 1) * np.log1p(squares / variances / _FREEDOM) + np.log(variances)
    log_slopes = np.array([warp.log_slope(sample.values) for warp in warps]) - np.log(scales)
    return np.sum(log_slopes - misfits / 2, axis=1)
