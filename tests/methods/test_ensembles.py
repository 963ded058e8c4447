"""The ensembles, against a plain loop over their members."""

import numpy as np
import pytest

from facespace.core.arrays import unit_rows
from facespace.core.evaluation.ensemble_study import study
from facespace.core.methods import Eigenfaces, Fisherfaces, RandomSamplingLDA, RandomSubspace
from tests.methods.faces import clusters, first_of_each, scores_by_subject

ALL, ALL_LABELS = clusters([6] * 10, spread=1.5)
KNOWN = first_of_each(ALL_LABELS, 4)
GALLERY, LABELS, PROBES = ALL[KNOWN], ALL_LABELS[KNOWN], ALL[~KNOWN]

ENSEMBLES = pytest.mark.parametrize(
    ("method", "params"),
    [
        (RandomSubspace, {}),
        (RandomSubspace, {"subsample": 0.6}),
        (RandomSamplingLDA, {"fixed": 3, "random": 5}),
    ],
)


def cosines(project):
    return unit_rows(project(PROBES)) @ unit_rows(project(GALLERY)).T


def member_by_member(model):
    """(M, P, T) cosines."""
    arrays = model.arrays()
    if "mask" in arrays:
        return np.array([cosines(lambda x, m=m: model.transform(x)[:, m]) for m in arrays["mask"]])
    members = zip(arrays["member_projections"], arrays["member_origins"], strict=True)
    return np.array([cosines(lambda x, a=a, b=b: model.transform(x) @ a - b) for a, b in members])


def whitened(images):
    """The projection on all principal axes of the images, at unit variance."""
    mean = images.mean(axis=0, dtype=float)
    _, lengths, axes = np.linalg.svd(images - mean, full_matrices=False)
    return lambda x: (x - mean) @ axes[:-1].T / lengths[:-1]


@ENSEMBLES
def test_scores_are_the_mean_over_members(method, params):
    model = method(**params).fit(GALLERY, LABELS)
    scores = model.compare(PROBES, *model.enroll(GALLERY, LABELS))
    np.testing.assert_allclose(scores, member_by_member(model).mean(axis=0), atol=1e-5)


@ENSEMBLES
def test_votes_decide_and_the_mean_breaks_ties(method, params):
    model = method(**params, members=6, combine="vote").fit(GALLERY, LABELS)
    members = member_by_member(model)
    scores = scores_by_subject(model, GALLERY, LABELS, PROBES)
    subjects = np.unique(LABELS)
    for probe, own_scores in enumerate(scores):
        ballots = LABELS[members[:, probe].argmax(axis=1)].tolist()
        means = members[:, probe].mean(axis=0)
        standing = [(ballots.count(each), means[each == LABELS].max()) for each in subjects]
        assert own_scores.argsort().tolist() == sorted(range(10), key=standing.__getitem__)
        assert np.round(6 * own_scores).tolist() == [votes for votes, _ in standing]


def test_eigenfaces_is_mahcosine_on_the_kept_axes():
    model = Eigenfaces(keep=0.5, drop_first=3).fit(GALLERY, LABELS)
    expected = cosines(lambda x: whitened(GALLERY)(x)[:, 3:21])
    scores = model.compare(PROBES, *model.enroll(GALLERY, LABELS))
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_one_member_on_all_directions_is_eigenfaces():
    models = RandomSubspace(members=1, fraction=1, drop_first=2), Eigenfaces(drop_first=2)
    scores = [scores_by_subject(m.fit(GALLERY, LABELS), GALLERY, LABELS, PROBES) for m in models]
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_a_subsampled_member_is_eigenfaces_on_its_own_images():
    model = RandomSubspace(members=3, subsample=0.5, keep=1, fraction=1).fit(GALLERY, LABELS)
    arrays, draws = model.arrays(), set()
    members = arrays["member_projections"], arrays["member_origins"], member_by_member(model)
    for projection, origin, scores in zip(*members, strict=True):
        # On all its whitened axes, each of n images lies at a squared distance of n − 1.
        squared = np.sum((model.transform(GALLERY) @ projection - origin) ** 2, axis=1)
        drawn = np.flatnonzero(np.isclose(squared, 19, atol=1e-3))
        assert len(drawn) == 20
        np.testing.assert_allclose(scores, cosines(whitened(GALLERY[drawn])), atol=1e-4)
        draws.add(tuple(drawn))
    assert len(draws) == 3


def test_an_lda_member_with_no_random_axes_is_fisherfaces():
    model = RandomSamplingLDA(members=1, fixed=15, random=0).fit(GALLERY, LABELS)
    expected = Fisherfaces(pca_components=15).fit(GALLERY, LABELS).basis(99)
    np.testing.assert_allclose(np.abs(model.basis(99)), np.abs(expected), atol=1e-5)


def test_lda_members_share_the_fixed_axes_and_draw_the_rest():
    model = RandomSamplingLDA(fixed=3, random=5).fit(GALLERY, LABELS)
    used = model.arrays()["member_projections"].any(axis=2)
    assert used[:, :3].all()
    assert set(used.sum(axis=1)) == {8}
    assert len(np.unique(used, axis=0)) == 20


@pytest.mark.parametrize(("fraction", "expected"), [(0.25, 6), (0.001, 2), (1, 23)])
def test_a_member_takes_its_share_of_directions_and_two_at_least(fraction, expected):
    mask = RandomSubspace(fraction=fraction).fit(GALLERY, LABELS).arrays()["mask"]
    assert mask.shape == (100, 23)
    assert set(mask.sum(axis=1)) == {expected}


@ENSEMBLES
def test_another_seed_gives_other_members(method, params):
    models = [method(**params, seed=seed).fit(GALLERY, LABELS) for seed in (1, 2)]
    assert not np.allclose(*map(member_by_member, models), atol=0.01)


@ENSEMBLES
@pytest.mark.parametrize("combine", ["mean", "vote"])
def test_the_study_agrees_with_smaller_ensembles_and_single_members(method, params, combine):
    _, classes = np.unique(ALL_LABELS, return_inverse=True)
    order = np.argsort(classes[KNOWN])
    gallery, owners, mates = GALLERY[order], classes[KNOWN][order], classes[~KNOWN]

    def fitted(members):
        return method(**params, members=members, combine=combine).fit(gallery, owners)

    model = fitted(40)
    found = study(model, PROBES, mates, *model.enroll(gallery, owners))

    assert (found.sizes[0], found.sizes[-1]) == (1, 40)
    for size, rank_one in zip(found.sizes, found.rank_one_by_size, strict=True):
        smaller = fitted(size)
        named = smaller.predict(PROBES, *smaller.enroll(gallery, owners))
        assert rank_one == np.mean(named == mates)
    choices = classes[KNOWN][member_by_member(model).argmax(axis=2)]
    wrong = choices != mates
    pairs = [(a, b) for a in range(40) for b in range(a)]
    np.testing.assert_allclose(found.rank_one_by_member, 1 - wrong.mean(axis=1))
    assert found.disagreement == pytest.approx(
        np.mean([choices[a] != choices[b] for a, b in pairs])
    )
    assert found.double_fault == pytest.approx(np.mean([wrong[a] & wrong[b] for a, b in pairs]))
