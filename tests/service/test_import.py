import io
import json
import struct
import unicodedata
import zipfile
import zlib

import pytest

from facespace.service.transfer.archive import MAX_UPLOADED_ENTRIES
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import blank, face, group, pattern, zipped


def outcomes(job):
    return {file["file"]: file["code"] or file["outcome"] for file in job["result"]["files"]}


def test_each_file_gets_an_outcome_and_a_repeat_adds_nothing(client):
    gallery = Gallery.create(client)
    archive = zipped(
        {
            "Ada/1.pgm": face(0),
            "Ada/copy.pgm": face(0),
            "Ada/wall.png": blank(),
            "Ada/cut.pgm": face(0, 1)[:3000],
            "Grace/empty.jpg": b"",
            "Grace/party.png": group((face(1), 2), (face(2), 2)),
            "Grace/1.pgm": face(1),
            "Bad\tname/1.pgm": face(2),
        }
    )
    job = ok(gallery.upload(archive))
    assert outcomes(job) == {
        "Ada/1.pgm": "enrolled",
        "Ada/copy.pgm": "duplicate",
        "Ada/wall.png": "no_face",
        "Ada/cut.pgm": "damaged_image",
        "Grace/empty.jpg": "unsupported_image",
        "Grace/party.png": "multiple_faces",
        "Grace/1.pgm": "enrolled",
        "Bad\ufffdname/1.pgm": "invalid_request",
    }
    again = ok(gallery.upload(archive))["result"]
    assert (again["enrolled"], again["duplicate"], again["refused"]) == (0, 3, 5)
    assert (gallery.get()["image_count"], gallery.who(face(1, 1))) == (2, "Grace")


def test_archives_as_people_make_them(client):
    gallery = Gallery.of_patterns(client)
    ignored = ["__MACOSX/Club/Zoë/._1.PGM", "Club/.DS_Store", "Club/Zoë/Thumbs.db", "Club/README"]
    files = {
        unicodedata.normalize("NFD", "Club/Zoë/1.PGM"): pattern(0),
        "Club/Zoë/2024/Summer/no-extension": pattern(0, 1),
        "Club\\김민준\\1.pgm": pattern(1),
        "Club/Ada Lovelace/1.jpg": pattern(2),
        "Club/Nobody/": b"",
    }
    result = ok(gallery.upload(zipped(files | dict.fromkeys(ignored, b"x"))))["result"]
    assert (result["enrolled"], result["refused"], result["ignored"]) == (4, 0, 4)
    assert gallery.names() == ["Zoë", "김민준", "Ada Lovelace"]


@pytest.mark.parametrize(("name", "encoding"), [("김민준", "cp949"), ("Søren", "cp850")])
def test_names_in_a_legacy_encoding_are_never_guessed(client, name, encoding):
    def archive(raw):
        stand_in = "#" * len(raw)
        return zipped({f"{stand_in}/1.pgm": pattern(0)}).replace(
            f"{stand_in}/".encode(), raw + b"/"
        )

    gallery = Gallery.of_patterns(client)
    unclear = gallery.upload(archive(name.encode(encoding)))
    assert refusal(unclear) == (422, "invalid_request")
    assert encoding in unclear.json()["detail"]
    ok(gallery.upload(archive(name.encode(encoding)), encoding=encoding))
    # macOS writes UTF-8 without saying so.
    assert ok(gallery.upload(archive(name.encode())))["result"]["duplicate"] == 1
    assert gallery.names() == [name]


def test_a_name_that_is_also_given_in_unicode_needs_no_encoding(client):
    raw, name = "José/1.pgm".encode("cp850"), "José/1.pgm".encode()
    entry, file = zipfile.ZipInfo("Jos#/1.pgm"), io.BytesIO()
    entry.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(raw)) + name
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(entry, pattern(0))
        archive.writestr("Jos#/notes.txt", "a note, whose name nobody needs")
    gallery = Gallery.of_patterns(client)
    ok(gallery.upload(file.getvalue().replace(b"Jos#/", raw[:5])))
    assert gallery.names() == ["José"]


def test_one_persons_albums_are_imported_under_the_name_given(client):
    gallery = Gallery.of_patterns(client)
    albums = zipped({"Ada/2019/1.pgm": pattern(0), "Ada/2020/1.pgm": pattern(0, 1)})
    assert refusal(gallery.upload(albums)) == (422, "invalid_request")
    assert ok(gallery.upload(albums, subject="Ada King"))["result"]["enrolled"] == 2
    assert gallery.names() == ["Ada King"]


def test_camera_names_are_refused_before_anything_is_stored(client):
    gallery = Gallery.of_patterns(client)
    loose = zipped({"Ada/1.pgm": pattern(0), "IMG_0001.pgm": pattern(1)})
    assert refusal(gallery.upload(loose)) == (422, "invalid_request")
    assert (gallery.names(), gallery.get("jobs")["total"]) == ([], 0)
    ok(gallery.upload(loose, depth="1"))
    assert gallery.names() == ["Ada", "IMG_0001"]


def test_a_depth_is_followed_or_explained(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    teams = zipped({"Teams/Red/Ada/1.pgm": pattern(0), "Teams/logo.pgm": pattern(1)})
    for options in [{"depth": "0"}, {"depth": "5"}, {"depth": "2", "subject": "Ada"}]:
        assert "`depth`" in gallery.upload(teams, **options).json()["detail"]
    expected = {"Teams/Red/Ada/1.pgm": "enrolled", "Teams/logo.pgm": "invalid_request"}
    assert outcomes(ok(gallery.upload(teams, depth="3"))) == expected
    assert gallery.names() == ["Ada"]


def test_only_the_renamed_folders_of_a_grouping_are_imported(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    files = {"out/unnamed-002/1.pgm": pattern(1), "out/unnamed-003/1.pgm": pattern(2)}
    assert "Rename" in gallery.upload(zipped(files)).json()["detail"]
    result = ok(gallery.upload(zipped(files | {"out/Ada/1.pgm": pattern(0)})))["result"]
    assert (gallery.names(), result["refused"], result["ignored"]) == (["Ada"], 0, 0)
    assert result["unnamed_folders"] == ["unnamed-002", "unnamed-003"]


def test_paths_are_read_without_their_photos(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)

    def read(*paths, **form):
        files = {"paths": "".join(f"{path}\n" for path in paths).encode()}
        return ok(gallery.request("POST", "import", "paths", files=files, data=form))

    paths = "./Teams/Red/Ada/1.jpg", "Teams/Thumbs.db", "Teams/Blue/Bob/1.jpg"
    assert read(*paths) == {
        "depth": 2,
        "subjects": ["Red", None, "Blue"],
        "ignored": 1,
        "unplaced": 0,
        "unnamed_folders": [],
        "doubt": None,
        "sample": [],
    }
    assert read(*paths, depth="3")["subjects"] == ["Ada", None, "Bob"]
    assert read("Ada.jpg\r", "Bob\\1.jpg\r")["subjects"] == ["Ada", "Bob"]  # as Windows lists them
    assert "IMG_1" in read("IMG_1.jpg")["doubt"]


def test_an_export_of_format_1_brings_back_a_subject_without_images(sqlite_server):
    box = {"x": 0, "y": 0, "width": 16, "height": 16}
    listed = {"filename": "1.pgm", "name": "Ada", "known_stranger": False, "box": box}
    manifest = {
        "format": 1,
        "features": "pixels",
        "preparation": None,
        "model": None,
        "false_match_rate": 1,
        "subjects_without_images": ["Bob"],
        "files": [listed | {"path": "Ada/1.pgm"}, listed | {"path": "Ada/removed.pgm"}],
    }
    archive = zipped({"club/facespace.json": json.dumps(manifest), "club/Ada/1.pgm": pattern(0)})
    gallery = Gallery.of_patterns(sqlite_server.client)
    planned = ok(gallery.upload(archive, dry_run=True))["subjects"]
    assert outcomes(ok(gallery.upload(archive))) == {"club/Ada/1.pgm": "enrolled"}
    assert [each["name"] for each in planned] == sorted(gallery.names()) == ["Ada", "Bob"]


def test_a_deflate64_archive_is_explained_once(sqlite_server):
    archive = bytearray(zipped({"Ada/1.pgm": pattern(0), "Ada/2.pgm": pattern(0, 1)}))
    struct.pack_into("<H", archive, archive.rfind(b"PK\x01\x02") + 10, 9)
    refused = Gallery.of_patterns(sqlite_server.client).upload(bytes(archive))
    assert refusal(refused) == (422, "invalid_request")
    assert "unpacked folder" in refused.json()["detail"]


def test_nothing_is_written_to_a_path_that_the_archive_names(server):
    gallery = Gallery.of_patterns(server.client)
    target = server.data_dir.parent / "escaped.pgm"
    files = {"../escaped.pgm": pattern(0), str(target): pattern(1), "Ada/1.pgm": pattern(2)}
    assert outcomes(ok(gallery.upload(zipped(files))))["../escaped.pgm"] == "invalid_request"
    assert not list(server.data_dir.parent.rglob("escaped.pgm"))


def _declaring(size, count):
    """An archive whose directory says that each entry unpacks to `size`."""
    archive = bytearray(
        zipped({f"Ada/{number}.pgm": pattern(0, number) for number in range(count)})
    )
    place = -1
    while (place := archive.find(b"PK\x01\x02", place + 1)) >= 0:
        struct.pack_into("<I", archive, place + 24, size)
    return bytes(archive)


@pytest.mark.full
def test_limits_are_checked_before_anything_is_stored(sqlite_server):
    gallery = Gallery.of_patterns(sqlite_server.client)
    crowd = zipped({f"{n}": b"" for n in range(MAX_UPLOADED_ENTRIES + 1)}, zipfile.ZIP_STORED)
    for archive in [crowd, _declaring(40 * 2**20, 120)]:
        assert refusal(gallery.upload(archive)) == (413, "too_large")
    whole = zipped({"Ada/1.pgm": pattern(0)})
    for archive in [b"", pattern(0), whole[:-30], zipped({"Thumbs.db": b"x"})]:
        assert refusal(gallery.upload(archive)) == (422, "invalid_request")
    for encoding in ("klingon", "\0", "utf-16"):
        assert refusal(gallery.upload(whole, encoding=encoding)) == (422, "invalid_request")
    assert gallery.get("jobs")["total"] == 0


def test_an_entry_that_lies_or_cannot_be_unpacked_is_refused_alone(client):
    gallery = Gallery.of_patterns(client)
    assert outcomes(ok(gallery.upload(_declaring(60 * 2**20, 1)))) == {"Ada/0.pgm": "too_large"}
    assert outcomes(ok(gallery.upload(_declaring(10, 1)))) == {"Ada/0.pgm": "damaged_image"}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("Ada/odd.pgm", pattern(0), zipfile.ZIP_BZIP2)
        archive.writestr("Ada/plain.pgm", pattern(0, 1))
    expected = {"Ada/odd.pgm": "unsupported_image", "Ada/plain.pgm": "enrolled"}
    assert outcomes(ok(gallery.upload(file.getvalue()))) == expected
