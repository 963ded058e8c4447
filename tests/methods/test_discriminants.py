"""The methods that use labels, against slow versions that follow their definitions literally."""

import numpy as np
import pytest
import scipy.linalg

from facespace.core.arrays import unit_rows
from facespace.core.methods import Fisherfaces, IFFace, RegularizedIFFace
from facespace.errors import CannotTrain
from tests.methods.faces import clusters, scores_by_subject

SHAPES = pytest.mark.parametrize("n_features", [12, 50], ids=["covariance", "gram"])
COUNTS = [3, 5, 4, 6, 4, 3]


def covariances(features, labels):
    """Between-class and within-class, both divided by N, and the class means."""
    features = features.astype(float)
    between = within = np.zeros((features.shape[1],) * 2)
    means = []
    for label in np.unique(labels):
        own = features[labels == label]
        means.append(own.mean(axis=0))
        shift = means[-1] - features.mean(axis=0)
        between = between + len(own) * np.outer(shift, shift)
        within = within + (own - means[-1]).T @ (own - means[-1])
    return between / len(features), within / len(features), np.array(means)


def principal_axes(total):
    vectors, values, _ = np.linalg.svd(total)
    return vectors[:, values > 1e-9 * values[0]]


def selected_axes(between, within):
    axes = principal_axes(between + within).T
    return np.array([u for u in axes if u @ between @ u > u @ within @ u]).T


def distances(probes, means, projection):
    return np.linalg.norm((probes[:, None] - means) @ projection, axis=2)


@SHAPES
@pytest.mark.parametrize("components", [None, 2])
def test_ifface_is_the_papers_seven_steps(n_features, components):
    features, labels = clusters(COUNTS, n_features)
    probes, _ = clusters([1] * 9, n_features, seed=1)
    between, within, means = covariances(features, labels)
    first = selected_axes(between, within)
    values, vectors = np.linalg.eig(
        np.linalg.inv(first.T @ between @ first) @ (first.T @ within @ first)
    )
    transform = first @ vectors[:, np.argsort(values)[:components]]

    model = IFFace(components=components).fit(features, labels)

    np.testing.assert_allclose(np.abs(model.basis(99)), np.abs(transform.T), atol=1e-5)
    scores = scores_by_subject(model, features, labels, probes)
    np.testing.assert_allclose(scores, -distances(probes, means, transform), rtol=1e-3)


def test_ifface_copes_with_more_axes_selected_than_the_paper_allows():
    def surplus(seed):
        between, within, _ = covariances(*clusters([2, 2, 2, 1, 1], spread=3, seed=seed))
        return selected_axes(between, within).shape[1] > 4

    features, labels = clusters([2, 2, 2, 1, 1], spread=3, seed=next(filter(surplus, range(200))))
    basis = IFFace().fit(features, labels).basis(99)
    between, _, _ = covariances(features, labels)
    assert len(basis) == 4
    assert np.diag(basis @ between @ basis.T).min() > 1


def test_ifface_with_one_image_each_is_distance_on_the_principal_axes():
    features, labels = clusters([1] * 8)
    probes, _ = clusters([1] * 9, seed=1)
    between, _, means = covariances(features, labels)
    scores = scores_by_subject(IFFace().fit(features, labels), features, labels, probes)
    np.testing.assert_allclose(scores, -distances(probes, means, principal_axes(between)), 1e-4)


def test_ifface_says_when_it_selects_nothing():
    with pytest.raises(CannotTrain, match="Lower selection_ratio"):
        IFFace().fit(*clusters([30, 30], spread=50))


@SHAPES
def test_fisherfaces_is_pca_then_lda(n_features):
    features, labels = clusters(COUNTS, n_features)
    between, within, _ = covariances(features, labels)
    axes = principal_axes(between + within)[:, : len(labels) - len(COUNTS)]
    _, vectors = scipy.linalg.eigh(axes.T @ between @ axes, axes.T @ within @ axes)
    expected = unit_rows((axes @ vectors[:, :-6:-1]).T)
    basis = Fisherfaces().fit(features, labels).basis(99)
    np.testing.assert_allclose(np.abs(basis), np.abs(expected), atol=1e-5)


def test_a_repeated_image_defeats_fisherfaces_but_not_ifface():
    features, labels = clusters(COUNTS)
    features[1] = features[0]
    with pytest.raises(CannotTrain, match=r"singular after PCA to 19 .* Use ifface"):
        Fisherfaces().fit(features, labels)
    assert Fisherfaces(pca_components=18).fit(features, labels).dimensions == 5
    assert IFFace().fit(features, labels).dimensions == 5


@SHAPES
@pytest.mark.parametrize(("kind", "shrinkage"), [("pixels", 1), ("embedding", 4)])
def test_regularized_ifface_is_within_class_covariance_normalisation(n_features, kind, shrinkage):
    features, labels = clusters(COUNTS, n_features, kind=kind)
    probes, _ = clusters([1] * 9, n_features, seed=1, kind=kind)
    between, within, means = covariances(features, labels)
    axes, origin = np.eye(n_features), 0
    if kind == "pixels":
        axes, origin = principal_axes(between + within), features.mean(axis=0)
    within = axes.T @ within @ axes
    within += shrinkage * np.trace(within) / len(within) * np.eye(len(within))
    whitening = axes @ np.linalg.cholesky(np.linalg.inv(within))
    expected = unit_rows((probes - origin) @ whitening) @ unit_rows((means - origin) @ whitening).T

    model = RegularizedIFFace().fit(features, labels, kind=kind)

    assert model.params["shrinkage"] == shrinkage
    scores = scores_by_subject(model, features, labels, probes)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    _, vectors = scipy.linalg.eigh(axes.T @ between @ axes, within)
    best = RegularizedIFFace(components=3).fit(features, labels, kind=kind).basis(99)
    np.testing.assert_allclose(np.abs(best), np.abs(axes @ vectors[:, :-4:-1]).T, 1e-3, 1e-6)


@pytest.mark.parametrize("copies", [1, 2])
def test_regularized_ifface_with_no_variation_in_anyone_is_the_untrained_matcher(copies):
    features, labels = clusters([copies] * 5, spread=0)
    probes, _ = clusters([1] * 9, seed=1)
    model = RegularizedIFFace().fit(features, labels)
    expected = unit_rows(probes) @ unit_rows(covariances(features, labels)[2]).T
    np.testing.assert_allclose(scores_by_subject(model, features, labels, probes), expected, 1e-5)
