"""Linear algebra that the methods share, with its working memory kept in bounds."""

from collections.abc import Iterator

import numpy as np

from facespace.core.arrays import Floats, Integers

BLOCK_BYTES = 16 * 2**20
# An eigenvalue this far below the largest is rounding error.
NEGLIGIBLE = 1e-10
# A matrix product reaches full speed once its shortest side is about this long.
PANEL = 512
# numpy's solver lets other threads run. Past this size, scipy's save enough to pay for its import.
LARGEST_FOR_NUMPY = 1500


def blocks(count: int, item_bytes: int) -> Iterator[slice]:
    """Cut range(count) into slices of about BLOCK_BYTES."""
    return _slices(count, BLOCK_BYTES // max(1, item_bytes))


def panels(count: int, width: float = 1) -> Iterator[slice]:
    """Cut range(count) into slices of `width` times PANEL."""
    return _slices(count, int(width * PANEL))


def _slices(count: int, length: int) -> Iterator[slice]:
    step = max(1, length)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def is_large(size: int) -> bool:
    return size > LARGEST_FOR_NUMPY


def eigen(symmetric: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, largest first, and unit eigenvectors in columns.

    Reads the upper triangle of its argument, and overwrites it.
    """
    symmetric *= -1  # solvers sort upward, and BLAS would copy a reversed view
    if not is_large(len(symmetric)):
        values, vectors = np.linalg.eigh(symmetric, "U")
    else:
        from scipy.linalg import eigh

        values, vectors = eigh(symmetric.T, overwrite_a=True, check_finite=False, driver="evr")
    return -values, vectors


def eigen_bytes(size: int) -> int:
    """Peak memory of eigen() on a matrix of up to this size, the matrix included."""
    return 8 * max(5 * min(size, LARGEST_FOR_NUMPY) ** 2, 2 * size**2)


def class_means(rows: Floats, classes: Integers) -> Floats:
    """(c, d) mean rows in float64, for classes numbered 0 to c − 1."""
    counts = np.bincount(classes)
    sums = np.zeros((len(counts), rows.shape[1]))
    order = np.argsort(classes, kind="stable")
    for block in blocks(len(rows), 16 * rows.shape[1]):
        present, starts = np.unique(classes[order[block]], return_index=True)
        sums[present] += np.add.reduceat(rows[order[block]], starts, dtype=np.float64)
    sums /= counts[:, None]
    return sums


def weighted(centred_means: Floats, classes: Integers) -> Floats:
    """Class means as B, such that BᵀB is the between-class covariance. Overwrites them."""
    centred_means *= np.sqrt(np.bincount(classes) / len(classes))[:, None]
    return centred_means
