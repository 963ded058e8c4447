"""The threshold on made-up embeddings, where there are as many strangers as a test needs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facespace.core.threshold.comparator import Odds
from facespace.core.threshold.normal import Normal
from facespace.core.threshold.pixels import Tail
from facespace.service.runtime.spaces import SFACE
from tests.matching.synthetic import EMBEDDINGS, Crowd, search, share_named, threshold


@pytest.mark.full
@pytest.mark.parametrize("photos", [1, 30])
@pytest.mark.parametrize("size", [1, 10, 500])
def test_the_rate_is_met_at_every_size_with_one_photo_or_thirty(crowd, size, photos):
    index, _ = crowd.gallery(size, photos)
    named = share_named(index, crowd.photos(crowd.people(2000)), 0.05)
    # A crowd has fewer look-alikes than real people do, so LFW tests the far tail from below.
    assert (0.02 if size <= 10 else 0.005) <= named <= 0.06


def test_the_threshold_rises_for_a_crowd_that_looks_alike_in_a_way_that_no_fitted_set_does():
    crowd = Crowd(shared=0.25, look=1)
    index, _ = crowd.gallery(40)
    strangers = crowd.photos(crowd.people(2000))
    usual = threshold(Crowd().gallery(40)[0], 0.05)
    scores = [match.score for match in search(index, strangers, one_photo=False).matches]
    assert np.mean(np.array(scores) >= usual) > 0.5
    assert share_named(index, strangers, 0.05) <= 0.06


def test_photos_from_one_sitting_raise_the_threshold_even_for_one_subject():
    clear, usual = Crowd(agreement=0.85).gallery(1)[0], Crowd().gallery(1)[0]
    assert threshold(clear) > threshold(usual) + 0.02


@pytest.mark.parametrize("photos", [1, 3])
@pytest.mark.parametrize("size", [2, 10, 100])
def test_one_person_under_two_names_does_not_raise_the_threshold(crowd, size, photos):
    rises = []
    for _ in range(10):
        index, people = crowd.gallery(size, photos)
        index.put(crowd.photos(crowd.people(1), photos), np.full(photos, 999))
        honest = threshold(index)
        index.put(crowd.photos(people[0], photos), np.full(photos, 999))
        rises.append(threshold(index) - honest)
    assert np.median(rises) < 0.01  # a new photo can also be a look-alike by chance


def test_a_misfiled_photo_for_every_fifth_subject_does_not_raise_the_threshold(crowd):
    index, people = crowd.gallery(50)
    honest = threshold(index)
    for subject in range(0, 50, 5):
        index.put(crowd.photos(people[[subject, subject, subject + 1]]), np.full(3, subject))
    assert threshold(index) < honest + 0.01


def test_stranger_chance_is_the_rate_at_which_a_probe_would_just_be_named(crowd):
    index, _ = crowd.gallery(60)
    for probe in crowd.photos(crowd.people(20)):
        [match] = search(index, [probe]).matches
        [at_that_rate] = search(index, [probe], match.stranger_chance).matches
        assert at_that_rate.threshold == pytest.approx(match.score)


@pytest.mark.parametrize(
    "impostors", [Normal(0.1, 0.09), Tail(np.linspace(-0.1, 0.1, 18), 0.03, 40)]
)
@settings(deadline=None, derandomize=True)
@given(rate=st.floats(1e-4, 0.99), tries=st.floats(1, 1e7))
def test_the_threshold_rises_with_more_people_and_with_a_lower_rate(impostors, rate, tries):
    odds = Odds(impostors, tries)
    assert odds.chance(odds.threshold(rate)) == pytest.approx(rate, rel=1e-6)
    assert odds.threshold(rate / 2) > odds.threshold(rate)
    assert Odds(impostors, 2 * tries).threshold(rate) > odds.threshold(rate)


def test_beyond_the_fitted_range_each_tenfold_step_costs_as_much_as_the_last_fitted_one():
    steps = np.diff([Normal().level(10.0**-power) for power in range(4, 12)])
    assert steps[1:].min() > 0.9 * steps[0]
    largest = Odds(Normal(), 10_000_000).threshold(EMBEDDINGS.lowest_rate)
    assert SFACE.extreme_scales.scores(largest).min() < 0.85
