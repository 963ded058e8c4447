"""What every method must do."""

import io
import json
import subprocess
import sys
import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facespace.core.methods import METHODS, algebra, create
from facespace.errors import CannotTrain
from tests.methods.faces import clusters, first_of_each, orl, scores_by_subject

VARIANTS = [
    *((name, {}) for name in METHODS),
    ("ifface", {"components": 6, "selection_ratio": 0.2}),
    ("ifface-regularized", {"components": 20}),
    ("eigenfaces", {"metric": "l2", "drop_first": 1}),
    ("random-subspace", {"combine": "vote"}),
    ("random-subspace", {"subsample": 0.7, "members": 30}),
    ("random-sampling-lda", {"fixed": 6, "random": 6}),
    ("random-sampling-lda", {"fixed": 6, "random": 6, "combine": "vote"}),
]
NEED_TWO_SUBJECTS = {"ifface", "fisherfaces", "random-sampling-lda"}


@pytest.fixture(params=VARIANTS, ids=lambda variant: f"{variant[0]}{list(variant[1].values())}")
def method(request):
    return create(*request.param)


def twin(method):
    return create(method.name, json.loads(json.dumps(method.params)))


def accuracy(method, features, labels, per_subject, kind="pixels"):
    known = first_of_each(labels, per_subject)
    method.fit(features[known], labels[known], kind=kind)
    named = method.predict(features[~known], *method.enroll(features[known], labels[known]))
    return np.mean(named == labels[~known])


@pytest.mark.full
def test_recognises_real_faces(method):
    assert accuracy(method, *orl(), 4) > 0.7


@pytest.mark.parametrize("kind", ["pixels", "embedding"])
def test_works_with_more_images_than_dimensions(method, kind):
    features, labels = clusters([12] * 12, n_features=32, spread=0.3, kind=kind)
    assert accuracy(method, features, labels, 8, kind) > 0.9


def test_one_image_each_is_enough_except_for_fisherfaces(method):
    features, labels = clusters([3] * 30, spread=0.1)
    if method.name == "fisherfaces":
        with pytest.raises(CannotTrain, match=r"singular.*ifface"):
            accuracy(method, features, labels, 1)
    else:
        assert accuracy(method, features, labels, 1) > 0.85


def test_one_subject_trains_or_is_refused_with_the_cure(method):
    features, labels = clusters([8])
    if method.name in NEED_TWO_SUBJECTS:
        with pytest.raises(CannotTrain, match="Add a second person"):
            method.fit(features, labels)
    else:
        assert accuracy(method, features, labels, 6) == 1


def test_identical_images_never_give_noise(method):
    features, labels = np.full((6, 40), 77.7, np.float32), [1, 1, 2, 2, 3, 3]
    if method.name == "ifface-regularized":
        scores = scores_by_subject(method.fit(features, labels), features, labels, features)
        np.testing.assert_allclose(scores, 1, atol=1e-6)
    else:
        with pytest.raises(CannotTrain, match="photos are the same"):
            method.fit(features, labels)


def test_no_images_and_bad_numbers_are_refused(method):
    with pytest.raises(CannotTrain, match="no photos"):
        method.fit(np.empty((0, 9), np.float32), [])
    features, labels = clusters([3, 3])
    features[2, 2] = np.nan
    with pytest.raises(CannotTrain, match="NaN"):
        method.fit(features, labels)


def test_use_before_fitting_says_so(method):
    with pytest.raises(RuntimeError, match="not fitted"):
        method.templates(np.zeros((1, 4), np.float32))


def test_its_params_refit_it_exactly_and_the_input_is_untouched(method):
    features, labels = clusters([4] * 10)
    features.flags.writeable = False
    first = method.fit(features, labels).arrays()
    np.testing.assert_equal(twin(method).fit(features, labels).arrays(), first)


def test_a_second_fit_owes_nothing_to_the_first(method):
    features, labels = clusters([4] * 10, kind="embedding")
    expected = twin(method).fit(features, labels, kind="embedding").arrays()
    method.fit(*clusters([3] * 3, seed=1))
    np.testing.assert_equal(method.fit(features, labels, kind="embedding").arrays(), expected)


def test_survives_saving_without_pickles(method):
    features, labels = clusters([4] * 10)
    file = io.BytesIO()
    np.savez(file, **method.fit(features, labels).arrays())
    file.seek(0)
    restored = twin(method).restore(np.load(file, allow_pickle=False))
    assert restored.dimensions == method.dimensions > 0
    np.testing.assert_array_equal(
        scores_by_subject(restored, features, labels, features + 1),
        scores_by_subject(method, features, labels, features + 1),
    )


@pytest.mark.parametrize("counts", [[4] * 10, [3, 2] + [1] * 18], ids=["even", "mostly single"])
def test_the_order_of_enrollment_changes_no_score(method, counts):
    features, labels = clusters(counts)
    probes, _ = clusters([1] * 20, seed=1)
    order = np.random.default_rng(0).permutation(len(labels))
    expected = scores_by_subject(method.fit(features, labels), features, labels, probes)
    method.fit(features[order], -labels[order])
    scores = scores_by_subject(method, features[order], labels[order], probes)
    np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-4)


def test_serves_people_it_never_saw(method):
    features, labels = clusters([4] * 40, spread=0.1)
    method.fit(features[:120], labels[:120])
    gallery = method.enroll(features[120::4], labels[120::4])
    assert np.mean(method.predict(features[121::4], *gallery) == labels[121::4]) >= 0.9


def test_a_template_depends_on_its_own_row_alone(method):
    features, labels = clusters([4] * 10)
    together = method.fit(features, labels).templates(features)
    alone = np.concatenate([method.templates(row[None]) for row in features])
    assert together.dtype == np.float32
    np.testing.assert_allclose(alone, together, rtol=1e-3, atol=1e-3)


def test_empty_galleries_and_blank_probes_are_scored(method):
    features, labels = clusters([4] * 10)
    templates, owners = method.fit(features, labels).enroll(features, labels)
    assert method.templates(features[:0]).shape == (0, templates.shape[1])
    assert method.compare(features, templates[:0], owners[:0]).shape == (40, 0)
    assert method.compare(features[:0], templates, owners).shape == (0, len(templates))
    blank = np.stack([np.zeros(60, np.float32), method.arrays()["mean"]])
    scores = method.compare(blank, method.templates(blank), np.arange(2))
    assert scores.dtype == np.float32
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("n_features", [24, 40, 60])
@pytest.mark.parametrize("flaw", [None, "blended image", "constant pixels"])
def test_small_blocks_and_the_large_solver_change_no_score(method, n_features, flaw, monkeypatch):
    features, labels = clusters([4] * 10, n_features)
    probes = features[::-1] + 3
    if flaw == "blended image":
        features[39] = (features[0] + features[5]) / 2
    elif flaw == "constant pixels":
        features[:, [0, 7]] = 255
    expected = scores_by_subject(method.fit(features, labels), features, labels, probes)
    monkeypatch.setattr(algebra, "BLOCK_BYTES", 3000)
    monkeypatch.setattr(algebra, "PANEL", 6)
    monkeypatch.setattr(algebra, "LARGEST_FOR_NUMPY", 0)
    scores = scores_by_subject(method.fit(features, labels), features, labels, probes)
    np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-4)


@given(
    variant=st.sampled_from(VARIANTS),
    rows=st.lists(
        st.tuples(st.integers(0, 3), st.lists(st.integers(0, 2), min_size=5, max_size=5)),
        min_size=1,
        max_size=9,
    ),
    kind=st.sampled_from(["pixels", "embedding"]),
    largest=st.sampled_from([1, algebra.LARGEST_FOR_NUMPY]),
)
@pytest.mark.filterwarnings("error")
def test_any_small_gallery_gives_finite_scores_or_a_refusal(variant, rows, kind, largest):
    labels, features = map(np.array, zip(*rows, strict=True))
    try:
        with patch.object(algebra, "LARGEST_FOR_NUMPY", largest):
            model = create(*variant).fit(features, labels, kind=kind)
    except CannotTrain:
        return
    assert np.isfinite(scores_by_subject(model, features, labels, features + 0.5)).all()


def test_the_default_method_forms_nothing_square_in_images_or_subjects():
    features, labels = clusters([2] * 20_000, n_features=16, kind="embedding")
    tracemalloc.start()
    create("ifface-regularized", {}).fit(features, labels, kind="embedding")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 4


def test_serving_needs_no_scipy():
    script = """
import sys
import numpy as np
from facespace.core.methods import METHODS
features, labels = np.random.default_rng(0).normal(size=(12, 20)), np.arange(12) // 3
for method in METHODS.values():
    model = method().restore(method().fit(features + labels[:, None], labels).arrays())
    model.predict(features, *model.enroll(features, labels))
sys.exit("scipy" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
