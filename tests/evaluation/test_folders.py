import os
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.errors import InvalidRequest
from facespace.service.transfer.folders import assign_subjects, list_folder


def subjects(*paths):
    return {str(path): name for path, name in assign_subjects(map(PurePosixPath, paths))}


@pytest.mark.parametrize(
    "litter",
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
def test_litter_changes_nothing(litter):
    clean = "people/Ada/1.jpg", "people/Bob/1.jpg"
    assert subjects(litter, *clean) == dict(zip(clean, ["Ada", "Bob"], strict=True))


@pytest.mark.parametrize(
    "expected",
    [
        {"Ada/1.jpg": "Ada", "Ada/2.jpg": "Ada"},
        {"export/people/Ada/1.jpg": "Ada"},
        {"Ada/2019/summer/1.jpg": "Ada", "Bob/1.jpg": "Bob"},
        {"Ada Lovelace.JPG": "Ada Lovelace", "J. R. Hartley": "J. R. Hartley", "a.b.png": "a.b"},
        {"people/Ada.jpg": "Ada", "people/Bob/1.jpg": "Bob"},
        {"Ada.jpg": "Ada", "Bob/2019/1.jpg": "Bob"},
        {"Makefile": "Makefile", "people/Ada/1.jpg": "Ada", "people/Bob/1.jpg": "Bob"},
        {"subject01/subject01.happy": "subject01", "subject02/subject02": "subject02"},
        {"Source/source.jpg": "Source", "Notice/readme.png": "Notice"},
        {"/Ada/1.jpg": "Ada"},
        {"Ada/1.jpg": "Ada", "Ada/2024/3.jpg": "Ada", "Ada/2025-06 Rome/a.jpg": "Ada"},
        {"Ada/IMG_0001.JPG": "Ada", "Ada/holiday/3.jpg": "Ada"},
        {"Club/IMG_1.jpg": "IMG_1", "Club/Ada/1.jpg": "Ada", "Club/Bob/1.jpg": "Bob"},
        {"Staff/Ada Lovelace.jpg": "Ada Lovelace", "Staff/김민수.png": "김민수"},
        {"Ada/front.jpg": "Ada", "Ada/side.jpg": "Ada", "Ada/Beach.jpg": "Ada"},
        {"Ada L/Ada Smiling.jpg": "Ada L", "Ada L/Ada.jpg": "Ada L"},
        {"2001/1.jpg": "2001", "2002/1.jpg": "2002"},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_each_file_goes_to_its_subject(expected):
    assert subjects(*expected) == expected


def test_years_in_a_lone_folder_are_ambiguous_until_a_subject_is_named():
    paths = [PurePosixPath("Ada/2019/1.jpg"), PurePosixPath("Ada/2020/1.jpg")]
    with pytest.raises(InvalidRequest, match="albums, or several people"):
        assign_subjects(paths)
    assert assign_subjects(paths, "Ada") == [(path, "Ada") for path in paths]


names = st.text("ab é", min_size=1, max_size=3)


@given(
    photos=st.lists(st.tuples(names, st.lists(names, max_size=2)), min_size=2).filter(
        lambda photos: len({name for name, _ in photos}) > 1
    ),
    wrappers=st.lists(names, max_size=3),
)
def test_wrappers_and_albums_never_change_the_subject(photos, wrappers):
    paths = [PurePosixPath(*wrappers, name, *albums, "1.jpg") for name, albums in photos]
    assert [name for _, name in assign_subjects(paths)] == [name for name, _ in photos]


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
