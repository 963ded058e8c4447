"""`facespace import --tags` and `facespace tag`."""

import io
import json
import os
import shutil
import zipfile

import pytest
from PIL import Image

from facespace.service.tags.xmp import Xmp
from tests.support.api import Gallery
from tests.support.needs import data_set
from tests.support.photos import encoded, face, write_folder
from tests.support.server import Server, dying_after
from tests.tags.libraries import (
    SIZE,
    as_exiftool_reads,
    corner_and_size,
    exiftool,
    microsoft,
    mwg,
    packet,
    photo,
)

ADA, BEN, CY, STRANGER = 0, 1, 4, 12
ODD_NAME = 'Ben <b>&amp; "Zoë"'
TAGGED = {
    "inside.jpg": photo([ADA, BEN], 0, 6, xmp=packet(mwg(["Ada", ODD_NAME], 6))),
    "2019/digikam.png": photo([ADA, STRANGER], 1, 3, "PNG"),
    "2019/digikam.png.xmp": packet(mwg(["ada", "", "Back of a head"], 3)),
    "lightroom.JPG": photo([CY, BEN, STRANGER], 1, xmp=packet(mwg(["Wrong", "Wrong too"]))),
    "lightroom.XMP": packet(mwg(["Cy", ODD_NAME, ("Rex", "Pet")])),
    "windows.webp": photo([CY], 2, 8, "WEBP", xmp=packet(microsoft(["Cy"], 8))),
    "windows.webp.xmp": packet("", 'xmp:Rating="5"'),
    "untagged.jpg": photo([STRANGER]),
}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    home = tmp_path_factory.mktemp("tags")
    commands, folder = Server(home / "data"), write_folder(home / "library", TAGGED)
    return commands, folder, commands.run_json("import", "family", folder, "--tags")


@pytest.fixture
def commands(imported, tmp_path):
    """With a database of its own that has the gallery `family`."""
    return Server(shutil.copytree(imported[0].data_dir, tmp_path / "data"))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "photos"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tags_in(sidecar):
    return {each.name: each.gallery for each in Xmp(sidecar.read_bytes(), "It").regions()}


def test_named_faces_are_enrolled_and_the_rest_is_counted(imported):
    result = imported[2]
    assert sorted(
        (each["subject"].title(), each["file"].split(".face")[0]) for each in result["files"]
    ) == [
        ("Ada", "2019/digikam.png"),
        ("Ada", "inside.jpg"),
        (ODD_NAME.title(), "inside.jpg"),
        (ODD_NAME.title(), "lightroom.JPG"),
        ("Cy", "lightroom.JPG"),
        ("Cy", "windows.webp"),
    ]
    assert result["enrolled"] == 6
    assert result["tags"].pop("people_left_out") == ["Back of a head"]
    counts = {name: count for name, count in result["tags"].items() if count}
    assert counts == {
        "photos": 4,
        "regions": 9,
        "not_people": 1,
        "without_name": 1,
        "without_face": 1,
    }


def test_tag_names_faces_once_and_keeps_what_a_sidecar_holds(commands, folder):
    kept = packet(f"<!-- mine -->{mwg(['Grandma'])}", 'xmp:Label="a&#10;b"')
    files = {
        "Ada/new.jpg": photo([ADA, STRANGER, BEN], 3, 6),
        "own.jpg": photo([ADA, CY], 3),
        "own.xmp": kept,
        "inside.jpg": photo([STRANGER, CY], 4, xmp=packet(mwg(["Sam"]))),
        "nobody.jpg": photo([STRANGER]),
    }
    before = contents(write_folder(folder, files))
    assert commands.run_json("tag", "family", folder)["searched"] == 4
    after = contents(folder)
    assert [path.name for path in before if before[path] != after[path]] == ["own.xmp"]
    assert len(list(folder.rglob("*.xmp"))) == 3
    assert sorted(tags_in(folder / "Ada/new.jpg.xmp").values()) == ["family"] * 2
    assert tags_in(folder / "own.xmp") == {"Grandma": None, "Cy": "family"}
    assert tags_in(folder / "inside.jpg.xmp") == {"Sam": None, "Cy": "family"}
    assert b'xmp:Label="a&#10;b"><!-- mine -->' in after[folder / "own.xmp"]
    assert (folder / "inside.jpg.xmp").stat().st_mode == (folder / "inside.jpg").stat().st_mode
    for memory in folder.rglob(".*"):
        assert set(memory.read_text()) <= set("0123456789abcdef \n")


@pytest.mark.full
def test_a_second_import_adds_only_what_is_new_and_stores_single_faces(commands, folder, tmp_path):
    write_folder(
        folder,
        TAGGED
        | {
            "broken.jpg": photo([ADA]),
            "broken.xmp": b"<x",
            "new.jpg": photo([ADA], 5, xmp=packet(mwg(["Ada"]))),
        },
    )
    (folder / "inside.jpg").write_bytes(
        photo([ADA, BEN], 0, 6, quality=95, xmp=packet(mwg(["Ada"], 6)))
    )
    plan = commands.run_json("import", "family", folder, "--tags", "--dry-run")
    assert [each["file"] for each in plan["refused_files"]] == ["broken.jpg"]
    result = commands.run_json("import", "family", folder, "--tags")
    assert (result["enrolled"], result["duplicate"], result["refused"]) == (1, 4, 1)
    commands.run("export", "family", tmp_path / "family.zip")
    with zipfile.ZipFile(tmp_path / "family.zip") as export:
        stored = [name for name in export.namelist() if name.endswith(".jpg")]
        assert len(stored) == 7
        assert all(Image.open(io.BytesIO(export.read(name))).width < 300 for name in stored)


@pytest.mark.full
@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "has face tags"), (["--depth=1"], "--depth"), (["--features=pixels"], "embeddings")],
)
def test_an_import_that_cannot_use_tags_makes_no_database(folder, tmp_path, options, cause):
    commands = Server(tmp_path / "none")
    done = commands.run(
        "import", "g", write_folder(folder, {"a.jpg": photo([ADA])}), "--tags", *options
    )
    assert (done.returncode, cause in done.stderr) == (1, True)
    assert not commands.data_dir.exists()


@pytest.mark.full
def test_only_new_and_changed_photos_are_searched_and_corrections_stay(commands, folder, tmp_path):
    write_folder(folder, {f"2020/{n}.jpg": photo([CY], 3) for n in range(3)})
    before = contents(folder)
    assert len(commands.run_json("tag", "family", folder, "--dry-run")["sidecars"]) == 3
    assert contents(folder) == before
    commands.run_json("tag", "family", folder / "2020")
    deleted, renamed, changed = sorted(folder.rglob("*.xmp"))
    deleted.unlink()
    renamed.write_bytes(renamed.read_bytes().replace(b">Cy<", b">Twin<"))
    os.utime(folder / "2020/0.jpg", (1, 1))
    write_folder(folder, {"2020/2.jpg": photo([BEN], 3), "new.jpg": photo([CY], 3)})
    result = commands.run_json("tag", "family", folder)
    assert (result["searched"], result["unchanged"], deleted.exists()) == (2, 2, False)
    assert tags_in(changed) == {ODD_NAME: "family"}

    again = commands.run_json("tag", "family", folder, "--again")
    assert (again["searched"], [each["file"] for each in again["sidecars"]]) == (4, [str(deleted)])
    learnt = commands.run_json("import", "other", folder, "--tags")
    assert [each["subject"] for each in learnt["files"]] == ["Twin"]
    assert learnt["tags"]["written_by_tag"] == 3
    assert commands.run_json("tag", "other", folder.rename(tmp_path / "moved"))["searched"] == 4
    assert commands.run_json("tag", "family", tmp_path / "moved")["searched"] == 0


@pytest.mark.full
def test_a_tag_that_is_put_into_the_photo_later_is_not_hidden(commands, folder):
    for tags in [], ["Sam"]:
        write_folder(folder, {"a.jpg": photo([STRANGER, CY], 3, xmp=packet(mwg(tags)))})
        commands.run_json("tag", "family", folder)
    assert tags_in(folder / "a.jpg.xmp") == {"Sam": None, "Cy": "family"}


@pytest.mark.full
def test_again_takes_out_the_erased_also_where_the_photo_is_gone(commands, folder):
    files = {
        "alone.jpg": photo([CY], 3),
        "gone.jpg": photo([CY, BEN], 3),
        "own.jpg": photo([CY], 3),
    }
    write_folder(folder, files | {"own.xmp": packet(mwg(["Cy"]))})
    commands.run_json("tag", "family", folder)
    (folder / "gone.jpg").unlink()
    with commands:
        Gallery(commands.client, "family").request("DELETE", "subjects", "Cy").raise_for_status()
    said = commands.run("tag", "family", folder, "--again").stdout
    assert "Sidecars changed: 2" in said
    found = {file.name: tags_in(file) for file in folder.glob("*.xmp")}
    assert found == {"gone.jpg.xmp": {ODD_NAME: "family"}, "own.xmp": {"Cy": None}}


@pytest.mark.full
def test_a_sidecar_that_is_damaged_or_shared_is_left_alone(commands, folder):
    files = {
        "bad.jpg": photo([CY], 3),
        "two.jpg": photo([CY], 3),
        "two.png": photo([BEN], 3, 1, "PNG"),
    }
    sidecars = {"bad.jpg.xmp": packet(mwg(["Cy"]))[:-9], "two.xmp": packet("")}
    write_folder(folder, files | sidecars)
    for searched in 2, 0:
        done = commands.run("tag", "family", folder, "--json")
        result = json.loads(done.stdout)
        assert (done.returncode, result["searched"]) == (1, searched)
        assert "bad.jpg.xmp is not well-formed" in result["failures"][0]["detail"]
    assert {name: (folder / name).read_bytes() for name in sidecars} == sidecars
    assert [*tags_in(folder / "two.jpg.xmp"), *tags_in(folder / "two.png.xmp")] == ["Cy", ODD_NAME]


@pytest.mark.full
@pytest.mark.parametrize("step", [("pathlib", "Path.chmod"), ("pathlib", "Path.replace")])
def test_a_kill_loses_nothing_and_the_next_run_finishes(commands, folder, step):
    write_folder(folder, {"a.jpg": photo([STRANGER, CY], 3), "a.xmp": packet(mwg(["Sam"]))})
    killed = Server(commands.data_dir, command=dying_after(*step)).run("tag", "family", folder)
    assert killed.returncode == -9
    assert "Sam" in tags_in(folder / "a.xmp")
    assert commands.run_json("tag", "family", folder)["searched"] == 1
    assert tags_in(folder / "a.xmp") == {"Sam": None, "Cy": "family"}
    assert sorted(each.name for each in folder.iterdir()) == [
        ".facespace-searched",
        "a.jpg",
        "a.xmp",
    ]


@pytest.mark.full
def test_a_small_face_beside_a_large_one_is_tagged_and_imported(commands, folder):
    canvas = Image.new("L", (4000, 3000), 70)
    canvas.paste(Image.open(io.BytesIO(face(ADA, 1))).resize((920, 1120)), (300, 600))
    canvas.paste(Image.open(io.BytesIO(face(CY, 1))).resize((60, 73)), (3000, 1500))
    commands.run_json("tag", "family", write_folder(folder, {"a.jpg": encoded(canvas, "JPEG")}))
    sidecar = folder / "a.jpg.xmp"
    assert len(tags_in(sidecar)) == 2
    sidecar.write_bytes(sidecar.read_bytes().replace(b"Named by Facespace", b""))
    assert commands.run_json("import", "other", folder, "--tags")["enrolled"] == 2


@pytest.mark.full
def test_what_exiftool_writes_into_each_format_is_imported(commands, folder):
    formats = ["JPEG", "HEIC", "PNG", "WEBP", "TIFF", "HEIC", "TIFF", "HEIC", "JPEG"]
    for number, file_format in enumerate(formats):
        orientation, name = number % 8 + 1, f"{number}.{file_format.lower()}"
        write_folder(folder, {name: photo([ADA, BEN], 3, orientation, file_format)})
        left, top, w, h = corner_and_size(1, orientation)
        area = f"{{X={left + w / 2},Y={top + h / 2},W={w},H={h},Unit=normalized}}"
        # So long a list goes into a JPEG's extended XMP.
        padding = "x" * 70_000 if number == 8 else "x"
        region = f"{{Name=p{number},Type=Face,Description={padding},Area={area}}}"
        exiftool("-overwrite_original", f"-RegionInfo={{RegionList=[{region}]}}", folder / name)
    assert commands.run_json("import", "other", folder, "--tags")["enrolled"] == 9
    ada, ben = write_folder(folder, {"a.pgm": face(ADA, 3), "b.pgm": face(BEN, 3)}).glob("?.pgm")
    answers = commands.run_json("identify", "other", *sorted([ada, ben]), "--top-k=9")["results"]
    as_ada, as_ben = ([each["score"] for each in one["faces"][0]["candidates"]] for one in answers)
    assert max(as_ada) < 0.5 < min(as_ben)


@pytest.mark.full
def test_exiftool_reads_what_tag_writes_and_its_edits_keep_the_mark(commands, folder):
    write_folder(folder, {f"{n}.jpg": photo([STRANGER, BEN], 3, n) for n in range(1, 9)})
    exiftool("-Rating=4", "-Subject=holiday", folder / "6.jpg.xmp")
    commands.run_json("tag", "family", folder)
    read = as_exiftool_reads(*sorted(folder.glob("*.xmp")))
    assert (len(read), read[5]["Rating"], read[5]["Subject"]) == (8, 4, ["holiday"])
    for orientation, found in enumerate(read, 1):
        assert "Warning" not in found
        width, height = SIZE[::-1] if orientation > 4 else SIZE
        assert found["RegionInfo"]["AppliedToDimensions"] == {
            "W": width,
            "H": height,
            "Unit": "pixel",
        }
        (region,) = found["RegionInfo"]["RegionList"]
        assert (region["Name"], region["Type"]) == (ODD_NAME, "Face")
        left, top, w, h = corner_and_size(1, orientation)
        x, y, across, down = (region["Area"][each] for each in "XYWH")
        # The face fills most of the head's picture, and has its middle in that one's middle half.
        assert [(x - left) / w, (y - top) / h] == pytest.approx([0.5, 0.5], abs=0.25)
        assert [across / w, down / h] == pytest.approx([0.85, 0.85], abs=0.2)
    exiftool("-overwrite_original", "-Rating=2", folder / "1.jpg.xmp")
    assert tags_in(folder / "1.jpg.xmp") == {ODD_NAME: "family"}


@pytest.mark.full
def test_real_files_of_another_program_give_each_name_its_own_face(commands):
    result = commands.run_json("import", "curies", data_set("regions"), "--tags")
    assert result["enrolled"] + result["duplicate"] == result["tags"]["poor"] == 6
    assert result["tags"]["people_left_out"] == ["Pierre Curie"]  # who is seen in profile
    answers = commands.run_json("identify", "curies", data_set("regions"))["results"]
    for answer in answers:
        left_to_right = sorted(answer["faces"], key=lambda each: each["box"]["x"])
        assert [each["subject"] for each in left_to_right] == ["Marie Curie", None]


@pytest.mark.full
def test_what_an_empty_gallery_has_searched_is_searched_again(commands, folder):
    write_folder(folder, {"a.jpg": photo([CY], 3, xmp=packet(mwg([""])))})
    assert commands.run_json("import", "empty", folder, "--tags")["enrolled"] == 0
    assert "has nobody" in commands.run_json("tag", "empty", folder)["detail"]
    assert commands.run_json("tag", "empty", folder)["searched"] == 1
