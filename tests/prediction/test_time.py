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
