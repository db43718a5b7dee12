"""What the browser tests do again and again."""

import csv
import io

from tests.service.harness import curve_csv

SCRIPT = "</script><script>alert(1)</script>"
FORMULA = "=1+1"
IMAGE = "<img src=x onerror=alert(1)>"


def awkward_csv(rows=40, seed=0):
    """The curve, with markup and formulas for its classes, its ids and a column's name."""
    text = curve_csv(rows, seed).decode().replace("left", SCRIPT).replace("right", FORMULA)
    header, *lines = text.splitlines()
    return "\n".join(
        [header.replace(",a,", f",{IMAGE},"), *(f"=A{line}" for line in lines)]
    ).encode()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, content, name="table.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def downloaded(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value.path().read_text("utf-8")


def downloaded_rows(page, name):
    return list(csv.DictReader(io.StringIO(downloaded(page, name))))


def points(page):
    return region(page, "Embedding").locator(".points path")


def job_on_screen(page, service):
    page.wait_for_url("**/#/jobs/*")
    return service.job(page.url.rsplit("/", 1)[1])


def open_folded(page, title):
    page.locator("details:not([open]) > summary", has_text=title).click()


def fits_the_screen(page):
    """Nothing scrolls sideways but the tables that hold no controls."""
    return page.locator("html").evaluate(
        """root => root.scrollWidth <= root.clientWidth
            && [...root.querySelectorAll("button, select")]
                .every(control => control.getBoundingClientRect().right <= root.clientWidth)"""
    )
