"""`POST G/visits` with frames, and what it makes of people who move, cross and swap."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from facespace.vision import Frame
from facespace.vision.video.framing import Framing
from tests.support.api import Gallery, ok, refusal
from tests.support.films import (
    LEFT,
    RIGHT,
    clip,
    empty,
    frame,
    nuaa_takes,
    post_clip,
    post_frames,
    spans,
    spoilt,
    standing,
    who,
)
from tests.support.photos import encoded, face, faces


@pytest.fixture(params=["frames", "clip"])
def post(request):
    if request.param == "frames":
        return post_frames
    return lambda gallery, frames, params=None: post_clip(gallery, clip(frames, rate=5), params)


def test_a_visit_has_one_decision_and_its_best_frame(client):
    gallery = Gallery.create(client)
    gallery.add("Ada", *faces(0))
    ada = ok(gallery.request("PATCH", "subjects", "Ada", json={"display_name": "Ada L."}))
    blurred = [each.filter(ImageFilter.GaussianBlur(2.5)) for each in standing(0, 2)]
    frames = [*empty(1), *blurred, *standing(0, 1), *blurred, *empty(2)]

    answer = ok(post_frames(gallery, frames, source=" front/door "))

    (visit,) = answer["visits"]
    assert (answer["frames"], answer["detail"]) == (8, None)
    assert visit == visit | {
        "id": None,
        "subject": "Ada",
        "subject_id": ada["id"],
        "display_name": "Ada L.",
        "reason": None,
        "live": None,
        "source": "front/door",
        "first_frame": 1,
        "last_frame": 5,
        "best_frame": 3,
    }
    assert visit["stranger_chance"] < 0.003
    assert 170 < visit["box"]["x"] + visit["box"]["width"] / 2 < 308
    assert visit["started_at"] == visit["ended_at"]


def test_one_frame_is_judged_as_identify_judges_it(club):
    for photo in face(0, 5), face(9):
        (visit,) = ok(post_frames(club, [photo]))["visits"]
        (single,) = club.identify(photo)["faces"]
        assert (visit["subject"], visit["reason"]) == (single["subject"], single["reason"])
        assert visit["score"] == pytest.approx(single["score"], abs=1e-4)
        assert visit["stranger_chance"] == pytest.approx(single["stranger_chance"], rel=0.01)


@pytest.mark.parametrize("each", [1, 4])
def test_people_who_follow_each_other_at_one_spot_stay_apart(club, post, each):
    frames = [image for person in (0, 7, 1, 8, 9) for image in standing(person, each)]
    names = ["Ada", None, "Grace", None, None]
    expected = [(name, each * n, each * (n + 1) - 1) for n, name in enumerate(names)]
    assert spans(post(club, frames)) == expected


@pytest.mark.parametrize(("other", "name"), [(1, "Grace"), (7, None)])
def test_people_who_cross_stay_apart(club, post, other, name):
    places = np.linspace(LEFT, RIGHT, 16)
    frames = [frame((0, 4, x), (other, 4, LEFT + RIGHT - x)) for x in places]
    assert sorted(spans(post(club, frames)), key=str) == [("Ada", 0, 15), (name, 0, 15)]


def test_people_who_swap_places_between_two_frames_stay_apart(club, post):
    before, after = frame((0, 4, LEFT), (7, 4, RIGHT)), frame((7, 4, LEFT), (0, 4, RIGHT))
    found = spans(post(club, [before] * 4 + [after] * 4))
    assert sorted(found, key=str) == [("Ada", 0, 7), (None, 0, 7)]


@pytest.mark.parametrize(("person", "name"), [(0, "Ada"), (7, None)])
def test_someone_who_leaves_and_returns_is_reported_once(club, post, person, name):
    frames = [*standing(person, 3), *empty(15), *standing(1, 3), *standing(person, 3, LEFT, 5)]
    assert spans(post(club, frames)) == [(name, 0, 23), ("Grace", 18, 20)]


def test_a_blur_or_a_hand_makes_no_stranger_of_a_member(club, post):
    frames = standing(0, 9)
    frames[2] = frames[2].filter(ImageFilter.GaussianBlur(7))
    ImageDraw.Draw(frames[5]).ellipse((190, 135, 290, 215), fill=(170, 170, 170))
    assert spans(post(club, frames)) == [("Ada", 0, 8)]


def test_a_face_that_is_blurred_at_first_is_one_named_visit(club, post):
    blurred = [each.filter(ImageFilter.GaussianBlur(5)) for each in standing(0, 15)]
    assert spans(post(club, blurred + standing(0, 3))) == [("Ada", 0, 17)]


@pytest.mark.full
@pytest.mark.parametrize(("first", "second"), [(0, 7), (7, 0), (0, 1), (8, 9)])
def test_a_slow_dissolve_pools_nobody(club, post, first, second):
    shares = np.linspace(-0.2, 1.2, 50).clip(0, 1).tolist()
    frames = map(Image.blend, standing(first, 50), standing(second, 50), shares)
    names = {0: "Ada", 1: "Grace"}
    assert who(post(club, list(frames))) == [names.get(first), names.get(second)]


def slide_show(people, hold, fade):
    """Each person for `hold` frames, with a dissolve of `fade` frames from one to the next."""
    frames = standing(people[0], hold)
    shares = np.linspace(0, 1, fade + 2)[1:-1].tolist()
    for one, other in pairwise(people):
        frames += map(Image.blend, standing(one, fade), standing(other, fade), shares)
        frames += standing(other, hold)
    return frames


@pytest.mark.full
@pytest.mark.parametrize("people", [(0, 14), (12, 0), (14, 3), (7, 1), (18, 0), (4, 9)])
def test_a_quick_dissolve_makes_no_stranger(club, post, people):
    names = {0: "Ada", 1: "Grace"}
    assert who(post(club, slide_show(people, hold=20, fade=3))) == list(map(names.get, people))


def test_strangers_between_dissolves_are_no_blends(club, post):
    frames = slide_show([3, 9, 0, 13, 2], hold=10, fade=5)
    assert who(post(club, frames)) == [None, None, "Ada", None, None]


def poorly(photos, zoom):
    random = np.random.default_rng(0)
    return [spoilt(each, random, zoom=zoom, gain=0.6, noise=8, quality=35) for each in photos]


@pytest.mark.full
@pytest.mark.parametrize("zoom", [0.16, 0.22, 0.28])
def test_one_person_before_a_poor_camera_is_one_visit(club, zoom):
    for person, takes in nuaa_takes().items():
        visits = ok(post_frames(club, poorly(takes[0][:20], zoom)))["visits"]
        bystanders = [each for each in visits if each["box"]["width"] < 90 * zoom]
        assert len(visits) - len(bystanders) == 1, person


@pytest.mark.full
def test_people_who_follow_each_other_before_a_poor_camera_stay_apart(club):
    takes = [own[0][:10] for person, own in nuaa_takes().items() if person != "p5"]
    for one, other in pairwise(takes):
        assert len(who(post_frames(club, poorly(one + other, 0.22)))) == 2


def test_a_portrait_in_an_upload_leaves_the_name_to_its_owner(club, post):
    portrait = (0, 0, LEFT)  # one of the photos that she was enrolled from
    frames = [frame(portrait)] * 3 + [frame(portrait, (0, 4, RIGHT - x)) for x in range(4)]
    assert spans(post(club, frames)) == [(None, 0, 6), ("Ada", 3, 6)]


@pytest.mark.parametrize("rotate", [90, 180, 270])
def test_a_sideways_camera_is_turned_when_asked_and_unasked(club, post, rotate):
    upright = empty(2) + standing(0, 6)
    (expected,) = ok(post(club, upright))["visits"]
    for params in {"rotate": rotate}, None:
        turned = [each.rotate(rotate, expand=True) for each in upright]
        (visit,) = ok(post(club, turned, params))["visits"]
        assert visit["subject"] == "Ada"
        assert visit["box"] == pytest.approx(expected["box"], abs=8)


def test_squeezed_pictures_say_so_and_are_named_with_their_true_shape(club, post):
    squeezed = [each.resize((220, 240)) for each in standing(0, 3)]
    assert "`aspect`" in ok(post(club, squeezed))["detail"]
    answer = post(club, squeezed, {"aspect": "2:1"})
    assert (who(answer), ok(answer)["detail"]) == (["Ada"], None)


@pytest.mark.parametrize(
    "params", [{"rotate": 45}, *({"aspect": each} for each in ("wide", "0:0", "1:0", "99:1"))]
)
def test_an_impossible_turn_or_shape_is_refused(club, params):
    assert refusal(post_frames(club, [face(0)], params)) == (422, "invalid_request")


def test_no_shape_can_blow_a_small_file_up(club):
    sliver = encoded(Image.new("L", (64, 4000)))
    assert refusal(post_frames(club, [sliver], {"aspect": "5:1"})) == (422, "invalid_request")
    stretched = Framing("3:1").frame(Frame(Image.new("L", (3000, 3000))))
    assert (stretched.width, stretched.height) == (9000, 3000)
    assert stretched.image.width * stretched.image.height <= 1.01 * 3000**2


def test_min_face_size_finds_a_face_that_is_small_in_its_frame(club):
    far = [frame((0, 4, 2000), size=(3840, 2160))] * 2
    finer = {"min_face_size": 80}
    assert who(post_frames(club, far)) == []
    assert who(post_frames(club, far, finer)) == ["Ada"]
    assert who(post_clip(club, clip(far, "avi", "mjpeg"), finer)) == ["Ada"]


def test_two_faces_in_one_frame_are_not_one_subject(club):
    visits = ok(post_frames(club, [frame((0, 4, LEFT), (0, 5, RIGHT))] * 3))["visits"]
    assert {(each["subject"], each["reason"]) for each in visits} == {
        ("Ada", None),
        (None, "better_face"),
    }


def test_a_face_that_is_never_clear_gets_no_name(club):
    frames = [each.filter(ImageFilter.GaussianBlur(6)) for each in standing(0, 4)]
    (visit,) = ok(post_frames(club, frames))["visits"]
    assert (visit["subject"], visit["reason"]) == (None, "poor_quality")


def test_known_strangers_and_empty_galleries_give_their_reasons(sqlite_server):
    gallery = Gallery.create(sqlite_server.client)

    def reasons():
        return [each["reason"] for each in ok(post_frames(gallery, standing(7, 2)))["visits"]]

    assert reasons() == ["empty_gallery"]
    gallery.add("Ada", *faces(0))
    ok(gallery.send("strangers", face(7)), 201)
    assert reasons() == ["known_stranger"]


def test_a_closed_set_names_everyone_but_pools_nobody(sqlite_server):
    gallery = Gallery.create(sqlite_server.client, false_match_rate=1)
    gallery.add("Ada", *faces(0))
    assert who(post_frames(gallery, standing(0, 2) + standing(7, 2))) == ["Ada", "Ada"]


def test_nothing_is_remembered_between_requests(club):
    first, _, again = (post_frames(club, standing(person, 3)) for person in (0, 7, 0))
    assert spans(first) == spans(again) == [("Ada", 0, 2)]
    assert ok(first)["visits"][0]["score"] == pytest.approx(ok(again)["visits"][0]["score"])


def test_no_face_is_an_answer(club, post):
    assert ok(post(club, empty(3))) == {"frames": 3, "visits": [], "detail": "No face was found."}


def test_bad_requests_are_refused_with_their_cause(club):
    invalid = (422, "invalid_request")
    both = {"image": face(0), "video": clip(empty(1))}
    assert refusal(club.request("POST", "visits", files=both)) == invalid
    assert refusal(club.request("POST", "visits", files={"source": (None, "door")})) == invalid
    assert refusal(club.request("POST", "visits", files=[("video", b"1")] * 2)) == invalid
    assert refusal(post_frames(club, [face(0)], source="a\nb")) == invalid
    assert refusal(post_frames(club, [face(0)], source="x" * 201)) == invalid
    assert refusal(post_frames(club, [b"x"] * 201)) == (413, "too_large")
    bad_frame = post_frames(club, [face(0), b"not an image"])
    assert refusal(bad_frame) == (415, "unsupported_image")
    assert bad_frame.json()["filename"] == "1.jpg"
    pixels = post_frames(Gallery.of_patterns(club.client), [face(0)])
    assert refusal(pixels) == invalid
    assert "embedding" in pixels.json()["detail"]
