import io

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from engplvm import EnsembleGPLVM, EnsembleGPLVMClassifier, InputError, estimators
from tests.service.harness import QUICK_ENSEMBLE, curve_csv

MINIMAL = {"dims": [1], "kernels": ["rbf"], "starts": 1, "iterations": 5, "inducing_points": 5}
FRAME = pd.read_csv(io.BytesIO(curve_csv(rows=60)), index_col="id")
X, Y = FRAME.drop(columns="side"), FRAME["side"]


@parametrize_with_checks(
    [EnsembleGPLVM(**MINIMAL), EnsembleGPLVMClassifier(**MINIMAL, classifier="gaussian")]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def embedder():
    return EnsembleGPLVM(**QUICK_ENSEMBLE | {"dims": range(1, 3)}).fit(X[:40])


def test_new_rows_are_embedded_decoded_and_scored(embedder):
    new = X[40:]
    error = embedder.inverse_transform(embedder.transform(new)) - new
    assert np.sqrt(np.mean(error**2)) < 0.2  # the columns' sd is about 1, and the noise 0.05
    off_the_curve = new.assign(b=new["b"] + 2)
    assert (embedder.score_samples(off_the_curve) < embedder.score_samples(new)).all()


def test_a_pipeline_classifies_new_rows():
    pipeline = make_pipeline(StandardScaler(), EnsembleGPLVMClassifier(**QUICK_ENSEMBLE))
    assert pipeline.fit(X[:40], Y[:40]).score(X[40:], Y[40:]) >= 0.85


def test_a_loaded_estimator_gives_the_same_answers(embedder, tmp_path):
    embedder.save(tmp_path / "embedder")
    loaded = EnsembleGPLVM.load(tmp_path / "embedder")
    np.testing.assert_array_equal(loaded.transform(X), embedder.transform(X))
    assert loaded.dims == [1, 2]
    with pytest.raises(ValueError, match="feature names"):
        loaded.transform(X[X.columns[::-1]])

    classifier = EnsembleGPLVMClassifier(**MINIMAL).fit(X.to_numpy(), np.where(Y == "left", 10, 9))
    classifier.save(tmp_path / "classifier")
    found = EnsembleGPLVMClassifier.load(tmp_path / "classifier").predict(X.to_numpy())
    np.testing.assert_array_equal(found, classifier.predict(X.to_numpy()), strict=True)


def test_a_file_that_cannot_be_loaded_says_why(embedder, tmp_path, monkeypatch):
    path = tmp_path / "saved"
    embedder.save(path)
    saved = path.read_bytes()
    with pytest.raises(InputError, match="holds an EnsembleGPLVM"):
        EnsembleGPLVMClassifier.load(path)
    monkeypatch.setattr(estimators, "FORMAT", 0)
    for content, cause in [(saved, "newer version"), (saved[:-9], "damaged"), (b"a,b", "not a")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            EnsembleGPLVM.load(path)
