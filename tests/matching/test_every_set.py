"""The rate holds for each set of faces, judged on people who took no part in the fit."""

import functools

import numpy as np
import pytest

from facespace.core.arrays import unit_rows
from facespace.core.matching.audit import audit
from facespace.core.matching.index import VERIFY_RATE
from facespace.service.runtime.spaces import SFACE
from tests.matching.faces import draw_mixed, index_of, matches, names
from tests.matching.sets import CHILDREN, FITTED, TODDLERS, comparator_fitted_on, faces_of

pytestmark = pytest.mark.full

# The other fitted sets take minutes to read, and are left to the benchmark.
QUICK_SETS = [name for name in FITTED if not name.endswith(("half", "sunglasses"))]


@pytest.fixture(scope="module")
def galleries(lfw):
    """Random galleries of so many LFW people and so many of a set, whose others are strangers."""
    fitting, adults = lfw.only(lfw.person >= 160), lfw.only(lfw.person < 160)

    @functools.cache
    def comparator(name, third, left_out):
        sets = {each: faces_of(each) for each in QUICK_SETS}
        for each, faces in list(sets.items()):
            if each.partition(",")[0] == name.partition(",")[0]:
                sets[each] = faces.only(faces.person % 3 == third)
                if left_out:
                    del sets[each]
        return comparator_fitted_on([fitting, *sets.values()])

    def draw(others, name, size, left_out=False):
        random, faces = np.random.default_rng(0), faces_of(name)
        for number in range(45):
            third = number % 3
            fitted = comparator(name, third, left_out) if name in FITTED else SFACE
            tried = faces.only(faces.person % 3 != third) if name in FITTED else faces
            parts = [(adults, others), (tried, size)]
            mixed, split = draw_mixed(parts if others else parts[1:], 3, random)
            yield mixed, split, fitted

    return draw


def shares_named(galleries):
    """Of the members who are from the strangers' set, and of the strangers."""
    members, strangers = [], []
    for faces, split, comparator in galleries:
        index = index_of(faces, split.enrolled, comparator=comparator)
        alike = split.members[faces.person[split.members] >= faces.person[split.strangers].min()]
        members.extend(names(index, faces, alike) == faces.person[alike])
        strangers.extend(names(index, faces, split.strangers) >= 0)
    return np.mean(members), np.mean(strangers)


@pytest.mark.parametrize(
    ("adults", "name", "size", "fewest_members", "most_strangers"),
    [
        (2, CHILDREN, 1, 0.8, 0.01),
        (2, TODDLERS, 1, 0.55, 0.015),
        (30, CHILDREN, 5, 0.6, 0.01),
        (0, CHILDREN, 15, 0.68, 0.01),
        (0, "RMFRD", 4, 0.5, 0.008),
        (0, "RMFRD", 20, 0.4, 0.008),
        (0, "RMFRD", 60, 0.3, 0.008),
        (0, "Bollywood", 4, 0.87, 0.008),
        (0, "Bollywood", 25, 0.85, 0.008),
        (0, "oval sunglasses", 6, 0.65, 0.01),
        (0, "Yale B", 4, 0.65, 0.01),  # a fifth of its photos are too dark to be named at all
        (0, "NUAA", 3, 0.97, 0.015),
    ],
)
def test_members_are_named_and_strangers_like_them_are_not(
    galleries, adults, name, size, fewest_members, most_strangers
):
    members, strangers = shares_named(galleries(adults, name, size))
    assert members >= fewest_members
    assert strangers <= most_strangers


@pytest.mark.parametrize(("name", "size"), [("Bollywood", 4), ("Bollywood", 25), ("RMFRD", 20)])
def test_the_rate_holds_for_a_set_that_the_fit_never_saw(galleries, name, size):
    assert shares_named(galleries(0, name, size, left_out=True))[1] <= 0.008


# A third of the children is 13 people, which fixes their rate only to within a factor of two.
@pytest.mark.parametrize(
    ("name", "size", "most"), [(CHILDREN, 5, 0.1), ("RMFRD", 10, 0.065), ("Bollywood", 10, 0.065)]
)
def test_stranger_chance_and_verify_keep_their_word(galleries, name, size, most):
    chances, verified = [], []
    for faces, split, comparator in galleries(0, name, size):
        index = index_of(faces, split.enrolled, comparator=comparator)
        chances += [match.stranger_chance for match in matches(index, faces, split.strangers)]
        subject = int(faces.person[split.enrolled[0]])
        verified += [index.verify(row, subject).match for row in faces.vectors[split.strangers]]
    assert 0.015 <= np.mean(np.array(chances) <= 0.05) <= most
    assert np.mean(verified) <= 0.001


def test_two_children_do_not_pass_for_one_pair_by_pair():
    faces = faces_of(CHILDREN)
    passed = []
    for source, person in zip(faces.vectors, faces.person, strict=True):
        scores, thresholds = SFACE.pairs(source, faces.vectors[faces.person != person], VERIFY_RATE)
        passed.extend(scores >= thresholds)
    assert np.mean(passed) <= 0.0005


def test_the_audit_does_not_confuse_children_and_finds_one_misfiled_among_them(galleries):
    pairs, found = [], []
    for faces, split, comparator in galleries(30, CHILDREN, 5):
        rows, people = split.enrolled, faces.person[split.enrolled]
        pairs += audit(faces.vectors[rows], people, comparator).pairs
        planted = (
            faces.vectors[[*rows, split.strangers[len(found)]]],
            np.append(people, people[-1]),
        )
        found.append(any(image.row == len(rows) for image in audit(*planted, comparator).images))
    assert len(pairs) <= 5
    assert np.mean(found) >= 0.95


def test_a_child_who_is_a_known_stranger_does_not_lock_out_another(galleries):
    before, after = 0, 0
    for faces, split, comparator in galleries(2, CHILDREN, 3):
        index = index_of(faces, split.enrolled, comparator=comparator)
        before += np.sum(names(index, faces, split.members) >= 0)
        index.put(faces.vectors[split.strangers[:10]], 10_000 + np.arange(10), strangers=True)
        after += np.sum(names(index, faces, split.members) >= 0)
    assert after >= 0.99 * before


def test_the_shipped_population_is_that_of_todays_embedding(lfw):
    for place, name in enumerate(FITTED):
        if place == 0 or name in QUICK_SETS:
            faces = faces_of(name) if place else lfw
            centre = unit_rows(faces.features[faces.enrollable].mean(axis=0))
            assert centre @ unit_rows(SFACE.population.centres[place]) > 0.95, name
