"""Setting up a job: the user's choices and tables stay until they change them."""

import pytest
from playwright.sync_api import expect

from tests.service.harness import QUICK_ENSEMBLE, curve_csv
from tests.web.browsing import button, choose, job_on_screen, open_folded, region

pytestmark = pytest.mark.usefixtures("visit")


def menu(page, kind, column):
    return page.get_by_label(f"{kind} of {column}", exact=True)


def option(page, name):
    return page.locator(f"[name={name}]")


def table_on_screen(page, rows):
    expect(region(page, "Check the columns")).to_contain_text(f"{rows} rows")
    page.wait_for_url("**/#/tables/*")
    expect(page.locator(".waiting")).to_have_count(0)
    return page.url.rsplit("/", 1)[1]


def exists(service, dataset):
    return service.http.get(f"/v1/datasets/{dataset}").is_success


def start_and_cancel(page, service):
    button(page, "Start the job").click()
    job = job_on_screen(page, service)
    service.http.post(f"/v1/jobs/{job['id']}/cancel")
    return job


def test_choices_outlast_reading_again_a_reload_back_and_a_new_job(page, service):
    def expect_the_choices():
        expect(menu(page, "Role", "side")).to_have_value("label")
        expect(menu(page, "Role", "d")).to_have_value("ignored")
        expect(menu(page, "Type", "a")).to_have_value("continuous")
        expect(option(page, "dims")).to_have_value("1, 2")
        expect(page.get_by_label("RBF")).to_be_checked()
        expect(option(page, "more")).to_have_value('{"scaling":"global"}')

    choose(page, curve_csv())
    menu(page, "Role", "side").select_option("label")
    menu(page, "Role", "d").select_option("ignored")
    menu(page, "Type", "a").select_option("continuous")
    open_folded(page, "Job options")
    option(page, "dims").fill("1, 2")
    page.get_by_label("RBF").check()
    option(page, "more").fill('{"scaling":"global"}')
    open_folded(page, "Reading options")
    option(page, "last_row").fill("31")
    button(page, "Read again").click()
    table_on_screen(page, 30)
    expect_the_choices()
    page.reload()
    expect_the_choices()
    expect(option(page, "last_row")).to_have_value("31")

    first = start_and_cancel(page, service)
    chosen = {"label": "side", "ignore": ["d"], "column_types": {"a": "continuous"}}
    assert (chosen | {"scaling": "global"}).items() <= first["spec"].items()
    page.go_back()
    expect_the_choices()
    page.go_forward()
    page.get_by_role("link", name="New job on this table").click()
    expect_the_choices()
    second = start_and_cancel(page, service)
    assert second["id"] != first["id"] and second["spec"] == first["spec"]


def test_arrow_keys_in_one_menu_leave_the_other_columns_their_roles(page):
    choose(page, curve_csv())
    menu(page, "Role", "side").select_option("label")
    menu(page, "Role", "a").focus()
    passed = set()
    for key in ["ArrowDown"] * 7 + ["ArrowUp"] * 7:
        page.keyboard.press(key)
        passed.add(menu(page, "Role", "a").input_value())
    assert {"label", "id"} <= passed
    expect(region(page, "Check the columns")).to_contain_text("Label: side. Id: id.")

    menu(page, "Role", "a").select_option("label")
    menu(page, "Role", "b").select_option("ignored")
    menu(page, "Role", "a").select_option("feature")
    expect(region(page, "Check the columns")).to_contain_text("Label: none.")


def test_a_table_is_replaced_only_by_a_good_reading_of_its_own_file(page, service):
    choose(page, curve_csv(40))
    first = table_on_screen(page, 40)
    choose(page, curve_csv(30))  # of the same name
    second = table_on_screen(page, 30)
    open_folded(page, "Reading options")
    option(page, "header_row").fill("900")
    button(page, "Read again").click()
    expect(page.get_by_role("alert")).to_contain_text('"Header row"')
    assert table_on_screen(page, 30) == second
    assert exists(service, first) and exists(service, second)

    option(page, "header_row").fill("")
    option(page, "last_row").fill("21")
    button(page, "Read again").click()
    assert exists(service, table_on_screen(page, 20)) and exists(service, first)
    assert not exists(service, second)


def test_a_mended_file_is_read_afresh_and_its_cells_are_shown(page):
    open_folded(page, "Reading options")
    option(page, "header_row").fill("2")
    choose(page, b"made on Monday\n" + curve_csv(40))
    table_on_screen(page, 40)
    choose(page, curve_csv(30))
    table_on_screen(page, 30)
    expect(page.get_by_text("options were cleared: Header row")).to_be_visible()
    header, first, *_ = curve_csv(30).decode().splitlines()
    preview = page.get_by_role("table", name="First rows")
    expect(preview.locator("th")).to_have_text(["Row in the file", *header.split(",")])
    expect(preview.locator("tbody tr").first.locator("td")).to_have_text(["2", *first.split(",")])


def test_messages_name_the_controls_of_the_page(page):
    header, *lines = curve_csv().decode().splitlines()
    lines = [f"{row // 2}{line[3:]}" for row, line in enumerate(lines)]
    lines[3] = "1,0.1,missing value,0.3,0.4,left"
    choose(page, "\n".join([header.replace(",b,", ",dims,"), *lines]).encode())
    problems = page.get_by_role("list", name="Problems")
    expect(problems).to_contain_text('Column "dims"')
    expect(problems).to_contain_text('the option "Missing values"')
    expect(problems).to_contain_text('the role "ignored"')
    expect(page.get_by_role("row").filter(has=menu(page, "Role", "id"))).to_contain_text(
        'the role "id"'
    )
    open_folded(page, "Job options")
    option(page, "starts").fill("5000")
    button(page, "Start the job").click()
    expect(page.get_by_role("alert")).to_have_text(
        "Starts: Input should be less than or equal to 200."
    )


def test_a_request_whose_reply_was_lost_is_not_carried_out_twice(page, service):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    before = {path: service.get(f"/v1/{path}")["total"] for path in ("datasets", "jobs")}
    page.route("**/v1/datasets?name=*", lose_the_reply, times=1)
    choose(page, curve_csv())
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    open_folded(page, "Reading options")
    button(page, "Read again").click()
    table_on_screen(page, 40)
    open_folded(page, "Job options")
    option(page, "iterations").fill(str(QUICK_ENSEMBLE["iterations"]))
    option(page, "dims").fill("1")
    page.route("**/v1/jobs?", lose_the_reply, times=1)
    button(page, "Start the job").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.reload()
    start_and_cancel(page, service)
    assert all(service.get(f"/v1/{path}")["total"] == total + 1 for path, total in before.items())


def test_a_type_is_shown_with_its_reason_and_levels_are_put_in_order(page, service):
    header, *lines = curve_csv().decode().splitlines()
    ripeness = ["green", "turning", "red"] * 20
    choose(
        page,
        "\n".join([f"{header},fruit", *map(",".join, zip(lines, ripeness, strict=False))]).encode(),
    )
    fruit = service.get(f"/v1/datasets/{table_on_screen(page, 40)}")["columns"][-1]
    listed = page.get_by_role("row").filter(has=menu(page, "Type", "fruit"))
    expect(listed).to_contain_text("categorical (automatic)")
    expect(listed).to_contain_text(fruit["type_reason"])
    menu(page, "Type", "fruit").select_option("ordinal")
    page.get_by_label("Levels of fruit").fill("green | turning|red")
    menu(page, "Role", "d").select_option("target")
    spec = start_and_cancel(page, service)["spec"]
    assert (spec["column_types"], spec["target"]) == ({"fruit": ripeness[:3]}, "d")
