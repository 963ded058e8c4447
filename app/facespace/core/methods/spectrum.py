"""An eigendecomposition that multiplies out only the eigenvectors that are asked for.

LAPACK reflects a symmetric matrix into a tridiagonal one, Qᵀ A Q, finds that one's eigenvectors Z,
and returns Q Z. The last step is a third of the time, and most fits need only a few combinations
of its columns. So a large matrix's Q and Z are kept apart.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from facespace.core.arrays import Floats, Integers
from facespace.core.methods.algebra import eigen, is_large, panels


class _Reflection(NamedTuple):
    """I − Yᵀ W Y, on as many last coordinates as Y has columns."""

    normals: Floats
    weights: Floats


class Spectrum:
    """The eigenvalues of a symmetric matrix, largest first, and its unit eigenvectors V = Q Z.

    It calls `make_upper` for the upper triangle, so that it can free that before it needs Z.
    """

    def __init__(self, make_upper: Callable[[], Floats]) -> None:
        upper = make_upper()
        self._reflections: list[_Reflection] = []
        if is_large(len(upper)):
            diagonal, beside, self._reflections = _tridiagonal(upper)
            del upper
            self.values, self._inner = _tridiagonal_eigen(diagonal, beside)
        else:
            self.values, self._inner = eigen(upper)

    def components(self, rows: Floats) -> Floats:
        """rows V. Overwrites its argument."""
        for normals, weights in self._reflections:
            _reflect(rows.T, normals, weights.T)
        return rows @ self._inner

    def vectors(
        self, axes: Integers, mix: Floats, precision: type[np.floating] = np.float64
    ) -> Floats:
        """V[:, axes] times `mix`: a matrix, or one factor for each axis."""
        if mix.ndim == 1:
            mixed = self._inner[:, axes] * mix
        else:  # in panels, since choosing axes copies them
            mixed = np.zeros((len(self._inner), mix.shape[1]))
            for panel in panels(len(axes), 2):
                mixed += self._inner[:, axes[panel]] @ mix[panel]
        columns = mixed.astype(precision, "C", copy=False)
        for reflection in reversed(self._reflections):
            _reflect(columns, *(part.astype(precision, copy=False) for part in reflection))
        return columns


def spectrum_bytes(size: int) -> int:
    """What a Spectrum holds."""
    return 8 * size**2 + (4 * size**2 if is_large(size) else 0)


def _reflect(columns: Floats, normals: Floats, weights: Floats) -> None:
    moved = columns[-normals.shape[1] :]
    pull = weights @ (normals @ moved)
    for band in panels(len(moved), 2):
        moved[band] -= normals[:, band].T @ pull


def _tridiagonal(upper: Floats) -> tuple[Floats, Floats, list[_Reflection]]:
    """The diagonal and the one beside it, and Q as a product of block reflections."""
    from scipy.linalg.lapack import dsytrd, dsytrd_lwork

    room = int(dsytrd_lwork(len(upper), lower=1)[0])
    packed, diagonal, beside, factors, _ = dsytrd(upper.T, lower=1, lwork=room, overwrite_a=1)
    reflections = []
    for band in panels(len(factors), 0.5):
        normals = np.triu(packed.T[band, band.start + 1 :])
        np.fill_diagonal(normals, 1)
        overlaps = np.eye(len(normals)) + factors[band, None] * np.triu(normals @ normals.T, 1)
        reflections.append(_Reflection(normals, np.linalg.solve(overlaps, np.diag(factors[band]))))
    return diagonal, beside, reflections


def _tridiagonal_eigen(diagonal: Floats, beside: Floats) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh_tridiagonal

    # Negated, because solvers sort upward.
    try:
        values, vectors = eigh_tridiagonal(-diagonal, -beside, lapack_driver="stemr")
    except np.linalg.LinAlgError:  # the fast solver may give up on tight clusters
        values, vectors = eigh_tridiagonal(-diagonal, -beside, lapack_driver="stebz")
    return -values, vectors
