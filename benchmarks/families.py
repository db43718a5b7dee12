"""Further kinds of table with a known dim. Each takes a seed and gives (DataFrame, dim).

`TRIED` were run while the search was designed. `UNSEEN` were first run once it was fixed.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.realistic import curved, frame, noisy


def _rng(seed, family):
    return np.random.default_rng([seed, 100 + family])


def _factors(rng, rows, dim, columns):
    signal = rng.normal(size=(rows, dim)) @ rng.normal(size=(dim, columns))
    return signal / signal.std(axis=0)


def independent_amounts(seed):
    """Lognormal, exponential, two-humped and zero-heaped columns that share nothing."""
    rng, size = _rng(seed, 1), (250, 2)
    humps = rng.normal(size=size) + 6 * (rng.random(size) < 0.4)
    heaped = rng.gamma(2, size=size) * (rng.random(size) < 0.5)
    return frame(np.c_[rng.lognormal(size=size), rng.exponential(size=size), humps, heaped]), 0


def independent_levels(seed):
    """Counts, ratings, yes-or-no answers and categories that share nothing."""
    rng, size = _rng(seed, 2), (400, 3)
    table = frame(np.c_[rng.poisson(2, size), rng.integers(1, 6, size), rng.random(size) < 0.3])
    for column in range(3):
        table[f"kind_{column}"] = rng.choice(list("abcd"), 400, p=[0.5, 0.25, 0.15, 0.1])
    return table, 0


def torus(seed):
    """Two angles, seen through twelve noisy columns."""
    rng = _rng(seed, 3)
    angles = rng.uniform(0, 2 * np.pi, (600, 2))
    points = np.c_[np.cos(angles), np.sin(angles)] @ np.linalg.qr(rng.normal(size=(12, 4)))[0].T
    return frame(noisy(rng, points / points.std(), 0.1)), 2


def curved_answers(seed):
    """Forty yes-or-no items that depend on two traits, not all in one direction."""
    rng = _rng(seed, 4)
    return frame(1 * (rng.random((600, 40)) < expit(2.5 * curved(rng, 600, 2, 40)))), 2


def spending(seed):
    """Amounts that are often zero, driven by three factors."""
    rng = _rng(seed, 5)
    wish = noisy(rng, _factors(rng, 500, 3, 16), 0.5)
    return frame(np.where(wish > -0.3, np.exp(wish).round(2), 0)), 3


def sequenced(seed):
    """Counts along two curved axes, in rows whose depth varies tenfold."""
    rng = _rng(seed, 6)
    rates = np.exp(curved(rng, 500, 2, 80) + rng.normal(0, 1, 80) + rng.normal(0, 0.6, (500, 1)))
    return frame(rng.poisson(rates)), 2


def with_a_formula(seed):
    """Two factors, and a column that is the ratio of two others."""
    rng = _rng(seed, 7)
    values = 10 + noisy(rng, _factors(rng, 500, 2, 9), 0.5)
    return frame(np.c_[values, values[:, 0] / values[:, 1] ** 2]), 2


def shares(seed):
    """Ten parts of a whole, in percent, along three curved axes."""
    rng = _rng(seed, 8)
    return frame(100 * softmax(noisy(rng, curved(rng, 400, 3, 14, 2.5), 0.3), axis=1)), 3


def gappy_ratings(seed):
    """Seven-point ratings of four factors, with 30% left blank."""
    rng = _rng(seed, 9)
    ratings = np.clip(np.round(4 + 1.3 * noisy(rng, _factors(rng, 700, 4, 20), 0.7)), 1, 7)
    return frame(np.where(rng.random(ratings.shape) < 0.3, np.nan, ratings)), 4


def sensors(seed):
    """Readings of one curved process that saturate at both ends."""
    rng = _rng(seed, 10)
    return frame(np.clip(noisy(rng, curved(rng, 300, 1, 10, 1.0), 0.3), -1.2, 1.2)), 1


def survey(seed):
    """Categories alone, driven by two factors."""
    rng = _rng(seed, 11)
    liking = np.split(noisy(rng, _factors(rng, 800, 2, 36), 0.7), 12, axis=1)
    answers = [np.array(["red", "green", "blue"])[each.argmax(axis=1)] for each in liking]
    return pd.DataFrame({f"q{number}": each for number, each in enumerate(answers)}), 2


def network(seed):
    """Three uniform inputs through a small tanh network, with Laplace noise."""
    rng = _rng(seed, 12)
    hidden = np.tanh(rng.uniform(-1.7, 1.7, (500, 3)) @ rng.normal(0, 0.7, (3, 20)))
    signal = hidden @ rng.normal(size=(20, 25))
    return frame(signal / signal.std(axis=0) + rng.laplace(0, 0.2, signal.shape)), 3


def species(seed):
    """Species that each peak somewhere along two gradients."""
    rng = _rng(seed, 13)
    sites, peaks = rng.uniform(-2, 2, (250, 1, 2)), rng.uniform(-2, 2, (30, 2))
    return frame(
        rng.poisson(rng.uniform(3, 20, 30) * np.exp(-np.sum((sites - peaks) ** 2, 2) / 2))
    ), 2


def wide(seed):
    """Five factors in 600 columns of 80 rows."""
    rng = _rng(seed, 14)
    return frame(noisy(rng, _factors(rng, 80, 5, 600), 1.0)), 5


def returns(seed):
    """Three factors with heavy tails, and noise whose size differs by row."""
    rng = _rng(seed, 15)
    signal = rng.standard_t(4, (750, 3)) @ rng.normal(size=(3, 20))
    return frame(signal + rng.lognormal(0, 0.4, (750, 1)) * rng.normal(size=signal.shape)), 3


TRIED = [independent_amounts, independent_levels, torus, curved_answers, spending, sequenced]
TRIED += [with_a_formula]
UNSEEN = [shares, gappy_ratings, sensors, survey, network, species, wide, returns]
