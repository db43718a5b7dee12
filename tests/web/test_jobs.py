"""Growing, resuming, naming, comparing and deleting jobs."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from engplvm import Client
from engplvm_api import cli
from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv, wait_until
from tests.web.browsing import button, downloaded_rows, job_on_screen, open_folded, region


def followed_by(page, service, name):
    address = page.url
    button(page, name).click()
    expect(page).not_to_have_url(address)
    return job_on_screen(page, service)


def test_a_job_is_resumed_grown_renamed_listed_and_compared(page, visit, service):
    spec = QUICK_ENSEMBLE | {"ignore": ["d", "side"], "seed": 3, "repeats": 1, "time_limit": 900}
    stopped = service.submit(dataset_id=service.upload(curve_csv()), **spec)
    service.post(f"/v1/jobs/{stopped}/cancel")
    visit(f"jobs/{stopped}")
    resumed = followed_by(page, service, "Resume")
    assert (resumed["parent_id"], resumed["spec"]["time_limit"]) == (stopped, None)

    page.once("dialog", lambda dialog: dialog.accept("Без столбца d"))
    button(page, "Rename").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Без столбца d")
    grown = followed_by(page, service, "Grow")
    result = service.result(grown["id"])
    assert grown["spec"]["repeats"] == 2 and service.job(grown["id"])["reused_tasks"] > 0

    page.get_by_role("link", name="Jobs").click()
    listed = page.get_by_role("row").filter(has=page.get_by_label(f"Compare {grown['name']}"))
    expect(listed.locator("[data-heading=Answer]")).to_contain_text(f"dim {result['best']['dim']}")
    expect(listed.locator("[data-heading=Seed]")).to_have_text("3")
    expect(listed.locator("[data-heading=Extends]")).to_have_text("Без столбца d")
    page.get_by_label("Compare Без столбца d").check()
    listed.get_by_role("checkbox").check()
    button(page, "Compare two jobs").click()
    expect(region(page, "Answers")).to_contain_text(result["summary"])
    expect(region(page, "Embeddings").locator(".points")).to_have_count(2)
    differences = region(page, "Differences in the specs").locator("tbody td")
    expect(differences).to_have_text(["repeats", "1", "2"])
    compared = downloaded_rows(page, "Dimension posteriors as CSV")
    of_grown = {r["Dim"]: float(r["Probability"]) for r in compared if r["Job"] == grown["name"]}
    assert of_grown == result["dimension_posterior"]


def test_a_job_is_rerun_or_given_another_dim(page, visit, service, job):
    spec = service.job(job)["spec"]
    visit(f"jobs/{job}")
    rerun = followed_by(page, service, "Rerun with a new seed")
    service.http.post(f"/v1/jobs/{rerun['id']}/cancel")
    assert rerun["spec"] == spec | {"seed": 1}

    visit(f"jobs/{job}")
    open_folded(page, "Grow in other ways")
    page.locator("[name=dims]").fill("3")
    wider = followed_by(page, service, "Start the larger job")
    service.http.post(f"/v1/jobs/{wider['id']}/cancel")
    assert wider["spec"] == spec | {"dims": [1, 2, 3], "extends": job}


def test_a_stopped_mcmc_job_is_run_in_full(page, visit, service):
    dataset = service.upload(curve_csv())
    with service.actors_frozen():
        stopped = service.submit(dataset_id=dataset, seed=4, time_limit=900, **QUICK_MCMC)
        service.post(f"/v1/jobs/{stopped}/cancel")
    visit(f"jobs/{stopped}")
    full = followed_by(page, service, "Run in full")
    assert full["spec"] == service.job(stopped)["spec"] | {"time_limit": None}
    expect(region(page, "Traces")).to_be_visible()
    expect(button(page, "Run in full")).to_have_count(0)


def test_a_job_with_no_repeats_is_grown_by_starts(page, visit, service):
    spec = QUICK_ENSEMBLE | {"dims": [2], "ignore": ["side"]}
    job = service.submit(dataset_id=service.upload(curve_csv()), **spec)
    visit(f"jobs/{job}")
    grown = followed_by(page, service, "Grow")
    assert (grown["parent_id"], grown["spec"]["starts"]) == (job, 2)
    assert len(service.result(grown["id"])["members"]) > len(service.result(job)["members"])
    assert service.job(grown["id"])["reused_tasks"] > 0


def test_every_interface_to_the_service_shows_the_answer_so_far(page, visit, service):
    class Told(Exception):
        pass

    def tell(provisional):
        raise Told(provisional)

    def status(*flags):
        words = ["status", job, "--url", service.url, "--data-dir", str(service.data_dir), *flags]
        return CliRunner().invoke(cli.app, words, catch_exceptions=False).output

    job = service.submit(dataset_id=service.upload(curve_csv()), starts=100)
    wait_until(lambda: "embedding" in (service.job(job)["provisional"] or {}), "an embedding")
    with service.actors_frozen():
        visit(f"jobs/{job}")
        expect(button(page, "Provisional embedding as CSV")).to_be_visible()
        so_far = service.job(job)["provisional"]
        assert sum(so_far["dimension_posterior"].values()) == pytest.approx(1)
        with pytest.raises(Told) as told:
            Client(service.url, service.token).job(job).wait(monitor=tell)
        assert told.value.args[0] == json.loads(status("--json"))["provisional"] == so_far
        assert f"The dim is {so_far['best']['dim']} so far" in status()
        visit("jobs")
        visit(f"jobs/{job}")
        expect(region(page, "Progress")).to_contain_text(f"best dim is {so_far['best']['dim']}")
        drawn = downloaded_rows(page, "Provisional embedding as CSV")
        first_axis = np.array(so_far["embedding"]["latent"])[:, 0]
        assert [float(row["Axis 1"]) for row in drawn] == first_axis.tolist()
        service.post(f"/v1/jobs/{job}/cancel")


def test_a_refusal_to_delete_is_in_view_and_names_the_job(page, visit, service):
    dataset = service.post("/v1/datasets", content=curve_csv(), params={"name": "used.csv"})["id"]
    user = service.submit(dataset_id=dataset, name="Its user", **QUICK_ENSEMBLE)
    service.post(f"/v1/jobs/{user}/cancel")
    for _ in range(8):
        service.upload(curve_csv(5))
    page.set_viewport_size({"width": 360, "height": 500})
    visit("jobs")
    page.once("dialog", lambda dialog: dialog.accept())
    listed = region(page, "Tables").get_by_role("row", name="used.csv")
    button(listed, "Delete").click()
    expect(listed.get_by_role("alert")).to_contain_text("Its user")
    expect(listed.get_by_role("alert")).to_be_in_viewport()


def test_a_running_job_shows_what_is_known_so_far(page, visit, service, job):
    """The status is given, since a real job passes through these too quickly to be caught."""
    status = service.job(job) | {"state": "running", "progress": {"done": 3, "total": 104}}
    page.route(f"**/v1/jobs/{job}?", lambda route: route.fulfill(json=status))
    visit(f"jobs/{job}")
    expect(region(page, "Progress")).to_contain_text("3 of about 104 tasks done.")
    expect(region(page, "Progress")).not_to_contain_text("left")

    embedding = {"rows": [4, 0, 9], "latent": [[0.5, 1], [-1, 2], [0, 3]]}
    provisional = {"best": {"dim": 2}, "dimension_posterior": {"2": 1}, "embedding": embedding}
    status |= {"seconds_left": 200, "provisional": provisional}
    expect(region(page, "Progress")).to_contain_text("About 3 min left.")
    expect(region(page, "Progress")).to_contain_text("the best dim is 2")
    first, *_ = downloaded_rows(page, "Provisional embedding as CSV")
    assert first == {"Row number": "5", "Axis 1": "0.5", "Axis 2": "1"}
    expect(region(page, "Progress").get_by_role("figure")).to_have_count(1)

    status |= {"state": "succeeded", "partial": True}
    expect(page.locator(".badge")).to_have_text("partial")
    expect(button(page, "Resume")).to_be_visible()
