"""Estimators that earlier versions saved still open, and still answer as they did."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import engplvm
from tests.interfaces.frozen_estimators import ARCHIVES, ESTIMATORS, answers_of


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_of_format_1(name, tmp_path):
    shutil.unpack_archive(ARCHIVES / "estimators_1.zip", tmp_path)
    estimator = getattr(engplvm, ESTIMATORS[name][0]).load(tmp_path / f"{name}.engplvm")
    rows = pd.read_csv(tmp_path / "new_rows.csv", float_precision="round_trip")
    now = answers_of(estimator, rows)

    for what, then in json.loads((tmp_path / f"{name}.json").read_text()).items():
        if what != "outlier_columns" and np.asarray(then).dtype == float:
            np.testing.assert_allclose(now[what], then, rtol=1e-5, atol=1e-6, err_msg=what)
        else:
            assert now[what] == then, what
