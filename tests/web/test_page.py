"""The page and the report in headless Chromium, against a real service."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv
from tests.web.browsing import (
    FORMULA,
    IMAGE,
    SCRIPT,
    awkward_csv,
    button,
    choose,
    downloaded,
    downloaded_rows,
    fits_the_screen,
    job_on_screen,
    open_folded,
    points,
    region,
)


@pytest.mark.usefixtures("visit")
def test_from_upload_to_plots_to_a_prediction(page, service):
    assert service.token not in page.url
    choose(page, awkward_csv(), f"{IMAGE}.csv")
    page.get_by_label("Role of side").select_option("label")
    open_folded(page, "Job options")
    page.locator("[name=dims]").fill("1, 2")
    page.locator("[name=starts]").fill("1")
    page.get_by_label("Iterations").fill("30")
    page.get_by_label("RBF").check()
    button(page, "Start the job").dblclick()
    job = job_on_screen(page, service)
    assert (QUICK_ENSEMBLE | {"label": "side"}).items() <= job["spec"].items()
    result = service.result(job["id"])
    jobs = service.get("/v1/jobs")["items"]
    assert [other["dataset_id"] for other in jobs].count(job["dataset_id"]) == 1

    expect(page.get_by_text(f"On {IMAGE}.csv")).to_be_visible()
    expect(region(page, "Answer")).to_contain_text(result["summary"])
    expect(points(page)).to_have_count(40)
    for name in ["Dimension", "ARD", "Member", "Cumulative"]:
        expect(page.locator(f'svg[aria-label^="{name}"]').first).to_be_visible()
    accuracy = result["classification"]["cross_validation"]["ensemble"]["accuracy"]
    expect(region(page, "Cross-validated scores")).to_contain_text(f"Ensemble{accuracy:.1%}")
    posterior = downloaded_rows(page, "Dimension posterior as CSV")
    exported = {row["dimension"]: float(row["probability"]) for row in posterior}
    assert exported == result["dimension_posterior"]

    new = awkward_csv(rows=8, seed=1)
    choose(page, new)
    answers = service.post(f"/v1/jobs/{job['id']}/predictions", content=new)["rows"]
    labels = region(page, "Predict new rows").locator("tbody td:nth-child(2)")
    expect(labels).to_have_text([row["label"] for row in answers])
    assert {row["label"] for row in downloaded_rows(page, "Predictions CSV")} == {SCRIPT, "'=1+1"}
    expect(page.locator("main script, main img")).to_have_count(0)


def test_the_embedding_draws_each_row_where_the_service_puts_it(page, visit, service, job):
    rows = service.get(f"/v1/jobs/{job}/embedding")["rows"]
    visit(f"jobs/{job}")
    expect(points(page)).to_have_count(40)
    places = points(page).evaluate_all("all => all.map(point => point.getCTM().e)")
    assert np.corrcoef(places, [row["latent"][0] for row in rows])[0, 1] > 0.9999

    points(page).nth(39).hover()
    expect(page.get_by_role("tooltip")).to_contain_text("=A039")
    page.get_by_label("Find a row").fill("=A007")
    expect(region(page, "Embedding").locator("circle")).to_have_count(1)
    page.get_by_label("Find a row").fill("")
    page.get_by_label("Show").select_option(label=FORMULA)
    expect(points(page)).to_have_count(awkward_csv().count(FORMULA.encode()))
    page.get_by_label("Uncertainty").uncheck()
    expect(region(page, "Embedding").locator("ellipse")).to_have_count(0)

    chart = region(page, "Embedding").get_by_role("img")
    whole = chart.text_content()
    chart.hover(position={"x": 300, "y": 100})
    page.mouse.down()
    chart.hover(position={"x": 400, "y": 200})
    page.mouse.up()
    expect(chart).not_to_have_text(whole)
    button(page, "Zoom out").click()
    expect(chart).to_have_text(whole)


def test_the_report_stands_alone_and_keeps_text_as_text(page, visit, service, job, tmp_path):
    visit(f"jobs/{job}")
    expect(points(page)).to_have_count(40)
    on_page = page.locator("main h2").all_text_contents()
    report = tmp_path / "report.html"
    report.write_text(downloaded(page, "Report"), "utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    expect(points(page)).to_have_count(40)
    assert requests == [report.as_uri()]
    expect(page.locator("main h2")).to_have_text(on_page[:-1])  # all but predicting
    expect(page.locator("main script, main img")).to_have_count(0)

    outliers = downloaded_rows(page, "Outliers as CSV")
    rows = service.get(f"/v1/jobs/{job}/rows")["rows"]
    assert outliers[0]["Id"] == "'" + max(rows, key=lambda row: row["outlier_score"])["id"]
    assert {row["Class"] for row in outliers} == {SCRIPT, "'=1+1"}
    drawing = ElementTree.fromstring(downloaded(page, "Embedding as SVG"))
    assert drawing.tag == "{http://www.w3.org/2000/svg}svg"
    assert {FORMULA, "Axis 1"} <= set(drawing.itertext())
    assert drawing.find(".//{*}script") is None


def test_nothing_overflows_a_phone(page, visit, service, job):
    long_name = "measurements_" * 12
    table = curve_csv().replace(b",a,", f",{long_name},".encode())
    dataset = service.post("/v1/datasets", content=table, params={"name": long_name})["id"]
    named = service.submit(dataset_id=dataset, name=long_name, **QUICK_ENSEMBLE)
    service.post(f"/v1/jobs/{named}/cancel")
    page.set_viewport_size({"width": 360, "height": 700})
    for screen, last in [
        (f"tables/{dataset}", "Choose the job"),
        ("jobs", "Tables"),
        (f"jobs/{job}", "Outliers"),
    ]:
        visit(screen)
        expect(region(page, last)).to_be_visible()
        assert fits_the_screen(page)


def test_a_token_can_be_typed_and_a_wrong_one_is_refused(page, service):
    policy = page.goto(service.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    page.get_by_label("Token", exact=True).fill("wrong €")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_have_text("The service refused that token.")
    page.get_by_label("Token", exact=True).fill(service.token)
    button(page, "Sign in").click()
    expect(region(page, "Upload a table")).to_be_visible()


@pytest.mark.usefixtures("visit")
def test_reading_options_and_roles_reach_a_job_that_is_then_cancelled_and_deleted(page, service):
    header, *lines = curve_csv(rows=200).decode().splitlines()
    lines[3] = "003,0.1,lost,0.3,0.4,left"
    choose(page, "\n".join([header, *lines]).encode(), "gaps.csv")
    expect(page.get_by_role("list", name="Problems")).to_contain_text('holds "lost"')
    button(page, "Start the job").click()
    expect(page.get_by_role("alert")).to_contain_text('holds "lost"')

    open_folded(page, "Reading options")
    page.locator("[name=missing]").fill("lost")
    button(page, "Read again").click()
    expect(page.get_by_role("list", name="Problems")).to_have_count(0)
    page.get_by_label("Role of d", exact=True).select_option("ignored")
    page.get_by_label("Role of id").select_option("feature")
    open_folded(page, "Job options")
    page.get_by_label("More fields").fill(json.dumps({"starts": 200}))
    button(page, "Start the job").click()
    job = job_on_screen(page, service)
    expect(page.get_by_role("progressbar")).to_be_visible()
    button(page, "Cancel the job").click()
    expect(page.get_by_text("This job was cancelled.")).to_be_visible()
    chosen = {name: job["spec"][name] for name in ("ignore", "include")}
    columns = service.get(f"/v1/datasets/{job['dataset_id']}", **chosen)["columns"]
    assert [one["name"] for one in columns if one["role"] != "feature"] == ["d"]

    page.get_by_role("link", name="Jobs").click()
    expect(region(page, "Tables").get_by_role("row", name="gaps.csv")).to_have_count(1)
    listed = region(page, "Jobs").get_by_role("row", name="gaps.csv")
    page.once("dialog", lambda dialog: dialog.accept())
    button(listed, "Delete").click()
    expect(listed).to_have_count(0)
    assert service.http.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_an_mcmc_job_shows_its_traces(page, visit, service):
    visit(f"tables/{service.upload(curve_csv())}")
    page.get_by_label("Role of side").select_option("label")
    page.get_by_label("Fully Bayesian").check()
    open_folded(page, "Job options")
    for name in ("chains", "warmup", "draws"):
        page.locator(f"[name={name}]").fill(str(QUICK_MCMC[name]))
    button(page, "Start the job").click()
    result = service.result(job_on_screen(page, service)["id"])
    held_out = region(page, "Held-out scores")
    expect(held_out).to_contain_text(f"{result['held_out']['log_loss']:.3f}")
    traces = region(page, "Traces").locator("polyline")
    expect(traces).to_have_count(QUICK_MCMC["chains"] * len(result["parameters"]))
    warnings = page.get_by_role("list", name="Warnings").get_by_role("listitem")
    expect(warnings).to_contain_text([one["message"].split('"')[0] for one in result["warnings"]])
    choose(page, b"a,b\n1,2\n")
    expect(page.get_by_role("alert")).to_contain_text('lacks the columns "c", "d"')
    choose(page, curve_csv(rows=3, seed=1))
    expect(region(page, "Predict new rows").locator("tbody tr")).to_have_count(3)
