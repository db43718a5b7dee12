"""One pass from upload to prediction in Firefox. Playwright cannot drive a stock build of it."""

import shutil

import pytest
from marionette_driver import By
from marionette_driver.marionette import Marionette

from tests.service.harness import PATIENCE, curve_csv, wait_until

# Marionette turns off updates and telemetry. With no name look-ups, nothing else can leave.
QUIET = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
}


@pytest.fixture
def firefox(tmp_path):
    program = next(filter(None, map(shutil.which, ["firefox-esr", "firefox"])), None)
    if program is None:
        pytest.skip("This test needs Firefox on PATH.")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    driver = Marionette(
        bin=program,
        port=0,
        headless=True,
        prefs=QUIET | saving,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
        startup_timeout=PATIENCE,
    )
    try:
        driver.start_session()
        driver.timeout.implicit = PATIENCE
        yield driver
    finally:
        driver.cleanup()


def test_from_upload_to_a_prediction(firefox, service, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def press(text):
        firefox.find_element(By.XPATH, f'//*[self::button or self::summary][.="{text}"]').click()

    def upload(within, content):
        (file := tmp_path / f"{within}.csv").write_bytes(content)
        find(f'[aria-label="{within}"] input[type=file]').send_keys(str(file))

    firefox.navigate(f"{service.url}/#token={service.token}")
    upload("Upload a table", curve_csv())
    find('[aria-label="Role of side"] [value=label]').click()
    press("Job options")
    for name, typed in {"dims": "2", "starts": "1", "repeats": "1", "iterations": "30"}.items():
        find(f"[name={name}]").send_keys(typed)
    find("[value=rbf]").click()
    firefox.refresh()
    press("Start the job")

    find('[aria-label="Embedding"] .points path')
    job = firefox.get_url().rsplit("/", 1)[1]
    assert find(".answer").text == service.result(job)["summary"]
    assert (
        len(firefox.find_elements(By.CSS_SELECTOR, '[aria-label="Embedding"] .points path')) == 40
    )
    find('[value="column:a"]').click()
    firefox.find_element(By.XPATH, '//*[local-name()="text"][.="a:"]')  # the legend's title

    new = curve_csv(rows=8, seed=1)
    upload("Predict new rows", new)
    labels = firefox.find_elements(By.CSS_SELECTOR, '[aria-label="Predictions"] td:nth-child(2)')
    answers = service.post(f"/v1/jobs/{job}/predictions", content=new)["rows"]
    assert [label.text for label in labels] == [row["label"] for row in answers]
    press("Predictions CSV")
    [saved] = wait_until(
        lambda: [f for f in tmp_path.glob("*-predictions.csv") if f.stat().st_size]
    )
    assert len(saved.read_text().splitlines()) == 1 + len(answers)
