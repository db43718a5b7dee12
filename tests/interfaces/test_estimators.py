import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from engplvm import (
    EnsembleGPLVM,
    EnsembleGPLVMClassifier,
    EnsembleGPLVMRegressor,
    InputError,
    ReadingNote,
    jobs,
)
from engplvm.runtime import records
from tests.interfaces.mixed import QUICK, patients
from tests.service.harness import QUICK_ENSEMBLE, curve_csv

MINIMAL = {"dims": [1], "kernels": ["rbf"], "starts": 1, "iterations": 5, "inducing_points": 5}
FRAME = pd.read_csv(io.BytesIO(curve_csv(rows=60)), index_col="id")
X, Y = FRAME.drop(columns="side"), FRAME["side"]


def run_once(spec, data, layout, *, outcomes={}, run=jobs.run_here, **options):  # noqa: B006
    """The checks fit the same few tables hundreds of times, in ten sparse formats among others."""
    key = spec.model_dump_json(), records.dumps([data, layout])
    if key not in outcomes:
        outcomes[key] = run(spec, data, layout, **options)
    return outcomes[key]


@pytest.mark.filterwarnings("ignore::engplvm.ReadingNote")
@parametrize_with_checks(
    [
        EnsembleGPLVM(**MINIMAL),
        EnsembleGPLVMClassifier(**MINIMAL, classifier="gaussian"),
        EnsembleGPLVMRegressor(**MINIMAL),
    ]
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    if "idempotent" not in str(check):
        monkeypatch.setattr(jobs, "run_here", run_once)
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


def test_a_file_that_cannot_be_loaded_says_why(embedder, tmp_path):
    path = tmp_path / "saved"
    embedder.save(path)
    for other in (EnsembleGPLVMClassifier, EnsembleGPLVMRegressor):
        with pytest.raises(InputError, match=r"holds an EnsembleGPLVM\."):
            other.load(path)
    path.write_bytes(b"a,b")
    with pytest.raises(InputError, match="not a saved"):
        EnsembleGPLVM.load(path)


def test_a_refused_fit_changes_nothing():
    classifier, renamed = EnsembleGPLVMClassifier(**MINIMAL), X.add_prefix("new_")
    with pytest.raises(InputError, match='"new_b"'):
        classifier.fit(renamed.assign(new_b=np.inf), Y)
    with pytest.raises(NotFittedError):
        classifier.predict(X)

    before = classifier.fit(X, Y).predict(X)
    with pytest.raises(InputError):
        classifier.fit(renamed, ["one class"] * len(X))
    assert classifier.feature_names_in_.tolist() == ["a", "b", "c", "d"]
    np.testing.assert_array_equal(classifier.predict(X), before)


def test_every_form_of_a_table_gives_the_same_answer():
    values = X.to_numpy(copy=True)
    values[::7, 1] = np.nan
    expected = EnsembleGPLVM(**MINIMAL).fit_transform(values)
    for form in [
        np.ma.masked_array(np.nan_to_num(values, nan=50), np.isnan(values)),
        pd.DataFrame(values, columns=[2010, 2020, 2030, 2040]).astype("Float64"),
        pd.DataFrame(values, columns=["id", 1, "class", "date"], index=X.index[::-1]),
        pl.DataFrame(values, nan_to_null=True),
        np.where(np.isnan(values), None, values).tolist(),
        sparse.csc_array(values),
    ]:
        np.testing.assert_allclose(
            EnsembleGPLVM(**MINIMAL).fit_transform(form), expected, atol=1e-6
        )


def test_columns_are_named_by_name_or_by_place():
    years = X.set_axis([2010, 2020, 2030, 2040], axis=1)
    model = EnsembleGPLVM(**MINIMAL, covariates=[2020]).fit(years)
    assert [kind.use for kind in model.model_.kinds].index("covariate") == 1
    with pytest.raises(InputError, match="order"):
        model.transform(years[years.columns[::-1]])
    by_place = EnsembleGPLVM(**MINIMAL, covariates=np.array([1])).fit(X.to_numpy())
    np.testing.assert_array_equal(by_place.embedding_, model.embedding_)


def test_rows_with_no_label_make_no_class():
    labels = [None if row % 4 == 0 else 7 if side == "left" else 10 for row, side in enumerate(Y)]
    classifier = EnsembleGPLVMClassifier(**QUICK).fit(X, labels)
    assert classifier.classes_.tolist() == [7, 10]
    assert classifier.result_["classification"]["training_rows"] == 45
    assert np.mean((classifier.predict(X[::4]) == 7) == (Y[::4] == "left")) > 0.85


@pytest.fixture(scope="module")
def regressor():
    return EnsembleGPLVMRegressor(**QUICK).fit(*patients())


def test_a_mixed_table_predicts_a_number_with_an_interval(regressor):
    assert regressor.column_types_ == {
        "age": "positive",
        "dose": "positive",
        "visits": "count",
        "smoker": "binary",
        "pain": "ordinal",
        "site": "categorical",
    }
    new, cost = patients(200, seed=1)
    assert regressor.score(new, cost) > 0.75
    assert 0.88 < cost.between(*regressor.predict_interval(new).T).mean() < 1
    assert regressor.answers_frame(new)["prediction"].corr(cost) > 0.9
    assert regressor.loadings_.loc[["age", "dose"], "latent_1"].prod() > 0.5
    assert all(panel.has_data() for panel in regressor.plot_along("site").axes)
    with pytest.warns(ReadingNote, match='"west"'):
        regressor.predict(new.assign(site="west"))
    with pytest.raises(InputError, match=r'"dose".*"high"'):
        regressor.predict(new.assign(dose="high"))


def test_filled_tables_keep_their_form_and_their_given_cells(regressor):
    new, _ = patients(40, seed=1, gaps=0.3)
    first, second = regressor.draw_completions(new, 2)
    for filled in (regressor.impute(new), first):
        assert filled.notna().all(axis=None) and (filled["dose"] > 0).all()
        pd.testing.assert_frame_equal(filled.mask(new.isna()), new)
    assert (first["age"] != second["age"]).equals(new["age"].isna())
    assert regressor.impute(pl.from_pandas(new))["site"].null_count() == 0


def test_the_best_member_is_a_gpflow_model_that_fits_its_data(embedder):
    member = embedder.to_gpflow()
    mean, _ = member.predict_f(member.X_data_mean)
    assert np.mean((mean - member.data) ** 2) < 0.1 * np.var(member.data)
    assert np.isfinite(member.elbo())


def test_the_answer_so_far_is_told_during_the_fit():
    told = []
    EnsembleGPLVM(**QUICK_ENSEMBLE).fit(X, monitor=told.append)
    assert told[0]["best"]["dim"] in (1, 2)
    assert len(told[0]["embedding"]["rows"]) == len(told[0]["embedding"]["latent"]) > 0
