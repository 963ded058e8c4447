"""Imports with a roster, and dry runs."""

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, pattern, write_folder, zipped
from tests.support.server import Server
from tests.vision.pictures import raw_file

ROSTER = "No;Name;Town\n1007;Zoë Müller;Köln\n1008;Ada King;\n1009;Grace Hopper;York\n;Total;3\n"
FILES = {
    "1007/1.pgm": pattern(0),
    "1007/2.pgm": pattern(0, 1),
    "1008.pgm": pattern(1),
    "guest.pgm": pattern(2),
}
COLUMNS = {"key": "no", "display_name": "name"}
REPORT = {
    "rows_without_photos": [{"row": 4, "key": "1009"}, {"row": 5, "key": None}],
    "subjects_without_rows": ["guest"],
}


def details(gallery):
    subjects = (gallery.get("subjects", name) for name in gallery.names())
    return {each["name"]: (each["display_name"], each["metadata"] or {}) for each in subjects}


def test_a_roster_gives_details_and_a_dry_run_foretells_them(client):
    gallery = Gallery.of_patterns(client)
    plan = ok(gallery.upload(zipped(FILES), roster=ROSTER.encode(), dry_run=True, **COLUMNS))
    assert (gallery.names(), gallery.get("jobs")["total"]) == ([], 0)
    result = ok(gallery.upload(zipped(FILES), roster=ROSTER.encode(), **COLUMNS))["result"]

    expected = {
        "1007": ("Zoë Müller", {"Town": "Köln"}),
        "1008": ("Ada King", {}),
        "guest": (None, {}),
    }
    assert details(gallery) == expected
    assert {
        s["name"]: (s["display_name"], s["metadata"] or {}) for s in plan["subjects"]
    } == expected
    assert [(s["photo_count"], s["is_new"]) for s in plan["subjects"]] == [
        (2, True),
        (1, True),
        (1, True),
    ]
    assert plan["roster"] == result["roster"] == REPORT
    assert (result["enrolled"], result["erased"], len(result["files"])) == (4, 0, 4)


def test_a_later_roster_updates_its_own_columns_of_those_enrolled_before(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    gallery.add("001007", pattern(0))
    ok(gallery.request("PATCH", "subjects", "001007", json={"metadata": {"town": "Bonn"}}))
    gallery.add("1008", pattern(1))
    held = {"display_name": "Ada", "metadata": {"Town": "Bath", "visits": 3}}
    ok(gallery.request("PATCH", "subjects", "1008", json=held))
    archive = zipped({"1009.pgm": pattern(3)})
    result = ok(gallery.upload(archive, roster=ROSTER.encode(), **COLUMNS))["result"]
    assert details(gallery)["001007"] == ("Zoë Müller", {"town": "Köln"})
    assert details(gallery)["1008"] == ("Ada King", {"visits": 3})
    assert result["roster"]["rows_without_photos"] == [{"row": 5, "key": None}]


def test_a_dry_run_without_a_key_finds_it_and_shows_what_would_be_stored(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    files = {"roster": ROSTER.encode("cp1252")}

    def previewed(**form):
        return ok(gallery.request("POST", "roster", "dry-run", files=files, data=form))

    empty = previewed(encoding="cp1252")
    assert (empty["columns"], empty["key"], empty["described"]) == (["No", "Name", "Town"], None, 0)
    gallery.add("1007", pattern(0))
    found = previewed(encoding="cp1251", display_name="Name")
    assert (found["key"], found["described"]) == ("No", 1)
    misread = ["Zoë Müller", "Köln"]
    name, town = (text.encode("cp1252").decode("cp1251") for text in misread)
    expected = {"name": "1007", "display_name": name, "metadata": {"Town": town}}
    assert found["first_subjects"] == [expected]
    unkeyed = gallery.request("POST", "roster", files=files, data={"encoding": "cp1252"})
    assert refusal(unkeyed) == (422, "invalid_request")
    assert details(gallery) == {"1007": (None, {})}


def test_a_dry_run_gives_the_columns_even_if_the_guessed_key_is_refused(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    gallery.add("Ada", pattern(0))
    files = {"roster": b"No,Name\n1,Ada\n2,Ada\n"}
    found = ok(gallery.request("POST", "roster", "dry-run", files=files))
    assert (found["columns"], found["key"], found["described"]) == (["No", "Name"], "Name", 0)
    keyed = gallery.request("POST", "roster", "dry-run", files=files, data={"key": "Name"})
    assert "Rows 2 and 3" in keyed.json()["detail"]


def test_a_faulty_roster_stores_nothing(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    for roster, form, cause in [
        (ROSTER.encode("cp1252"), COLUMNS, "`encoding`"),
        (ROSTER.replace("Köln", "x" * 5000).encode(), COLUMNS, "Row 2"),
        (ROSTER.encode(), {"key": "Town"}, "`key=No`"),
        (None, COLUMNS, "`roster`"),
    ]:
        for dry_run in (False, True):
            refused = gallery.upload(zipped(FILES), roster=roster, dry_run=dry_run, **form)
            assert refusal(refused) == (422, "invalid_request")
            assert cause in refused.json()["detail"]
    assert (gallery.names(), gallery.get("jobs")["total"]) == ([], 0)


def test_the_rosters_code_page_is_not_applied_to_the_zips_names(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    # As macOS writes them: in UTF-8, without saying so.
    archive = zipped({"Zo##/1.pgm": pattern(0)}).replace(b"Zo##", "Zoë".encode())
    roster = "Name;Town\nZoë;Köln\n".encode("cp1252")
    ok(gallery.upload(archive, roster=roster, key="Name", encoding="cp1252"))
    assert details(gallery) == {"Zoë": (None, {"Town": "Köln"})}


def test_camera_files_that_the_roster_names_are_meant(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    roster = b"Photo,Name\nIMG_0001.pgm,Ada\n"
    archive = zipped({"IMG_0001.pgm": pattern(0)})
    ok(gallery.upload(archive, roster=roster, key="Photo", display_name="Name"))
    assert details(gallery) == {"IMG_0001": ("Ada", {})}


@pytest.mark.full
def test_what_a_job_keeps_of_a_roster_is_erased_with_the_person(tmp_path):
    def on_disk():
        return b"".join(file.read_bytes() for file in server.data_dir.glob("facespace.db*"))

    roster = b"Id,Name,Town\nm-one,Erasmus,Rotterdam\nm-two,Hypatia,Alexandria\n"
    archive = zipped({"m-one.pgm": pattern(0), "m-three.pgm": pattern(1)})
    with Server(tmp_path / "data") as server:
        gallery = Gallery.of_patterns(server.client)
        job = ok(gallery.upload(archive, roster=roster, key="Id", display_name="Name"))
        kept = [b"m-one", b"Erasmus", b"Rotterdam", b"m-two", b"m-three"]
        assert [each for each in [*kept, b"Hypatia", b"Alexandria"] if each in on_disk()] == kept
        for name in ("m-one", "m-two", "m-three"):
            gallery.delete("subjects", name)
        assert [each for each in kept if each in on_disk()] == []
        report = ok(server.client.get(f"/v1/jobs/{job['id']}"))["result"]["roster"]
        assert report == {"rows_without_photos": [], "subjects_without_rows": []}


def test_the_commands_dry_run_lists_the_people_and_creates_no_gallery(sqlite_server, tmp_path):
    folder = write_folder(tmp_path / "photos", {"1007/1.pgm": face(0), "guest.pgm": face(1)})
    roster = write_folder(tmp_path, {"members.csv": ROSTER.encode()}) / "members.csv"
    options = "--roster", roster, "--key", "No", "--display-name", "Name", "--dry-run"
    lines = sqlite_server.run("import", "never made", folder, *options).stdout.splitlines()
    assert lines[1].split() == ["1007", "1", "yes", "Zoë", "Müller"]
    assert "Rows without photos (3): 1008 (row 3), 1009 (row 4), ? (row 5)." in lines
    assert "Photos without a row (1): guest." in lines
    assert refusal(Gallery(sqlite_server.client, "never made").request("GET")) == (404, "not_found")


def test_a_dry_run_lists_no_script_or_raw_file_as_a_person(client):
    files = {"Ada.pgm": pattern(0), "Bob": pattern(1), "Ada.CR2": raw_file("CR2"), "sort.py": b"0"}
    gallery = Gallery.of_patterns(client)
    plan = ok(gallery.upload(zipped(files), dry_run=True))
    outcomes = ok(gallery.upload(zipped(files)))["result"]["files"]
    assert [each["name"] for each in plan["subjects"]] == gallery.names() == ["Ada", "Bob"]
    assert [(each["file"], each["detail"]) for each in plan["refused_files"]] == [
        (each["file"], each["detail"]) for each in outcomes if each["code"]
    ]


@pytest.mark.full
def test_only_an_import_that_passes_its_checks_creates_the_database(tmp_path):
    server = Server(tmp_path / "data")
    good = write_folder(tmp_path / "good", {"Ada/1.pgm": face(0), "M\udcfcller/1.pgm": face(1)})
    bad = write_folder(tmp_path / "bad", {"IMG_0001.pgm": face(0)})
    assert server.run("import", "club", bad).returncode == 1
    assert "name is not in UTF-8" in server.run("import", "club", good, "--dry-run").stdout
    assert not server.data_dir.exists()
    assert server.run_json("import", "club", good)["enrolled"] == 1
    assert server.data_dir.exists()
