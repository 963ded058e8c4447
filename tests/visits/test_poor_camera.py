"""A poor camera's visits on a real server, before and after three of each member are taught."""

import numpy as np
import pytest

from tests.matching.poor_cameras import frames_of, photos_of
from tests.support.api import Gallery, ok
from tests.support.films import post_frames

pytestmark = pytest.mark.full

MEMBERS = 4


def frames(person, *photos):
    """Those of the person's photos with these numbers, as the camera saw them."""
    names = {photos_of("Georgia Tech")[person][number].name for number in photos}
    seen = frames_of("Georgia Tech", "dimmer")[person]
    return [file.read_bytes() for file in seen if file.name[1:] in names]


def visits(gallery, photos):
    return [visit for photo in photos for visit in ok(post_frames(gallery, [photo]))["visits"]]


def test_teaching_names_more_members_and_hardly_a_stranger(sqlite_server):
    door = Gallery.create(sqlite_server.client)
    for person in range(MEMBERS):
        door.add(f"p{person}", *(f.read_bytes() for f in photos_of("Georgia Tech")[person][:3]))

    def members_named():
        seen = [(f"p{p}", visit) for p in range(MEMBERS) for visit in visits(door, frames(p, 4))]
        assert all(visit["subject"] in (name, None) for name, visit in seen)
        return np.mean([visit["subject"] == name for name, visit in seen])

    untaught = members_named()
    keeping = dict.fromkeys(["keep_visits_days", "keep_unknown_days", "keep_pictures_days"], 1)
    ok(door.request("PATCH", json=keeping))
    for person in range(MEMBERS):
        taught = 0
        for number, frame in enumerate(frames(person, 3) + frames(person, 2)):
            for visit in ok(post_frames(door, [frame], source=f"{person} {number}"))["visits"]:
                body = {"subject": f"p{person}", "learn": True}
                answer = door.request("PATCH", "visits", str(visit["id"]), json=body)
                assert answer.is_success or visit["subject"] is None, answer.text
                taught += answer.is_success
            if taught == 3:
                break
        assert taught == 3
    ok(door.request("PATCH", json=dict.fromkeys(keeping, 0)))

    strangers = visits(door, [each for p in range(MEMBERS, 10) for each in frames(p, 0, 4)])
    assert members_named() >= untaught + 0.1
    assert len(strangers) > 60
    assert sum(visit["subject"] is not None for visit in strangers) <= 1
