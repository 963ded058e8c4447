import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from facespace.core.arrays import unit_rows
from facespace.core.evaluation import metrics, verification
from facespace.core.methods import algebra


def test_a_subject_scores_as_its_best_image_and_a_tie_is_a_miss():
    scores = np.array([[1, 9, 5, 2], [3, 1, 3, 0], [7, 7, 8, 0]], float)
    by_subject = metrics.subject_scores(scores, np.array([0, 0, 1, 2]))
    ranks = metrics.mate_ranks(by_subject, np.array([0, 0, 2]))
    assert ranks.tolist() == [1, 2, 3]
    assert metrics.cumulative_match(ranks, 2) == pytest.approx([1 / 3, 2 / 3])


@given(
    searches=st.lists(st.tuples(st.integers(1, 2), st.integers(0, 9)), min_size=1),
    strangers=st.lists(st.integers(0, 9), min_size=1),
    target=st.sampled_from([0, 0.1, 0.3, 0.7, 1]),
)
def test_fnir_is_the_least_of_any_threshold_within_the_fpir(searches, strangers, target):
    ranks, mated = np.array(searches).T
    expected = min(
        np.mean((ranks > 1) | (mated < threshold))
        for threshold in range(11)
        if np.mean(np.array(strangers) >= threshold) <= target
    )
    [fnir] = metrics.fnir_at_fpir(ranks, mated, np.array(strangers, float), np.array([target]))
    assert fnir == pytest.approx(expected)


def test_the_interval_covers_the_truth_when_some_people_are_harder_than_others():
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(30), 10)
    covered, widths = [], []
    for _ in range(500):
        hits = random.random(300) < random.beta(2, 0.5, 30)[subjects]
        low, high = metrics.confidence_interval(hits, subjects, 300)
        covered.append(low <= 0.8 <= high)
        widths.append(high - low)
    assert np.mean(covered) > 0.92
    assert np.mean(widths) < 0.25


@pytest.mark.parametrize("hits", [[True] * 8, [True, False] * 4, [True] * 6 + [False] * 2])
def test_trying_the_same_images_again_does_not_narrow_the_interval(hits):
    subjects = np.repeat(np.arange(4), 2)
    once = metrics.confidence_interval(np.array(hits), subjects, 8)
    assert once[1] - once[0] > 0.3
    again = metrics.confidence_interval(np.tile(hits, 50), np.tile(subjects, 50), 8)
    assert again == pytest.approx(once)


def test_verification_agrees_with_scikit_learn_over_every_pair(monkeypatch):
    monkeypatch.setattr(algebra, "BLOCK_BYTES", 32 * 90 * 7)
    random, labels = np.random.default_rng(0), np.arange(90) % 15
    rows = unit_rows(random.normal(size=(15, 16))[labels] + random.normal(size=(90, 16)))
    pairs = np.triu_indices(90, 1)
    same = (labels[:, None] == labels)[pairs]
    fmr, hits, _ = roc_curve(same, (rows @ rows.T)[pairs], drop_intermediate=False)

    genuine, impostors = verification.pair_counts(rows, labels)
    curve = verification.error_rates(genuine, impostors)

    assert (genuine.sum(), impostors.sum()) == (same.sum(), (~same).sum())
    equal = fmr[np.abs(fmr + hits - 1).argmin()]
    assert verification.equal_error_rate(*curve) == pytest.approx(equal, abs=0.003)
    wanted = np.array([0.001, 0.01, 0.1])
    expected = [1 - hits[fmr <= rate].max() for rate in wanted]
    assert verification.fnmr_at_fmr(*curve, wanted) == pytest.approx(expected, abs=0.005)
