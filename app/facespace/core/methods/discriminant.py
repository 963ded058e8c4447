"""The eigenproblem behind every method here that uses the labels.

Fisher maximises between-class over within-class variance; Zhuang and Dai minimise the inverse.
Either breaks when its denominator is singular. Within-class over *total* variance, ν, has the
same eigenvectors (ν = μ / (1 + μ) for the inverse quotient μ), and on principal axes its
denominator is a positive diagonal. So nothing is ever inverted but that diagonal.
"""

import numpy as np

from facespace.core.arrays import Floats, Integers, unit_rows
from facespace.core.methods.algebra import NEGLIGIBLE, eigen, eigen_bytes
from facespace.core.methods.pca import face_space_bytes
from facespace.errors import CannotTrain


def require_two_subjects(method: str, classes: Integers) -> None:
    if not classes.any():
        raise CannotTrain(
            f"{method} learns what tells people apart, and all photos are of one class. "
            "Add a second person, or use ifface-regularized."
        )


def solve(whitened: Floats) -> tuple[Floats, Floats]:
    """Each ν below 1, smallest first, and (p, r) orthonormal eigenvectors on whitened axes.

    `whitened` is (c, p): FaceSpace.between, on axes of unit total variance.
    """
    few_classes = len(whitened) < whitened.shape[1]
    explained, vectors = eigen(whitened @ whitened.T if few_classes else whitened.T @ whitened)
    count = int(np.sum(explained > NEGLIGIBLE))
    explained, vectors = explained[:count], vectors[:, :count]
    if few_classes:
        vectors = whitened.T @ vectors
        vectors /= np.sqrt(explained)
    return np.maximum(1 - explained, 0), vectors


def unit_directions(between: Floats, total: Floats) -> tuple[Floats, Floats]:
    """Each ν below 1, smallest first, and its (p, r) direction at unit length, as in the paper.

    `between` is (c, p), from FaceSpace.between; `total` is the (p,) variance of each axis.
    """
    ratios, vectors = solve(between / np.sqrt(total))
    if len(ratios) == 0:
        raise CannotTrain(
            "Everyone's mean photo is the same, so nothing tells them apart. "
            "Check that the same photos are not enrolled under several names."
        )
    directions = unit_rows((vectors / np.sqrt(total)[:, None]).T).T
    # ν = 0 repeats when subjects have one image, and the solver's basis for it follows the order
    # of the images. The principal axes of that eigenspace are orthonormal, and don't.
    repeated = int(np.sum(ratios < NEGLIGIBLE))
    if repeated > 1:
        basis = np.linalg.qr(directions[:, :repeated]).Q
        directions[:, :repeated] = basis @ eigen((basis.T * total) @ basis)[1]
    return ratios, directions


def supervised_bytes(n_images: int, n_subjects: int, n_features: int, n_directions: int) -> int:
    """Peak memory of a fit that solves on principal axes and ends with so many directions."""
    n_axes = min(n_images, n_features)
    size = min(n_subjects, n_axes)
    solving = 8 * 3 * n_subjects * n_axes + 2 * eigen_bytes(size)
    result = 4 * n_features * min(n_directions, n_axes)
    return face_space_bytes(n_images, n_features, 8 * 4 * n_axes * size + max(solving, result))
