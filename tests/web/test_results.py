"""Every figure and export says the same true thing."""

import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from engplvm.jobs import open_model
from engplvm.report.views import views
from engplvm.runtime import records
from engplvm_api.web.report import render_report
from tests.service.frozen_store import ARCHIVES
from tests.service.harness import QUICK_ENSEMBLE
from tests.web.browsing import (
    button,
    choose,
    downloaded,
    downloaded_rows,
    open_folded,
    points,
    region,
)

ROWS, STRAY, EMPTY = 60, 11, 20
LONG_NAME = "How often in the last month have you felt that you could not cope with it all"
BATCHES = ["Monday", "Tuesday", "Wednesday"]
HEADER = f"id,температура,{LONG_NAME},c,d,twice d,site,batch,price,side"


def mixed_cells(seed=0):
    """One curve in columns of several types. Ids count down, so that none is its row's position."""
    random = np.random.default_rng(seed)
    t = random.uniform(-2, 2, ROWS)
    values = np.c_[t, np.sin(2 * t), t**2, np.cos(t)] + random.normal(0, 0.05, (ROWS, 4))
    values[STRAY] += [40, -40, 40, -40]
    values = np.c_[values.round(3), 2 * values[:, 3].round(3)]
    sites, prices = np.where(t > 0.5, "north", "south"), (10 + 3 * t).round(2).astype(str)
    cells = [
        [f"r{ROWS - row}", *map(str, values[row]), sites[row], BATCHES[row % 3], prices[row], side]
        for row, side in enumerate(np.where(t > 0, "right", "left"))
    ]
    cells[EMPTY][1:7] = [""] * 6
    return cells


def as_csv(cells):
    return "\n".join([HEADER, *map(",".join, cells)]).encode()


@pytest.fixture(scope="module")
def mixed_job(service):
    roles = {"label": "side", "target": "price", "ignore": ["batch"]}
    dataset = service.upload(as_csv(mixed_cells()))
    job = service.submit(dataset_id=dataset, **roles, **QUICK_ENSEMBLE | {"repeats": 1})
    service.result(job)
    return job


@pytest.fixture
def result(visit, page, service, mixed_job):
    visit(f"jobs/{mixed_job}")
    expect(points(page)).to_have_count(ROWS - 1)
    return service.result(mixed_job)


def numbers(rows, name):
    return np.array([row[name] for row in rows], float)


def test_each_figure_exports_the_numbers_that_it_draws(page, result):
    expect(page.locator("figure:not(:has(button:text-is('CSV')))")).to_have_count(0)
    exported = downloaded_rows(page, "Cumulative log likelihood as CSV")
    curves = page.locator('svg[aria-label^="Cumulative"] polyline')
    heights = curves.evaluate_all("all => all.flatMap(line => [...line.points].map(at => at.y))")
    assert np.corrcoef(heights, numbers(exported, list(exported[0])[-1]))[0, 1] < -0.9999

    profile = downloaded_rows(page, "Dimension profile as CSV")
    explained = [100 * point["explained"] for point in result["dimension_profile"]]
    np.testing.assert_allclose(numbers(profile, "Explained (%)"), explained)
    loadings = downloaded_rows(page, "Loadings as CSV")
    assert {row["Column"] for row in loadings} == set(result["loadings"])
    first_axis = [result["loadings"][row["Column"]][0] for row in loadings]
    np.testing.assert_allclose(numbers(loadings, "Axis 1"), first_axis, rtol=1e-4)
    drawing = ElementTree.fromstring(downloaded(page, "Loadings as SVG"))
    assert drawing.find("{*}title").text == "Loadings"
    assert LONG_NAME in "".join(drawing.itertext())
    relevance = downloaded_rows(page, "ARD relevance as CSV")
    assert [row["axis"] for row in relevance] == [
        f"Axis {axis + 1}" for axis in range(len(result["loadings"]["c"]))
    ]


def test_the_embedding_is_coloured_by_any_column_and_exported_as_shown(page, result):
    page.get_by_label("Colour").select_option(label="batch")
    expect(region(page, "Embedding").get_by_role("img")).to_contain_text("Tuesday")
    page.get_by_label("Show").select_option(label="left")
    left = [row for row in mixed_cells() if row[-1] == "left" and row[1]]
    exported = downloaded_rows(page, "Embedding as CSV")
    assert [(row["Id"], row["batch"]) for row in exported] == [(row[0], row[7]) for row in left]
    inks = points(page).evaluate_all("all => all.map(point => point.getAttribute('fill'))")
    assert len(set(zip(inks, (row[7] for row in left), strict=True))) == len(set(inks)) == 3

    page.get_by_label("Colour").select_option(label="c")
    expect(region(page, "Embedding").get_by_role("img")).to_contain_text("c:")
    coloured = numbers(downloaded_rows(page, "Embedding as CSV"), "c")
    assert coloured.tolist() == [float(row[3]) for row in left]


def test_a_column_that_no_menu_lists_is_typed_by_name(page, visit, mixed_job):
    def with_short_menus(route):
        drawn = route.fetch().json()
        route.fulfill(json=drawn | {"offered_columns": drawn["offered_columns"][-2:]})

    page.route("**/views?", with_short_menus)
    visit(f"jobs/{mixed_job}")
    by_name = region(page, "Embedding").get_by_label("Or a column by name")
    by_name.fill("bach")
    by_name.press("Enter")
    expect(page.get_by_role("alert")).to_have_text('The table has no column named "bach".')
    by_name.fill("batch")
    by_name.press("Enter")
    expect(region(page, "Embedding").get_by_role("img")).to_contain_text("Tuesday")


def test_rows_are_named_by_id_and_found_wherever_they_are(page, result):
    cells = mixed_cells()
    expect(page.get_by_role("list", name="Warnings")).to_contain_text(f'"{cells[STRAY][0]}"')
    embedding = region(page, "Embedding")
    expect(embedding).to_contain_text("1 row with no values is not drawn.")
    page.get_by_label("Find a row").fill(cells[EMPTY][0])
    expect(embedding.get_by_role("status")).to_contain_text("has no values")

    page.get_by_label("Show").select_option(label="left")
    chart = embedding.get_by_role("img")
    chart.hover(position={"x": 300, "y": 100})
    page.mouse.down()
    chart.hover(position={"x": 315, "y": 115})
    page.mouse.up()
    expect(button(page, "Zoom out")).to_be_visible()
    page.get_by_label("Find a row").fill(next(row[0] for row in cells if row[-1] == "right"))
    expect(embedding.locator("circle")).to_have_count(1)
    expect(button(page, "Zoom out")).to_be_hidden()


def test_a_row_outside_the_drawn_sample_is_asked_of_the_service(page, visit, service, mixed_job):
    def without_the_last_row(route):
        drawn = route.fetch().json()
        sample = drawn["embedding"]
        for name, values in sample.items():
            if name.startswith("latent"):
                sample[name] = [axis[:-1] for axis in values]
            elif isinstance(values, list):
                sample[name] = values[:-1]
        route.fulfill(json=drawn)

    page.route("**/views?", without_the_last_row)
    visit(f"jobs/{mixed_job}")
    expect(points(page)).to_have_count(ROWS - 2)
    last = service.get(f"/v1/jobs/{mixed_job}/embedding")["rows"][-1]
    embedding = region(page, "Embedding")
    page.get_by_label("Find a row").fill(last["id"])
    expect(embedding.get_by_role("status")).to_contain_text(f"{abs(last['latent'][0]):.2f}")
    expect(points(page)).to_have_count(ROWS - 1)
    expect(embedding.locator("circle")).to_have_count(1)
    page.get_by_label("Find a row").fill("nobody")
    expect(embedding.get_by_role("status")).to_have_text("No row has that id.")
    expect(points(page)).to_have_count(ROWS - 2)


def test_a_column_is_followed_along_an_axis(page, service, mixed_job, result):
    page.get_by_label("Follow a column").select_option("температура")
    with page.expect_download() as started:
        button(page, "температура along axis 1 as SVG").click()
    assert started.value.suggested_filename == "температура-along-axis-1.svg"
    course = downloaded_rows(page, "температура along axis 1 as CSV")
    rows = service.get(f"/v1/jobs/{mixed_job}/embedding")["rows"]
    middle = np.median([row["latent"] for row in rows if not row["empty"]], axis=0)
    latents = [[at, *middle[1:]] for at in numbers(course, "Axis 1")]
    decoded = service.post(f"/v1/jobs/{mixed_job}/decodings", json={"latents": latents})["rows"]
    for heading, field in [("температура", "values"), ("95% to", "values_high")]:
        expected = [row[field]["температура"] for row in decoded]
        np.testing.assert_allclose(numbers(course, heading), expected, atol=0.02)

    page.get_by_label("Follow a column").select_option("site")
    levels = downloaded_rows(page, "site along axis 1 as CSV")
    north, south = (
        numbers([row for row in levels if row["site"] == site], "Probability")
        for site in ("north", "south")
    )
    np.testing.assert_allclose(north + south, 1, atol=1e-3)


def test_types_scores_and_predictions_are_on_the_page_and_in_the_report(
    page, service, mixed_job, result, tmp_path
):
    new = mixed_cells(seed=1)[STRAY - 2 : STRAY + 1]
    new[0][3], new[1][6] = "", "east"
    choose(page, as_csv(new))
    answers = service.post(f"/v1/jobs/{mixed_job}/predictions", content=as_csv(new))
    expect(page.get_by_role("list", name="Notes on reading the new rows")).to_contain_text("east")
    assert len(downloaded_rows(page, "Completed tables CSV")) == 5 * ROWS
    completed = downloaded_rows(page, "Completed rows CSV")
    assert len({row["c"] for row in completed if row[".id"] == new[0][0]}) == 5
    with page.expect_download() as started:
        button(page, "Model").click()
    assert started.value.suggested_filename.endswith("-model.engplvm")

    report = tmp_path / "report.html"
    carried = downloaded(page, "Report").split('id="data">')[1].split("</script>")[0]
    drawn = json.loads(carried)["views"]
    report.write_text(render_report(drawn, answers["rows"], notes=answers["notes"]), "utf-8")
    for show in (lambda: None, lambda: page.goto(report.as_uri())):
        show()
        predicted = page.get_by_role("table", name="Predictions")
        expect(predicted.locator("th")).to_contain_text(["95% to", "Unfamiliar", "Outlier p"])
        expect(predicted.locator("tbody tr").last).to_contain_text("yes")
        open_folded(page, "Filled gaps")
        number, level = downloaded_rows(page, "Filled gaps as CSV")
        assert float(number["95% from"]) == answers["rows"][0]["values_low"]["c"]
        assert level["Value"] == answers["rows"][1]["values"]["site"]
        assert "north" in level["Likeliest levels"]

        errors = downloaded_rows(page, "Cross-validated error as CSV")
        scores = result["regression"]["cross_validation"].values()
        assert numbers(errors, "RMSE").tolist() == [model["rmse"] for model in scores]
        expect(page.get_by_role("img", name="Prediction against price")).to_be_visible()
        expect(region(page, "Cross-validated scores")).to_contain_text("Curved members have")
        expect(page.get_by_role("table", name="Derived columns")).to_contain_text("twice d")
        open_folded(page, "left out")
        [site] = [row for row in downloaded_rows(page, "Columns as CSV") if row["Column"] == "site"]
        assert site["Type"] == "binary" and site["Why that type"]
        page.get_by_label("Colour").select_option(label="batch")
        expect(region(page, "Embedding").get_by_role("img")).to_contain_text("Tuesday")


def test_a_time_and_a_covariate_are_chosen_and_one_dim_has_no_probability(page, visit, service):
    visit(f"tables/{service.upload(as_csv(mixed_cells()))}")
    for column, role in {"price": "time", "batch": "covariate", "side": "ignored"}.items():
        page.get_by_label(f"Role of {column}").select_option(role)
    open_folded(page, "Job options")
    page.get_by_label("More fields").fill(json.dumps(QUICK_ENSEMBLE | {"dims": [2], "repeats": 1}))
    button(page, "Start the job").click()
    expect(region(page, "Answer")).to_contain_text("CovariatesbatchTimeprice")
    expect(region(page, "Answer")).not_to_contain_text("%")
    expect(region(page, "Answer").get_by_role("figure")).to_have_count(0)
    drawn = downloaded_rows(page, "Pseudotime against price as CSV")
    rows = service.get(f"/v1/jobs/{page.url.rsplit('/', 1)[1]}/rows")["rows"]
    pseudotime = {row["id"]: row["pseudotime"] for row in rows}
    expected = [pseudotime[row["Id"]] for row in drawn]
    np.testing.assert_allclose(numbers(drawn, "Pseudotime"), expected, rtol=1e-4)


def test_results_of_format_1_are_still_drawn(page, tmp_path):
    strays = {"code": "stray_rows", "message": "They were left out of the fit: 2, 7."}
    for folder in zipfile.Path(ARCHIVES / "format_1.zip", "jobs/").iterdir():
        outcome, rows = (records.loads((folder / n).read_bytes()) for n in ("outcome", "rows"))
        result = json.loads((folder / "result.json").read_text()) | {"warnings": [strays]}
        drawn = views(open_model(outcome), result, rows["ids"], None, [])
        (report := tmp_path / f"{folder.name}.html").write_text(render_report(drawn), "utf-8")
        page.goto(report.as_uri())
        expect(region(page, "Answer")).to_contain_text(result["summary"])
        expect(region(page, "Answer")).to_contain_text('the fit. By id: "001", "006".')
        if outcome["kind"] == "ensemble":
            expect(page.get_by_role("img", name="Columns of axis 1")).to_be_visible()
            assert downloaded_rows(page, "ARD relevance as CSV")[0]["rank"] == "Rank 1"
        else:
            trace = downloaded_rows(page, f"Trace of {next(iter(result['parameters']))} as CSV")
            assert {row["Chain"] for row in trace} == {"1", "2"}
