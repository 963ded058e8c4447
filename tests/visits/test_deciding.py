"""That the rate holds for a whole visit, that pooling pays, and that little work is done."""

import io
import json
from functools import reduce
from operator import add

import numpy as np
import pytest
from PIL import Image

from facespace.core.arrays import unit_rows
from facespace.core.matching.index import GalleryIndex
from facespace.core.matching.pooling import Pool
from facespace.service import galleries
from facespace.service.runtime.spaces import SFACE
from facespace.service.visits.scene import Viewing
from facespace.service.visits.stays import Origin
from facespace.service.visits.watching import Watcher
from facespace.vision import MemoryBudget
from facespace.vision.video.clips import Clip
from tests.matching.faces import draw_split, index_of
from tests.matching.sets import faces_of
from tests.support.api import Gallery, ok
from tests.support.films import (
    clip,
    empty,
    nuaa_gallery,
    nuaa_takes,
    other_takes,
    pool_of,
    post_clip,
    post_frames,
    spoilt,
    standing,
    who,
)
from tests.support.keeping import beside
from tests.support.liveness import printed, with_stand_in
from tests.support.needs import data_set
from tests.support.photos import encoded, faces
from tests.support.server import Server


def test_a_pool_is_the_same_in_any_order_and_repeats_change_nothing():
    random = np.random.default_rng(0)
    rows = unit_rows(random.normal(size=128) + 0.6 * random.normal(size=(6, 128)))
    pools = [Pool.of(SFACE.population, row, random.uniform(7, 13)) for row in rows]
    forth, back = reduce(add, pools), reduce(add, pools[::-1] * 3)
    assert forth.probe == pytest.approx(back.probe)
    assert forth.widening == pytest.approx(back.widening)
    assert forth.widening > 1.02
    assert reduce(add, pools[:1] * 50).widening == pytest.approx(1)


def test_a_widened_search_asks_more_and_reports_the_chance_to_match():
    random = np.random.default_rng(0)
    photos = unit_rows(random.normal(size=(5, 128)))
    index = GalleryIndex(SFACE, 128)
    index.put(photos, np.arange(5))
    probes = unit_rows(photos[0] + np.linspace(0.1, 0.25, 200)[:, None] * random.normal(size=128))

    def named(widening):
        options = {"top_k": 1, "false_match_rate": 0.003, "one_photo": False}
        matches = index.search(probes, widening=widening, **options).matches
        assert all((m.subject is not None) == (m.stranger_chance <= 0.003) for m in matches)
        return sum(match.subject is not None for match in matches)

    assert 0 < named(1.1) < named(1)


@pytest.mark.full
def test_strangers_pooled_photos_are_named_no_more_often_than_the_rate():
    """Of the sets at hand, pooling raises strangers' scores most in this one."""
    people, random, rate = faces_of("RMFRD"), np.random.default_rng(0), 0.01
    people = people.only(people.usable)
    pools = {who: pool_of(people, people.person == who) for who in np.unique(people.person)}
    named = []
    for _ in range(40):
        enrolled = draw_split(people, 4, 3, random).enrolled
        index = index_of(people, enrolled)
        for person in np.setdiff1d(list(pools), people.person[enrolled]):
            probe, widening = pools[person].probe[None], pools[person].widening
            found = index.search(probe, top_k=1, false_match_rate=rate, widening=widening)
            named.append(found.matches[0].subject is not None)
    assert np.mean(named) <= 0.7 * rate  # the plain mean names about 1%


@pytest.mark.full
def test_members_are_named_once_on_another_take_and_a_stranger_is_not(sqlite_server):
    gallery, takes = nuaa_gallery(sqlite_server.client, without="p0"), nuaa_takes()
    for person in "p1", "p4", "p6":
        assert list(filter(None, who(post_frames(gallery, takes[person][1][:25])))) == [person]
    assert set(who(post_frames(gallery, takes["p0"][0][:25]))) == {None}


@pytest.mark.full
def test_pooling_noisy_frames_names_more_members_than_the_best_frame_does(sqlite_server):
    random, pooled, best = np.random.default_rng(0), 0, 0
    for person, take, gallery in other_takes(sqlite_server.client):
        for start in 0, 10, 20:
            frames = [spoilt(each, random, zoom=0.25, noise=14) for each in take[start:][:10]]
            visit = max(ok(post_frames(gallery, frames))["visits"], key=lambda each: each["score"])
            pooled += visit["subject"] == person
            best += gallery.identify(frames[visit["best_frame"]])["faces"][0]["subject"] == person
    assert pooled > best


@pytest.mark.full
def test_real_people_across_cuts_are_each_reported_once(club):
    words = ["hungry", "again", "milk", "want", "no", "thanks"]  # three people, twice each
    frames = []
    for word in words:
        with (data_set("video") / f"signer_{word}.mkv").open("rb") as file:
            frames += [p.frame().image for p in Clip(file, MemoryBudget()).pictures()][:40]
    visits = ok(post_clip(club, clip(frames, rate=30)))["visits"]
    spans = [(each["first_frame"], each["last_frame"]) for each in visits]
    assert spans == [(0, 159), (40, 199), (80, 239)]


@pytest.fixture
def local(sqlite_server):
    """Opens a gallery of the server in this process, and plays frames to a watcher of it."""
    with beside(sqlite_server) as service:

        def play(gallery, frames, rate=25):
            row = galleries.find(service, gallery.name)
            watcher = Watcher(service, row, Origin(None, float), Viewing(), print)
            for picture in Clip(io.BytesIO(clip(frames, rate=rate)), service.memory).pictures():
                yield watcher, picture.seconds, watcher.scene.play(picture)

        yield play


def test_few_frames_are_searched_and_fewer_embedded(club, local):
    steps = list(local(club, standing(0, 100)))
    assert sum(searched for *_, searched in steps) <= 12
    assert steps[-1][0].scene.faces_assessed <= 7


def test_an_empty_scene_is_hardly_searched_though_noisy_and_an_arrival_is_seen(club, local):
    random = np.random.default_rng(0)
    noisy = [
        Image.fromarray(random.normal(70, 6, (240, 480, 3)).astype(np.uint8)) for _ in range(8)
    ]
    searches = [searched for *_, searched in local(club, noisy * 10 + standing(0, 6))]
    assert sum(searches[:80]) == 1
    assert any(searches[80:])


def test_a_watcher_spends_less_than_the_rate_on_each_decision(sqlite_server, local):
    """With the rate set just above a stranger's chance, only a whole rate can name them."""
    gallery = Gallery.create(sqlite_server.client)
    gallery.add("Ada", *faces(0))
    frames = standing(7, 10)
    chance = ok(post_clip(gallery, clip(frames, rate=25)))["visits"][0]["stranger_chance"]
    ok(gallery.request("PATCH", json={"false_match_rate": min(1.1 * chance, 0.999)}))
    assert who(post_clip(gallery, clip(frames, rate=25))) == ["Ada"]
    for watcher, now, _ in local(gallery, frames):
        assert not watcher.visits(now)
    assert [each.reason for each in watcher.finish(now)] == ["below_threshold"]


@pytest.mark.parametrize(
    ("frames", "name", "earliest", "latest"),
    [
        (lambda: standing(0, 50), "Ada", 0, 0.3),
        (lambda: empty(10) + standing(0, 1) * 40, "Ada", 1, 1),
        (lambda: standing(7, 50), None, 2, 3),
        (lambda: standing(7, 5) + empty(45), None, 2.3, 3.2),
    ],
)
def test_a_watcher_reports_once_and_as_soon_as_it_is_sure(
    club, local, frames, name, earliest, latest
):
    ((seconds, visit),) = [
        (now, visit)
        for watcher, now, _ in local(club, frames(), rate=10)
        for visit in watcher.visits(now)
    ]
    assert visit.subject == name
    assert earliest <= seconds <= latest


@pytest.fixture(scope="module")
def checking(tmp_path_factory):
    """A server whose liveness check is a stand-in, and its gallery."""
    folder = tmp_path_factory.mktemp("live")
    with Server(folder / "data", **with_stand_in(folder / "networks")) as server:
        gallery = Gallery.create(server.client, require_live=True)
        gallery.add("Ada", *faces(0))
        yield server, gallery


def prints(person, count):
    return [Image.open(io.BytesIO(printed(encoded(each)))) for each in standing(person, count)]


def outcomes(visits):
    return [(visit["subject"], visit["reason"], visit["live"] >= 0.5) for visit in visits]


ADA, PRINT, STRANGER = (
    ("Ada", None, True),
    (None, "not_live", False),
    (None, "below_threshold", True),
)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (lambda: prints(0, 8), [PRINT]),
        (lambda: standing(7, 12) + prints(0, 4), [STRANGER, PRINT]),
        (lambda: prints(0, 4) + standing(7, 12), [PRINT, STRANGER]),
        (lambda: standing(0, 6) + prints(0, 12), [ADA, PRINT]),
        (lambda: prints(0, 12) + standing(0, 6), [PRINT, ADA]),
        (lambda: (standing(0, 8) + empty(2) + prints(0, 8) + empty(2)) * 2, [ADA, PRINT]),
        # One frame that is misjudged, either way, doesn't decide.
        (lambda: prints(0, 1) + standing(0, 7), [ADA]),
        (lambda: standing(0, 1) + prints(0, 7), [PRINT]),
    ],
)
def test_liveness_is_pooled_for_each_person(checking, frames, expected):
    assert outcomes(ok(post_frames(checking[1], frames()))["visits"]) == expected


@pytest.mark.full
def test_a_watcher_names_no_print_but_its_owner_who_comes_next(checking, tmp_path):
    server, gallery = checking
    frames = [*standing(0, 1), *prints(0, 40), *empty(5), *standing(0, 40)]
    (tmp_path / "door.mp4").write_bytes(clip(frames))
    lines = server.run("watch", gallery.name, tmp_path / "door.mp4").stdout.splitlines()
    assert outcomes(map(json.loads, lines)) == [PRINT, ADA]
