"""Many small patches, and the weights by which their fills are pooled."""

import numpy as np
import pytest
from scipy.stats import t

from engplvm.prediction.local import Patchwork, first_moments
from engplvm.prediction.stacking import _weights


def test_a_row_with_one_value_has_the_density_of_all_the_patches_together():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 4))
    model = Patchwork.from_moments(first_moments(rows, 0 * rows, 200, rng), np.ones(4), 0.1, False)
    new = np.c_[np.linspace(-2, 2, 9), np.full((9, 3), np.nan)]
    means, sds = model.patches.means, model.variances**0.5
    joint = model.shares * t.pdf(new[:, :1], 8, means[:, 0], sds[:, 0])
    found = model.opine(new)
    np.testing.assert_allclose(found.log_density, np.log(joint.sum(axis=1)))
    expected = joint @ means / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(found.expected[:, 1:], expected[:, 1:], atol=0.05)


def test_a_thin_fringe_of_rows_gets_more_than_its_share_of_the_patches():
    rng = np.random.default_rng(0)
    rows = np.r_[rng.normal(size=(2900, 2)), rng.uniform(6, 30, size=(100, 2))]
    moments = first_moments(rows, 0 * rows, 60, rng)
    assert np.sum(moments.sums[:, 0] > 6 * moments.counts) > 15


def test_a_few_badly_filled_rows_do_not_choose_among_equal_answerers():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(4, 600, 10))
    errors[:, :5] *= 30
    assert _weights(errors, np.arange(10)) == pytest.approx(0.25, abs=0.1)
