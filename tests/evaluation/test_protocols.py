from dataclasses import astuple
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.core.evaluation.protocols import Protocol, draw_split, images_needed


@pytest.mark.parametrize("protocol", get_args(Protocol))
@given(
    counts=st.lists(st.integers(1, 9), max_size=12),
    per_subject=st.integers(1, 3),
    share=st.floats(0.01, 0.99),
    seed=st.integers(0, 99),
)
def test_sets_are_apart_as_the_protocol_says(protocol, counts, per_subject, share, seed):
    counts = [*counts, 7, 7, 7, 7]
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(counts)), counts))
    split = draw_split(labels, protocol, per_subject, random, share)
    training, gallery, probes, strangers = map(set, astuple(split))
    trained, enrolled, probed, unknown = (set(labels[rows]) for rows in astuple(split))
    eligible = set(np.flatnonzero(np.array(counts) >= images_needed(protocol, per_subject)))

    assert not (training | gallery) & (probes | strangers)
    assert probed == enrolled <= eligible
    assert len(enrolled) >= 2
    assert set(np.unique(labels[split.gallery], return_counts=True)[1]) == {per_subject}
    assert unknown == (set(labels) - enrolled if protocol == "open-set" else set())
    if protocol == "separate-subjects":
        assert trained == eligible - enrolled
        assert len(trained) >= 2
    elif protocol == "separate-images":
        assert trained == enrolled == eligible
        assert not training & gallery
    else:
        assert training == gallery
        assert (enrolled == eligible) == (protocol == "closed-set")


def test_every_image_is_as_likely_to_be_enrolled():
    labels, random = np.repeat([5, 2], 4), np.random.default_rng(0)
    enrolled = [draw_split(labels, "closed-set", 1, random).gallery for _ in range(800)]
    np.testing.assert_allclose(np.bincount(np.concatenate(enrolled)), 200, atol=45)
