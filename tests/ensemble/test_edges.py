"""Odd tables and odd specs. A search carries on past a failed task, so each failure is caught."""

import json

import numpy as np
import pandas as pd
import pytest

from engplvm import EnsembleGPLVM
from engplvm.errors import InputError
from engplvm.runtime import local, tasks
from tests.ensemble.searches import sheet

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHEET = sheet(2, rows=40, columns=6)
NOISE = np.random.default_rng(1).normal(size=(40, 5))
NARROW = np.c_[SHEET[:, :3], SHEET[:, 0], np.ones(40)]  # three of its columns are searched
WITH_GAPS = np.where(np.arange(40) % 5, SHEET[:, 0], np.nan)


def frame(values, **more):
    return pd.DataFrame(values).add_prefix("c").assign(**more)


@pytest.fixture
def fit(monkeypatch):
    def execute(task, data):
        result = tasks.execute(task, data)
        assert not isinstance(result, tasks.Failure), f"{task.label}: {result.message}"
        return result

    def fit(table, **fields):
        model = EnsembleGPLVM(iterations=20, kernels=["rbf", "linear"], **fields).fit(table)
        json.dumps(model.result_, allow_nan=False)
        assert np.isfinite(model.embedding_).all()
        assert np.isfinite(model.score_samples(table[:5])).all()
        return model

    monkeypatch.setattr(local, "execute", execute)
    return fit


@pytest.mark.parametrize(
    ("table", "dim"),
    [(SHEET[:5], 0), (np.c_[SHEET[:, 0], np.ones((40, 3))], 0), (SHEET[:, [0, 0]], 1)],
    ids=["five rows", "one column varies", "twin columns"],
)
def test_the_smallest_tables(fit, table, dim):
    assert fit(table).dim_ == dim


def test_columns_with_hardly_any_values_and_rare_levels(fit):
    one, two = np.full((2, 40), np.nan)
    one[0], two[:2] = 1.5, (1.5, 2.7)
    table = frame(SHEET, one=one, two=two, rare=["x"] * 38 + ["y", "z"])
    assert not fit(table, dims=[2]).impute(table).isna().any(axis=None)


@pytest.mark.parametrize("scaling", ["standard", "global", "none"])
def test_huge_and_tiny_units(fit, scaling):
    table = SHEET * [1e200, 1e-200, 1, 1, 1, 1]
    model = fit(table, dims=[2], scaling=scaling)
    misses = model.inverse_transform(model.embedding_)[:, :2] / [1e200, 1e-200] - SHEET[:, :2]
    assert np.sqrt(np.mean(misses[:, 0] ** 2)) < 0.5 * SHEET[:, 0].std()
    assert np.isfinite(misses).all()


def test_a_dim_above_the_searched_columns_is_compared_like_any_other(fit):
    assert fit(NARROW, dims=[2, 5]).dim_ == 2


def test_a_prior_is_obeyed_though_it_rules_out_as_many_dims_as_there_are_searched_columns(fit):
    assert fit(NARROW, dim_prior=dict.fromkeys(range(4), 0)).dim_ == 4
    with pytest.raises(InputError, match="dim_prior"):
        fit(SHEET[:5], dim_prior=dict.fromkeys(range(5), 0))


def test_covariates_that_are_constant_huge_or_have_gaps(fit):
    table = frame(SHEET, flat=1.0, huge=1e200 * NOISE[:, 0], holed=WITH_GAPS)
    model = fit(table, covariates=["flat", "huge", "holed"], dims=[2])
    tame = table.assign(huge=NOISE[:, 0])
    coding = fit(tame, covariates=["flat", "huge", "holed"], dims=[2]).model_.predictor.units.coding
    effects = model.model_.predictor.units.coding.covariates.effects
    np.testing.assert_allclose(effects, coding.covariates.effects, atol=1e-9)


def test_a_time_with_gaps_leads_the_first_axis_even_of_noise(fit):
    model = fit(frame(NOISE, day=WITH_GAPS), time="day")
    known = ~np.isnan(WITH_GAPS)
    assert model.dim_ == 0
    assert np.corrcoef(model.model_.embedding().pseudotime[known], WITH_GAPS[known])[0, 1] > 0.8
