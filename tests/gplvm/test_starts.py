import numpy as np
import pytest
from sklearn import manifold

from engplvm.gplvm.optimiser import optimise
from engplvm.gplvm.starts import start_latents, starting_fit
from tests.gplvm.fits import curve


@pytest.mark.parametrize("kind", ["pca", "isomap", "isomap_wide", "spectral", "tsne", "random"])
@pytest.mark.parametrize("dim", [1, 4])
def test_every_start_leads_to_structure(kind, dim):
    _, values, rng = curve()
    values[rng.random(values.shape) < 0.05] = np.nan
    start = starting_fit(values, start_latents(values, kind, dim, rng), "rbf", 15)
    assert optimise(values, start, 80, hold=20).fit.noise[0] < 0.2 * np.nanvar(values)


@pytest.mark.parametrize(
    ("kind", "theirs"),
    [
        ("isomap_wide", manifold.Isomap(n_neighbors=12)),
        ("spectral", manifold.SpectralEmbedding(n_neighbors=9, random_state=0)),
    ],
)
def test_starts_agree_with_scikit_learn_on_a_connected_sheet(kind, theirs):
    rng = np.random.default_rng(0)
    along, across = rng.random((2, 400))
    values = np.c_[np.sin(4 * along), np.cos(4 * along), 2.5 * across]
    ours, expected = start_latents(values, kind, 2, rng), theirs.fit_transform(values)
    assert np.abs(np.corrcoef(ours.T, expected.T).diagonal(2)).min() > 0.98


@pytest.mark.parametrize("kind", ["isomap", "spectral"])
def test_a_table_of_few_distinct_rows_has_one_start_for_a_seed(kind):
    values = np.repeat(np.eye(3), 70, axis=0)
    first, second = (start_latents(values, kind, 6, np.random.default_rng(0)) for _ in range(2))
    assert np.isfinite(first).all() and (first == second).all()
