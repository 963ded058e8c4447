"""An index that followed changes is the same as one loaded afresh."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facespace.core.matching.index import GalleryIndex
from facespace.core.matching.sample import SubjectSample
from facespace.core.methods import create
from facespace.core.rows import RowTable
from facespace.core.threshold.embeddings import EmbeddingComparator
from tests.matching.synthetic import COMPARATORS, WIDTH, Crowd, search, subjects, threshold

seeded = settings(max_examples=40, deadline=None, derandomize=True)
# A person, and how many photos they have from now on.
changes = st.lists(st.tuples(st.integers(0, 14), st.integers(0, 10)), max_size=40)


def decisions(found):
    return found.threshold, [
        (
            match.subject,
            match.threshold,
            match.stranger_chance,
            [(c.subject, c.score) for c in match.candidates],
        )
        for match in found.matches
    ]


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "method"), [("embedding", None), ("embedding", "random-subspace"), ("pixels", None)]
)
@seeded
@given(changes)
def test_answers_depend_on_the_contents_and_not_on_their_history(kind, method, changes):
    crowd = Crowd()
    people = crowd.people(15)
    model = method and create(method, {"members": 5}).fit(crowd.photos(people), np.arange(15))
    followed, held = GalleryIndex(COMPARATORS[kind], WIDTH, model), {}
    for person, count in [*((person, 2) for person in range(10)), *changes]:
        held[person] = crowd.photos(people[person], count)
        if count:
            followed.put(held[person], np.full(count, person))
        else:
            followed.remove([person])
        threshold(followed)

    ids = np.repeat(list(held), [len(photos) for photos in held.values()])
    shuffled = crowd.random.permutation(len(ids))
    fresh = GalleryIndex(COMPARATORS[kind], WIDTH)
    fresh.put(np.vstack(list(held.values()))[shuffled], ids[shuffled])
    fresh.use_model(model)

    probes = crowd.photos(people)
    assert followed.subject_count == len(set(ids))
    assert decisions(search(followed, probes)) == decisions(search(fresh, probes))


@seeded
@given(st.lists(st.tuples(st.sets(st.integers(0, 60)), st.sets(st.integers(0, 60))), max_size=12))
def test_the_sample_is_that_of_a_fresh_start_and_says_when_it_was_touched(steps):
    def ids(people):
        return np.array(list(people), np.int64)

    sample, held = SubjectSample(3), set()
    for removed, put in steps:
        gone, before = (removed | put) & held, sample.chosen
        held = held - gone | put
        touched = sample.update(ids(gone), ids(put), lambda held=held: ids(held))
        fresh = SubjectSample(3)
        fresh.update(ids([]), ids(held), list)
        assert sample.chosen == fresh.chosen
        assert touched == bool(gone & set(before) or before != sample.chosen)


def test_copies_of_one_photo_rank_by_id_wherever_they_lie(crowd):
    index, _ = crowd.gallery(37)
    photo = crowd.photos(crowd.people(1))
    for subject in (90, 50, 70, 60):
        index.put(photo, np.array([subject]))
        index.remove([subject // 10])
    [match] = search(index, crowd.photos(photo)).matches
    assert [each.subject for each in match.candidates] == [50, 60, 70]


def test_a_removed_subject_never_matches_and_the_threshold_follows_at_once(crowd):
    index, people = crowd.gallery(1000)
    before = threshold(index)
    index.remove([*range(990), 5000])
    assert subjects(index, people[988:992]) == [None, None, 990, 991]
    assert threshold(index) < before - 0.04


def test_an_id_can_pass_from_a_subject_to_a_known_stranger_and_back(crowd):
    index, people = crowd.gallery(3)
    index.put(crowd.photos(people[1]), np.array([1]), strangers=True)
    assert (index.subject_count, subjects(index, people)) == (2, [0, None, 2])
    index.put(crowd.photos(people[1]), np.array([1]))
    assert (index.subject_count, subjects(index, people)) == (3, [0, 1, 2])


@pytest.mark.parametrize("order", ["C", "F"])
def test_erased_rows_are_overwritten_in_every_buffer_that_held_them(order):
    table, buffers = RowTable(4, order), []
    for owner in range(1, 30):
        table.append(np.full((2, 4), owner, np.float32), np.full(2, owner))
        buffers.append(table.rows.base)
    for owner in (3, 29):
        assert any((buffer == owner).any() for buffer in buffers)
        table.erase(owner)
        assert not any((buffer == owner).any() for buffer in buffers)
    assert (table.rows == table.owners[:, None]).all()


def test_few_changes_to_a_large_gallery_need_a_new_calibration(crowd, monkeypatch):
    sizes, calibrate = [], EmbeddingComparator.calibrate

    def counted(comparator, photos, owners):
        sizes.append(len(owners))
        return calibrate(comparator, photos, owners)

    monkeypatch.setattr(EmbeddingComparator, "calibrate", counted)
    index, _ = crowd.gallery(10_000, each=1)
    for subject in range(10_000, 10_200):
        index.put(crowd.photos(crowd.people(1)), np.array([subject]))
        threshold(index)
    assert 1 <= len(sizes) <= 10
    assert max(sizes) == EmbeddingComparator.sample_subjects
