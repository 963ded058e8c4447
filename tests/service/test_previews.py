"""What a page asks before it stores anything, and while an import runs."""

import io

from PIL import Image

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import face, pattern, zipped


def test_a_roster_is_tried_and_then_applied_without_adding_anyone(client):
    gallery = Gallery.of_patterns(client, 2)
    roster = {"roster": ("members.csv", b"No,Name,Team\nP0,Ada,Red\np7,Bob,Blue\n")}

    def send(*route):
        columns = {"key": "No", "display_name": "Name"}
        return ok(gallery.request("POST", *route, files=roster, data=columns))

    tried = send("roster", "dry-run")
    assert (tried["described"], tried["subjects_without_rows"]) == (1, ["p1"])
    assert gallery.get("subjects", "p0")["display_name"] is None
    assert send("roster") == tried
    ada = gallery.get("subjects", "p0")
    assert (ada["display_name"], ada["metadata"]) == ("Ada", {"Team": "Red"})
    assert gallery.names() == ["p0", "p1"]


def test_an_unfinished_import_counts_its_files_and_a_cancelled_one_keeps_its_report(client):
    gallery = Gallery.of_patterns(client)
    files = {f"p{n // 3}/{n}.pgm": pattern(n // 3, n % 3) for n in range(300)}
    started = gallery.request(
        "POST", "import", params={"wait": 0}, files={"archive": zipped(files)}
    )
    running = ok(started, 202)
    assert running["so_far"].keys() == {"enrolled", "duplicate", "refused"}
    ended = ok(client.post(f"/v1/jobs/{running['id']}/cancel"))
    enrolled = sum(each["outcome"] == "enrolled" for each in ended["result"]["files"])
    assert ended["so_far"] is None
    assert running["so_far"]["enrolled"] <= enrolled == gallery.get()["image_count"]


def test_an_identify_key_gets_its_own_photo_back_and_nothing_of_the_gallerys(server):
    gallery = Gallery.create(server.client)
    gallery.add("Ada", face(0))
    with server.client_with(server.new_key("identify", gallery.name)) as client:
        at_door, photo = gallery.through(client), {"image": face(0)}
        assert at_door.get("ready") == {"ready": True, "detail": None, "features": "embedding"}
        preview = at_door.request("POST", "preview", files=photo, params={"size": 56})
        search = at_door.request("POST", "images", "search", files=photo)
    with Image.open(io.BytesIO(preview.content)) as picture:
        assert (picture.format, picture.size) == ("JPEG", (46, 56))
    assert refusal(search) == (403, "forbidden")
