"""The checks that say which scores may speak: of clusters, and of the noise's tails."""

import numpy as np
import pytest
from scipy import stats

from engplvm.ensemble import policy
from engplvm.evidence.separation import cluster_rows, share_between
from engplvm.evidence.tails import tail_misfit
from engplvm.gplvm.cells import Cells
from engplvm.gplvm.factors import fit_factors, latent_covariance
from engplvm.gplvm.sheet import Sheet
from engplvm.numerics.ranks import column_ranks


@pytest.mark.parametrize("seed", range(5))
def test_separate_clusters_are_found_with_their_rows(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2 + seed, size=300)
    points = 9 * np.eye(8)[truth] + rng.normal(size=(300, 8))
    cluster = cluster_rows(points)
    assert len(set(zip(truth, cluster, strict=True))) == len(set(cluster)) == 2 + seed
    assert share_between(points, cluster) == pytest.approx(1 - 8 / points.var(0).sum(), abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_a_blob_and_a_few_strays_are_one_cluster(seed):
    rng = np.random.default_rng(seed)
    along, blob = rng.normal(size=(300, 1)), rng.normal(size=(300, 4))
    curve = np.sin(along * [1, 1.5, 2, 0.5] + [0, 1, 2, 3]) + 0.05 * blob
    for points in curve, blob, np.vstack([blob, blob[:3] + 30]), blob[:5]:
        assert not cluster_rows(points).any()


@pytest.mark.parametrize(("freedom", "is_gaussian"), [(1e6, True), (4, False)])
def test_heavy_tails_are_told_from_gaussian_noise(freedom, is_gaussian):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 1)) + 0.3 * rng.standard_t(freedom, (200, 12))
    cells = Cells(values, values, np.zeros(12))
    mapping = fit_factors(latent_covariance(cells), cells, 1)
    placed = Sheet(mapping, np.ones((1, 1)), np.zeros((1, 1))).place(cells)
    misfit = tail_misfit(Sheet(mapping, placed.mean, 0 * placed.mean), cells)
    assert (misfit < policy.MOST_MISFIT) == is_gaussian


def test_ranks_are_scipys():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((50, 4)) < 0.2, np.nan, rng.integers(9, size=(50, 4)))
    expected = stats.rankdata(values, axis=0, nan_policy="omit")
    np.testing.assert_array_equal(column_ranks(values), expected)
