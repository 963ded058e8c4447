"""What a search and a verification answer."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

from facespace.core.arrays import unit_rows
from facespace.core.matching.index import VERIFY_RATE, GalleryIndex
from facespace.core.methods import METHODS, create
from tests.matching.synthetic import (
    COMPARATORS,
    EMBEDDINGS,
    WIDTH,
    search,
    share_named,
    subjects,
    threshold,
)


@pytest.mark.parametrize("kind", ["embedding", "pixels"])
def test_an_empty_gallery_has_a_threshold_and_no_candidates(crowd, kind):
    found = search(GalleryIndex(COMPARATORS[kind], WIDTH), crowd.photos(crowd.people(1)))
    [match] = found.matches
    assert np.isfinite(found.threshold)
    assert (match.subject, match.score, match.candidates) == (None, None, [])
    assert match.reason == "empty_gallery"


def test_candidates_are_the_exact_best_in_a_gallery_of_many_blocks(crowd):
    photos, probes = crowd.photos(crowd.people(9000)), crowd.photos(crowd.people(5))
    photos[-1] = probes[0]  # after the last whole block
    index = GalleryIndex(EMBEDDINGS, WIDTH)
    index.put(photos, np.arange(9000))
    for top_k in (1, 5, 50):
        for probe, match in zip(probes, search(index, probes, top_k=top_k).matches, strict=True):
            cosines = EMBEDDINGS.project(photos) @ EMBEDDINGS.project(probe)
            best = np.argsort(-cosines)[:top_k]
            assert [each.subject for each in match.candidates] == best.tolist()
            scores = [each.score for each in match.candidates]
            assert scores == pytest.approx(cosines[best], abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_the_model_ranks_and_the_projected_cosine_decides(crowd, method):
    people, labels = crowd.people(12), np.repeat(np.arange(12), 20)
    photos, [probe] = crowd.photos(people, 20), crowd.photos(people[4])
    model = create(method, {}).fit(photos, labels, kind="embedding")
    index = GalleryIndex(EMBEDDINGS, WIDTH)
    index.put(photos, labels)
    index.use_model(model)

    [match] = search(index, [probe], top_k=5).matches

    scores = model.compare(probe[None], *model.enroll(photos, labels)).reshape(12, -1).max(axis=1)
    best = np.argsort(-scores)[:5]
    means = EMBEDDINGS.project(photos).reshape(12, 20, -1).mean(axis=1)
    cosines = unit_rows(means) @ EMBEDDINGS.project(probe)
    assert match.subject == 4
    assert [each.subject for each in match.candidates] == best.tolist()
    assert [each.model_score for each in match.candidates] == pytest.approx(scores[best], abs=1e-3)
    assert [each.score for each in match.candidates] == pytest.approx(cosines[best], abs=1e-5)


def test_a_model_that_ranks_badly_costs_no_name_and_still_ranks_a_closed_set(crowd):
    people, labels = crowd.people(20), np.repeat(np.arange(20), 3)
    photos, probes = crowd.photos(people, 3), crowd.photos(people, 5)
    model = create("ifface", {"components": 2}).fit(photos, labels, kind="embedding")
    index = GalleryIndex(EMBEDDINGS, WIDTH, model)
    index.put(photos, labels)
    right, ranked = (
        np.repeat(np.arange(20), 5),
        model.predict(probes, *model.enroll(photos, labels)),
    )
    assert np.mean(ranked == right) < 0.6

    found = search(index, probes, one_photo=False).matches

    assert [match.subject for match in found] == right.tolist()
    assert [match.candidates[0].subject for match in found] == right.tolist()
    assert {len(match.candidates) for match in found} == {3}
    assert subjects(index, probes, rate=1) == ranked.tolist()
    assert share_named(index, crowd.photos(crowd.people(500)), 0.05) <= 0.06


def test_a_model_sees_embeddings_at_unit_length(crowd):
    photos, labels = crowd.labelled(10)
    index = GalleryIndex(
        EMBEDDINGS, WIDTH, create("ifface", {}).fit(photos, labels, kind="embedding")
    )

    def model_scores(lengths):
        index.put(lengths * photos, labels)
        [match] = search(index, lengths[0] * photos[:1], rate=1).matches
        return [each.model_score for each in match.candidates]

    assert model_scores(np.linspace(5, 9, 30)[:, None]) == pytest.approx(
        model_scores(np.ones((30, 1))), abs=1e-4
    )


def test_a_closed_set_always_names_the_rank_one_subject(crowd):
    index, _ = crowd.gallery(1)
    found = search(index, crowd.photos(crowd.people(2)), rate=1, usable=[True, False])
    assert found.threshold is None
    assert [match.subject for match in found.matches] == [0, 0]


def test_of_two_faces_in_one_photo_only_the_better_is_named(crowd):
    index, people = crowd.gallery(5)
    probes = np.vstack([crowd.photos(people[2]), people[2], people[3]])
    found = search(index, probes).matches
    assert [match.subject for match in found] == [None, 2, 3]
    assert found[0].reason == "better_face"
    assert subjects(index, probes) == [2, 2, 3]


def test_an_unusable_face_gets_candidates_and_takes_no_name_from_another(crowd):
    index, people = crowd.gallery(5)
    probes = np.vstack([people[2], crowd.photos(people[2])])
    poor, good = search(index, probes, usable=[False, True]).matches
    assert (poor.subject, poor.reason, poor.candidates[0].subject) == (None, "poor_quality", 2)
    assert good.subject == 2


def test_a_known_stranger_stays_unknown_and_their_look_alike_still_matches(crowd):
    index, people = crowd.gallery(20)
    look_alike = 0.72 * people[7] + 0.62 * crowd.people(1)[0]
    probes = crowd.photos(look_alike, 30)
    assert subjects(index, probes).count(7) >= 25
    before = threshold(index)

    index.put(crowd.photos(look_alike), np.array([100]), strangers=True)

    found = search(index, probes, top_k=50, one_photo=False).matches
    assert {match.subject for match in found} == {None}
    assert "known_stranger" in {match.reason for match in found}
    assert {each.subject for each in found[0].candidates} == set(range(20))
    assert not any(index.verify(probe, 7).match for probe in probes)
    assert subjects(index, crowd.photos(people[7], 30)) == [7] * 30
    assert (index.subject_count, threshold(index)) == (20, before)
    with pytest.raises(KeyError):
        index.verify(probes[0], 100)

    index.remove([100])
    assert subjects(index, probes).count(7) >= 25


def test_verify_has_its_own_threshold_which_does_not_grow_with_the_gallery(crowd):
    index, people = crowd.gallery(2000)
    [probe] = crowd.photos(people[9])
    right, wrong = index.verify(probe, 9), index.verify(probe, 10)
    assert (right.match, wrong.match, wrong.reason) == (True, False, "below_threshold")
    assert right.stranger_chance < 1e-4 < wrong.stranger_chance
    _, [for_one_pair] = EMBEDDINGS.pairs(people[9], probe[None], VERIFY_RATE)
    assert right.threshold == pytest.approx(for_one_pair, abs=0.03)
    assert right.threshold < threshold(index) - 0.05


@pytest.mark.parametrize("kind", ["embedding", "pixels"])
@pytest.mark.parametrize("value", [0, 1])
def test_identical_and_blank_features_give_plain_finite_numbers(kind, value):
    index, rows = GalleryIndex(COMPARATORS[kind], WIDTH), np.full((20, WIDTH), value, np.float32)
    index.put(rows, np.arange(20) // 2)
    found = search(index, rows[:1])
    assert [each.subject for each in found.matches[0].candidates] == [0, 1, 2]
    json.dumps([asdict(found), asdict(index.verify(rows[0], 3))], allow_nan=False)


@pytest.mark.parametrize("bad", [np.full((1, WIDTH), np.nan), np.ones((1, 5)), np.ones((2, WIDTH))])
def test_bad_features_are_refused_and_change_nothing(crowd, bad):
    index, people = crowd.gallery(3)
    with pytest.raises(ValueError, match=r"NaN|Expected"):
        index.put(bad, np.array([1]))
    assert subjects(index, people) == [0, 1, 2]


def test_threads_that_search_at_once_agree(crowd):
    index, people = crowd.gallery(100)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: search(index, people[:3]), range(8)))
    assert all(answer == search(index, people[:3]) for answer in answers)
