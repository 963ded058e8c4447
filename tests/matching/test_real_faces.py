"""Members and strangers among real faces."""

import numpy as np
import pytest

from facespace.core.threshold.pixels import FEWEST_SUBJECTS
from tests.matching.faces import draw_split, index_of, names, read_folder
from tests.matching.synthetic import search, subjects, threshold
from tests.support.needs import data_set


def shares_named(faces, size, photos, method=None, rate=0.003, galleries=6):
    """Of members' other photos, rightly; and of strangers' photos."""
    random, members, strangers = np.random.default_rng(0), [], []
    for _ in range(galleries):
        split = draw_split(faces, size, photos, random)
        index = index_of(faces, split.enrolled, method)
        members.extend(names(index, faces, split.members, rate) == faces.person[split.members])
        strangers.extend(names(index, faces, split.strangers, rate) >= 0)
    return np.mean(members), np.mean(strangers)


@pytest.mark.full
@pytest.mark.parametrize("method", [None, "ifface", "random-subspace"])
@pytest.mark.parametrize("size", [2, 20])
def test_photos_from_one_camera(orl, size, method):
    members, strangers = shares_named(orl, size, 3, method)
    assert members >= 0.97
    assert strangers <= 0.01


def test_one_photo_of_one_person_is_enough(orl):
    members, strangers = shares_named(orl, 1, 1, galleries=20)
    assert members >= 0.97
    assert strangers <= 0.01


@pytest.mark.full
@pytest.mark.parametrize("method", [None, "ifface-regularized"])
def test_georgia_tech_members_are_named(method):
    faces = read_folder(data_set("gt"))
    split = draw_split(faces, 10, 3, np.random.default_rng(0))
    named = names(index_of(faces, split.enrolled, method), faces, split.members)
    assert (named == faces.person[split.members]).sum() >= 19


@pytest.mark.full
@pytest.mark.parametrize(("size", "galleries"), [(20, 8), (150, 2)])
def test_lfw_at_the_default_rate(lfw, size, galleries):
    members, strangers = shares_named(lfw, size, 3, galleries=galleries)
    assert members >= 0.98
    assert strangers <= 0.007  # 0.3% and two standard errors of 600 people


@pytest.mark.full
@pytest.mark.parametrize("method", [None, "ifface-regularized", "random-subspace"])
def test_asking_for_five_percent_gives_about_that(lfw, method):
    _, strangers = shares_named(lfw, 150, 3, method, rate=0.05, galleries=3)
    assert 0.025 <= strangers <= 0.065


@pytest.mark.full
def test_hard_lighting_raises_the_threshold():
    members, strangers = shares_named(read_folder(data_set("yaleb")), 10, 3, galleries=12)
    assert members >= 0.6
    assert strangers <= 0.03


@pytest.mark.full
@pytest.mark.parametrize("method", [None, "ifface"])
def test_a_pixels_gallery_of_twenty(method):
    members, strangers = shares_named(read_folder(data_set("orl"), "pixels"), 20, 5, method)
    assert members >= 0.5
    assert strangers <= 0.01


@pytest.mark.parametrize("size", [1, 3, FEWEST_SUBJECTS - 1])
def test_a_small_pixels_gallery_names_nobody_and_says_why(orl_pixels, size):
    split = draw_split(orl_pixels, size, 5, np.random.default_rng(0))
    index, row = index_of(orl_pixels, split.enrolled), split.enrolled[0]
    probe, subject = orl_pixels.features[row], int(orl_pixels.person[row])

    found = search(index, [probe])

    [match] = found.matches
    assert f"at least {FEWEST_SUBJECTS}" in found.reason
    assert (match.subject, match.reason, match.stranger_chance) == (None, "uncalibrated", None)
    assert match.candidates[0].subject == subject
    assert match.score < found.threshold
    assert index.verify(probe, subject).reason == "uncalibrated"
    assert subjects(index, [probe], rate=1) == [subject]


@pytest.fixture
def pixels_gallery(orl_pixels):
    split = draw_split(orl_pixels, 14, 4, np.random.default_rng(0))
    return index_of(orl_pixels, split.enrolled), split


def test_verify_on_pixels(orl_pixels, pixels_gallery):
    index, split = pixels_gallery
    features, person = orl_pixels.features, orl_pixels.person.tolist()
    right = [index.verify(features[row], person[row]).match for row in split.members]
    enrolled = {person[row] for row in split.enrolled}
    wrong = [index.verify(features[row], who).match for row in split.strangers for who in enrolled]
    assert np.mean(right) >= 0.4
    assert sum(wrong) <= 1


def test_blank_and_noisy_images_get_no_name_from_pixels(orl_pixels, pixels_gallery):
    width = orl_pixels.features.shape[1]
    noise = np.random.default_rng(0).uniform(0, 255, (5, width))
    probes = np.vstack([noise, np.zeros(width), np.full(width, 128)])
    assert subjects(pixels_gallery[0], probes) == [None] * 7


def test_a_second_name_for_one_person_leaves_the_pixel_threshold_alone(orl_pixels, pixels_gallery):
    index, split = pixels_gallery
    before, people = threshold(index), orl_pixels.person[split.members]
    rows = split.members[people == np.bincount(people).argmax()]
    index.put(orl_pixels.features[rows], np.full(len(rows), 999))
    assert threshold(index) < before + 0.03


@pytest.mark.parametrize("data", ["orl", "orl_pixels"])
def test_a_wrong_match_added_as_a_known_stranger_is_not_repeated(request, data):
    faces, lax = request.getfixturevalue(data), 0.3
    split = draw_split(faces, 14, 4, np.random.default_rng(0))
    index = index_of(faces, split.enrolled)
    members = names(index, faces, split.members, lax) == faces.person[split.members]
    wrong = split.strangers[names(index, faces, split.strangers, lax) >= 0]
    _, firsts = np.unique(faces.person[wrong], return_index=True)
    others = np.delete(wrong, firsts)
    assert len(others) >= 10

    index.put(faces.vectors[wrong[firsts]], faces.person[wrong[firsts]], strangers=True)

    still = np.mean(names(index, faces, others, lax) >= 0)
    kept = names(index, faces, split.members, lax) == faces.person[split.members]
    assert still <= (0 if data == "orl" else 0.3)
    assert kept.sum() >= members.sum() - (data != "orl")
