"""Fitting a population, on made-up embeddings."""

import json

import numpy as np
import pytest

from facespace.core.matching.index import VERIFY_RATE
from facespace.core.threshold import EmbeddingComparator, Population, fit_population
from facespace.core.threshold.fitting import FEWEST_PEOPLE
from facespace.errors import CannotTrain
from tests.matching.synthetic import EMBEDDINGS, Crowd, search, share_named, subjects


class Narrow(Crowd):
    """People who share much, and differ along a third of the axes only."""

    def __init__(self, seed):
        super().__init__(seed, shared=0.3, agreement=0.65, look=1)
        self._axes[::3] *= 4


@pytest.fixture(scope="module")
def fitted_on_both():
    return EmbeddingComparator(fit_population([Crowd(1).labelled(300), Narrow(2).labelled(100)]))


@pytest.mark.full
@pytest.mark.parametrize("others", [0, 2, 30])
def test_one_subject_from_a_narrow_set_is_not_everyone_else_in_it(fitted_on_both, others):
    def named(comparator):
        narrow, shares = Narrow(3), []
        for seed in range(8):
            index, _ = Crowd(seed).gallery(others, comparator=comparator)
            person = narrow.people(1)
            index.put(narrow.photos(person, 3), np.full(3, 999))
            own = np.mean(np.array(subjects(index, narrow.photos(person, 20), 0.01)) == 999)
            shares.append((own, share_named(index, narrow.photos(narrow.people(250)), 0.01)))
        return np.mean(shares, axis=0)

    assert named(EMBEDDINGS)[1] > 0.2
    members, strangers = named(fitted_on_both)
    assert members > 0.9
    assert strangers <= 0.015


def test_each_face_has_its_subjects_threshold_and_none_is_under_the_gallerys(fitted_on_both):
    crowd, narrow = Crowd(), Narrow(3)
    index, people = crowd.gallery(5, comparator=fitted_on_both)
    index.put(narrow.photos(person := narrow.people(1), 3), np.full(3, 999))
    found = search(index, np.vstack([crowd.photos(people[0]), narrow.photos(person)]))
    usual, wide = found.matches
    assert found.threshold <= usual.threshold < wide.threshold - 0.1


def test_a_pair_has_one_threshold_whichever_face_is_the_source(fitted_on_both):
    crowd, narrow = Crowd(), Narrow(3)
    faces = np.vstack([crowd.photos(crowd.people(1)), narrow.photos(narrow.people(1))])
    forth = fitted_on_both.pairs(faces[0], faces[1:], VERIFY_RATE)
    assert np.allclose(forth, fitted_on_both.pairs(faces[1], faces[:1], VERIFY_RATE), atol=1e-6)


def test_an_embedder_whose_strangers_score_high_meets_the_rate():
    def crowd(seed):
        return Crowd(seed, shared=0.8, agreement=0.93, width=512)

    comparator = EmbeddingComparator(fit_population([crowd(0).labelled(200)]))
    others = crowd(1)
    index, people = others.gallery(50, comparator=comparator)
    assert subjects(index, others.photos(people)) == list(range(50))
    assert 0.02 <= share_named(index, others.photos(others.people(2000)), 0.05) <= 0.07


def test_a_record_is_plain_json_and_gives_the_same_thresholds(fitted_on_both):
    population, faces = fitted_on_both.population, Narrow(3).labelled(10, 1)[0]
    again = Population.from_record(json.loads(json.dumps(population.to_record(), allow_nan=False)))
    owners = np.arange(10)
    assert again.people == 400
    assert again.scales(faces, owners).scores(4) == pytest.approx(
        population.scales(faces, owners).scores(4), 1e-3
    )


def test_the_fit_measures_the_length_and_is_otherwise_blind_to_it():
    photos, people = Crowd().labelled(50)
    unit, long = (fit_population([(scale * photos, people)]) for scale in (1, 12))
    assert (unit.length, long.length) == pytest.approx((1, 12))
    assert long.deviations_of_one == pytest.approx(unit.deviations_of_one, 1e-4)


@pytest.mark.parametrize(
    ("size", "each", "cause"), [(FEWEST_PEOPLE - 1, 3, "at least"), (50, 1, "two photos")]
)
def test_too_few_faces_are_refused_with_the_cause(size, each, cause):
    with pytest.raises(CannotTrain, match=cause):
        fit_population([Crowd().labelled(size, each)])
