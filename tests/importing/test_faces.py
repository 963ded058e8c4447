"""Faces that contradict a layout refuse the import. Single mistakes are listed at its end."""

import random
from statistics import mean

import pytest

from benchmarks import layouts
from facespace.api.forms import MAX_FILES
from tests.support.api import Gallery, ok, refusal
from tests.support.needs import data_set
from tests.support.photos import blank, face, group, write_folder, zipped

SHOTS = ["Front", "Side", "Smiling"]
TEAMS = {"Red/Ada": 0, "Red/Bob": 1, "Blue/Cy": 2}


def folders(people, count=3):
    return {f"{name}/{n}.pgm": face(who, n) for name, who in people.items() for n in range(count)}


@pytest.fixture
def gallery(sqlite_server):
    return Gallery.create(sqlite_server.client)


def test_one_persons_shots_are_one_person(gallery):
    ok(gallery.upload(zipped({f"photos/Ada/{s}.pgm": face(0, n) for n, s in enumerate(SHOTS)})))
    assert gallery.names() == ["Ada"]


MISREAD = {
    "teams": (
        folders({f"Teams/{p}": who for p, who in TEAMS.items()}),
        "depth",
        "3",
        ["Ada", "Bob", "Cy"],
    ),
    "portraits": (
        {"Staff/Ada.pgm": face(0), "Staff/Bob.pgm": face(1)},
        "depth",
        "2",
        ["Ada", "Bob"],
    ),
    "a logo in the wrapper": (
        folders({"Club/Ada": 0, "Club/Bob": 1}) | {"Club/logo.png": blank()},
        "depth",
        "2",
        ["Ada", "Bob"],
    ),
    "loose shots": (
        {f"{s}.pgm": face(0, n) for n, s in enumerate(SHOTS)},
        "subject",
        "Ada",
        ["Ada"],
    ),
    "albums": (
        {f"Ada/{s}/1.pgm": face(0, n) for n, s in enumerate(SHOTS)},
        "subject",
        "Ada",
        ["Ada"],
    ),
}


@pytest.mark.parametrize("layout", MISREAD)
def test_a_misread_layout_is_refused_with_the_option_that_settles_it(gallery, layout):
    files, option, value, people = MISREAD[layout]
    refused = gallery.upload(zipped(files))
    assert refusal(refused) == (422, "invalid_request")
    assert (f"depth={value}" if option == "depth" else "`subject`") in refused.json()["detail"]
    assert gallery.upload(zipped(files), dry_run=True).json() == refused.json()
    assert (gallery.names(), gallery.get("jobs")["total"]) == ([], 0)
    ok(gallery.upload(zipped(files), **{option: value}))
    assert gallery.names() == people


def read_paths(gallery, files, sample=()):
    paths = [("paths", "\n".join(files).encode())]
    photos = [("photo", list(files.values())[line]) for line in sample]
    return gallery.request("POST", "import", "paths", files=paths + photos)


@pytest.mark.parametrize("layout", MISREAD)
def test_a_list_of_paths_and_its_sample_get_the_verdict_of_a_zip(gallery, layout):
    files = MISREAD[layout][0]
    first = ok(read_paths(gallery, files))
    doubt = ok(read_paths(gallery, files, first["sample"]))["doubt"]
    assert (first["doubt"], doubt) == (None, gallery.upload(zipped(files)).json()["detail"])
    assert "--" not in doubt
    assert refusal(read_paths(gallery, files, first["sample"][1:])) == (422, "invalid_request")


def test_the_sample_of_a_large_folder_fits_one_request(gallery):
    albums = (f"P{p}/Album {a}/{n}.jpg" for p in range(40) for a in range(9) for n in range(9))
    plain = (f"Q{p}/{n}.jpg" for p in range(400) for n in range(9))
    sample = ok(read_paths(gallery, dict.fromkeys([*albums, *plain], b"")))["sample"]
    assert 0 < len(sample) <= MAX_FILES


@pytest.mark.full
def test_few_right_layouts_of_poor_photos_are_refused_and_most_misread_ones_are():
    data_set("rmfrd/bare")
    everyone, draw = layouts.embeddings_of(*layouts.HELD_OUT["RMFRD, others"]), random.Random(0)

    def share_refused(name):
        return mean(layouts.is_refused(everyone, draw, *layouts.LAYOUTS[name]) for _ in range(400))

    assert all(share_refused(name) < 0.01 for name in layouts.LAYOUTS if name.startswith("Right"))
    assert share_refused("Misread: two teams of two") > 0.95
    assert share_refused("Misread: one folder of five portraits") > 0.95


@pytest.mark.parametrize(
    "files",
    [
        folders(
            {"Ada/Home": 0, "Ada/Work": 0, "Bob": 1, "Cy": 2, "Juniors/Di": 3, "Juniors/Ed": 4}
        ),
        {f"{name}_{n}.pgm": face(who, n) for who, name in enumerate("AB") for n in range(2)},
    ],
    ids=["one team among people", "numbered names"],
)
def test_a_layout_that_no_option_fits_is_refused_until_it_is_confirmed(gallery, files):
    assert "depth=1" in gallery.upload(zipped(files)).json()["detail"]
    assert ok(gallery.upload(zipped(files), depth="1", dry_run=True))["subjects"]


def test_the_command_creates_no_gallery_for_a_refused_layout(sqlite_server, tmp_path):
    done = sqlite_server.run("import", "teams", write_folder(tmp_path, folders(TEAMS)))
    assert (done.returncode, "--depth 2" in done.stderr) == (1, True)
    assert refusal(Gallery(sqlite_server.client, "teams").request("GET")) == (404, "not_found")


def test_the_command_names_each_option_as_it_is_typed(sqlite_server, tmp_path):
    folder = write_folder(tmp_path / "photos", {"Ada/1.pgm": face(0)})
    roster = write_folder(tmp_path, {"members.csv": b"No,Full name\n1,Ada\n"}) / "members.csv"

    def said(*options):
        return sqlite_server.run("import", "typed", folder, *options).stderr

    assert "`--key`, `--display-name` and `--sheet` need a `--roster`" in said("--key", "No")
    assert "Try `--key 'Full name'`" in said("--roster", roster, "--key", "No")


def test_an_import_lists_the_mistakes_among_its_own_photos(server, tmp_path):
    gallery = Gallery.create(server.client)
    earlier = folders({"Ada": 0, "Bob": 1, "Cy": 2}) | {"Cy/Bob really.pgm": face(1, 5)}
    audit = ok(gallery.upload(zipped(earlier)))["result"]["audit"]
    assert [(each["filename"], each["other_subject"]) for each in audit["images"]] == [
        ("Bob really.pgm", "Bob")
    ]

    later = folders({"Di": 3}) | {"Di/wrong.pgm": face(9), "Ada King/1.pgm": face(0, 4)}
    said = server.run("import", gallery.name, write_folder(tmp_path / "later", later)).stdout
    assert [line for line in said.splitlines() if line.startswith("Check")] == [
        "Check Di/wrong.pgm: it is unlike the other photos of Di.",
        "Check Ada King and Ada: they seem to be one person.",
    ]
    job = gallery.get("jobs", kind="import")["items"][0]["id"]
    gallery.delete("subjects", "Ada")
    gallery.delete("subjects", "Di")
    audit = ok(server.client.get(f"/v1/jobs/{job}"))["result"]["audit"]
    assert audit == {"images": [], "pairs": []}


def test_a_known_stranger_who_would_lock_out_an_imported_member_is_listed(gallery):
    stranger = ok(gallery.send("strangers", face(0, 4)), 201)
    (listed,) = ok(gallery.upload(zipped(folders({"Ada": 0}))))["result"]["audit"]["images"]
    assert (listed["id"], listed["other_subject"]) == (stranger["id"], "Ada")
    assert ok(gallery.upload(zipped(folders({"Bob": 1}))))["result"]["audit"]["images"] == []


def test_a_photo_of_two_is_told_the_command_that_picks_one(gallery):
    both = group((face(0), 2), (face(1), 2))
    (file,) = ok(gallery.upload(zipped({"Ada/1.png": both})))["result"]["files"]
    assert file["code"] == "multiple_faces"
    assert "`face=0`" in file["detail"]
