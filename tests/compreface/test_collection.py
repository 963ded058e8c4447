"""Subjects and their images, on both databases."""

import re
import subprocess
import sys
import textwrap

import pytest

from tests.compreface.clients import FACES, SUBJECTS, Client, fault, in_base64, new_id
from tests.support.api import Gallery, ok
from tests.support.assets import ROOT
from tests.support.photos import blank, face, group, pattern, patterns


@pytest.fixture
def crops(server):
    return Gallery.of_patterns(server.client)


@pytest.fixture
def keeper(server, crops):
    return Client.with_new_key(server, "write", crops)


def rename(client, name, new_name):
    return client.request("PUT", f"{SUBJECTS}/{name}", json={"subject": new_name})


def test_an_image_is_stored_once_and_comes_back_as_it_was(keeper):
    (image_id,) = keeper.add("Ada", pattern(0))
    again = keeper.request("POST", f"{FACES}?subject=ADA", json={"file": in_base64(pattern(0))})
    assert ok(again, 201) == {"image_id": image_id, "subject": "ADA"}
    download = keeper.request("GET", f"{FACES}/{image_id.upper()}/img")
    assert download.content == pattern(0)
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["cache-control"] == "no-store"


def test_images_are_listed_in_pages(keeper):
    ids = keeper.add("Ada", *patterns(0)) + keeper.add("Grace", *patterns(1, 2))
    assert keeper.get(FACES, page=1, size=3) == {
        "faces": [{"image_id": each, "subject": "Grace"} for each in ids[3:]],
        "page_number": 1,
        "page_size": 3,
        "total_pages": 2,
        "total_elements": 5,
    }
    assert keeper.get(FACES, subject="")["page_size"] == 20
    assert keeper.get(FACES, subject="ada")["total_elements"] == 3
    assert keeper.get(FACES, subject="no\0body")["total_pages"] == 0
    assert keeper.get(FACES, page=2**31 - 1, size=10**30)["faces"] == []
    assert fault(keeper.request("GET", f"{FACES}?size=0")) == (400, 26)


def test_images_are_deleted_by_id_and_their_subject_stays(keeper):
    first, *others = keeper.add("Ada", *patterns(0))
    assert ok(keeper.request("DELETE", f"{FACES}/{first}")) == {"image_id": first, "subject": "Ada"}
    deleted = keeper.request("POST", f"{FACES}/delete", json=[first, *others, *others, "\0"])
    assert [each["image_id"] for each in ok(deleted)] == others
    assert fault(keeper.request("DELETE", f"{FACES}/{first}")) == (404, 44)
    assert fault(keeper.request("GET", f"{FACES}/%00/img")) == (404, 44)
    assert keeper.names() == ["Ada"]
    for body, expected in (({}, (400, 26)), ([1], (400, 26)), ([new_id()] * 2001, (413, 0))):
        assert fault(keeper.request("POST", f"{FACES}/delete", json=body)) == expected


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("", 33),
        ("?subject=", 26),
        ("?subject", 26),
        ("?subject=+", 26),
        ("?subject=Ad%E1", 26),
        ("?subject=Grace&subject=Ada", 26),
    ],
)
def test_an_unclear_subject_enrolls_and_erases_nobody(keeper, query, code):
    keeper.add("Ada", pattern(0))
    assert fault(keeper.request("DELETE", FACES + query)) == (400, code)
    assert fault(keeper.request("POST", FACES + query, files={"file": pattern(1)})) == (400, code)
    assert keeper.get(FACES)["total_elements"] == 1


def test_renaming_to_a_name_that_is_taken_merges(keeper):
    for person, name in enumerate(["Ada", "Countess", "Grace"]):
        keeper.add(name, pattern(person))
    assert ok(rename(keeper, "countess", "Ada")) == {"updated": True}
    assert keeper.candidates(pattern(1, 1))[0]["subject"] == "Ada"
    assert ok(rename(keeper, "Ada", "Ada")) == {"updated": False}
    assert ok(rename(keeper, "Ada", "ADA")) == {"updated": True}
    assert fault(rename(keeper, "Countess", "Ada")) == (404, 42)
    assert ok(keeper.request("DELETE", f"{SUBJECTS}/ada")) == {"subject": "ADA"}
    assert fault(keeper.request("DELETE", f"{SUBJECTS}/ada")) == (404, 42)
    assert keeper.candidates(pattern(0))[0]["subject"] == "Grace"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("{}", 26),
        ("[]", 26),
        ('{"subject": " "}', 26),
        ('{"subject": ["Ada"]}', 26),
        ('{"subject": "a\\u0000"}', 26),
        ('{"subject": "\\ud800"}', 26),
        (f'{{"subject": "{"a" * 201}"}}', 26),
        ('{"subject": "a/b"}', 36),
    ],
)
def test_a_bad_name_is_refused(club, body, code):
    for method, path in (("POST", SUBJECTS), ("PUT", f"{SUBJECTS}/Ada")):
        assert fault(club.writer.request(method, path, content=body)) == (400, code)


def test_an_enrollment_needs_one_main_face(writer):
    assert fault(writer.send(FACES, blank(), subject="Ada")) == (400, 28)
    assert fault(writer.send(FACES, group((face(0), 2), (face(1), 2)), subject="Ada")) == (400, 31)
    assert writer.names() == []
    writer.add("Ada", group((face(1), 1), (face(0), 2)))
    assert writer.candidates(face(0))[0]["similarity"] > 0.8


def test_known_strangers_are_out_of_reach(gallery, writer):
    image_id = ok(gallery.send("strangers", face(0), label="courier"), 201)["id"]
    assert fault(writer.request("GET", f"{FACES}/{image_id}/img")) == (404, 44)
    assert fault(writer.send(f"{FACES}/{image_id}/verify", face(0))) == (404, 44)
    assert fault(writer.request("DELETE", f"{FACES}/{image_id}")) == (404, 44)
    assert ok(writer.request("POST", f"{FACES}/delete", json=[image_id])) == []
    assert writer.names() == writer.get(FACES)["faces"] == []
    assert gallery.get()["stranger_count"] == 1


def test_the_manuals_script_moves_a_collection(sqlite_server, writer, tmp_path):
    for person, name in enumerate(["Ada Lövelace", "..\\up"]):
        writer.add(name, face(person), face(person, 1))
    manual = (ROOT / "docs" / "compreface.md").read_text()
    script = textwrap.dedent(re.search(r"```python\n(.*?) *```", manual, re.S)[1])
    subprocess.run(
        [sys.executable, "-c", script, sqlite_server.url, writer.key, tmp_path],
        env=sqlite_server.environment | {"no_proxy": "*"},
        check=True,
    )
    moved = Gallery(sqlite_server.client, new_id())
    sqlite_server.run_json("import", moved.name, tmp_path)
    assert sorted(moved.names()) == ["Ada Lövelace", "_._up"]
    assert moved.get()["image_count"] == 4


def test_the_dotnet_sdk_renames_with_a_bare_string(writer):
    ok(writer.request("POST", SUBJECTS, json="Ada"), 201)
    assert ok(writer.request("PUT", f"{SUBJECTS}/Ada", json='Ada "K" Ü')) == {"updated": True}
    for body, code in [("", 26), (" ", 26), ("a/b", 36), (7, 26), (["Ada"], 26)]:
        assert fault(writer.request("PUT", f'{SUBJECTS}/Ada "K" Ü', json=body)) == (400, code)
    assert writer.names() == ['Ada "K" Ü']
