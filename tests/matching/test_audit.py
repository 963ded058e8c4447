"""The audit finds planted errors, and little else."""

import numpy as np
import pytest

from facespace.core.matching import audit as auditing
from facespace.core.matching.audit import MAX_FINDINGS, Findings, audit
from facespace.service.runtime.spaces import COMPARATORS, SFACE
from tests.matching import synthetic
from tests.matching.faces import draw_split
from tests.matching.synthetic import EMBEDDINGS


def plant(faces, size, photos):
    """A clean gallery, and its rows with three errors added at the end."""
    split = draw_split(faces, size, photos, np.random.default_rng(0))
    spare = faces.person[split.members]
    twice, owner, host, other_host = np.argsort(-np.bincount(spare), kind="stable")[:4].tolist()
    again = split.members[spare == twice]
    rows = [*split.enrolled, split.members[spare == owner][0], split.strangers[0], *again]
    labels = [*faces.person[split.enrolled], host, other_host, *[999] * len(again)]
    return faces.features[rows], np.array(labels), len(split.enrolled), owner, twice


@pytest.mark.full
@pytest.mark.parametrize(("data", "size"), [("orl", 5), ("orl", 20), ("lfw", 150)])
def test_planted_errors_are_found_among_embeddings(request, data, size):
    features, labels, clean, owner, twice = plant(request.getfixturevalue(data), size, 3)
    before = audit(features[:clean], labels[:clean], SFACE)
    after = audit(features, labels, SFACE)

    assert len(before.images) + len(before.pairs) <= 0.01 * clean
    images = [image for image in after.images if image.row >= clean]
    assert [(image.row, image.reason, image.other_subject) for image in images] == [
        (clean, "looks_like_other", owner),
        (clean + 1, "unlike_own", None),
    ]
    assert len(after.images) == len(before.images) + 2
    worst = after.pairs[0]
    assert (worst.first, worst.second, worst.verdict) == (twice, 999, "same_person")
    assert len(after.pairs) == len(before.pairs) + 1


@pytest.mark.parametrize("seed", range(5))
def test_an_audit_among_some_photos_finds_what_the_whole_one_does_about_them(orl, seed):
    features, labels, clean, _, _ = plant(orl, 20, 3)
    among = np.random.default_rng(seed).random(len(labels)) < 0.1
    among[clean + seed % 3] = True
    whole, some = audit(features, labels, SFACE), audit(features, labels, SFACE, among)

    def pairs(found):
        return [{pair.first, pair.second} for pair in found.pairs]

    assert some.images or some.pairs
    assert [one.row for one in some.images] == [one.row for one in whole.images if among[one.row]]
    assert pairs(some) == [pair for pair in pairs(whole) if pair & set(labels[among])]


def test_planted_errors_are_found_among_pixels(orl_pixels):
    features, labels, clean, owner, twice = plant(orl_pixels, 14, 4)
    before = audit(features[:clean], labels[:clean], COMPARATORS["pixels"])
    after = audit(features, labels, COMPARATORS["pixels"])
    reasons = [image.reason for image in before.images]
    assert reasons.count("unlike_own") <= np.ceil(0.05 * clean)
    assert reasons.count("looks_like_other") + len(before.pairs) <= 0.02 * clean
    assert (after.images[0].row, after.images[0].other_subject) == (clean, owner)
    assert [(pair.first, pair.second) for pair in after.pairs] == [(twice, 999)]


def test_look_alikes_are_confusable_and_not_one_person(crowd):
    people = crowd.people(20)
    people[1] = 0.62 * people[0] + 0.7 * people[1]
    [pair] = audit(crowd.photos(people, 5), np.repeat(np.arange(20), 5), EMBEDDINGS).pairs
    assert (pair.first, pair.second, pair.verdict) == (0, 1, "confusable")


def test_of_two_photos_that_disagree_both_are_listed(crowd):
    found = audit(crowd.photos(crowd.people(2)), np.array([5, 5]), EMBEDDINGS)
    assert sorted(image.row for image in found.images) == [0, 1]


@pytest.mark.parametrize("kind", ["embedding", "pixels"])
@pytest.mark.parametrize("photos", [0, 1, 3])
def test_a_gallery_of_nobody_or_of_one_person_is_clean(kind, photos):
    assert audit(
        np.ones((photos, synthetic.WIDTH)), np.zeros(photos, int), synthetic.COMPARATORS[kind]
    ) == Findings([], [])


def test_findings_are_limited_to_the_worst(crowd):
    photos = np.vstack([crowd.photos(crowd.people(1), 60), crowd.photos(crowd.people(400))])
    found = audit(photos, np.append(np.arange(60), 100 + np.arange(400) // 2), EMBEDDINGS)
    assert len(found.images) == len(found.pairs) == MAX_FINDINGS
    projected = EMBEDDINGS.project(photos[:60])
    closest = np.sort(np.triu(projected @ projected.T, 1), axis=None)[::-1][:MAX_FINDINGS]
    assert [pair.score for pair in found.pairs] == pytest.approx(closest, abs=1e-5)


@pytest.mark.parametrize("data", ["orl", "orl_pixels"])
def test_findings_depend_neither_on_block_size_nor_on_row_order(request, monkeypatch, data):
    faces = request.getfixturevalue(data)
    features, labels, *_ = plant(faces, 14, 4)
    whole = audit(features, labels, COMPARATORS[faces.kind])
    monkeypatch.setattr(auditing, "SCORES_AT_ONCE", 400)
    blocks = audit(features[::-1], labels[::-1], COMPARATORS[faces.kind])
    last = len(labels) - 1
    assert [last - image.row for image in blocks.images] == [image.row for image in whole.images]
    assert [(p.first, p.second) for p in blocks.pairs] == [(p.first, p.second) for p in whole.pairs]
    assert whole.images
    assert whole.pairs


def test_a_real_photo_that_misfiled_ones_outnumber_is_not_the_one_that_is_doubted(orl):
    random, right = np.random.default_rng(0), []
    people = np.flatnonzero(np.bincount(orl.person) >= 5)
    for _ in range(50):
        ada, bob = (
            random.permutation(np.flatnonzero(orl.person == person))
            for person in random.choice(people, 2, replace=False)
        )
        found = audit(orl.features[[ada[0], *bob[:5]]], np.array([1, 1, 1, 2, 2, 2]), SFACE)
        doubts = sorted((each.row, each.other_subject) for each in found.images)
        right.append(doubts == [(1, 2), (2, 2)] and not found.pairs)
    assert np.mean(right) >= 0.8
