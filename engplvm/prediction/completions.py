"""Tables whose gaps are drawn at random, for multiple imputation."""

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.fills import reconciled
from engplvm.prediction.predictor import Predictor
from engplvm.prediction.stacking import Belief
from engplvm.prediction.units import Units


def complete(predictor: Predictor, given: Array, rngs: list[np.random.Generator]) -> Array:
    """[N, tables, D]: with each generator, one joint draw of all the gaps in rows [N, D]."""
    units = predictor.units
    settled = units.settled(given)
    first = predictor.belief(units.coded(settled[_unfinished(units, settled)]))
    return np.stack([_drawn(predictor, settled, first, rng) for rng in rngs], axis=1)


def _drawn(predictor: Predictor, given: Array, first: Belief, rng: np.random.Generator) -> Array:
    """`first` is the belief about the gaps before any is drawn, which all tables share.

    A row's gaps are drawn in a random order, each given those before it. The first few settle
    where the row lies, so they are drawn singly. Later ones are drawn in ever larger batches, with
    the correlations that the linear model gives them.
    """
    units, coding = predictor.units, predictor.units.coding
    values, modelled = given.copy(), np.unique(coding.owners)
    open_ = np.isnan(values)
    keys = np.where(open_[:, modelled], rng.random((len(values), len(modelled))), np.inf)
    turns, drawn = np.full(values.shape, -1), 0
    turns[:, modelled] = keys.argsort(axis=1).argsort(axis=1)
    while len(rows := _unfinished(units, values)):
        coded = units.coded(values[rows])
        belief = predictor.belief(coded) if drawn else first
        drawn += max(1, drawn - 1)
        z = belief.mean + belief.sd * predictor.linear.gap_noise(np.isnan(coded.scores), rng)
        draws = coding.values_at(z, values[rows])
        due = (turns[rows] >= 0) & (turns[rows] < drawn)
        values[rows] = np.where(due, draws, values[rows])
    values = reconciled(units, values, open_ * (units.limits.highest - units.limits.lowest))
    values = units.settled(values)
    return np.where(np.isnan(values), coding.constants, values)


def _unfinished(units: Units, values: Array) -> Array:
    return np.flatnonzero(np.isnan(values[:, np.unique(units.coding.owners)]).any(axis=1))
