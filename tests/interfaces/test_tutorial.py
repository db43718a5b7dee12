"""The docs' examples run, and what they claim holds."""

import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name):
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", (DOCS / name).read_text(), re.DOTALL)), names)
    return names


def test_the_wine_tutorial(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENGPLVM_URL", service.url)
    monkeypatch.setenv("ENGPLVM_TOKEN", service.token)
    names = run_page("tutorial.md")
    new, oddest = names["new"], names["oddest"]
    assert names["low"] < new["flavanoids"].iloc[0] < names["high"]
    assert oddest == new.index[1]
    assert names["answers"].loc[oddest, "outlier_columns"].startswith("alcohol")
    assert names["covered"] >= 0.85
    assert names["accuracy"] >= 0.9
    assert len(list(tmp_path.glob("*.svg"))) == 3


def test_the_single_cell_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pd.option_context("future.infer_string", False):  # so that the page's setting is undone
        names = run_page("single-cell.md")
    age, adata = names["age"], anndata.read_h5ad("cells.h5ad")
    embedding = adata.obsm["X_engplvm"]
    assert abs(np.corrcoef(embedding[:, 0], age)[0, 1]) > 0.9
    assert cross_val_score(KNeighborsClassifier(), embedding, names["batch"]).mean() < 0.7
    assert adata.uns["engplvm"]["dim"] == embedding.shape[1]
    assert adata.varm["engplvm_loadings"].shape == (40, embedding.shape[1])
    undated = adata.obs["day"].isna()
    assert np.sqrt(np.mean((adata.obs["timed_pseudotime"] - age)[undated] ** 2)) < 0.5
