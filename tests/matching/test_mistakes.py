"""Planted mistakes are caught, and honest enrollments pass."""

import numpy as np
import pytest

from facespace.core.matching.audit import audit
from facespace.core.matching.mistakes import doubt_enrollment
from facespace.service.runtime.spaces import SFACE
from tests.matching.faces import index_of
from tests.matching.planted import NEWCOMER, shares_questioned


def rows_of(faces, person):
    return np.flatnonzero(faces.person == person)


@pytest.fixture
def club(orl):
    """Five people with three photos each."""
    return index_of(orl, np.concatenate([rows_of(orl, person)[:3] for person in range(5)]))


@pytest.mark.full
@pytest.mark.parametrize(("size", "photos", "galleries"), [(10, 2, 20), (150, 3, 8)])
def test_lfw_mistakes_are_caught_and_honest_enrollments_pass(lfw, size, photos, galleries):
    counts = shares_questioned(lfw, size, photos, galleries)
    for kind in ["second name", "second person", "member as stranger"]:
        caught, tries = counts[kind]
        assert caught >= 0.95 * tries > 0, kind
    questioned, tries = np.sum([counts[k] for k in ["newcomer", "further photo", "stranger"]], 0)
    assert questioned <= 0.01 * tries


@pytest.mark.full
@pytest.mark.parametrize(("own", "others"), [(1, 1), (3, 1), (2, 2), (3, 3), (4, 2)])
def test_a_second_person_is_found_however_many_photos_they_have(lfw, own, others):
    index, caught, listed = index_of(lfw, rows_of(lfw, 0)), [], []
    random = np.random.default_rng(0)
    for _ in range(300):
        first, second = random.choice(np.arange(1, 160), 2, replace=False)
        rows = [*rows_of(lfw, first)[:own], *rows_of(lfw, second)[:others]]
        doubt = doubt_enrollment(index, lfw.vectors[rows], NEWCOMER)
        caught.append(doubt is not None and doubt.row >= own)
        found = audit(lfw.vectors[rows], np.zeros(len(rows), int), SFACE).images
        listed.append(len(found) >= others)
    assert np.mean(caught) >= 0.95
    assert np.mean(listed) >= 0.95


def test_several_photos_of_a_second_person_do_not_vouch_for_each_other(orl, club):
    doubt = doubt_enrollment(club, orl.vectors[rows_of(orl, 9)], 0)
    assert (doubt.reason, doubt.other_subject) == ("unlike_own", None)


def test_a_members_photo_among_a_newcomers_is_the_one_pointed_at(orl, club):
    rows = [*rows_of(orl, 9)[:2], rows_of(orl, 2)[4], rows_of(orl, 9)[2]]
    doubt = doubt_enrollment(club, orl.vectors[rows], NEWCOMER)
    assert (doubt.row, doubt.reason, doubt.other_subject) == (2, "looks_like_other", 2)
    assert doubt.other_score > doubt.own_score


@pytest.mark.full
def test_most_people_who_were_wrongly_named_can_become_known_strangers_unquestioned(lfw):
    questioned, tries = shares_questioned(lfw, 50, 3, galleries=30, tries=1)["wrongly named"]
    assert tries >= 10
    assert questioned < tries / 2
