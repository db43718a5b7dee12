"""The answerers' predictions of a gap, stacked and calibrated on cells hidden from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import ndtri

from engplvm.arrays import Array
from engplvm.gplvm.cells import Cells
from engplvm.prediction.projection import Opinion
from engplvm.prediction.units import Coded, Units

Z_95 = float(ndtri(0.975))

_EVEN_CELLS = 10  # the weight of the belief that the answerers are equally good
_POOLED_CELLS = 100  # and of the belief that a column is like the others
_FEWEST_CELLS = 10  # a column with no more would hardly move the others' weights
_AIMED_AT = 0.96  # the stack is tuned on the same cells, so it covers about a point less of others
_HIGHEST_AIM = 0.98
_REACHES = 1.2, 4.0
_COARSE = 0.02
# The prior sd of the gain's power, the offset, the log of the floor and the log of the factor:
_SHARED_SDS = np.array([0.5, 0.1, 1.0, 1.0])  # for all channels together,
_OWN_SDS = np.array([0.25, 0.15, 0.7, 0.3])  # and for each one about that


class Belief(NamedTuple):
    """A Gaussian for the z of each cell."""

    mean: Array  # [N, C]
    sd: Array  # [N, C]
    reach: Array  # [C]: a 95% interval runs this many sds each way


@dataclass(frozen=True)
class Stack:
    """z ~ N(offset + gain × mean, floor + factor × variance), for the answerers' pooled moments.

    Answerers predict scores. The score of a level is flatter than its z, and the gain undoes that.
    """

    weights: dict[str, Array]  # [C] for each answerer, summing to 1
    gain: Array  # [C], as are the rest
    offset: Array
    floor: Array
    factor: Array
    reach: Array

    def belief(self, opinions: Mapping[str, Opinion]) -> Belief:
        mean, variance = _pooled(self.weights, opinions)
        sd = np.sqrt(self.floor + self.factor * variance)
        return Belief(self.offset + self.gain * mean, sd, self.reach)


def fit_stack(opinions: dict[str, Opinion], truth: Coded, units: Units) -> Stack:
    """`truth` holds the cells that were hidden from the answerers, and has gaps elsewhere."""
    errors = np.array([opinion.expected - truth.scores for opinion in opinions.values()])
    by_answerer = dict(zip(opinions, _weights(errors, units.coding.owners), strict=True))
    weights = {name: own for name, own in by_answerer.items() if own.any()}
    mean, variance = _pooled(weights, opinions)
    hidden = truth.cells.present
    stack = _calibrated(
        np.where(hidden, mean, 0), np.where(hidden, variance, 1), truth.cells, units
    )
    stack = replace(stack, weights=weights)
    return replace(stack, reach=_reaches(stack.belief(opinions), truth.cells, units.coarseness))


def _pooled(weights: dict[str, Array], opinions: Mapping[str, Opinion]) -> tuple[Array, Array]:
    parts = [(weight, opinions[name]) for name, weight in weights.items()]
    mean = np.sum([weight * part.expected for weight, part in parts], axis=0)
    spreads = [weight * (part.variance + (part.expected - mean) ** 2) for weight, part in parts]
    return mean, np.sum(spreads, axis=0)


def _weights(errors: Array, owners: Array) -> Array:
    """[answerers, C], with the least squared error in each column. Errors are [answerers, N, C]."""
    by_channel = np.nan_to_num(errors).transpose(2, 0, 1)
    columns, firsts, column_of = np.unique(owners, return_index=True, return_inverse=True)
    grams = np.add.reduceat(by_channel @ by_channel.swapaxes(1, 2), firsts)
    counts = np.sum(~np.isnan(errors[0]), axis=0)[firsts]
    # A column's errors count in units of its best answerer's, so that all columns have a say.
    scales = counts / (np.einsum("dmm->dm", grams).min(axis=1) + 1e-100)
    grams *= scales[:, None, None]
    lumpiness = _lumpiness(errors**2 * scales[column_of])
    grams, counts = grams / lumpiness, counts / lumpiness
    pooled = (grams.sum(axis=0) + _EVEN_CELLS * np.eye(len(errors))) / max(counts.sum(), 1)
    found = np.tile(_least_error(pooled), (len(columns), 1))
    for column in np.flatnonzero(counts > _FEWEST_CELLS):
        found[column] = _least_error(grams[column] + _POOLED_CELLS * pooled)
    return found[column_of].T


def _least_error(gram: Array) -> Array:
    """Weights that are not negative and sum to 1, from the products of the errors."""
    sizes, axes = np.linalg.eigh(gram / np.trace(gram))
    design = np.vstack([np.sqrt(np.maximum(sizes, 1e-12))[:, None] * axes.T, np.ones(len(gram))])
    # The error is homogeneous in the weights, so fixing their sum can wait until after the fit.
    weights = nnls(design, np.r_[np.zeros(len(gram)), 1.0])[0]
    return weights / weights.sum()


def _lumpiness(squares: Array) -> float:
    """How many cells tell as much about the weights as one would, if errors were independent.

    Where a few rows hold much of the error, the weights would otherwise be fitted to those alone.
    """
    sums, counts = np.nansum(squares, axis=2), np.sum(~np.isnan(squares[0]), axis=1)
    best = sums[sums.sum(axis=1).argmin()]
    excess = best - counts * best.sum() / max(counts.sum(), 1)
    return max(float(excess @ excess / (2 * best.sum() + 1e-100)), 1.0)


def _calibrated(mean: Array, variance: Array, cells: Cells, units: Units) -> Stack:
    """The likeliest settings under the columns' likelihoods. An exact channel has only a factor."""
    coarseness, flattening = units.coarseness, -np.log(units.attenuation)
    hidden, channels = cells.present, len(coarseness)

    def settings(point: Array) -> Stack:
        shared, own = point[:4] * _SHARED_SDS, point[4:].reshape(channels, 4) * _OWN_SDS
        power, offset, floor, factor = np.clip(shared + own, -8, 8).T
        gain, floor = np.exp((0.8 + power) * flattening), coarseness * np.exp(floor)
        offset = offset * np.sqrt(coarseness)
        return Stack({}, gain, offset, floor, np.exp(factor), np.full(channels, Z_95))

    def loss(point: Array) -> tuple[float, Array]:
        at = settings(point)
        total = at.floor + at.factor * variance
        tilted = cells.tilt(at.offset + at.gain * mean, total)
        by_variance = (tilted.spread - hidden) / (2 * total)
        pulls = np.column_stack(
            [
                np.einsum("nc,nc->c", tilted.slope, mean) * at.gain * flattening,
                tilted.slope.sum(axis=0) * np.sqrt(coarseness),
                by_variance.sum(axis=0) * at.floor,
                np.einsum("nc,nc->c", by_variance, variance) * at.factor,
            ]
        )
        gradient = np.r_[pulls.sum(axis=0) * _SHARED_SDS, (pulls * _OWN_SDS).ravel()]
        return point @ point / 2 - tilted.log_density.sum(), point - gradient

    start, options = np.zeros(4 + 4 * channels), {"maxfun": 60, "ftol": 1e-5}
    return settings(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)


def _reaches(belief: Belief, cells: Cells, coarseness: Array) -> Array:
    """[C]: how far an interval must run to touch 95% of a channel's hidden cells."""
    apart = np.abs(np.clip(belief.mean, cells.low, cells.high) - belief.mean)
    distances = apart / np.where(cells.present, belief.sd, 1)

    coarse = coarseness > _COARSE
    usual = [_drawn_toward(Z_95, distances[:, coarse == kind].reshape(-1, 1)) for kind in (0, 1)]
    return _drawn_toward(np.where(coarse, usual[1], usual[0]), distances)


def _drawn_toward(usual: Array | float, distances: Array) -> Array:
    """[C]: a high quantile of each column of distances [N, C], which has gaps."""
    counts, columns = np.sum(~np.isnan(distances), axis=0), np.arange(distances.shape[1])
    # Intervals stop at the range of the n values that were seen, and 2 in n new ones do not.
    aim = np.minimum(_AIMED_AT + 2 / np.maximum(counts, 1), _HIGHEST_AIM)
    share, below = np.modf(aim * np.maximum(counts - 1, 0))
    ordered = np.pad(np.nan_to_num(np.sort(distances, axis=0)), [(0, 2), (0, 0)])
    low, high = (ordered[below.astype(int) + step, columns] for step in (0, 1))
    own = np.clip(low + share * (high - low), *_REACHES)
    return usual * (own / usual) ** (counts / (counts + _POOLED_CELLS))
