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


def fading_axes(seed):
    """Eight linear axes, each half as strong as the last, with very little noise."""
    rng = _rng(seed, 40)
    signal = (rng.normal(size=(400, 8)) * 0.5 ** np.arange(8)) @ rng.normal(size=(8, 30))
    return frame(signal + 0.002 * rng.normal(size=signal.shape)), 8


def with_an_index(seed):
    """Three factors, and a column that is a smooth function of two others."""
    rng = _rng(seed, 41)
    values = _factors(rng, 600, 3, 7) + 0.4 * rng.normal(size=(600, 7))
    return frame(np.c_[values, np.tanh(values[:, 0] / 2) + 0.05 * values[:, 1] ** 2]), 3


def groups(seed):
    """Six round clusters, whose centres span five dims."""
    rng = _rng(seed, 42)
    centres = rng.normal(size=(6, 30))
    return frame(centres[rng.integers(6, size=400)] + rng.normal(size=(400, 30))), 5


def durations(seed):
    """Weibull waiting times along two curved axes, cut off when the study ends."""
    rng = _rng(seed, 16)
    times = np.exp(curved(rng, 400, 2, 14)) * rng.weibull(3, (400, 14))
    return frame(np.minimum(times, 3).round(3)), 2


def genotypes(seed):
    """Copies of 150 variants in people whose ancestry mixes four populations."""
    rng = _rng(seed, 17)
    frequencies = rng.dirichlet(np.full(4, 0.7), 300) @ rng.beta(0.8, 0.8, (4, 150))
    return frame(rng.binomial(2, frequencies)), 3


def rates(seed):
    """Beta-distributed proportions, driven by four factors."""
    rng = _rng(seed, 18)
    means = expit(_factors(rng, 450, 4, 18) + rng.normal(size=18))
    return frame(rng.beta(25 * means, 25 * (1 - means)).round(4)), 4


def spectra(seed):
    """Two peaks of varying height, one of which also drifts."""
    rng, grid = _rng(seed, 19), np.linspace(0, 1, 60)
    heights, drift = rng.uniform(0.5, 2, (2, 250, 1)), rng.uniform(0.2, 0.5, (250, 1))
    peaks = np.exp(-(((grid - drift) / 0.08) ** 2)), np.exp(-(((grid - 0.75) / 0.1) ** 2))
    return frame(noisy(rng, heights[0] * peaks[0] + heights[1] * peaks[1], 0.05)), 3


def dropouts(seed):
    """Counts along one curved axis, of which a quarter are lost and read as zero."""
    rng = _rng(seed, 20)
    counts = rng.poisson(np.exp(1.5 + curved(rng, 400, 1, 25, 1.0)))
    return frame(counts * (rng.random(counts.shape) > 0.25)), 1


def clinic(seed):
    """Measurements with slips of the decimal point, grades and findings, from three factors."""
    rng = _rng(seed, 21)
    parts = np.split(noisy(rng, _factors(rng, 350, 3, 21), 0.6), 3, axis=1)
    measured = (10 + parts[0]) * np.where(rng.random(parts[0].shape) < 0.01, 10, 1)
    table = frame(np.c_[measured.round(1), np.digitize(parts[1], [-0.5, 0.5, 1.2]), parts[2] > 0.7])
    return table.mask(rng.random(table.shape) < 0.08), 3


def arm(seed):
    """Three markers on each segment of a flat arm with four joints."""
    rng = _rng(seed, 22)
    headings = np.repeat(np.cumsum(rng.normal(0, 0.6, (800, 4)), axis=1), 3, axis=1)
    markers = np.cumsum(np.exp(1j * headings), axis=1)
    return frame(noisy(rng, np.c_[markers.real, markers.imag], 0.1)), 4


def words(seed):
    """Counts of 100 words in texts of any length, which mix three topics."""
    rng = _rng(seed, 23)
    shares = rng.dirichlet(np.ones(3), 400) @ rng.dirichlet(np.full(100, 0.5), 3)
    return frame(rng.poisson(shares * rng.lognormal(5.5, 0.5, (400, 1)))), 2


def spikes(seed):
    """Three curved axes, with noise that now and then is ten times its usual size."""
    rng = _rng(seed, 24)
    sizes = np.where(rng.random((400, 20)) < 0.05, 2.5, 0.25)
    return frame(noisy(rng, curved(rng, 400, 3, 20, 2.5), sizes)), 3


def marks(seed):
    """Marks out of twenty in seven subjects, for a small class with one ability."""
    rng = _rng(seed, 25)
    ability = noisy(rng, np.abs(rng.normal(1, 0.2, 7)) * rng.normal(size=(120, 1)), 0.7)
    return frame(np.clip(np.round(13 + 3.5 * ability), 0, 20)), 1


TRIED = [independent_amounts, independent_levels, torus, curved_answers, spending, sequenced]
TRIED += [with_a_formula, shares, gappy_ratings, sensors, survey, network, species, wide, returns]
TRIED += [fading_axes, with_an_index, groups]
UNSEEN = [durations, genotypes, rates, spectra, dropouts, clinic, arm, words, spikes, marks]
