"""The file that sorts subjects or photos into groups, as people save it."""

import numpy as np
import pytest

from facespace.errors import InvalidRequest
from facespace.service.evaluation.groups import read_groups
from facespace.service.evaluation.photos import Photos

PATHS = ["Zoë Lee/1.jpg", "Zoë Lee/2.jpg", "Bo/1.jpg"]
PHOTOS = Photos(None, None, PATHS, np.array([0, 0, 1]), None, ["Zoë Lee", "Bo"], [], PATHS)


def rows_of(tmp_path, content):
    (file := tmp_path / "groups.csv").write_bytes(content)
    return read_groups(file).rows(PHOTOS)


@pytest.mark.parametrize(
    "text",
    [
        "subject,group\nZoë Lee,Juniors\nBo,Staff\n",
        "\ufeffSubject;Group\r\nZOË  LEE ; Juniors\r\n;\r\nbo;Staff\r\n",
        "Our club, 2026\n\nnote\tgroup\tsubject\n\tJuniors\tZoe\u0308 Lee\nnew\tStaff\tBo",
        'subject, group\n"Zoë Lee", "Juniors"\nBo,Staff\nBo,staff\nCy,\n',
        "photo,group\nZoë Lee/1.jpg,Juniors\n.\\Zoë Lee\\2.JPG,Juniors\nBo/1.jpg,Staff\n",
    ],
)
def test_every_spelling_gives_the_same_groups(tmp_path, text):
    assert rows_of(tmp_path, text.encode()) == {"Juniors": [0, 1], "Staff": [2]}


def test_a_subject_may_be_in_several_groups(tmp_path):
    assert rows_of(tmp_path, b"subject,group\nBo,A\nBo,B") == {"A": [2], "B": [2]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("subject,group\nZoë Lee,A".encode("cp1252"), "UTF-8"),
        ("subject,group\nBo,A".encode("utf-16"), "UTF-8"),
        (b"Bo,A\n", "needs a header"),
        (b"subject,group\n", "lists no groups"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        rows_of(tmp_path, content)
