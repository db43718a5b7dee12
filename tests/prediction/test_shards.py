"""The embedding of a table that is too long for one task."""

import numpy as np
import pytest

from engplvm.gplvm.cells import Cells
from engplvm.gplvm.factors import fit_factors, latent_covariance
from engplvm.gplvm.sheet_sums import Sites, regress
from engplvm.prediction import embedding
from tests.prediction.jobs import run


def test_sums_of_unequal_shards_give_least_squares_on_all_the_rows():
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(5000, 2))
    z = latents @ rng.normal(size=(2, 6)) + 0.3 * rng.normal(size=(5000, 6))
    cells, still = Cells(z, z, np.zeros(6)), np.zeros((5000, 1, 2))
    start = fit_factors(latent_covariance(cells), cells, 2)
    first, second = (
        Sites.about(start, cells[rows], latents[rows], still[rows]).sums(start)
        for rows in (slice(100), slice(100, None))
    )
    found = regress(start, first + second).mapping.predict(np.eye(2))[0]
    np.testing.assert_allclose(found, np.linalg.lstsq(latents, z, rcond=None)[0], atol=1e-3)


def test_rows_past_those_that_grow_the_sheet_sharpen_it(monkeypatch):
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=40)
    values = np.outer(rng.normal(size=6000), slopes) + rng.normal(size=(6000, 40))
    monkeypatch.setattr(embedding, "_GROWN_ROWS", 1)  # the search's best member holds 2,000
    _, model = run(values, kernels=["linear"])
    found = np.diff(model.decode(np.array([[0.0], [1.0]])).values, axis=0)[0]
    error = found - slopes * (found @ slopes) / (slopes @ slopes)
    assert error.std() == pytest.approx(6000**-0.5, rel=0.3)  # 2,000 rows leave 1.7 times that
