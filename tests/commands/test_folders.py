"""`facespace group`, and `facespace identify` on folders."""

import csv
import io
import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image, ImageFilter

from facespace.service.folders.reading import photos_in, read_each
from facespace.vision import EmbeddingExtractor, NetworkSource
from tests.support.assets import networks_dir
from tests.support.photos import blank, encoded, face, group, write_folder
from tests.support.server import Server

ADA, BEN, CY, STRANGER = 0, 1, 4, 12
ODD_NAME = '=<b>, "x".png'


@pytest.fixture
def commands(tmp_path):
    return Server(tmp_path / "data")


def picture(photo):
    return Image.open(io.BytesIO(photo))


def cheek_to_cheek(small, large):
    """The larger face lies within the margin of the smaller one's crop."""
    canvas = Image.new("L", (400, 300), 70)
    canvas.paste(picture(large).resize((120, 146)), (182, 60))
    canvas.paste(picture(small), (100, 80))
    return encoded(canvas)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def files_of(grouping):
    return [{Path(each["file"]).name for each in found["faces"]} for found in grouping["groups"]]


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    """The archive, the output folder and the command's answer."""
    home = tmp_path_factory.mktemp("grouped")
    sideways = picture(group((face(ADA, 3), 2))).transpose(Image.Transpose.ROTATE_90)
    tiny = Image.new("L", (200, 200), 70)
    tiny.paste(picture(face(ADA, 5)).resize((28, 34)).filter(ImageFilter.SMOOTH), (80, 80))
    photos = {
        "2019/ada0.pgm": face(ADA, 0),
        "2019/june/ada1.pgm": face(ADA, 1),
        "2019/june/ben0.pgm": face(BEN, 0),
        "both.png": cheek_to_cheek(face(ADA, 2), face(BEN, 1)),
        "sideways.png": encoded(sideways),
        ODD_NAME: group((face(BEN, 2), 2), (face(STRANGER), 2)),
        "cy0.pgm": face(CY, 0),
        "cy1.pgm": face(CY, 1),
        "tiny.png": encoded(tiny),
        "wall.png": blank(),
        "cut.png": blank()[:60],
        "notes.txt": b"litter",
    }
    archive, commands = write_folder(home / "archive", photos), Server(home / "data")
    before = contents(archive)
    answer = commands.run_json("group", archive, home / "people")
    assert contents(archive) == before
    assert not commands.data_dir.exists()
    return archive, home / "people", answer


def test_people_are_found_most_frequent_first_and_the_rest_is_accounted_for(grouped):
    archive, out, answer = grouped
    assert files_of(answer) == [
        {"ada0.pgm", "ada1.pgm", "both.png", "sideways.png"},
        {"ben0.pgm", "both.png", ODD_NAME},
        {"cy0.pgm", "cy1.pgm"},
    ]
    assert (answer["photos"], answer["ungrouped_faces"], answer["poor_faces"]) == (10, 1, 1)
    failures = [(each["file"], each["code"]) for each in answer["failures"]]
    assert failures == [(str(archive / "cut.png"), "damaged_image")]
    listed = {
        out / found["folder"] / each["crop"]: each["file"]
        for found in answer["groups"]
        for each in found["faces"]
    }
    assert set(contents(out)) == {*listed, out / "faces.csv", out / "contact-sheet.html"}
    sources = {out / row["folder"] / row["crop"]: row["file"] for row in rows_of(out / "faces.csv")}
    assert sources == listed


def test_each_crop_shows_one_upright_face_that_can_be_enrolled(grouped):
    extractor = EmbeddingExtractor(NetworkSource(networks_dir()).load())
    crops = list(grouped[1].glob("*/*"))
    assert len(crops) == 9
    for crop in crops:
        (found,) = extractor.read(crop.read_bytes()).faces
        assert not found.quality.problem
        assert abs(found.quality.roll) < 20


def test_the_contact_sheet_holds_its_pictures_and_keeps_file_names_as_text(grouped):
    page = (grouped[1] / "contact-sheet.html").read_text()
    assert page.count('src="data:image/jpeg') == page.count("<img") == 9
    assert "&lt;b&gt;, &quot;x&quot;" in page
    assert "<b>" not in page


def test_only_renamed_folders_are_imported_and_then_name_the_archive(grouped, commands, tmp_path):
    archive, out, answer = grouped
    out = shutil.copytree(out, tmp_path / "people")
    for accident in (out, out / "unnamed-001"):
        assert commands.run("import", "family", accident).returncode == 1
    (out / "unnamed-001").rename(out / "=Ada")
    (out / "unnamed-002").rename(out / "Ben, Jr.")
    imported = commands.run_json("import", "family", out)
    assert (imported["enrolled"], imported["refused"]) == (7, 0)

    table = tmp_path / "faces.csv"
    extra = write_folder(tmp_path, {"extra.pgm": face(ADA, 6)}) / "extra.pgm"
    done = commands.run("identify", "family", archive, extra, "--csv", table)
    assert done.returncode == 1
    assert "cut.png (damaged_image)" in done.stderr
    assert "Identifying" in done.stderr
    assert "8 named, 4 unknown" in done.stdout
    rows = rows_of(table)
    assert len(rows) == 12
    assert all(bool(row["subject"]) != bool(row["candidate"]) for row in rows)
    for name, found in zip(["'=Ada", "Ben, Jr."], answer["groups"], strict=False):
        named = {(row["file"], int(row["x"])) for row in rows[:-1] if row["subject"] == name}
        assert named == {(each["file"], each["box"]["x"]) for each in found["faces"]}
    assert (rows[-1]["file"], rows[-1]["subject"]) == (str(extra), "'=Ada")

    again = commands.run("identify", "family", archive, "--csv", table)
    assert (again.returncode, "exists already" in again.stderr) == (1, True)
    assert rows_of(table) == rows


@pytest.mark.full
def test_a_person_is_taken_twice_from_one_photo_only_with_repeats(commands, tmp_path):
    photos = {"collage.png": group((face(ADA, 0), 2), (face(ADA, 1), 2)), "one.pgm": face(ADA, 2)}
    folder = write_folder(tmp_path / "photos", photos)
    for out, options, sizes in [("a", ["--min-photos", 1], [2, 1]), ("b", ["--repeats"], [3])]:
        answer = commands.run_json("group", folder, tmp_path / out, *options)
        assert [len(found["faces"]) for found in answer["groups"]] == sizes

    commands.run_json("import", "club", tmp_path / "b/unnamed-001", "--subject", "Ada")
    for options, count in [([], 1), (["--repeats", "--min-face-size", 50], 2)]:
        table = tmp_path / f"{count}.csv"
        answer = commands.run_json("identify", "club", folder, "--csv", table, *options)
        collage, _ = answer["results"]
        assert [each["subject"] for each in collage["faces"]].count("Ada") == count
        assert len(rows_of(table)) == 3
    assert collage["min_face_size"] == 50


@pytest.mark.full
def test_nothing_is_overwritten_and_earlier_crops_are_not_taken_for_photos(commands, tmp_path):
    not_utf8 = os.fsdecode(b"caf\xe9.pgm")
    photos = {"a.pgm": face(ADA, 0), not_utf8: face(ADA, 1), "b.pgm": face(BEN)}
    folder = write_folder(tmp_path / "photos", photos)
    said = commands.run("group", folder, folder / "people").stdout
    assert "2 grouped, 1 of people in too few photos" in said
    commands.run_json("import", "own", folder / "people/unnamed-001", "--subject", "Ada")
    assert len(commands.run_json("identify", "own", folder)["results"]) == len(photos)
    before = contents(folder)
    for taken in (folder / "people", folder, folder / "a.pgm"):
        refused = commands.run("group", folder, taken, "--json")
        assert json.loads(refused.stdout)["error"]["code"] == "already_exists"
    assert contents(folder) == before
    assert files_of(commands.run_json("group", folder, tmp_path / "again")) == [{"a.pgm", not_utf8}]


@pytest.mark.full
@pytest.mark.parametrize(
    ("files", "status", "said"),
    [
        ({}, 1, "is not a folder"),
        ({"notes.txt": b""}, 1, "no photos"),
        ({"a.jpg": b"text"}, 1, "unsupported_image"),
        ({"wall.png": blank()}, 0, "Groups: 0"),
    ],
)
def test_a_folder_without_faces_leaves_no_files(commands, tmp_path, files, status, said):
    done = commands.run("group", write_folder(tmp_path / "photos", files), tmp_path / "out")
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True)
    assert not contents(tmp_path / "out")


def test_files_are_read_side_by_side_and_answered_in_order(tmp_path):
    files = photos_in([write_folder(tmp_path, {f"{n:03}.jpg": b"%d" % n for n in range(300)})])
    everyone, reports = threading.Barrier(3, timeout=60), []

    def work(_, content):
        everyone.wait()
        return int(content)

    assert list(read_each(files, work, 3, reports.append)) == list(
        zip(files, range(300), strict=True)
    )
    assert (len(reports), reports[-1]) == (300, 1)


def test_a_folder_that_cannot_be_listed_is_reported_and_the_rest_is_read(tmp_path, monkeypatch):
    write_folder(tmp_path, {"locked/a.jpg": b"a", "open/b.jpg": b"b"})
    scandir = os.scandir

    def as_another_user(folder):  # permissions don't stop root, whom tests often run as
        if folder.name == "locked":
            raise PermissionError
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", as_another_user)
        photos = photos_in([tmp_path])
    read = dict(read_each(photos, lambda _, content: content.upper(), 2, lambda done: None))
    assert read[tmp_path / "open/b.jpg"] == b"B"
    assert read[tmp_path / "locked"].code == "invalid_request"


@pytest.mark.full
def test_copies_and_edits_of_one_photo_make_nobody_recur(commands, tmp_path):
    passer_by = picture(group((face(STRANGER), 2)))
    edits = [
        passer_by,
        passer_by.crop((10, 10, 260, 300)).resize((180, 209)),
        passer_by.point(lambda grey: 255 * (grey / 255) ** 0.7),
        passer_by.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        passer_by.rotate(6, Image.Resampling.BICUBIC),
    ]
    photos = {f"edit{n}.jpg": encoded(each, "JPEG") for n, each in enumerate(edits)}
    own = {"a.pgm": face(CY, 0), "copy.pgm": face(CY, 0), "b.pgm": face(CY, 1)}
    folder = write_folder(tmp_path / "photos", photos | own)
    assert files_of(commands.run_json("group", folder, tmp_path / "two")) == [set(own)]
    assert not commands.run_json("group", folder, tmp_path / "three", "--min-photos=3")["groups"]


@pytest.mark.full
def test_people_whom_a_gallery_knows_are_left_out(grouped, commands, tmp_path):
    known = write_folder(tmp_path / "known", {"Ada/1.pgm": face(ADA, 6), "Cy/1.pgm": face(CY, 5)})
    commands.run_json("import", "family", known)
    answer = commands.run_json("group", grouped[0], tmp_path / "out", "--gallery", "family")
    assert files_of(answer) == [{"ben0.pgm", "both.png", ODD_NAME}]
    assert (answer["known_faces"], answer["ungrouped_faces"]) == (6, 1)
