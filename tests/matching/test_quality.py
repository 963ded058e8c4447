"""The threshold allows for the quality of both sides, on made-up faces and on real ones."""

import numpy as np
import pytest

from facespace.core.arrays import unit_rows
from facespace.core.matching.index import VERIFY_RATE, GalleryIndex
from facespace.core.matching.mistakes import doubt_enrollment, doubt_stranger
from facespace.core.matching.pooling import Pool
from facespace.core.threshold import EmbeddingComparator, Population, fit_population
from tests.matching.poor_cameras import shares_named
from tests.matching.synthetic import WIDTH, Crowd, search, share_named

GOOD, POOR = 20, 15
FITTING, LABELS = Crowd(seed=1000).labelled(300)
COMPARATOR = EmbeddingComparator(fit_population([(GOOD * FITTING, LABELS)]))


def frames(crowd, people, each=1, shared=0.06):
    """A poor camera keeps half of each face, and adds its own look and noise."""
    photos = crowd.photos(people, each)
    look = unit_rows(np.random.default_rng(5).standard_normal(WIDTH))
    noise = unit_rows(crowd.random.standard_normal(photos.shape))
    mixed = np.sqrt(0.5) * photos + np.sqrt(shared) * look + np.sqrt(0.5 - shared) * noise
    return POOR * unit_rows(mixed)


def gallery(crowd, people, taught=0, **camera):
    index, ids = GalleryIndex(COMPARATOR, WIDTH), np.arange(len(people))
    rows = np.vstack([GOOD * crowd.photos(people, 3), frames(crowd, people, taught, **camera)])
    index.put(rows, np.append(np.repeat(ids, 3), np.repeat(ids, taught)))
    return index


def threshold_for(index, probe):
    return index.verify(probe, 0).threshold


@pytest.mark.parametrize("shared", [0.06, 0.2])
@pytest.mark.parametrize("taught", [0, 1, 5, 30])
def test_the_rate_holds_for_poor_strangers_however_many_poor_faces_are_taught(
    crowd, taught, shared
):
    # In several galleries, since in one a subject may happen to look like the camera's own noise.
    named = [
        share_named(
            gallery(crowd, crowd.people(8), taught, shared=shared),
            frames(crowd, crowd.people(25), shared=shared),
            0.05,
        )
        for _ in range(16)
    ]
    assert np.mean(named) <= 0.08


def test_the_threshold_is_highest_where_both_sides_are_poor(crowd):
    person = crowd.people(1)
    [probe], untaught, taught = (
        crowd.photos(person),
        gallery(crowd, person),
        gallery(crowd, person, 3),
    )
    both_poor = threshold_for(taught, POOR * probe)
    assert both_poor > threshold_for(taught, GOOD * probe) + 0.03
    assert both_poor > threshold_for(untaught, POOR * probe) + 0.03
    assert threshold_for(taught, probe) == pytest.approx(both_poor)  # its quality is unknown


def test_a_poor_probe_is_spared_what_photos_of_one_sitting_add_to_the_threshold():
    crowd = Crowd(agreement=0.85)
    person = crowd.people(1)
    index, [probe] = gallery(crowd, person), crowd.photos(person)
    assert threshold_for(index, POOR * probe) < threshold_for(index, GOOD * probe) - 0.04


def test_photos_that_were_stored_at_unit_length_keep_one_threshold_for_every_probe():
    crowd = Crowd(agreement=0.85)
    index, people = crowd.gallery(3, comparator=COMPARATOR)
    [probe] = crowd.photos(people[0])
    found = [threshold_for(index, length * probe) for length in (1, POOR, GOOD)]
    assert found == pytest.approx([found[0]] * 3)


def test_a_population_that_was_stored_without_a_good_length_takes_its_usual_one():
    record = COMPARATOR.population.to_record() | {"length": 17}
    assert Population.from_record(record).good_length == pytest.approx(GOOD)
    del record["good_length"]
    assert Population.from_record(record).good_length == 17


def test_a_pair_of_poor_faces_has_a_higher_threshold_either_way_round(crowd):
    first, second = crowd.photos(crowd.people(2))
    _, (mixed, poor) = COMPARATOR.pairs(POOR * first, np.outer([GOOD, POOR], second), VERIFY_RATE)
    _, (turned,) = COMPARATOR.pairs(GOOD * second, POOR * first[None], VERIFY_RATE)
    assert poor > mixed + 0.05
    assert turned == pytest.approx(mixed)


def test_a_pool_of_poor_frames_is_a_poor_probe(crowd):
    population, faces = COMPARATOR.population, crowd.photos(crowd.people(1), 3)
    first, second, third = (Pool.of(population, face, POOR) for face in faces)
    assert np.linalg.norm((first + second + third).vector) == pytest.approx(POOR)


def test_stranger_chance_agrees_with_the_threshold_of_a_poor_probe(crowd):
    index = gallery(crowd, crowd.people(10), 3)
    for probe in frames(crowd, crowd.people(10)):
        [match] = search(index, [probe]).matches
        [at_that_rate] = search(index, [probe], match.stranger_chance).matches
        assert at_that_rate.threshold == pytest.approx(match.score)


def test_hundreds_of_poor_faces_do_not_drown_the_good_photos(crowd):
    person = crowd.people(1)
    good, probes = GOOD * crowd.photos(person, 3), GOOD * crowd.photos(person, 20)

    def mean_score(taught):
        rows = np.vstack([good, frames(crowd, person, taught, shared=0.3)])
        owners = np.zeros(len(rows), int)
        return np.mean([COMPARATOR.scores(probe, rows, owners) for probe in probes])

    assert mean_score(300) > mean_score(0) - 0.05


def test_a_poor_face_is_questioned_less_for_the_same_score():
    crowd = Crowd(agreement=0.85)
    person = crowd.people(1)
    index, faces = gallery(crowd, person), crowd.photos(0.35 * person + crowd.people(100))
    good, poor = (
        sum(doubt_enrollment(index, length * face[None], 0) is not None for face in faces)
        for length in (GOOD, POOR)
    )
    assert 0 < poor < good


def test_a_photo_that_is_leaving_a_subject_does_not_look_like_them(crowd):
    ada, grace = crowd.people(2)
    index, [misfiled] = GalleryIndex(COMPARATOR, WIDTH), GOOD * crowd.photos(grace)
    index.put(np.vstack([GOOD * crowd.photos(ada), misfiled]), np.array([0, 0]))
    assert doubt_enrollment(index, misfiled[None], 1).other_subject == 0
    assert doubt_enrollment(index, misfiled[None], 1, leaving=misfiled) is None
    assert doubt_stranger(index, misfiled).other_subject == 0
    assert doubt_stranger(index, misfiled, leaving=misfiled) is None


@pytest.mark.full
@pytest.mark.parametrize(("taught", "fewest_members"), [(0, 0.8), (3, 0.88), (30, 0.88)])
def test_a_dim_camera_names_members_and_not_strangers(taught, fewest_members):
    members, strangers = shares_named("Georgia Tech", "dim", taught)
    assert members >= fewest_members
    assert strangers <= 0.005
