import re

import pytest
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.photos import face, pattern
from tests.support.wording import API_WORDS


@pytest.fixture
def patterns(client):
    return Gallery.of_patterns(client, people=6)


def version(tab, number):
    return tab.page.get_by_role("row").filter(
        has=tab.page.get_by_text(f"Version {number}", exact=True)
    )


def test_versions_are_trained_compared_and_activated(tab, patterns):
    tab.open(patterns.name, "models")
    tab.click("Train")
    expect(version(tab, 1)).to_contain_text("Active")

    tab.page.get_by_label("Method").select_option("eigenfaces")
    tab.page.get_by_text("Parameters").click()
    tab.fill("Keep", "0.5")
    tab.page.get_by_label("Metric").select_option("l2")
    tab.click("Train")
    expect(version(tab, 2)).to_contain_text("Active")
    assert patterns.get("models", 2)["params"] == {"keep": 0.5, "drop_first": 0, "metric": "l2"}

    tab.click("Compare accuracy")
    rates = tab.page.locator("[data-heading=Rank-one]")
    expect(rates).to_have_text([re.compile(r"^\d+\.\d%")] * 3)
    tab.page.reload()
    expect(rates).to_have_text([re.compile(r"^\d+\.\d%")] * 3)
    assert patterns.get("jobs", kind="evaluate")["total"] == 0

    tab.click("Activate")
    expect(version(tab, 1)).to_contain_text("Active")
    assert patterns.get()["active_model"] == 1
    expect(rates).to_have_text([re.compile(r"^\d+\.\d%")] * 3)

    # As many photos as before, but not the same ones.
    (wrong,) = patterns.add("p0", pattern(1, 5))
    patterns.delete("images", wrong["id"])
    tab.page.reload()
    tab.sees("The gallery has changed since the last comparison")
    expect(rates).to_have_text(["–"] * 3)


def test_a_pixel_model_shows_its_basis_faces(tab, patterns):
    patterns.train("ifface")
    tab.open(patterns.name, "models")
    tab.click("Basis faces")
    expect(tab.page.get_by_alt_text("The basis faces of version 1")).to_be_visible()


def test_refits_stay_with_their_version_which_can_be_left_and_deleted(tab, patterns):
    patterns.train("eigenfaces")
    patterns.train("ifface")
    for person in (6, 7):
        patterns.add(f"p{person}", pattern(person))
        patterns.settled()
    tab.open(patterns.name, "models")
    expect(tab.page.locator("tbody strong")).to_have_text(["Version 2", "Version 1", "Untrained"])
    expect(version(tab, 2)).to_contain_text("Refitted 2 times; now version 4")

    tab.click("Activate")
    expect(version(tab, 1)).to_contain_text("Refitted once; now version 5")
    expect(version(tab, 1)).to_contain_text("Active")
    expect(tab.page.locator(".toast")).to_contain_text("refit")

    tab.click("Go back to this")
    expect(tab.page.get_by_role("row", name="Untrained")).to_contain_text("Active")
    assert patterns.get()["active_model"] is None

    tab.click("Delete version 2")
    tab.click("Delete")
    tab.sees("1 erased version")
    models = patterns.get("models")["items"]
    assert [each["version"] for each in models if not each["erased"]] == [1, 5]
    assert [each["refit_of"] for each in models] == [None, None, 2, 2, 1]


def test_a_versions_refits_are_deleted_even_if_the_disk_is_not_cleared_at_once(tab, patterns):
    patterns.train("eigenfaces")
    patterns.add("p6", pattern(6))
    patterns.settled()

    def delete_but_warn(route):
        route.fetch()
        route.fulfill(status=503, json={"code": "erasure_pending", "detail": "Still on disk."})

    tab.expect_refusals(503)
    tab.open(patterns.name, "models")
    tab.page.route("**/models/*", delete_but_warn)
    tab.click("Delete version 1")
    tab.click("Delete")
    tab.heading("Deleted, but still on disk")
    assert [each["erased"] for each in patterns.get("models")["items"]] == [True, True]


def test_a_training_that_fails_says_why(tab, client):
    gallery = Gallery.of_patterns(client, people=1)
    reason = gallery.request("POST", "train", json={"method": "fisherfaces"}).json()["detail"]
    tab.expect_refusals(422)
    tab.open(gallery.name, "models")
    tab.page.get_by_label("Method").select_option("fisherfaces")
    tab.click("Train")
    expect(tab.page.get_by_role("alert")).to_contain_text(reason)
    tab.go("People")
    tab.go("Models")
    expect(tab.page.get_by_role("alert")).to_contain_text(reason)


def test_the_training_form_its_errors_and_the_versions_have_no_word_of_the_api(tab, patterns):
    patterns.train("ifface")
    tab.open(patterns.name, "models")
    tab.page.get_by_text("Parameters").click()
    main, method = tab.page.get_by_role("main"), tab.page.get_by_label("Method")
    for each in ok(patterns.client.get("/v1/methods"))["items"]:
        method.select_option(each["method"])
        assert API_WORDS.findall(main.inner_text()) == []
    method.select_option("eigenfaces")
    tab.fill("Drop first", "500")
    tab.click("Train")
    tab.sees("Lower “Drop first”")
    expect(version(tab, 1)).to_contain_text("Selection ratio: ")
    assert API_WORDS.findall(main.inner_text()) == []


def test_an_evaluation_gives_a_styled_report_that_runs_no_script_and_can_be_saved(tab, patterns):
    tab.open(patterns.name, "evaluate")
    tab.fill("Repeats", "2")
    tab.click("Run the evaluation")
    figures = tab.page.get_by_role("table", name="Main figures")
    expect(figures.locator("strong")).to_have_text(["nearest-mean", "ifface-regularized"])
    expect(figures.locator("th")).to_have_text(["Method", "Photos each", "Rank-one"])

    frame = tab.page.get_by_title("Evaluation report")
    expect(frame).to_have_attribute("sandbox", "allow-same-origin")
    expect(frame.content_frame.locator("table").first).to_have_css("border-collapse", "collapse")

    with tab.page.expect_download() as saved:
        tab.click("Download the report")
    assert "ifface-regularized" in saved.value.path().read_text()

    tab.click("Delete this evaluation")
    tab.click("Delete")
    expect(figures).to_have_count(0)
    assert patterns.get("jobs")["total"] == 0


def test_a_running_job_is_found_again_after_a_reload_and_can_be_cancelled(tab, patterns):
    tab.open(patterns.name, "evaluate")
    tab.page.get_by_label("random-subspace").check()
    tab.fill("Repeats", "1000")
    tab.click("Run the evaluation")
    expect(tab.page.get_by_role("progressbar")).to_be_visible()
    tab.page.reload()
    tab.click("Cancel")
    expect(tab.page.get_by_role("progressbar")).to_have_count(0)
    assert [job["error"]["code"] for job in patterns.get("jobs")["items"]] == ["cancelled"]
    expect(tab.page.get_by_role("alert")).to_have_count(0)


def test_a_training_is_followed_through_a_cut_in_the_network(tab, patterns):
    tab.expect_refusals("net::ERR_FAILED")
    tab.open(patterns.name, "models")
    tab.page.route("**/v1/jobs/*", lambda route: route.abort())
    tab.click("Train")
    tab.sees("Still trying")
    tab.page.unroute("**/v1/jobs/*")
    expect(version(tab, 1)).to_contain_text("Active")


def test_a_late_cancel_says_so_and_shows_the_model_that_is_active(tab, patterns):
    tab.open(patterns.name, "models")
    polls = tab.hold("**/v1/jobs/*")
    tab.click("Train")
    tab.until(lambda: polls and patterns.get()["active_model"] == 1)
    tab.click("Cancel")
    tab.sees("It had finished already")
    polls[0].continue_()
    expect(version(tab, 1)).to_contain_text("Active")


def test_a_failure_is_told_to_a_user_who_has_gone_elsewhere(tab, client):
    gallery = Gallery.of_patterns(client, people=1)
    tab.open(gallery.name, "models")
    polls = tab.hold("**/v1/jobs/*")
    tab.page.get_by_label("Method").select_option("fisherfaces")
    tab.click("Train")
    tab.until(lambda: polls)
    tab.go("People")
    tab.page.unroute("**/v1/jobs/*")
    tab.sees("Training failed")


def test_every_evaluation_can_be_reached_and_a_failed_one_is_not_passed_over(tab, patterns):
    ok(patterns.request("POST", "evaluate", json={"method": "nearest-mean", "repeats": 1}))
    for _ in range(21):
        job = ok(patterns.request("POST", "evaluate", params={"wait": 0}), 202)
        ok(patterns.client.post(f"/v1/jobs/{job['id']}/cancel"))
    assert patterns.request("POST", "evaluate", json={"train_per_subject": 9}).status_code == 422
    tab.open(patterns.name, "evaluate")
    expect(tab.page.get_by_role("alert")).to_contain_text("This evaluation failed")
    chooser = tab.page.get_by_label("Which evaluation")
    expect(chooser.locator("option")).to_have_count(2)
    chooser.select_option(index=1)
    expect(tab.page.get_by_role("table", name="Main figures")).to_be_visible()


def test_a_small_pixel_gallery_gets_true_figures_in_a_report_that_follows_dark_mode(
    new_tab, server, client
):
    gallery = Gallery.create(client, features="pixels")
    for person in range(12):
        gallery.add(f"p{person}", *(face(person, shot) for shot in range(6)))
    tab = new_tab(server.url, color_scheme="dark")
    tab.open(gallery.name, "evaluate")
    tab.fill("Repeats", "2")
    tab.click("Run the evaluation")
    missed = tab.page.locator("[data-heading='Members missed']").first
    assert float(missed.inner_text().rstrip("%")) < 60
    tab.sees("of 48 tries by")
    report = tab.page.get_by_title("Evaluation report").content_frame.locator("body")
    expect(report).to_contain_text(f"Of the gallery {gallery.name}, on 20")
    expect(report).to_have_css("background-color", "rgb(26, 31, 30)")
