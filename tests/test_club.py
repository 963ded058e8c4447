"""A club runs on Facespace alone: the commands and the HTTP API, and no second store."""

import io
import json
import zipfile
from datetime import date

import pytest

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, faces, write_folder
from tests.support.sheets import workbook

ROSTER = [
    ["Chess club, members"],
    [],
    ["Number", "Name", "Address", "Joined"],
    [1007, "Anna Müller", "4 Mill Lane", (date(2019, 4, 3), "dd/mm/yyyy")],
    [1008, "Anna Müller", "9 Quarry Road", (date(2021, 1, 20), "dd/mm/yyyy")],
    [1009, "Émile Okafor", "2 Wharf Street", (date(2022, 6, 1), "dd/mm/yyyy")],
    [1010, "Grace Hopper", "7 Harbour View", (date(2024, 9, 9), "dd/mm/yyyy")],
]
FIRST_ANNA, SECOND_ANNA, EMILE, VISITOR = 0, 1, 2, 12


@pytest.mark.full
def test_a_club_from_its_roster_to_a_withdrawal(new_server, backend, tmp_path):
    server = new_server().start()
    photos = {
        f"{1007 + who}/{shot}.pgm": photo
        for who in (FIRST_ANNA, SECOND_ANNA, EMILE)
        for shot, photo in enumerate(faces(who))
    }
    folder = write_folder(tmp_path / "photos", photos)
    roster = write_folder(tmp_path, {"members.xlsx": workbook(Members=ROSTER)}) / "members.xlsx"
    columns = "--key", "number", "--display-name", "name"
    result = server.run_json("import", "club", folder, "--roster", roster, *columns)
    assert (result["enrolled"], result["audit"]) == (9, {"images": [], "pairs": []})
    assert result["roster"]["rows_without_photos"] == [{"row": 7, "key": "1010"}]

    # The kiosk greets by display name. It tells the two Annas apart, and learns no address.
    keys = [
        ok(server.client.post("/v1/keys", json={"scope": scope, "gallery": "club"}), 201)["key"]
        for scope in ("write", "identify")
    ]
    office, kiosk = (Gallery(server.client_with(key), "club") for key in keys)

    def at_the_kiosk(who):
        (seen,) = kiosk.identify(face(who, 5))["faces"]
        assert not seen.get("metadata")
        return seen["display_name"], seen["subject_id"]

    (first_name, first), (second_name, second) = map(at_the_kiosk, (FIRST_ANNA, SECOND_ANNA))
    assert first_name == second_name == "Anna Müller"
    assert at_the_kiosk(VISITOR) == (None, None)
    assert refusal(kiosk.client.get(f"/v1/subjects/{first}")) == (403, "forbidden")

    # The office finds both without typing the umlaut, and knows them by their addresses.
    found = office.get("subjects", search="muller anna")["items"]
    assert sorted(each["id"] for each in found) == sorted([first, second])
    held = {"Address": "4 Mill Lane", "Joined": "03/04/2019"}
    assert ok(office.client.get(f"/v1/subjects/{first}"))["metadata"] == held

    # One Anna marries.
    ok(office.client.patch(f"/v1/subjects/{first}", json={"display_name": "Anna Lindqvist"}))
    assert at_the_kiosk(FIRST_ANNA) == ("Anna Lindqvist", first)
    assert at_the_kiosk(SECOND_ANNA) == ("Anna Müller", second)

    # She asks what the club holds on her, and gets that and nobody else's.
    with zipfile.ZipFile(
        io.BytesIO(office.client.get(f"/v1/subjects/{first}/export").content)
    ) as z:
        files = {name: z.read(name) for name in z.namelist()}
    own = json.loads(files["subject.json"])
    assert (own["display_name"], own["metadata"]) == ("Anna Lindqvist", held)
    assert [photo for photo in photos.values() if photo in files.values()] == faces(FIRST_ANNA)
    assert b"Quarry" not in b"".join(files.values())

    # She withdraws. A form that was still open can't bring her back, and the other Anna stays.
    ok(office.client.delete(f"/v1/subjects/{first}"), 204)
    assert at_the_kiosk(FIRST_ANNA) == (None, None)
    assert refusal(office.send("enroll", face(FIRST_ANNA), subject_id=first)) == (404, "not_found")
    assert at_the_kiosk(SECOND_ANNA) == ("Anna Müller", second)
    (job,) = office.get("jobs", kind="import")["items"]
    report = ok(office.client.get(f"/v1/jobs/{job['id']}"))["result"]
    assert {file["subject"] for file in report["files"]} == {"1008", "1009"}
    if backend == "sqlite":
        stored = b"".join(file.read_bytes() for file in server.data_dir.glob("facespace.db*"))
        traces = [b"Lindqvist", b"Mill Lane", first.encode(), b"Quarry Road"]
        assert [trace for trace in traces if trace in stored] == [b"Quarry Road"]
