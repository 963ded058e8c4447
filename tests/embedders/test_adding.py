"""`facespace embedders add`, and what else knows an embedder."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from facespace.vision.networks.yunet.detector import YUNET_FILE
from tests.support.api import Gallery, ok, refusal
from tests.support.assets import networks_dir, people
from tests.support.embedders import (
    MOBILEFACENET,
    MOBILEFACENET_SCALING,
    linked_folder,
    sface_file,
)
from tests.support.photos import face, faces, write_folder
from tests.support.server import Server

pytestmark = pytest.mark.full


@pytest.fixture
def commands(tmp_path):
    return Server(tmp_path / "data")


@pytest.fixture
def with_wide(commands, wide):
    commands.run_json("restore", wide.backup)
    return commands


@pytest.fixture
def photos(tmp_path):
    files = {f"p{who}/{shot}.pgm": face(who, shot) for who in range(4) for shot in range(3)}
    return write_folder(tmp_path / "photos", files)


def error_of(commands, *arguments):
    done = commands.run(*arguments, "--json")
    assert done.returncode == 1, done.stderr
    return tuple(json.loads(done.stdout)["error"].values())


def names(commands):
    return [each["name"] for each in commands.run_json("embedders", "list")["items"]]


def test_the_report_holds_the_network_against_sface(wide):
    report, trial = wide.report, wide.report["trial"]
    assert (report["size"], report["advice"]) == (512, None)
    assert report["sha256"] == hashlib.sha256(wide.file.read_bytes()).hexdigest()
    for rates in (trial["rates"], trial["sface"]):
        assert rates["members_named"] > 0.85
        assert rates["strangers_named"] < 0.01


def test_sfaces_own_file_needs_no_flags(commands, wide):
    done = commands.run("embedders", "add", "our people", sface_file(), "--faces", wide.faces)
    assert done.returncode == 0, done.stderr
    assert "Strangers named" in done.stdout
    built_in, added = commands.run_json("embedders", "list")["items"]
    assert (added["sha256"], added["scaling"]) == (built_in["sha256"], built_in["scaling"])
    with commands as server:
        ours, usual = (
            Gallery.create(server.client, embedder=name) for name in ("Our People", "sface")
        )
        for gallery in (ours, usual):
            gallery.add("Ada", *faces(0))
        first, second = (each.identify(face(0, 4))["faces"][0] for each in (ours, usual))
    assert first["subject"] == second["subject"] == "Ada"
    assert first["threshold"] != second["threshold"]


@pytest.mark.skipif(not MOBILEFACENET.exists(), reason="needs FACESPACE_TEST_NETWORKS")
def test_the_real_mobilefacenet_is_accepted(commands, wide):
    arguments = "mobile", MOBILEFACENET, "--faces", wide.faces, *MOBILEFACENET_SCALING
    rates = commands.run_json("embedders", "add", *arguments)["trial"]["rates"]
    assert rates["members_named"] > 0.75
    assert rates["strangers_named"] < 0.01


def test_wrong_scaling_is_refused_with_the_right_one(commands, wide):
    arguments = "wide", wide.file, "--faces", wide.faces, "--mean", "0", "--std", "1,1,1"
    code, detail = error_of(commands, "embedders", "add", *arguments)
    assert code == "invalid_network"
    assert "doesn't separate" in detail
    assert "`--mean 127.5,127.5,127.5` and `--std 127.5,127.5,127.5`" in detail
    assert names(commands) == ["sface"]


def test_bad_input_is_refused_with_its_cause(with_wide, wide, tmp_path):
    few = linked_folder(tmp_path / "few", dict(list(people(wide.faces).items())[:15]))
    not_onnx = write_folder(tmp_path, {"weights.pth": b"PK\x03\x04"}) / "weights.pth"
    for arguments, cause in [
        (["new", wide.file], "too few to support a false match rate"),
        (["new", not_onnx], "not an ONNX network"),
        (["new", wide.file, "--std", "1,2"], "--std takes one number, or three"),
        (["WIDE", wide.file], "exists already"),
        (["SFace", wide.file], "exists already"),
    ]:
        assert cause in error_of(with_wide, "embedders", "add", *arguments, "--faces", few)[1]
    assert names(with_wide) == ["sface", "wide"]


def test_an_embedder_is_removed_only_when_no_gallery_uses_it(with_wide, photos):
    with_wide.run_json("import", "club", photos, "--embedder", "wide")
    assert "club" in error_of(with_wide, "embedders", "remove", "wide")[1]
    assert "built in" in error_of(with_wide, "embedders", "remove", "sface")[1]
    assert with_wide.run_json("embedders", "switch", "club", "sface")["embedder"] == "sface"
    with_wide.run_json("embedders", "remove", "wide")
    assert names(with_wide) == ["sface"]
    assert error_of(with_wide, "embedders", "remove", "wide")[0] == "not_found"


def test_export_import_and_evaluate_know_the_embedder(with_wide, photos, tmp_path):
    with_wide.run_json("import", "club", photos, "--embedder", "wide")
    with_wide.run_json("export", "club", tmp_path / "club.zip")
    with_wide.run_json("import", "copy", tmp_path / "club.zip")
    options = "--method", "nearest-mean", "--repeats", 1
    assert (
        with_wide.run_json("evaluate", photos, "--embedder", "wide", *options)["embedder"] == "wide"
    )
    with with_wide as server:
        copy = Gallery(server.client, "copy")
        assert (copy.get()["embedder"], copy.who(face(1, 4))) == ("wide", "p1")
        job = ok(copy.request("POST", "evaluate", json={"method": "nearest-mean", "repeats": 1}))
        assert job["result"]["embedder"] == "wide"

    elsewhere = Server(tmp_path / "elsewhere")
    assert "embedders add" in error_of(elsewhere, "import", "club", tmp_path / "club.zip")[1]
    done = elsewhere.run_json("import", "club", tmp_path / "club.zip", "--embedder", "sface")
    assert done["enrolled"] == 12


def test_a_gallery_needs_only_its_own_networks(wide, tmp_path):
    (tmp_path / "networks").mkdir()
    shutil.copy(networks_dir() / YUNET_FILE.name, tmp_path / "networks")
    server = Server(tmp_path / "data", networks_dir=tmp_path / "networks")
    server.run_json("restore", wide.backup)
    with server:
        for settings in [
            {"embedder": "wide"},
            {"features": "pixels", "preparation": {"align": True}, "false_match_rate": 1},
        ]:
            gallery = Gallery.create(server.client, **settings)
            gallery.add("Ada", *faces(0))
            assert gallery.who(face(0, 4)) == "Ada"
        usual = Gallery.create(server.client)
        assert refusal(usual.enroll("Ada", face(0))) == (503, "networks_unavailable")


def test_a_damaged_network_is_not_run_and_the_old_embedder_keeps_answering(with_wide):
    file = with_wide.data_dir / "facespace.db"
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE embedder_parts SET content = zeroblob(9) WHERE id = 1")
    with with_wide as server:
        gallery = Gallery.create(server.client)
        gallery.add("Ada", *faces(0))
        ok(gallery.request("PATCH", json={"embedder": "wide"}))
        assert gallery.settled()["embedder"] == "sface"
        assert "SHA-256" in gallery.get("jobs")["items"][0]["error"]["detail"]
        gallery.add("Grace", *faces(1))
        assert [gallery.who(face(who, 4)) for who in (0, 1)] == ["Ada", "Grace"]
        assert ok(gallery.request("PATCH", json={"embedder": "sface"}))["next_embedder"] is None
