"""The shortcuts that large fits take, against plain linear algebra in double precision."""

import numpy as np
import pytest
import scipy.linalg

from facespace.core.methods import RegularizedIFFace, algebra
from facespace.core.methods.pca import ALL, FaceSpace
from facespace.core.methods.scatter import scatter
from facespace.core.methods.spectrum import Spectrum
from tests.methods.faces import clusters, orl, scores_by_subject


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(algebra, "PANEL", 8)
    monkeypatch.setattr(algebra, "LARGEST_FOR_NUMPY", 0)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("by_gram", [True, False])
@pytest.mark.parametrize("values", ["grey", "16 bits", "far from zero", "one fraction"])
def test_scatter_has_double_precision_whatever_the_values(by_gram, values):
    features = np.random.default_rng(0).integers(0, 2**16 if values == "16 bits" else 256, (45, 70))
    features = (features + (1e9 if values == "far from zero" else 0)).astype(np.float32)
    features[-1, -1] += 0.1 if values == "one fraction" else 0
    mean = features.mean(axis=0, dtype=float)
    rows = features - mean if by_gram else (features - mean).T
    expected = np.triu(rows @ rows.T)
    tolerance = (1e-8 if values == "far from zero" else 1e-13) * expected.max()  # the mean's own
    np.testing.assert_allclose(scatter(features, mean, by_gram=by_gram), expected, 0, tolerance)


def assert_decomposes(matrix):
    spectrum, size = Spectrum(lambda: np.triu(matrix)), len(matrix)
    vectors = spectrum.vectors(np.arange(size), np.ones(size))
    np.testing.assert_allclose(spectrum.values, np.linalg.eigvalsh(matrix)[::-1], atol=1e-10)
    np.testing.assert_allclose(matrix @ vectors, vectors * spectrum.values, atol=1e-10)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(size), atol=1e-10)
    rows, axes = np.random.default_rng(1).normal(size=(3, size)), np.arange(size)[::-2]
    np.testing.assert_allclose(spectrum.components(rows.copy()), rows @ vectors, atol=1e-10)
    mix = rows.T[axes]
    np.testing.assert_allclose(spectrum.vectors(axes, mix), vectors[:, axes] @ mix, atol=1e-10)


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("rank", [0, 3, 41])
@pytest.mark.parametrize("diagonal", [0, 1])
def test_a_spectrum_kept_in_factors_is_the_eigendecomposition(rank, diagonal):
    rows = np.random.default_rng(0).normal(size=(41, rank))
    assert_decomposes(rows @ rows.T + diagonal * np.eye(41))


@pytest.mark.usefixtures("large")
def test_a_spectrum_survives_the_fast_solver_giving_up(monkeypatch):
    solve = scipy.linalg.eigh_tridiagonal

    def giving_up(*diagonals, lapack_driver):
        if lapack_driver == "stemr":
            raise np.linalg.LinAlgError
        return solve(*diagonals, lapack_driver=lapack_driver)

    monkeypatch.setattr(scipy.linalg, "eigh_tridiagonal", giving_up)
    rows = np.random.default_rng(0).normal(size=(41, 20))
    assert_decomposes(rows @ rows.T)


@pytest.mark.usefixtures("large")
def test_faint_axes_are_whitened_as_exactly_as_strong_ones():
    random = np.random.default_rng(0)
    turn = np.linalg.qr(random.normal(size=(200, 64))).Q.T
    features = (random.normal(size=(65, 64)) * np.logspace(0, -3, 64) @ turn).astype(np.float32)
    space = FaceSpace(features)
    points = (features - space.mean) @ space.axes(ALL, space.variances**-0.5)
    np.testing.assert_allclose(points.T @ points / 65, np.eye(space.rank), atol=5e-4)


@pytest.mark.parametrize("shrinkage", [0.0001, 1, 10_000])
def test_cholesky_factors_give_real_faces_the_same_scores_and_leading_basis(shrinkage, request):
    features, labels = orl()
    gallery, probes = (features[::2], labels[::2]), features[1::2]
    expected = RegularizedIFFace(shrinkage=shrinkage).fit(*gallery)
    request.getfixturevalue("large")
    model = RegularizedIFFace(shrinkage=shrinkage).fit(*gallery)
    assert model.dimensions == expected.dimensions
    np.testing.assert_allclose(
        scores_by_subject(model, *gallery, probes),
        scores_by_subject(expected, *gallery, probes),
        atol=2e-5,
    )
    basis = np.abs(expected.basis(5))
    np.testing.assert_allclose(np.abs(model.basis(5)), basis, atol=1e-3 * basis.max())


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("n_features", [3, 60])
def test_cholesky_factors_learn_nothing_where_nobody_varies(n_features):
    model = RegularizedIFFace().fit(*clusters([2] * 5, n_features, spread=0))
    assert len(model.basis(1)) == 0
