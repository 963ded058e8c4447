"""What a watcher tells over minutes and hours: of portraits, long stays, outages and erasures."""

import io
import sqlite3
from contextlib import closing
from datetime import datetime

import av
import numpy as np
import pytest
from PIL import Image, ImageFilter

from facespace.errors import DiskFull
from tests.support.api import Gallery, ok
from tests.support.films import LEFT, MIDDLE, RIGHT, empty, frame, nuaa_takes, standing
from tests.support.keeping import Rehearsal, beside, door_of, visit
from tests.support.needs import data_set
from tests.support.photos import encoded, faces
from tests.support.server import Server
from tests.support.tiers import full

PORTRAIT = (0, 0, LEFT)
KEEPING = {"keep_visits_days": 1, "keep_unknown_days": 1}


@pytest.fixture(scope="module")
def service(sqlite_server):
    with beside(sqlite_server) as opened:
        yield opened


@pytest.fixture
def door(sqlite_server):
    return door_of(sqlite_server.client, **KEEPING)


@pytest.fixture
def watching(service, door):
    return Rehearsal(service, door.name, longest_gap=600)


def logged(door):
    """Each visit's name or reason, and its length in seconds."""

    def seconds(visit):
        start, end = (datetime.fromisoformat(visit[at]) for at in ("started_at", "ended_at"))
        return round((end - start).total_seconds())

    return [(v["subject"] or v["reason"], seconds(v)) for v in door.get("visits", after=0)["items"]]


def lit(image, gain, random, shadow_to=0):
    pixels = gain * np.asarray(image, float)
    pixels[:, :shadow_to] *= 0.6
    return Image.fromarray((pixels + random.normal(0, 6, pixels.shape)).clip(0, 255).astype("u1"))


def beside_portrait(person, count):
    return [frame(PORTRAIT, (person, 4, RIGHT + number % 4)) for number in range(count)]


def test_a_portrait_is_no_visit_in_any_light_and_its_owner_is_named_on_arrival(watching, door):
    random, wall = np.random.default_rng(0), frame(PORTRAIT)
    gains = [*np.linspace(1, 0.3, 10), 0.02, 1.3, 0.5, 1]
    light = [lit(wall, gain, random) for gain in gains]
    shadows = [lit(wall, 1, random, shadow_to) for shadow_to in range(0, 180, 15)]
    assert watching.show(light + shadows, every=3) == []
    assert watching.watcher.faces() == []
    assert watching.show(beside_portrait(0, 1)) == ["Ada"]
    assert watching.show(beside_portrait(0, 10) + [wall] * 10) + watching.finish() == []
    assert logged(door) == [("Ada", 2)]


def test_a_portrait_stays_one_when_the_lights_come_on_and_when_people_pass_it(watching):
    random, wall = np.random.default_rng(0), frame(PORTRAIT)
    assert watching.show([lit(wall, gain, random) for gain in (0.01, 0.01, 1, 1)]) == []
    places = [*range(RIGHT, LEFT, -20), *[LEFT + 3, LEFT] * 3, *range(LEFT, RIGHT, 20)]
    passing = [frame(PORTRAIT, (1, 4, x)) for x in places]
    assert watching.show([*passing, wall, wall], every=2) + watching.finish() == ["Grace"]


def test_a_portrait_that_was_hung_up_while_watching_keeps_no_name_from_its_owner(watching):
    assert watching.show(empty(1) + [frame(PORTRAIT)] * 8, every=2) == ["Ada"]
    assert watching.show(beside_portrait(0, 3)) == ["Ada"]


@pytest.mark.full
def test_a_face_of_the_first_frame_waits_until_it_moves_and_an_hour_is_one_visit(watching, door):
    still = [frame((0, 4, MIDDLE))]
    assert watching.show(still * 10) == []
    assert watching.show(standing(0, 4)) == ["Ada"]
    assert watching.visits[0].first_frame == 0
    assert watching.show(still * 120, every=30) + watching.show(standing(0, 4)) == []
    assert watching.finish() == []
    assert logged(door) == [("Ada", 3603)]


@pytest.mark.full
@pytest.mark.parametrize("person", ["p4", "p5", "p6"])
def test_a_bystander_who_is_glimpsed_now_and_then_is_not_told_of_again_and_again(watching, person):
    """From the front and in profile, so far away, they may pass for two people."""
    take = [Image.open(io.BytesIO(each)) for each in nuaa_takes()[person][0]]
    _seated, *bystanders = watching.show(take * 2, every=0.6)
    assert 1 <= len(bystanders) <= 2
    assert watching.show(take * 3, every=0.6) + watching.finish() == []


@pytest.mark.parametrize(("seconds", "lines"), [(4, []), (14, ["poor_quality"])])
def test_a_face_that_is_blurred_at_first_leaves_one_named_visit(watching, door, seconds, lines):
    assert watching.show(empty(1) + blurred(standing(0, 2 * seconds)), every=0.5) == lines
    assert watching.show(standing(0, 2), every=0.5) == ["Ada"]
    assert watching.show(empty(10), every=1) + watching.finish() == []
    assert logged(door) == [("Ada", pytest.approx(seconds, abs=1))]


@pytest.mark.parametrize("glimpses", [1, full(3), full(8)])
def test_a_stranger_who_fades_in_over_a_dim_member_does_not_keep_her_name(watching, glimpses):
    """Without a cut, and with a poor face on one side, the track alone would take them for one."""
    dim = blurred(standing(0, glimpses), 2.2)
    assert watching.show(empty(1) + dim) == ["Ada"]
    ends = blurred(standing(0, 1) + standing(7, 1), 7)
    fading = [Image.blend(*ends, share / 8) for share in range(9)]
    sharpening = blurred(standing(7, 1), 6) + blurred(standing(7, 1), 5)
    told = watching.show(fading + sharpening + standing(7, 40))
    assert (told, watching.watcher.faces()[0].subject) == (["below_threshold"], None)


def blurred(frames, radius=5):
    return [each.filter(ImageFilter.GaussianBlur(radius)) for each in frames]


def test_a_members_nameless_return_leaves_the_log_once_she_is_known_again(watching, door):
    assert watching.show(standing(0, 5, LEFT) + empty(20)) == ["Ada"]
    assert watching.show(blurred(standing(0, 24, RIGHT)), every=0.5) == ["poor_quality"]
    assert watching.show(standing(0, 5, RIGHT)) + watching.finish() == []
    assert [name for name, _ in logged(door)] == ["Ada"]


@pytest.mark.full
def test_a_stranger_who_is_unclear_at_first_has_a_face_kept_to_the_end_of_the_stay(watching, door):
    assert watching.show(empty(1) + blurred(standing(7, 24)), every=0.5) == ["poor_quality"]
    assert watching.show(standing(7, 40), every=2) + watching.finish() == []
    (visitor,), (row,) = door.get("unknown")["items"], door.get("visits")["items"]
    assert (row["id"], row["ended_at"]) == (watching.visits[0].id, visitor["last_seen_at"])
    assert logged(door) == [("below_threshold", 90)]


@pytest.mark.full
def test_a_portrait_is_no_arrival_when_the_lens_focuses(watching):
    room = Image.open(io.BytesIO(nuaa_takes()["p0"][0][0]))
    focusing = [image for radius in range(16, -1, -2) for image in blurred([room], radius)]
    assert watching.show(focusing + [room] * 5, every=0.5) + watching.finish() == []


@pytest.mark.full
def test_after_a_slow_dissolve_the_second_member_has_her_own_name(sqlite_server, service):
    """Both are enrolled from the clips themselves, so that even a faint trace of one is named."""
    gallery, clips = Gallery.create(sqlite_server.client), {}
    for name in "lbax4n", "lrwp9a":
        with av.open(data_set("video") / f"talker_{name}.mpg") as file:
            frames = [each.to_image() for each in file.decode(video=0)][::4]
        clips[name] = (frames + frames[::-1]) * 3
        gallery.add(name, encoded(frames[0]))
    for steps in 25, 35, 45:
        shares = [*[0] * 10, *np.linspace(0, 1, steps).tolist(), *[1] * 30]
        watching = Rehearsal(service, gallery.name)
        assert watching.show(map(Image.blend, *clips.values(), shares)) == list(clips)
        assert [each.subject for each in watching.watcher.faces()] == ["lrwp9a"]


def test_someone_is_told_of_again_only_after_a_minute_away(watching):
    assert watching.show(empty(1) + standing(0, 3) + standing(7, 15)) == ["Ada", "below_threshold"]
    assert watching.show(empty(5), every=10) + watching.show(standing(0, 3) + standing(7, 15)) == []
    assert watching.show(empty(7), every=10) + watching.show(standing(0, 3)) == ["Ada"]


@pytest.mark.parametrize("person", [0, 7])
def test_a_gap_in_the_frames_forgets_nobody(watching, person):
    assert len(watching.show(standing(person, 15))) == 1
    watching.seconds += 300
    assert watching.watcher.visits(watching.seconds) == []
    assert watching.show(empty(1) + standing(person, 15)) + watching.finish() == []


@pytest.mark.full
@pytest.mark.parametrize("gap", [0, 20, 300, 3000])
def test_an_erased_person_who_stays_in_view_leaves_no_face(watching, door, gap):
    assert watching.show(standing(0, 5)) == ["Ada"]
    door.delete("subjects", "Ada")
    assert watching.show(standing(0, 15)) == ["below_threshold"]
    watching.seconds += gap
    assert watching.show(empty(1) + standing(0, 15, LEFT, shot=5)) == ["below_threshold"]
    assert [each.subject for each in watching.watcher.faces()] == [None]
    assert door.get("unknown")["total"] == 0
    assert watching.show(empty(1) + standing(7, 15)) == ["below_threshold"]
    assert door.get("unknown")["total"] == 1


def test_a_renamed_subject_is_not_told_of_again(watching, door):
    assert watching.show(standing(0, 5)) == ["Ada"]
    ok(door.request("PATCH", "subjects", "Ada", json={"name": "Countess"}))
    assert watching.show(standing(0, 10)) == []
    assert [each.subject for each in watching.watcher.faces()] == ["Countess"]


def test_a_visit_that_cant_be_logged_is_told_at_once_and_logged_later(
    watching, door, service, monkeypatch
):
    def full(**_):
        raise DiskFull("The disk is full.")

    monkeypatch.setattr(service, "write", full)
    assert watching.show(standing(0, 6)) + watching.show(empty(20), every=30) == ["Ada"]
    assert (watching.visits[0].id, len(watching.told)) == (None, 1)
    monkeypatch.undo()
    assert watching.show(empty(1)) == []
    assert logged(door) == [("Ada", 1)]


@pytest.mark.parametrize(("minutes", "kept"), [(11, True), (16, False)])
def test_visits_wait_for_a_database_that_is_away(postgres_cluster, tmp_path, minutes, kept):
    with (
        Server(tmp_path / "data", database_url=postgres_cluster.new_database()) as server,
        beside(server) as service,
    ):
        door = door_of(server.client, **KEEPING)
        watching = Rehearsal(service, door.name)
        postgres_cluster.stop()
        try:
            assert watching.show(standing(0, 6) + standing(7, 6)) == []
            assert watching.show(empty(minutes), every=60) + watching.show(standing(0, 6)) == []
        finally:
            postgres_cluster.start()
        expected = ["Ada", "below_threshold"] * kept + ["Ada"]
        assert watching.show(empty(1)) == expected
        assert [name for name, _ in logged(door)] == expected
        lost = [each for each in watching.told if each.startswith("Gave up the visit that began")]
        assert len(lost) == (0 if kept else 2)


@pytest.mark.full
def test_after_a_restore_no_visit_goes_to_whoever_has_the_same_row(tmp_path):
    with Server(tmp_path / "data") as server, beside(server) as service:
        door = door_of(server.client, **KEEPING)
        with closing(sqlite3.connect(server.data_dir / "facespace.db")) as live:
            live.backup(earlier := sqlite3.connect(":memory:"))
            door.add("Alan", *faces(7))
            watching = Rehearsal(service, door.name)
            assert watching.show(standing(7, 6)) == ["Alan"]
            earlier.backup(live)
        door.add("Barbara", *faces(8))
        assert visit(door, 1, source="door")["id"] == watching.visits[0].id
        assert watching.show(standing(7, 30), every=1) + watching.finish() == ["below_threshold"]
        assert [(name, seconds > 0) for name, seconds in logged(door)] == [
            ("Grace", False),
            ("below_threshold", True),
        ]
        assert door.get("unknown")["total"] == 0
