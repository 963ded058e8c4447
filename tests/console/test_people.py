"""Display names, details, the roster, and a person's own data."""

import io
import zipfile

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.support.api import Gallery, ok
from tests.support.assets import DATA_SETS
from tests.support.needs import need
from tests.support.photos import face, pattern, zipped


def test_details_are_edited_shown_and_downloaded(tab, club):
    stored = {"badges": [1, 2], "address": "1 High St\nLeeds", "old": "x"}
    ok(club.request("PATCH", "subjects", "Ada", json={"metadata": stored}))
    tab.open(club.name, "people", "Ada")
    tab.click("Edit")
    tab.fill("Display name", "<b>Countess</b>")
    tab.front.get_by_role("button", name="Remove this detail").last.click()
    tab.click("Add a detail")
    tab.page.keyboard.type("team")
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.type("Red")
    meanwhile = stored | {"badges": [3], "phone": "123"}
    ok(club.request("PATCH", "subjects", "Ada", json={"name": "1007", "metadata": meanwhile}))
    tab.click("Save")
    tab.heading("<b>Countess</b>")
    expected = {"badges": [3], "address": "1 High St\nLeeds", "phone": "123", "team": "Red"}
    assert club.get("subjects", "1007")["metadata"] == expected

    with tab.page.expect_download() as saved:
        tab.click("Download their data")
    with zipfile.ZipFile(saved.value.path()) as archive:
        assert face(0) in map(archive.read, archive.namelist())

    tab.go("Identify")
    tab.identify(face(0, 4))
    expect(tab.page.locator(".box")).to_have_text("<b>Countess</b>")
    expect(tab.page.get_by_role("article").locator("dd").last).to_have_text("Red")


def test_a_photo_is_moved_from_a_persons_page_and_from_the_strangers(tab, club):
    ok(club.send("strangers", face(5), label="courier"), 201)

    def give_to_alan(photo):
        tab.click(f"Move {photo} to a person")
        tab.fill("Name", "Alan")
        tab.page.get_by_role("radio", name="Alan").check()
        tab.click("Move the photo")
        expect(tab.page.get_by_label(f"Move {photo} to a person")).to_have_count(0)

    tab.open(club.name, "people", "Ada")
    give_to_alan("photo-0.img")
    tab.go("Visits")
    tab.follow("Known strangers")
    give_to_alan("courier")
    assert club.get("subjects", "Alan")["image_count"] == 2


def test_a_roster_is_previewed_and_then_names_the_people(tab, client):
    gallery = Gallery.of_patterns(client)
    for person, name in enumerate(["1007", "1008", "1009"]):
        gallery.add(name, pattern(person))
    roster = "No;Name;Team\n1007;Zoë Müller;Red\n1008;Zoë Müller;Blue\n1010;Bob;Red\n"
    tab.expect_refusals(422)
    tab.open(gallery.name, "people")
    tab.choose("Add a roster", {"members.csv": roster.encode("cp1252")})
    tab.sees("name its code page under “Encoding”")
    tab.page.get_by_label("Encoding").select_option("cp1252")
    for label, unchosen in [("names", "No"), ("display names", "None")]:
        chosen = tab.page.get_by_label(f"Column with the {label}").locator("option:checked")
        expect(chosen).to_have_text(unchosen)
    tab.page.get_by_label("Column with the display names").select_option("Name")
    stored = tab.page.get_by_label("As they will be stored")
    expect(stored).to_contain_text("1007Zoë MüllerTeam: Red")
    tab.page.get_by_label("Followed by the column").select_option("Team")
    expect(stored).to_contain_text("1008Zoë Müller Blue")
    tab.page.get_by_label("Followed by the column").select_option("None")
    expect(stored).to_contain_text("1008Zoë MüllerTeam: Blue")
    expect(tab.page.get_by_label("1 row without photos")).to_have_text("1010")
    expect(tab.page.get_by_label("1 person without a row")).to_have_text("1009")
    assert gallery.get("subjects", "1007")["display_name"] is None
    tab.click("Apply the roster")
    expect(tab.page.locator(".tile strong")).to_have_text(["1009", "Zoë Müller", "Zoë Müller"])
    assert gallery.get("subjects", "1008")["metadata"] == {"Team": "Blue"}


@pytest.mark.parametrize("case", ["note", "rownum", "semi_addr", "semi_lastfirst"])
def test_a_roster_as_a_spreadsheet_saves_it_is_read_by_its_headings(tab, client, case):
    file = DATA_SETS.with_name("cases") / "rosters" / f"{case}.csv"
    need(file.exists(), "needs the rosters beside the data sets")
    gallery = Gallery.of_patterns(client)
    for person in range(6):
        gallery.add(f"100{person + 1}", pattern(person))
    tab.open(gallery.name, "people")
    tab.choose("Add a roster", {"members.csv": file.read_bytes()})
    tab.page.get_by_label("Column with the display names").select_option("Name")
    tab.sees("It has a row for 6 people")
    tab.click("Apply the roster")
    tab.sees("The roster was applied to 6 people")
    assert gallery.get("subjects", "1001")["display_name"] in ("Ada King", "King, Ada")


def test_a_workbooks_sheet_is_chosen_and_no_column_is_taken_for_names_unasked(tab, client):
    gallery = Gallery.of_patterns(client, 1)
    book, file = Workbook(), io.BytesIO()
    for sheet, team in [(book.active, "Red"), (book.create_sheet("2027"), "Blue")]:
        sheet.append(["No", "Team"])
        sheet.append(["p0", team])
    book.save(file)
    tab.expect_refusals(422)
    tab.open(gallery.name, "people")
    tab.choose("Add a roster", {"members.xlsx": file.getvalue()})
    tab.page.get_by_label("Column with the names").select_option("No")
    tab.click("Apply the roster")
    tab.sees("Choose one under “Sheet”")
    tab.page.get_by_label("Sheet").select_option("2027")
    tab.sees("It has a row for 1 person")
    tab.click("Apply the roster")
    tab.sees("The roster was applied")
    person = gallery.get("subjects", "p0")
    assert (person["display_name"], person["metadata"]) == (None, {"Team": "Blue"})


def test_a_zips_names_are_shown_before_anything_is_stored(tab, gallery):
    archive = zipped({"Red/Ada/1.pgm": face(0), "Blue/Grace/1.pgm": face(1)})
    found = tab.page.get_by_label("People found").get_by_role("listitem")
    tab.open(gallery.name, "enroll")
    tab.choose("Choose photos or a zip", {"teams.zip": archive})
    expect(found).to_have_text(["Red1", "Blue1"])
    tab.fill("Depth (optional)", "2")
    tab.page.keyboard.press("Tab")
    expect(found).to_have_text(["Ada1", "Grace1"])
    assert gallery.names() == []


def test_a_zips_preview_and_report_account_for_the_files_that_have_no_row(tab, client):
    gallery = Gallery.of_patterns(client)
    files = {"Ada/1.pgm": pattern(0), "unnamed-002/1.pgm": pattern(1), "Ada/Thumbs.db": b"x"}
    left_out = "Left out, as no photo: 1 file. Left out, as still unnamed: 1 folder."
    tab.open(gallery.name, "enroll")
    tab.choose("Choose photos or a zip", {"people.zip": zipped(files)})
    tab.sees(left_out)
    tab.click("Enroll the zip")
    tab.tally(enrolled=1)
    tab.sees(left_out)
    gallery.delete("subjects", "Ada")
    tab.page.reload()
    tab.sees("Erased since, and no longer listed: 1 file.")
    expect(tab.page.get_by_text("No photo was enrolled")).to_have_count(0)
