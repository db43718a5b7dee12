"""From a belief about each cell's z to possible values in the user's units."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from engplvm.arrays import Array
from engplvm.data import RowAnswers
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.likelihoods import Likelihood
from engplvm.gplvm.likelihoods.categorical import Categorical
from engplvm.prediction.limits import Limits
from engplvm.prediction.stacking import Belief
from engplvm.prediction.units import Units

_STRATA = ndtri((np.arange(32) + 0.5) / 32)
_POINTS = _STRATA / _STRATA.std()  # of equal weight, with a standard normal's mean and variance


class _Fill(NamedTuple):
    value: Array
    sd: Array
    low: Array
    high: Array


def filled(units: Units, given: Array, rows: Array, belief: Belief) -> RowAnswers:
    """Answers for rows [N, D]. The belief is about those of them that `rows` lists."""
    coding, values = units.coding, units.settled(given)
    values = np.where(np.isnan(values), coding.constants, values)
    fill = _Fill(values, 0 * values, values.copy(), values.copy())
    if coding.relations:  # a settled gap is as sure as the table's rounding allows
        at, columns = np.nonzero(np.isnan(given) & (units.limits.rounding > 0))
        for end, sign in (fill.low, -1), (fill.high, 1):
            moved = values[at, columns] + sign * units.limits.rounding[columns]
            end[at, columns] = units.limits.nearest(moved, columns)
        fill.sd[at, columns] = (fill.high - fill.low)[at, columns] / 4
    if covariates := coding.covariates:
        mean = covariates.offsets(given[rows]) + covariates.spread * belief.mean
        belief = belief._replace(mean=mean, sd=covariates.spread * belief.sd)
    probabilities, gaps = [], np.isnan(values[rows])
    for column, likelihood, place in coding.modelled:
        if likelihood.possible:
            probabilities.append(_given_level(values[:, column], likelihood.possible))
        if (hidden := gaps[:, column]).any():
            own = Belief(belief.mean[hidden, place], belief.sd[hidden, place], belief.reach[place])
            if likelihood.possible:
                probabilities[-1][rows[hidden]] = chances = _chances(likelihood, own)
                found = _from_levels(likelihood, own, chances)
            else:
                found = _from_quadrature(likelihood, own, units.limits, column)
            for whole, part in zip(fill, found, strict=True):
                whole[rows[hidden], column] = part
        if isinstance(likelihood, Categorical):
            fill.low[:, column] = fill.high[:, column] = np.nan
    _derive(units, fill)
    return RowAnswers(
        values=fill.value,
        values_sd=fill.sd,
        values_low=np.minimum(fill.low, fill.value),
        values_high=np.maximum(fill.high, fill.value),
        value_probabilities=np.hstack(probabilities) if probabilities else None,
    )


def reconciled(units: Units, values: Array, doubt: Array) -> Array:
    """Rows [N, D] whose fills add up to each derived value that is given.

    What is missing is shared out among the parents' fills by their variances. `doubt` is their sd.
    """
    values = values.copy()
    for relation in 3 * units.coding.relations:  # again, as a fill may stop at its floor
        parents, weights = np.array(relation.parents), np.array(relation.weights)
        short = values[:, relation.column] - relation.constant - values[:, parents] @ weights
        sds = np.nan_to_num(doubt[:, parents]) * weights
        rows = np.flatnonzero(np.isfinite(short) & sds.any(axis=1))
        shares = (sds[rows] / np.hypot.reduce(sds[rows], axis=1, keepdims=True)) ** 2
        block = np.ix_(rows, parents)
        moved = units.limits.nearest(values[block] + short[rows, None] * shares / weights, parents)
        values[block] = np.where(shares > 0, moved, values[block])
    return values


def _derive(units: Units, fill: _Fill) -> None:
    """A derived column's gaps, as if its parents' errors were independent."""
    if not units.coding.relations:
        return
    fill.value[:] = reconciled(units, fill.value, fill.sd)
    for relation in units.coding.relations:
        column, weights = relation.column, np.array(relation.weights)
        rows = np.flatnonzero(np.isnan(fill.value[:, column]))
        value, sd, low, high = (part[rows][:, relation.parents] * weights for part in fill)
        total = relation.constant + value.sum(axis=1)
        sides = value - np.minimum(low, high), np.maximum(low, high) - value
        below, above = (np.hypot.reduce(np.abs(side), axis=1) for side in sides)
        fill.sd[rows, column] = np.hypot.reduce(np.abs(sd), axis=1)
        for whole, part in (
            (fill.value, total),
            (fill.low, total - below),
            (fill.high, total + above),
        ):
            whole[rows, column] = units.limits.nearest(part, column)


def _given_level(values: Array, possible: list[float]) -> Array:
    levels = np.array(possible)
    return np.eye(len(levels))[np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, values)]


def _chances(likelihood: Likelihood, belief: Belief) -> Array:
    """[N, levels]."""
    count = len(belief.mean)
    low, high = likelihood.bounds(np.array(likelihood.possible))
    cells = Cells(np.tile(low, (count, 1)), np.tile(high, (count, 1)), np.zeros(low.shape[1]))
    moments = (np.repeat(part, len(low), axis=0) for part in (belief.mean, belief.sd**2))
    return softmax(cells.tilt(*moments).log_density.sum(axis=1).reshape(count, -1), axis=1)


def _from_levels(likelihood: Likelihood, belief: Belief, chances: Array) -> _Fill:
    """The likeliest level if they have no order, and else the one nearest to the mean."""
    levels = np.array(likelihood.possible)
    if isinstance(likelihood, Categorical):
        return _Fill(levels[chances.argmax(axis=1)], *np.full((3, len(chances)), np.nan))
    squares = (levels - (chances @ levels)[:, None]) ** 2
    sd = np.sqrt(np.sum(chances * squares, axis=1))
    return _Fill(levels[squares.argmin(axis=1)], sd, *_interval(likelihood, belief))


def _from_quadrature(likelihood: Likelihood, belief: Belief, limits: Limits, column: int) -> _Fill:
    """The possible value nearest to the mean."""
    points = likelihood.value_at(belief.mean + _POINTS[:, None, None] * belief.sd)
    middle = likelihood.value_at(belief.mean)
    if not likelihood.affine:  # a warp may run away past the values that it was fitted to
        lowest, highest = limits.lowest[column], limits.highest[column]
        points = np.clip(points, np.minimum(lowest, middle), np.maximum(highest, middle))
    mean = middle + np.mean(points - middle, axis=0)
    sd = np.hypot.reduce(points - mean, axis=0) / np.sqrt(len(points))
    ends = limits.in_range(_interval(likelihood, belief), middle, column)
    return _Fill(limits.nearest(mean, column), sd, *ends)


def _interval(likelihood: Likelihood, belief: Belief) -> Array:
    """[2, N]."""
    return likelihood.value_at(belief.mean + np.array([[[-1]], [[1]]]) * belief.reach * belief.sd)
