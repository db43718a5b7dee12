import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.harness import PATIENCE, QUICK_ENSEMBLE
from tests.web.browsing import awkward_csv, region

# This list replaces Playwright's own, so it too names the features that would use the network.
UNWANTED_FEATURES = [
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying"),
    *("HttpsUpgrades", "OptimizationHints", "PreconnectToSearch"),
    *("DestroyProfileOnBrowserClose", "PaintHolding"),
    # The address bar's own pages would take a CPU second for each test.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
]
QUIET = [
    f"--disable-features={','.join(UNWANTED_FEATURES)}",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None:
        pytest.skip("The browser tests need chromium on PATH.")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails its test on a script error or a breach of the Content-Security-Policy."""
    faults = []

    def on_console(message):
        # Chromium also logs each 4xx, which some tests ask for.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error.stack))
        yield page
    assert faults == []


@pytest.fixture
def visit(page, service):
    page.goto(f"{service.url}/#token={service.token}")
    expect(region(page, "Upload a table")).to_be_visible()
    return lambda screen: page.goto(f"{service.url}/#/{screen}")


@pytest.fixture(scope="session")
def job(service):
    job = service.submit(dataset_id=service.upload(awkward_csv()), label="side", **QUICK_ENSEMBLE)
    service.result(job)
    return job
