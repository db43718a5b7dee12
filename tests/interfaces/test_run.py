"""The commands that need no service."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engplvm import EnsembleGPLVMClassifier, EnsembleGPLVMRegressor
from engplvm.tables import ReadOptions
from engplvm_api.cli.options import READ_HELP
from tests.interfaces.mixed import QUICK, patients
from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv

RUN = ("run", "train.csv", "--spec", "spec.json", "--workers", 1, "--out", "out")


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "train.csv").write_bytes(curve_csv().replace(b"left", b"=1+1"))
    (tmp_path / "new.csv").write_text("id;d;c;b;a\n007;0,07;2,25;0,14;1,5\n")
    (tmp_path / "spec.json").write_text(json.dumps(QUICK_ENSEMBLE))


def written():
    return {file.name for file in Path("out").iterdir()}


def test_run_writes_the_results_and_replaces_them_only_when_told(cli):
    code, output, _ = cli(*RUN, "--label", "side", "--predict", "new.csv")
    result = json.loads(Path("out/result.json").read_text())
    assert code == 0
    assert result["summary"] in output and 'Features: "a", "b", "c", "d"' in output
    assert written() == {
        "result.json",
        "model.engplvm",
        "embedding.csv",
        "rows.csv",
        "predictions.csv",
        "report.html",
    }
    embedding = pd.read_csv("out/embedding.csv", dtype={"id": str})
    assert embedding["id"].tolist() == [f"{row:03}" for row in range(40)]
    [row] = pd.read_csv("out/predictions.csv", dtype={"id": str}).to_dict("records")
    assert (row["id"], row["label"], row["value_a"]) == ("007", "right", 1.5)
    assert row["probability_=1+1"] < 0.5
    assert "provisional.json has the answer so far" in output
    assert cli("predict", "out", "new.csv")[1] == Path("out/predictions.csv").read_text()
    train = pd.read_csv("train.csv")
    assert EnsembleGPLVMClassifier.load("out/model.engplvm").score(train, train["side"]) > 0.9

    train[["c", "d", "a", "b"]].to_csv("shuffled.csv", header=False, index=False)
    code, _, notes = cli("predict", "out/model.engplvm", "shuffled.csv")
    assert (code, "by position" in notes, "do not fit" in notes) == (0, True, True)

    code, _, error = cli(*RUN)
    assert (code, "--overwrite" in error, len(written())) == (2, True, 6)
    Path("spec.json").write_text(json.dumps(QUICK_MCMC))
    code, output, _ = cli(*RUN, "--overwrite")
    assert (code, "R-hat" in output) == (0, True)
    assert written() == {"result.json", "model.engplvm", "draws.nc", "report.html"}
    assert EnsembleGPLVMClassifier.load("out/model.engplvm").score(train, train["side"]) > 0.8
    assert cli("complete", "out", "new.csv")[0] == 2


def test_a_mixed_table_from_flags_to_completed_tables(cli):
    frame, cost = patients()
    frame.assign(cost=cost, ward=["A", "B"] * 60).to_csv("train.csv")
    Path("spec.json").write_text(json.dumps(QUICK))
    flags = "--target", "cost", "--covariates", "ward", "--type", "pain=none,mild,severe"
    code, output, _ = cli(*RUN, *flags, "--repeats", 1)
    assert code == 0
    for shown in ('"pain" (ordinal)', '"visits" (count)', 'Covariates: "ward"', "RMSE"):
        assert shown in output
    assert "probability" not in output  # one dim and one kernel were tried

    train = pd.read_csv("train.csv", index_col="id")
    answers = pd.read_csv(io.StringIO(cli("predict", "out", "train.csv", "--no-fills")[1]))
    assert not answers.filter(regex="^(value|sd|low|high|level)_").size
    loaded = EnsembleGPLVMRegressor.load("out/model.engplvm")
    np.testing.assert_allclose(answers["prediction"], loaded.predict(train))

    stacked = pd.read_csv(io.StringIO(cli("complete", "out", "train.csv", "--count", 3)[1]))
    assert stacked.notna().all(axis=None) and stacked[".imp"].tolist() == sorted([1, 2, 3] * 120)
    assert set(stacked["site"]) == {"north", "east", "south"}
    assert (stacked.groupby(".id")["age"].nunique() > 1)[train.index].equals(train["age"].isna())


def test_a_model_that_cannot_be_used_is_named(cli):
    code, _, error = cli("predict", "absent.engplvm", "new.csv")
    assert (code, "no file absent.engplvm" in error) == (2, True)
    code, _, error = cli("predict", "train.csv", "new.csv")
    assert (code, "train.csv is not a saved" in error) == (2, True)


def test_the_help_lists_every_read_option():
    assert all(name in READ_HELP for name in ReadOptions.model_fields)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--label", "[red]sid"], '"[red]sid", which the table does not have'),
        (["--predict", "spec.json"], 'spec.json: The table lacks the columns "a", "b"'),
        (["--predict", "absent.csv"], "absent.csv: No such file"),
        (["--out", "new.csv/out"], "Cannot write to the folder new.csv/out"),
        (["--spec", "new.csv"], "new.csv is not JSON"),
        (["--seed", "-1"], "seed"),
        (["--type", "count"], "COLUMN=TYPE"),
        (["--read", "decimal=x"], "decimal: Input should be"),
        (["--read", "separator=;"], "No column of numbers"),
        (["--read", "decimal=,"], "--read decimal=VALUE"),
    ],
)
def test_bad_input_is_refused_before_training(cli, monkeypatch, arguments, message):
    monkeypatch.delattr("engplvm.jobs.run_here")
    code, _, error = cli(*RUN, *arguments)
    assert code == 2
    assert message in error


def test_an_input_is_never_overwritten(cli):
    kept = Path("new.csv").rename("predictions.csv").read_text()
    code, _, error = cli(*RUN, "--out", ".", "--predict", "predictions.csv", "--overwrite")
    assert (code, "would replace the input" in error) == (2, True)
    assert Path("predictions.csv").read_text() == kept


def test_columns_shows_names_as_text(cli):
    Path("odd.csv").write_text("[bold]a,b\x1b[2J\n1.5,x\n2.5,x\n")
    code, output, _ = cli("columns", "odd.csv")
    assert (code, "[bold]a" in output, "\x1b" in output) == (0, True, False)


def test_help_and_the_client_import_nothing_heavy():
    script = "import sys, engplvm_api.cli; from engplvm import Client; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"tensorflow", "ray", "sklearn", "pandas", "scipy", "fastapi"} & set(modules)
