"""The steps of the web page, in headless Chromium."""

import shutil

from playwright.sync_api import sync_playwright

from tests.web.browsing import downloaded, region
from tests.web.conftest import QUIET


def go_through(timed, service, job, folder):
    """For a finished job, and the folder of its tables. See `whole_jobs`."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(600_000)

        def wait_for(locator):
            locator.first.wait_for()
            page.evaluate("new Promise(requestAnimationFrame)")

        def choose(name):
            page.locator("input[type=file]").set_input_files(folder / f"{name}.csv")

        page.goto(f"{service.url}/#token={service.token}")
        wait_for(region(page, "Upload a table"))
        with timed("Read the table", "Page"):
            choose("table")
            wait_for(page.get_by_label("Role of y1", exact=True))
        with timed("Figures", "Page"):
            page.goto(f"{service.url}/#/jobs/{job}")
            wait_for(page.locator(".points"))
        with timed("Embedding", "Page"):
            downloaded(page, "Embedding CSV")
        answers = region(page, "Predict new rows").locator("tbody tr")
        with timed("Predict one row", "Page"):
            choose("one")
            wait_for(answers)
        with timed("Predict new rows", "Page"):
            choose("new")
            wait_for(answers.nth(1))
            downloaded(page, "Predictions CSV")
        with timed("Complete new rows", "Page"):
            downloaded(page, "Completed rows CSV")
