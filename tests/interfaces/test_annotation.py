import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from engplvm import EnsembleGPLVM, InputError, ReadingNote, annotate
from tests.interfaces.mixed import QUICK


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    kinds = rng.integers(2, size=80)
    counts = rng.poisson(np.exp(rng.normal(1, 1, (2, 16)))[kinds])
    obs = pd.DataFrame({"kind": np.array(["B", "T"])[kinds]}, [f"cell{i}" for i in range(80)])
    var = pd.DataFrame({"highly_variable": np.arange(16) >= 4}, [f"gene{i}" for i in range(16)])
    return anndata.AnnData(
        -np.log1p(counts), obs, var, layers={"counts": sparse.csr_matrix(counts)}
    )


def test_a_copy_is_labelled_from_its_highly_variable_genes(cells, tmp_path):
    cells.obs["known"] = cells.obs["kind"].mask(np.arange(80) < 20)
    path = tmp_path / "model"
    with pytest.warns(ReadingNote, match="no label"):
        found = annotate(
            cells, layer="counts", label="known", copy=True, key_added="gp", save=path, **QUICK
        )
    assert not cells.obsm and not cells.uns
    assert (found.obs["gp_label"] == found.obs["kind"]).all()
    assert (found.varm["gp_loadings"][:, 0] != 0).tolist() == cells.var["highly_variable"].tolist()
    placed = EnsembleGPLVM.load(path).transform(cells)
    assert np.corrcoef(placed[:, 0], found.obsm["X_gp"][:, 0])[0, 1] > 0.95


@pytest.mark.parametrize("wrong", ["layer", "covariates", "mask_var"])
def test_a_wrong_name_is_refused(cells, wrong):
    with pytest.raises(InputError, match='"absent"'):
        annotate(cells, **{wrong: "absent"})
