"""The first provisional answer, from a small sample of a large table."""

import numpy as np

from engplvm.data import TrainingData
from engplvm.ensemble.glance import glance_at_rows
from engplvm.matrix import Matrix


def glance(values):
    return glance_at_rows(TrainingData(Matrix(values), [f"c{c}" for c in range(values.shape[1])]))


def test_it_sees_plain_factors():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 30))
    assert round(glance(values + 0.3 * rng.normal(size=values.shape)).dim) == 3


def test_a_sample_whose_rows_are_nearly_all_alike_still_gives_an_answer():
    values = np.zeros((100_000, 4))
    values[:20] = np.random.default_rng(0).normal(size=(20, 4))
    seen = glance(values)
    assert seen.dim >= 1
    assert np.isfinite(seen.latent).all()
