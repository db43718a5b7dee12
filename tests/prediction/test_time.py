"""A column of times."""

import numpy as np

from engplvm.data import ColumnKind, TrainingData
from engplvm.matrix import Matrix
from tests.prediction.jobs import COLUMNS, noisy_curve, run_on


def test_times_near_the_largest_float_give_pseudotimes_in_their_own_unit():
    values, t = noisy_curve(60, 0)
    times = np.where(np.arange(60) < 10, np.nan, 1e200 * t)
    kinds = [ColumnKind()] * 6 + [ColumnKind(use="time")]
    data = TrainingData(Matrix(np.c_[values, times]), [*COLUMNS, "day"], kinds=kinds)
    found = run_on(data, time="day")[1].embedding()
    np.testing.assert_allclose(found.pseudotime / 1e200, t, atol=0.4)
    assert np.all((found.pseudotime_sd > 0) & (found.pseudotime_sd < 1e200))


def test_an_interval_about_the_pseudotime_holds_a_time_that_is_only_a_coarse_stage():
    values, t = noisy_curve(800, 0)
    stages = np.round(t + np.random.default_rng(1).normal(0, 0.3, 800))
    kinds = [ColumnKind()] * 6 + [ColumnKind(use="time")]
    data = TrainingData(Matrix(np.c_[values, stages][:300]), [*COLUMNS, "day"], kinds=kinds)
    model = run_on(data, time="day")[1]
    for given in stages, np.nan * stages:
        found = model.predict(np.c_[values, given][300:])
        covered = np.abs(found.pseudotime - stages[300:]) < 1.96 * found.pseudotime_sd
        assert 0.91 < covered.mean() < 0.99
