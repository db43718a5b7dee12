"""Thinning, on answers that are given: fitting tables of these sizes would take minutes."""

import json
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from engplvm.data import ColumnKind, RowAnswers
from engplvm.report.views import TRACED_PARAMETERS, views
from engplvm.tables import read_table
from engplvm_api.web.report import SHOWN_PREDICTIONS, render_report
from tests.web.browsing import downloaded_rows, region

ROWS, COLUMNS = 100_000, 10_000
LONE_ROW, ODD_ROW = 12_345, 54_321


@pytest.fixture(scope="module")
def large_job():
    random = np.random.default_rng(0)
    labels = np.where(np.arange(ROWS) == LONE_ROW, 2, random.integers(-1, 2, ROWS))
    answers = RowAnswers(
        latent=np.c_[np.arange(ROWS), random.normal(size=ROWS)],
        latent_sd=np.full((ROWS, 2), 0.1),
        outlier_score=np.where(np.arange(ROWS) == ODD_ROW, 9, random.uniform(size=ROWS)),
        outlier_columns=[[]] * ROWS,
    )
    cell = {"kernel": "rbf", "dim": 2}
    member = cell | {"member": 0, "start": "pca", "weight": 1, "rows": np.arange(ROWS)[::-1]}
    model = SimpleNamespace(
        columns=[f"x{column}" for column in range(COLUMNS)],
        kinds=[ColumnKind()] * COLUMNS,
        training_answers=lambda fills: answers,
        projections=lambda: [member | {"latent": answers.latent[::-1]}],
    )
    roles = dict.fromkeys(model.columns, "feature") | {"remark": "ignored"}
    columns = [{"name": name, "role": role} for name, role in roles.items()]
    result = {"summary": "Two.", "shape": "curved", "best": cell, "dimension_posterior": {"2": 1}}
    result |= {name: [] for name in ("warnings", "axes", "cells", "members")}
    result["layout"] = {"notes": [], "columns": columns}
    ids = [f"row {row}" for row in range(ROWS)]
    return model, result, ids, labels, ["a", "b", "c\x00"]


@pytest.fixture(scope="module")
def large(large_job):
    return views(*large_job), large_job[3]


def test_thinning_keeps_rare_classes_outliers_and_columns_left_out(large):
    drawn, _ = large
    assert len(json.dumps(drawn, allow_nan=False)) < 500_000
    assert {LONE_ROW, ODD_ROW} <= set(drawn["embedding"]["rows"])
    assert drawn["outliers"]["count"] == 1
    assert drawn["outliers"]["rows"][0]["id"] == f"row {ODD_ROW}"
    assert drawn["reading"]["columns"][0]["name"] == "remark"


def test_thinned_rows_keep_their_own_ids_labels_and_latents(large):
    drawn, labels = large
    embedding, [projection] = drawn["embedding"], drawn["projections"]
    assert embedding["ids"] == [f"row {row}" for row in embedding["rows"]]
    for view in (embedding, projection):
        assert view["latent"][0] == view["rows"]
        assert view["labels"] == labels[view["rows"]].tolist()


def test_a_large_report_says_what_it_leaves_out(large, page, tmp_path):
    predictions = [{"id": "new", "values": {"x0": 1.0}}] * (SHOWN_PREDICTIONS + 1)
    report = tmp_path / "report.html"
    report.write_text(render_report(large[0], predictions, predictions_total=5000), "utf-8")
    page.goto(report.as_uri())
    expect(page.get_by_text("of 100,000 rows are drawn")).to_be_visible()
    expect(page.get_by_text("The first 1,000 of 5,000 rows.")).to_be_visible()
    with page.expect_download() as started:
        page.get_by_label("Embedding as SVG").click()
    assert {"c ", "(no label)"} <= set(ElementTree.parse(started.value.path()).getroot().itertext())


def test_a_large_report_finds_a_row_that_it_does_not_draw(large_job, page, tmp_path):
    model, result, *rows = large_job
    table = read_table(b"remark\n" + b"fine\npoor\n" * (ROWS // 2))
    layout = {"notes": [], "columns": [{"name": "remark", "role": "ignored"}]}
    drawn = views(model, result | {"layout": layout}, *rows, table)
    undrawn = next(row for row in range(ROWS) if row not in drawn["embedding"]["rows"])
    (report := tmp_path / "report.html").write_text(render_report(drawn), "utf-8")
    page.goto(report.as_uri())
    page.get_by_label("Find a row").fill(f"row {undrawn}")
    expect(region(page, "Embedding").get_by_role("status")).to_contain_text(f"1: {undrawn}.00")
    expect(region(page, "Embedding").locator("circle")).to_have_count(1)
    page.get_by_label("Find a row").fill("row x")
    expect(page.get_by_text("No row has that id.")).to_be_visible()


def test_the_loadings_of_a_spectrum_are_a_curve(large_job, page, tmp_path):
    model, result, *rows = large_job
    loadings = {f"{400 + step} nm": [np.sin(step / 300), step / 3000] for step in range(3000)}
    drawn = views(model, result | {"loadings": loadings}, *rows)
    (report := tmp_path / "report.html").write_text(render_report(drawn), "utf-8")
    page.goto(report.as_uri())
    expect(page.get_by_role("img", name="Loadings").locator("polyline")).to_have_count(2)
    expect(page.get_by_text("Only 1,000 of 3,000 are drawn")).to_be_visible()
    *_, (axis, position, loading) = (
        row.values() for row in downloaded_rows(page, "Loadings as CSV")
    )
    assert (axis, float(loading)) == ("Axis 2", pytest.approx(loadings[f"{position} nm"][1]))


def test_the_traces_of_the_worst_parameters_are_kept():
    r_hats = {f"p{index}": 1 + index / 1000 for index in range(100)} | {"stuck": None}
    model = SimpleNamespace(columns=[], traces=lambda: {name: [[0.0, 1.0]] for name in r_hats})
    result = {"parameters": {name: {"r_hat": r_hat} for name, r_hat in r_hats.items()}}
    traced = [trace["parameter"] for trace in views(model, result, [], None, [])["traces"]]
    assert traced == list(r_hats)[-TRACED_PARAMETERS:]
