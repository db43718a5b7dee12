"""Tables whose gaps are drawn at random, for multiple imputation."""

import numpy as np

from engplvm.arrays import Array
from engplvm.prediction.fills import reconciled
from engplvm.prediction.predictor import Predictor


def complete(predictor: Predictor, given: Array, rng: np.random.Generator) -> Array:
    """One joint draw of all the gaps in rows [N, D].

    A row's gaps are drawn in a random order, each given those before it. The first few settle
    where the row lies, so they are drawn singly. Later ones are drawn in ever larger batches, with
    the correlations that the linear model gives them.
    """
    units, coding = predictor.units, predictor.units.coding
    values, modelled = units.settled(given).copy(), np.unique(coding.owners)
    open_ = np.isnan(values)
    keys = np.where(open_[:, modelled], rng.random((len(values), len(modelled))), np.inf)
    turns, drawn = np.full(values.shape, -1), 0
    turns[:, modelled] = keys.argsort(axis=1).argsort(axis=1)
    while len(rows := np.flatnonzero(np.isnan(values[:, modelled]).any(axis=1))):
        drawn += max(1, drawn - 1)
        coded = units.coded(values[rows])
        belief = predictor.belief(coded)
        z = belief.mean + belief.sd * predictor.linear.gap_noise(np.isnan(coded.scores), rng)
        draws = coding.values_at(z, values[rows])
        due = (turns[rows] >= 0) & (turns[rows] < drawn)
        values[rows] = np.where(due, draws, values[rows])
    values = reconciled(units, values, open_ * (units.limits.highest - units.limits.lowest))
    values = units.settled(values)
    return np.where(np.isnan(values), coding.constants, values)
