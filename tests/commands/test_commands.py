import json
import zipfile

import pytest
from PIL import Image, ImageFilter

from tests.support.api import Gallery, ok, refusal
from tests.support.photos import encoded, face, group, pattern, write_folder
from tests.support.server import Server


@pytest.fixture
def commands(tmp_path):
    """No server is running."""
    return Server(tmp_path / "data")


def test_a_command_trains_a_model_and_makes_it_active(commands, tmp_path):
    folder = write_folder(tmp_path / "photos", {f"p{who}.pgm": face(who) for who in range(3)})
    commands.run_json("import", "lab", folder, "--features", "pixels")
    said = commands.run("train", "lab", "--method", "ifface", "--param", "components=2").stdout
    assert "Model 1 is active: ifface, 2 dimensions, from 3 images of 3 subjects." in said


@pytest.mark.full
def test_import_train_and_identify_need_no_server(commands, tmp_path):
    names = ["[bold]Ada", "Zoë", "김민준"]
    photos = {f"{names[p]}/{shot}.pgm": face(p, shot) for p in range(3) for shot in range(3)}
    folder = write_folder(
        tmp_path / "photos", photos | {"Zoë/notes.jpg": b"text", "Thumbs.db": b""}
    )
    said = commands.run("import", "club", folder).stdout
    assert "Refused Zoë/notes.jpg (unsupported_image)" in said
    assert "9 enrolled, 0 duplicate, 1 refused, 1 ignored" in said

    model = commands.run_json(
        "train",
        "club",
        "--method",
        "random-subspace",
        "--param",
        "members=9",
        "--param",
        "combine=vote",
    )
    assert (model["version"], model["params"]["members"], model["params"]["combine"]) == (
        1,
        9,
        "vote",
    )
    probes = write_folder(tmp_path, {"ada.pgm": face(0, 5), "stranger.pgm": face(12)})
    listed = commands.run(
        "identify", "club", probes / "ada.pgm", probes / "stranger.pgm", probes / "gone"
    )
    _, ada, stranger, gone = listed.stdout.splitlines()
    assert listed.returncode == 1
    assert ("[bold]Ada" in ada, "(unknown)" in stranger, "No such file" in gone) == (True,) * 3

    # The import outgrows the model, and no server is there to refit it.
    commands.run_json("import", "club", write_folder(tmp_path / "more", {"New.pgm": face(4)}))
    (answer,) = commands.run_json("identify", "club", probes / "ada.pgm")["results"]
    assert (answer["model"], answer["faces"][0]["subject"]) == (2, "[bold]Ada")


@pytest.mark.full
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "nowhere"], "no gallery"),
        (["train", "g", "--method", "magic"], "no method"),
        (["train", "g", "--param", "components"], "NAME=VALUE"),
        (["import", "g", "/no/such/folder"], "No such file"),
        (["keys", "revoke", "999999"], "no such key"),
        (["export", "g", "/no/such/folder/g.zip"], "no folder"),
    ],
)
def test_a_refusal_is_one_line_and_one_json_document(sqlite_server, arguments, cause):
    sqlite_server.client.post("/v1/galleries", json={"name": "g"})
    done = sqlite_server.run(*arguments, "--json")
    assert done.returncode == 1
    assert cause in json.loads(done.stdout)["error"]["detail"]
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


@pytest.mark.full
def test_a_command_is_seen_by_a_running_servers_next_request(server, tmp_path):
    gallery = Gallery.of_patterns(server.client, 2)
    assert gallery.who(pattern(1, 9)) == "p1"
    folder = write_folder(tmp_path / "photos", {"Ada/1.pgm": pattern(5)})
    assert (
        "has `pixels` features"
        in server.run("import", gallery.name, folder, "--features", "embedding").stderr
    )
    server.run_json("import", gallery.name, folder)
    assert gallery.who(pattern(5, 1)) == "Ada"
    server.run_json("train", gallery.name)
    assert gallery.identify(pattern(5, 1))["model"] == 1


def test_keys_are_identify_by_default_and_revoked_by_id(commands):
    created = commands.run_json("keys", "create", "--label", "door")
    (listed,) = commands.run_json("keys", "list")["items"]
    assert (listed["scope"], listed["label"]) == ("identify", "door")
    assert listed | {"key": created["key"]} == created
    commands.run_json("keys", "revoke", created["id"])
    assert commands.run_json("keys", "list")["items"] == []


def contents(gallery):
    def image(each):
        return each["filename"], each["box"], gallery.request("GET", "images", each["id"]).content

    settings = {k: v for k, v in gallery.get().items() if k not in ("name", "created_at")}
    subjects = {
        name: list(map(image, gallery.get("subjects", name)["images"])) for name in gallery.names()
    }
    strangers = [(each["label"], image(each)) for each in gallery.get("strangers")["items"]]
    models = [(each["method"], each["params"]) for each in gallery.get("models")["items"]]
    return settings, subjects, strangers, models


@pytest.mark.full
@pytest.mark.parametrize("unpacked", [False, True])
def test_an_export_is_read_back_whole(sqlite_server, tmp_path, unpacked):
    gallery = Gallery.create(sqlite_server.client, false_match_rate=0.01)
    awkward = ["__MACOSX", ".hidden", "a:b", "a?b", "..\\..\\up", "facespace.json", "가" * 200]
    for person, name in enumerate(awkward):
        gallery.add(name, face(person))
        gallery.add(name, face(person, 1))  # under the same file name
    pair = group((face(10), 2.4), (face(11), 2))
    gallery.add("second in the photo", pair, face=1)
    ok(gallery.send("strangers", pair, face="0", label="courier"), 201)
    gallery.delete("images", gallery.add("no image", face(13))[0]["id"])
    gallery.train("ifface", components=3)

    source = tmp_path / "gallery.zip"
    sqlite_server.run_json("export", gallery.name, source)
    if unpacked:
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := tmp_path / "unpacked")
    copy = Gallery(sqlite_server.client, f"copy of {gallery.name}")
    assert sqlite_server.run_json("import", copy.name, source)["enrolled"] == 16
    assert contents(copy) == contents(gallery)
    assert sqlite_server.run_json("import", copy.name, source)["duplicate"] == 16


@pytest.mark.full
def test_an_exported_face_comes_back_though_it_is_below_todays_limits(sqlite_server, tmp_path):
    gallery = Gallery.create(sqlite_server.client)
    gallery.add("Ada", face(0))
    sqlite_server.run_json("export", gallery.name, tmp_path / "gallery.zip")
    with zipfile.ZipFile(tmp_path / "gallery.zip") as archive:
        archive.extractall(source := tmp_path / "unpacked")
    (file,) = (source / "Ada").iterdir()
    file.write_bytes(encoded(Image.open(file).filter(ImageFilter.GaussianBlur(3))))

    assert refusal(gallery.enroll("Ada", file.read_bytes())) == (422, "poor_quality")
    assert sqlite_server.run_json("import", f"copy of {gallery.name}", source)["enrolled"] == 1
