"""The rows and columns that a job learns from."""

import numpy as np
import pytest

from engplvm.data import TrainingData
from engplvm.ensemble import prepare
from engplvm.matrix import Matrix


@pytest.mark.parametrize("scaling", ["standard", "global"])
def test_a_stray_seen_in_some_columns_of_a_wide_table_is_kept_from_the_coding(scaling, monkeypatch):
    monkeypatch.setattr(prepare, "_STRAY_COLUMNS", 40)
    values = np.random.default_rng(0).normal(size=(40, 200))
    values[7] += 50
    data = TrainingData(Matrix(values), [f"c{i}" for i in range(200)])
    prepared = prepare.prepare_table(data, scaling, [], True, 0)
    assert prepared.strays.tolist() == [7]
    scores = prepared.coding.scores(np.delete(values, 7, axis=0))
    assert scores.shape == (39, 200)
    assert scores.std() == pytest.approx(1, abs=0.03)
