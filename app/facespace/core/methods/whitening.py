"""Axes on which the total covariance, plus a multiple of the identity, is the identity.

The principal axes are such axes once they are scaled. Any rotation of them is too, and Cholesky
factors give one in a third of the time.
"""

from dataclasses import dataclass

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.methods.algebra import NEGLIGIBLE, class_means, panels, weighted
from facespace.core.methods.pca import ALL, FaceSpace
from facespace.core.methods.scatter import scatter


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    axes: Floats  # (d, p) in float32
    between: Floats  # (c, p): FaceSpace.between on these axes


def by_principal_axes(
    features: Floats, classes: Integers, shrinkage: float, *, complete: bool = False
) -> Whitening | None:
    """Whiten by principal axes. Returns None if there is no within-class variance to shrink."""
    space = FaceSpace(features, complete=complete)
    between = space.between(classes)
    ridge = _ridge(space.variances.sum(), between, shrinkage, space.rank)
    if ridge is None:
        return None
    scales = 1 / np.sqrt(space.variances + ridge)
    between *= scales
    return Whitening(space.mean, space.axes(ALL, scales), between)


def by_cholesky(features: Floats, classes: Integers, shrinkage: float) -> Whitening | None:
    """As by_principal_axes, but for a rotation within the span of the images."""
    mean = features.mean(axis=0, dtype=np.float64)
    if len(features) <= len(mean):
        return _from_gram(features, mean, classes, shrinkage)
    return _from_covariance(features, mean, classes, shrinkage)


def _from_gram(
    features: Floats, mean: Floats, classes: Integers, shrinkage: float
) -> Whitening | None:
    """With X Xᵀ = L Lᵀ, the rows of L⁻¹ X are orthonormal, and L has the images' places on them.

    With C Cᵀ the regularized covariance of those, the axes are the rows of (L C)⁻¹ X.
    """
    from scipy.linalg.blas import dtrsm
    from scipy.linalg.lapack import dlauum

    n_images, n_features = features.shape
    gram = scatter(features, mean, by_gram=True).T
    variance = np.trace(gram) / n_images
    places, order, rank = _pivoted_cholesky(gram)
    between = weighted(class_means(places, classes[order]), classes)
    ridge = _ridge(variance, between, shrinkage, rank)
    if ridge is None:
        return None
    covariance = dlauum(places, lower=1)[0]
    covariance /= n_images
    root = _ridged_root(covariance, ridge)
    between = dtrsm(1, root, between.T, lower=1, overwrite_b=1).T[:, :rank]
    _multiply_lower(places, root)
    del covariance, root
    # Images past the rank add no axis. This keeps their rows solvable, and they are then dropped.
    np.fill_diagonal(places[rank:, rank:], 1)
    axes = np.empty((n_features, rank), np.float32)
    for band in panels(n_features, 2):
        centred = features[order, band] - mean[band]
        solved = dtrsm(1, places, centred.T, side=1, lower=1, trans_a=1, overwrite_b=1)
        axes[band] = solved[:, :rank]
    return Whitening(mean, axes, between)


def _from_covariance(
    features: Floats, mean: Floats, classes: Integers, shrinkage: float
) -> Whitening | None:
    """With C Cᵀ the regularized covariance, the axes are the rows of C⁻¹."""
    from scipy.linalg.lapack import dtrtri

    covariance = scatter(features, mean, by_gram=False).T
    covariance /= len(features)
    if _pivoted_cholesky(covariance.copy("F"))[2] < len(mean):
        del covariance  # C⁻¹ would reach outside the span of the images
        return by_principal_axes(features, classes, shrinkage)
    between = weighted(class_means(features, classes) - mean, classes)
    ridge = _ridge(np.trace(covariance), between, shrinkage, len(mean))
    if ridge is None:
        return None
    axes = dtrtri(_ridged_root(covariance, ridge), lower=1, overwrite_c=1)[0].T
    return Whitening(mean, axes.astype(np.float32), between @ axes)


def _ridge(variance: float, between: Floats, shrinkage: float, rank: int) -> float | None:
    within = variance - np.vdot(between, between)
    return float(shrinkage * within / rank) if within > NEGLIGIBLE * variance else None


def _pivoted_cholesky(lower: Floats) -> tuple[Floats, Integers, int]:
    """L in place of the matrix, the order of its rows, and the rank. Later columns are zero."""
    from scipy.linalg.lapack import dpstrf

    least = NEGLIGIBLE * np.trace(lower)
    factor, order, rank, _ = dpstrf(lower, tol=least, lower=1, overwrite_a=1)
    factor[:, rank:] = 0
    return factor, order - 1, rank


def _ridged_root(lower: Floats, ridge: float) -> Floats:
    """The Cholesky factor of the matrix plus `ridge` times the identity, in its place."""
    from scipy.linalg import cholesky

    lower[np.diag_indices_from(lower)] += ridge
    return cholesky(lower, lower=True, overwrite_a=True, check_finite=False)


def _multiply_lower(left: Floats, right: Floats) -> None:
    """left @= right, for two lower triangles. BLAS can skip the zeros of only one."""
    for rows in panels(len(left)):
        for columns in panels(rows.stop):
            inner = slice(columns.start, rows.stop)
            left[rows, columns] = left[rows, inner] @ right[inner, columns]
