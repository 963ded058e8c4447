"""The pages of attendance and of the access log, and the kiosk's setting."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.keeping import door_of, visit


def column(tab, heading):
    return tab.page.locator(f"td[data-heading='{heading}']")


def downloaded(tab):
    with tab.page.expect_download() as saved:
        tab.click("Download as CSV")
    return saved.value.path().read_text("utf-8-sig")


def test_attendance_counts_days_in_the_clubs_zone_and_checks_in_by_hand(new_tab, server):
    door = door_of(server.client, keep_visits_days=90)
    noon = datetime.now(UTC).replace(hour=12, minute=0) - timedelta(days=5)
    for time in (noon, noon + timedelta(hours=6)):  # in Tokyo, midnight lies between them
        visit(door, 0, recorded_at=time.isoformat())
    tab = new_tab(server.url, timezone_id="UTC")
    tab.open(door.name, "attendance")
    tab.heading("1 of 2 people came, in 2 visits")
    expect(column(tab, "Days")).to_have_text(["1", "0"])
    tab.page.get_by_label("Time zone").select_option("Asia/Tokyo")
    expect(column(tab, "Days")).to_have_text(["2", "0"])
    expect(tab.page.get_by_role("img", name=": 1 person")).to_have_count(2)
    assert "+09:00" in downloaded(tab)

    tab.fill("To", noon.date().isoformat())
    tab.heading("1 of 2 people came, in 1 visit")
    tab.page.get_by_label("Who", exact=True).select_option("Never came")
    expect(column(tab, "Name")).to_have_text(["Grace"])
    tab.page.reload()
    tab.heading("1 of 2 people came, in 1 visit")
    expect(column(tab, "Name")).to_have_text(["Grace"])

    tab.fill("To", "")
    tab.fill("From", "2020-01-01")
    tab.sees("Visits are kept for 90 days")
    tab.click("Check someone in")
    tab.fill("Name", "Grace")
    tab.click("Check in")
    tab.heading("2 of 2 people came, in 3 visits")
    tab.heading("Nobody matches")


def test_a_read_key_sees_attendance_but_checks_nobody_in(tab, server):
    door = door_of(server.client, keep_visits_days=1)
    tab.open(door.name, "attendance", key=server.new_key("read", door.name))
    expect(column(tab, "Last visit")).to_have_text(2 * ["Never came"])
    expect(tab.button("Check someone in")).to_have_count(0)


def test_the_access_log_says_who_looked_at_whom_and_outlasts_an_erasure(tab, client, club):
    wanted = {"scope": "admin", "gallery": club.name, "label": "<b>Pat"}
    key = ok(client.post("/v1/keys", json=wanted), 201)["key"]
    tab.open(club.name, "people", "Grace", key=key)
    pats = tab.page.get_by_role("row").filter(has_text="<b>Pat")
    reading = pats.filter(has_text="Read a person's page")
    expect(reading).to_have_count(1)

    erasure = club.request("DELETE", "subjects", "Ada").headers["X-Request-ID"]
    tab.go("Access log")
    expect(reading.get_by_role("link")).to_have_text(["Grace"])
    assert "Ada" not in tab.page.get_by_role("table").inner_text()
    tab.fill("Request id", erasure)
    expect(column(tab, "What")).to_have_text([f"Erased a person{erasure}"])
    _, entry = downloaded(tab).splitlines()
    assert "delete_subject" in entry


def test_the_manager_words_the_kiosks_notice(tab, gallery):
    tab.open(gallery.name, "settings")
    tab.fill("Notice", "We recognise faces.\nAsk us why.")
    tab.click("Save the notice")
    tab.sees("Kiosks show the notice")
    assert gallery.get()["kiosk_notice"] == "We recognise faces.\nAsk us why."
