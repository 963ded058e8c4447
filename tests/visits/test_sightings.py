"""What a page needs to show visits, without the gallery keeping them."""

import base64

import pytest

from tests.support.api import ok
from tests.support.films import LEFT, RIGHT, clip, frame, post_clip, post_frames, standing, who
from tests.support.keeping import door_of

SIGHTED = {"include": "sighting"}


def test_without_keep_nothing_is_logged_or_kept(sqlite_server):
    door = door_of(sqlite_server.client, keep_visits_days=1, keep_unknown_days=1)
    frames = standing(0, 2) + standing(9, 2)
    answer = post_frames(door, frames, {"keep": False})
    assert who(answer) == ["Ada", None]
    assert [(each["id"], "sighting" in each) for each in ok(answer)["visits"]] == 2 * [
        (None, False)
    ]
    assert door.get("visits")["total"] == door.get("unknown")["total"] == 0
    assert all(each["id"] for each in ok(post_frames(door, frames, SIGHTED))["visits"])
    assert (door.get("visits")["total"], door.get("unknown")["total"]) == (2, 1)


def test_a_sighting_has_the_face_and_where_its_way_began_and_ended(club):
    places = range(LEFT, RIGHT + 1, 15)
    frames = [frame((0, 4, x)) for x in places]
    (visit,) = ok(post_frames(club, frames, SIGHTED))["visits"]
    first, last = (visit["sighting"][end]["x"] for end in ("first_box", "last_box"))
    assert last - first == pytest.approx(places[-1] - places[0], abs=10)
    assert club.who(base64.b64decode(visit["sighting"]["portrait"])) == "Ada"


def test_a_sighting_in_a_clip_has_its_times(club):
    film = clip(standing(0, 10) + standing(1, 10), rate=10)
    for visit in ok(post_clip(club, film, SIGHTED))["visits"]:
        for end in ("first", "best", "last"):
            assert visit["sighting"][f"{end}_seconds"] == pytest.approx(visit[f"{end}_frame"] / 10)
    assert visit["subject"] == "Grace"
