"""The time that each step of the web page takes, in headless Chromium."""

import itertools
import shutil
import time

from playwright.sync_api import sync_playwright

from tests.web.conftest import QUIET

STEPS = ["Upload, to the columns", "Open the results", "Recolour", "Embedding CSV"]


def page_seconds(service, table, job):
    """Of each of the STEPS, for a table's file and a finished job on it."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.set_default_timeout(600_000)
        page.goto(f"{service.url}/#token={service.token}")
        times = [time.perf_counter()]

        def shown(locator):
            locator.first.wait_for()
            page.evaluate("new Promise(requestAnimationFrame)")
            times.append(time.perf_counter())

        page.locator("input[type=file]").set_input_files(table)
        shown(page.get_by_label("Role of y1", exact=True))
        page.goto(f"{service.url}/#/jobs/{job}")
        shown(page.locator(".points"))
        page.get_by_label("Colour").select_option(index=0)
        shown(page.locator(".points"))
        with page.expect_download() as download:
            page.get_by_role("button", name="Embedding CSV").click()
        download.value.path()
        times.append(time.perf_counter())
    return [later - earlier for earlier, later in itertools.pairwise(times)]
