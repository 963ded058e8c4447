import os
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.service.transfer.doubts import doubt_about_names
from facespace.service.transfer.folders import list_folder
from facespace.service.transfer.layout import read_layout, unnamed_folder


def layout_of(*paths, depth=None):
    return read_layout(map(PurePosixPath, paths), depth)


def subjects(*paths, depth=None):
    return {str(path): name for path, name in layout_of(*paths, depth=depth).names.items()}


@pytest.mark.parametrize(
    "ignored",
    [
        "__MACOSX/people/Ada/._1.jpg",
        "people/Ada/._1.jpg",
        "people/.DS_Store",
        ".git/objects/ab/cdef",
        "people/Ada/Thumbs.db",
        "people/Ada/desktop.ini",
        "people/Ada/@eaDir/1.jpg/SYNOPHOTO_THUMB_M.jpg",
        "people/Ada/1.AAE",
        "people/Ada/1.jpg.xmp",
        "people/Ada/1.MOV",
        "people/Ada/1.jpg:Zone.Identifier",
        "people/Ada/Icon\r",
        "README",
        "people/LICENSE",
        "docs/SOURCE.txt",
        "../outside.jpg",
    ],
)
def test_an_ignored_file_changes_nothing(ignored):
    clean = "people/Ada/1.jpg", "people/Bob/1.jpg"
    assert subjects(ignored, *clean) == dict(zip(clean, ["Ada", "Bob"], strict=True))


@pytest.mark.parametrize(
    "expected",
    [
        {"Ada/1.jpg": "Ada", "Ada/2.jpg": "Ada"},
        {"export/people/Ada/1.jpg": "Ada"},
        {"Ada/2019/summer/1.jpg": "Ada", "Bob/1.jpg": "Bob"},
        {"Ada Lovelace.JPG": "Ada Lovelace", "J. R. Hartley": "J. R. Hartley", "a.b.png": "a.b"},
        {"people/Ada.jpg": "people", "people/Bob/1.jpg": "people"},
        {"Ada.jpg": "Ada", "Bob/2019/1.jpg": "Bob"},
        {"Makefile": "Makefile", "people/Ada/1.jpg": "Ada", "people/Bob/1.jpg": "Bob"},
        {"subject01/subject01.happy": "subject01", "subject02/subject02": "subject02"},
        {"Source/source.jpg": "Source", "Notice/readme.png": "Notice"},
        {"Ada/Front.jpg": "Ada", "Ada/Side.jpg": "Ada", "Ada/Smiling.jpg": "Ada"},
        {"1007.jpg": "1007", "1008.jpg": "1008"},
        {"Ada/1.jpg": "Ada", "Ada/2024/3.jpg": "Ada", "Ada/2025-06 Rome/a.jpg": "Ada"},
        {"Ada/IMG_0001.JPG": "Ada", "Ada/holiday/3.jpg": "Ada"},
        {"Staff/Ada Lovelace.jpg": "Staff", "Staff/김민수.png": "Staff"},
        {"Ada/front.jpg": "Ada", "Ada/side.jpg": "Ada", "Ada/Beach.jpg": "Ada"},
        {"Ada L/Ada Smiling.jpg": "Ada L", "Ada L/Ada.jpg": "Ada L"},
        {"2001/1.jpg": "2001", "2002/1.jpg": "2002"},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_each_file_goes_to_its_subject(expected):
    assert subjects(*expected) == expected
    assert doubt_about_names(layout_of(*expected)) is None


def test_a_depth_chooses_the_level_and_leaves_out_what_lies_above_it():
    paths = "Teams/Red/Ada/2024/1.jpg", "Teams/Red/Bob.jpg", "Teams/logo.png"
    assert list(subjects(*paths, depth=1).values()) == ["Teams"] * 3
    assert list(subjects(*paths, depth=3).values()) == ["Ada", "Bob"]
    assert layout_of(*paths, depth=3).unplaced == [PurePosixPath("Teams/logo.png")]


@pytest.mark.parametrize(
    "path",
    [
        *["IMG_0001.JPG", "IMG_E0001.HEIC", "_DSC1234.jpg", "DSCF0001.jpg", "P1010001.jpg"],
        *["PXL_20240101_120000123.jpg", "20240101_120000.jpg", "2024-01-01 12.00.00.jpg"],
        *["IMG-20240101-WA0001.jpg", "WhatsApp Image 2024-01-01 at 12.00.00.jpeg", "Photo 2.png"],
        *["P5120034.JPG", "PA010001.JPG", "IMAG0001.jpg", "image.jpg", "download (1).jpg"],
        *["Snapchat-1234567.jpg", "12345678_1015512345678_987654321_n.jpg", "FullSizeRender.jpg"],
        *["DCIM/100CANON/IMG_0001.JPG", "Ada/2019/1.jpg", "Ada/2020-06 Rome/1.jpg"],
    ],
)
def test_names_that_cameras_and_albums_have_raise_a_doubt(path):
    layout = layout_of(path)
    assert "`subject`" in doubt_about_names(layout)
    assert f"depth={layout.depth}" in doubt_about_names(layout)


@pytest.mark.parametrize(
    "name", ["Sam 2", "Sam Winter", "Imogen", "Picard", "1007", "P17", "M-0042"]
)
def test_peoples_names_and_numbers_raise_none(name):
    assert doubt_about_names(layout_of(f"{name}.jpg")) is None


def test_a_roster_clears_members_numbers_that_look_like_years():
    layout = layout_of("members/2001/1.jpg", "members/2002/1.jpg")
    assert doubt_about_names(layout)
    assert doubt_about_names(layout, listed={"2001"}) is None


def test_folders_that_nobody_renamed_are_left_out_but_merged_ones_count():
    first, second, third = map(unnamed_folder, [1, 2, 1234])
    layout = layout_of("Ada/1.jpg", f"Ada/{first}/1.jpg", f"{second} (2)/1.jpg", f"{third}/1.jpg")
    assert list(layout.names.values()) == ["Ada", "Ada"]
    assert layout.unnamed_folders == ["unnamed-002 (2)", "unnamed-1234"]


names = st.text("ab é", min_size=1, max_size=3)


@given(
    photos=st.lists(st.tuples(names, st.lists(names, max_size=2)), min_size=2).filter(
        lambda photos: len({name for name, _ in photos}) > 1
    ),
    wrappers=st.lists(names, max_size=3),
)
def test_wrappers_and_albums_never_change_the_subject(photos, wrappers):
    paths = [PurePosixPath(*wrappers, name, *albums, "1.jpg") for name, albums in photos]
    assert read_layout(paths).names == {
        path: name for path, (name, _) in zip(paths, photos, strict=True)
    }


def test_links_are_followed_without_loops_or_repeats(tmp_path):
    root = tmp_path / "people"
    for folder in (root / "Ada", root / "Bob", tmp_path / "elsewhere", tmp_path / "private"):
        folder.mkdir(parents=True)
        (folder / "1.jpg").touch()
    (root / "Cy").symlink_to(tmp_path / "elsewhere")
    (root / "Ada" / "friend").symlink_to(root / "Bob")
    (root / "Ada" / "loop").symlink_to(root)
    (root / "Ada" / "up").symlink_to(tmp_path)
    (root / "Ada" / "itself").symlink_to(root / "Ada" / "itself")
    (root / "Ada" / "broken").symlink_to(tmp_path / "nothing")
    os.mkfifo(root / "Ada" / "pipe")
    assert list(map(str, list_folder(root))) == ["Ada/1.jpg", "Bob/1.jpg", "Cy/1.jpg"]
