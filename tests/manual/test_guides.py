"""The README and each guide, followed from their first command to their last."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.manual.reader import Reader, blocks, documents
from tests.support import films
from tests.support.api import Gallery
from tests.support.assets import ROOT, faces_dir, networks_dir
from tests.support.mqtt import Mosquitto
from tests.support.needs import need
from tests.support.photos import encoded, face, write_folder
from tests.support.rtsp import RtspCamera
from tests.support.server import Server, eventually
from tests.tags import libraries

pytestmark = pytest.mark.full


def jpeg(person, shot):
    return encoded(Image.open(io.BytesIO(face(person, shot))), "JPEG", quality=92)


def folders(people, shots=3):
    return {
        f"photos/{name}/{shot}.jpg": jpeg(person, shot)
        for name, person in people.items()
        for shot in range(shots)
    }


def names_in(answer):
    return [each["subject"] for each in answer["faces"]]


def rows_of(file):
    return list(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))


def fields_shown(page):
    (example,) = blocks(page, "json")
    return json.loads(example)


@pytest.fixture
def server(tmp_path):
    """As `make serve` starts it, beside the photos that the pages name."""
    need(shutil.which("curl"), "needs curl")
    pairs = {
        f"{name}{n}.jpg": jpeg(who, n) for who, name in enumerate(["ada", "grace"]) for n in (1, 2)
    }
    write_folder(tmp_path, {**pairs, "new.jpg": jpeg(0, 3), "visitor.jpg": jpeg(9, 0)})
    with Server(tmp_path / "facespace-data", api_key=None) as running:
        yield running


def test_the_readme_names_a_face(server):
    reader = Reader("README.md", server)
    targets = [line.split()[1] for line in reader.unread.pop(0).splitlines()]
    assert all(f"\n{target}:" in (ROOT / "Makefile").read_text() for target in targets)

    answer = documents(reader.run_next())[-1]
    assert names_in(answer) == ["Ada"]
    assert fields_shown("README.md")["faces"][0].keys() <= answer["faces"][0].keys()
    assert not reader.unread


def test_a_first_gallery(server, tmp_path):
    (roster,) = blocks("docs/gallery.md", "csv")
    write_folder(tmp_path, {**folders({"1007": 1, "1008": 2}), "members.csv": roster.encode()})
    reader = Reader("docs/gallery.md", server)
    reader.run_next()
    assert names_in(documents(reader.run_next())[-1]) == ["Ada"]
    assert "6 enrolled" in reader.run_next()
    (audit,) = documents(reader.run_next())
    assert audit["images"] == audit["pairs"] == []
    assert documents(reader.run_next())[0]["label"] == "courier"
    door = Gallery(server.client_with(reader.run_next().strip()), "club")
    assert door.identify(jpeg(1, 4))["faces"][0]["display_name"] == "Grace Hopper"
    assert door.identify(jpeg(9, 0))["faces"][0]["subject"] is None
    reader.run_next()
    assert names_in(door.identify(jpeg(0, 3))) == [None]
    assert not reader.unread


def test_cameras(server, tmp_path):
    clip = films.clip(films.standing(0, 30) + films.empty(10) + films.standing(5, 30))
    write_folder(tmp_path, {**folders({"Ada": 0, "Grace": 1}), "door.mp4": clip})
    camera = RtspCamera(tmp_path, films.clip(films.standing(1, 20), "mpegts"))
    with Mosquitto(tmp_path) as broker, broker.subscribed() as heard:
        addresses = {
            "rtsp://viewer:${DOOR_PASSWORD}@192.168.1.20/stream1": camera.url,
            "rtsp://viewer:${DOOR_PASSWORD}@192.168.1.21/stream1": camera.url,
            "mqtt://facespace:${MQTT_PASSWORD}@192.168.1.10": broker.url,
        }
        reader = Reader("docs/cameras.md", server, addresses)
        assert "6 enrolled" in reader.run_next()

        uploaded, *watched = documents(reader.run_next())
        for visits in uploaded["visits"], watched:
            assert [visit["subject"] for visit in visits] == ["Ada", None]
            assert fields_shown("docs/cameras.md").keys() <= visits[0].keys()

        *_, log, unknown = documents(reader.run_next())
        assert [visit["subject"] for visit in log["items"]] == ["Ada", None]
        assert len(rows_of(tmp_path / "visits.csv")) == 2
        assert unknown["total"] == 1

        nameless, taught = documents(reader.run_next())
        assert [visit["id"] for visit in nameless["items"]] == [taught["id"]]
        assert (taught["subject"], bool(taught["image_id"])) == ("Alan", True)
        with Image.open(tmp_path / "face.jpg") as picture:
            assert picture.format == "JPEG"

        with camera:
            assert "back" in reader.run_next()
            line = reader.first_line_of_next(lambda: eventually(lambda: heard.visits("front")))
    assert json.loads(line)["subject"] == heard.visits("front")[0]["subject"] == "Grace"
    assert heard.on("/front/picture")
    assert documents(reader.run_next())[0]["require_live"]
    assert not reader.unread


def test_a_front_desk(server, tmp_path):
    write_folder(tmp_path, folders({"Ada": 0, "Grace": 1}))
    reader = Reader("docs/front-desk.md", server)
    assert "6 enrolled" in reader.run_next()
    with server.client_with(reader.run_next().strip()) as kiosk:
        assert kiosk.get("/v1/kiosk").json()["obstacle"] is None
    reader.run_next()
    rows = rows_of(tmp_path / "attendance.csv")
    assert [(row["subject"], row["visits"]) for row in rows] == [("Ada", "1"), ("Grace", "0")]
    with server.client_with(reader.run_next().strip()) as staff:
        assert staff.get("/v1/key").json()["scope"] == "read"
    (log,) = documents(reader.run_next())
    assert "download_attendance" in [entry["action"] for entry in log["items"]]
    assert not reader.unread


def test_unsorted_photos(tmp_path):
    shots = [(0, shot) for shot in range(4)] + [(1, 0), (1, 1), (2, 0)]
    write_folder(tmp_path, {f"Pictures/IMG_{n}.jpg": jpeg(*each) for n, each in enumerate(shots)})
    reader = Reader("docs/archives.md", Server(tmp_path / "facespace-data"))
    assert "Groups: 2." in reader.run_next()
    assert (tmp_path / "people/contact-sheet.html").exists()
    assert "4 enrolled" in reader.run_next()
    reader.run_next()
    assert [row["subject"] for row in rows_of(tmp_path / "faces.csv")] == ["Ada"] * 4 + [""] * 3

    tagged = libraries.photo([1], 2, xmp=libraries.packet(libraries.mwg(["Grace"])))
    write_folder(tmp_path, {"Pictures/tagged.jpg": tagged})
    assert "1 enrolled" in reader.run_next()
    reader.run_next()
    assert "Ada" in (tmp_path / "Pictures/IMG_0.jpg.xmp").read_text("utf-8")
    assert not reader.unread


def test_the_papers_methods_and_evaluation(server, tmp_path):
    (groups,) = blocks("docs/evaluation.md", "csv")
    people = {name: who for who, name in enumerate(["Ada", "Tom", "Grace", "Alan"])}
    write_folder(tmp_path, {**folders(people), "groups.csv": groups.encode()})
    shutil.copytree(faces_dir(), tmp_path / faces_dir().relative_to(ROOT))
    reader = Reader("docs/evaluation.md", server)
    assert "random-subspace" in reader.run_next()

    _, trained, identified, methods = documents(reader.run_next())
    assert (trained["result"]["dimensions"], names_in(identified)) == (15, ["s1"])
    with Image.open(tmp_path / "iffaces.png") as picture:
        assert picture.format == "PNG"
    page = (ROOT / "docs/evaluation.md").read_text("utf-8")
    for method in methods["items"]:
        (row,) = [
            line for line in page.splitlines() if line.startswith(f"| `{method['method']}` |")
        ]
        assert all(f"`{param['name']}`" in row for param in method["params"])

    reader.run_next()
    assert "data:image/" in (tmp_path / "report.html").read_text("utf-8")
    assert "glasses" in reader.run_next()
    reader.run_next()
    assert np.load(tmp_path / "scores.npz")["sface"].shape == (12, 12)
    assert not reader.unread


def test_moving_from_compreface(server, tmp_path):
    """Another gallery's compatible routes stand in for CompreFace."""
    server.run_json(
        "import", "old", write_folder(tmp_path / "old", folders({"Ada": 0, "Grace": 1}))
    )
    (script,) = blocks("docs/compreface.md", "python")
    (tmp_path / "fetch.py").write_text(script)
    old = {"http://compreface:8000": server.url, "RECOGNITION_KEY": server.new_key("write", "old")}
    reader = Reader("docs/compreface.md", server, old)
    output = reader.run_next()
    best = documents(output)[0]["result"][0]["subjects"][0]
    assert "6 enrolled" in output
    assert (best["subject"], best["similarity"] > 0.8) == ("Ada", True)
    assert not reader.unread


def test_the_pipelines_steps_in_python(tmp_path, monkeypatch):
    (example,) = blocks("docs/recognition.md", "python")
    monkeypatch.chdir(write_folder(tmp_path, {"photo.jpg": jpeg(0, 0)}))
    names = {"networks": networks_dir()}
    exec(example.replace("NetworkSource(None)", "NetworkSource(networks)"), names)
    assert [len(each.features) for each in names["faces"]] == [128]


def test_the_streams_example(server, tmp_path, capsys, monkeypatch):
    server.run_json(
        "import", "club", write_folder(tmp_path / "club", folders({"Ada": 0, "Bob": 1}))
    )
    example = blocks("docs/api.md", "python")[0]
    frames = [encoded(each, "JPEG") for each in films.empty(1) + films.standing(0, 8)]
    names = {"json": json, "key": server.new_key("identify"), "frames": frames}
    monkeypatch.setenv("no_proxy", "*")
    exec(example.replace("127.0.0.1:8000", server.url.removeprefix("http://")), names)
    answers = capsys.readouterr().out.splitlines()
    assert len(answers) == len(frames)
    assert "'subject': 'Ada'" in answers[-1]
