from hypothesis import given
from hypothesis import strategies as st

from facespace.compreface import scores
from facespace.core.matching.answers import Match, RankedSubject, Search
from facespace.service.recognition.searching import NamedSearch
from facespace.store.subjects import Identity

# Rounding can carry a cosine past 1.
cosines = st.floats(-1.01, 1.01)
thresholds = st.none() | cosines


@given(cosines, thresholds)
def test_no_similarity_lies_where_clients_cut(score, threshold):
    assert 0.8 < scores.similarity(True, score, threshold) <= 1
    assert 0 <= round(100 * scores.similarity(False, score, threshold), 2) < 40


@given(st.booleans(), cosines, cosines, thresholds)
def test_a_higher_score_is_never_less_similar(named, first, second, threshold):
    low, high = (scores.similarity(named, each, threshold) for each in sorted([first, second]))
    assert low <= high


def test_the_named_range_runs_from_the_threshold_to_a_perfect_score():
    assert [scores.similarity(True, score, 0.5) for score in (0.5, 0.75, 1)] == [0.81, 0.97625, 1]


@given(st.floats(0, 1))
def test_comprefaces_default_detection_threshold_keeps_every_face(confidence):
    assert 0.85 <= scores.probability(confidence) <= 1


@given(st.lists(cosines, min_size=1, max_size=5), st.booleans(), thresholds)
def test_candidates_keep_the_models_order_and_only_the_first_can_pass(values, named, threshold):
    ranked = [RankedSubject(place, score, -place) for place, score in enumerate(values)]
    match = Match(0 if named else None, values[0], threshold, None, ranked, None)
    identities = {key: Identity("", name, None, False) for key, name in enumerate("abcde")}
    found = NamedSearch(Search(threshold, None, [match]), identities, 1)
    (listed,) = scores.candidates(found, match_only=False)
    assert listed == sorted(listed, key=lambda each: -each["similarity"])
    assert [each["subject"] for each in listed if each["similarity"] >= 0.4] == ["a"] * named
    assert scores.candidates(found, match_only=True) == [listed[:1] if named else [scores.NOBODY]]
