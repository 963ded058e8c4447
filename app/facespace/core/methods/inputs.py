"""The one check of what a caller gives a method: arrays, lists or DataFrames."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facespace.core.arrays import Floats

# Squares of larger values overflow single precision when they are summed.
LARGEST_VALUE = 1e15


def checked_rows(values: ArrayLike, what: str, n_features: int | None = None) -> Floats:
    """Finite (n, d) float32 rows, or a ValueError. Such an array is not copied."""
    try:
        rows = np.asarray(values)
        if rows.dtype.kind == "c":
            raise TypeError("they are complex")
        with np.errstate(over="ignore"):
            rows = rows.astype(np.float32, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"The {what} must be dense rows of real numbers: {error}") from None
    if rows.ndim != 2:
        raise ValueError(
            f"The {what} must be 2-D, with one row for each image, and their shape is "
            f"{rows.shape}. Use reshape(1, -1) for one image, or reshape(n, -1) for n."
        )
    if n_features not in (None, rows.shape[1]):
        raise ValueError(
            f"The {what} have {rows.shape[1]} columns, and the model was fitted on {n_features}."
        )
    # NaN fails both comparisons.
    if rows.size and not (rows.min() >= -LARGEST_VALUE and rows.max() <= LARGEST_VALUE):
        row = np.argmin((np.abs(rows) <= LARGEST_VALUE).all(axis=1))
        raise ValueError(
            f"Row {row} of the {what} holds NaN, infinity or a value past {LARGEST_VALUE:g}. "
            "Leave that image out."
        )
    return rows


def checked_labels(values: ArrayLike, what: str, n_rows: int) -> NDArray[Any]:
    labels = np.asarray(values)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"The {what} must be 1-D, with one for each of the {n_rows} rows, and their shape is "
            f"{labels.shape}."
        )
    return labels


def classes_of(values: ArrayLike, n_rows: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted labels, and each row's place among them."""
    labels = checked_labels(values, "labels", n_rows)
    # Among names in a list, numpy would turn NaN into the name "nan".
    given = np.asarray(values, object) if labels.dtype.kind == "U" else labels
    refusal = ValueError("A label is missing, or names and numbers are mixed. Label every row.")
    try:
        distinct = np.unique(given)
        if any(label is None or label != label for label in distinct.tolist()):
            raise refusal
    except TypeError:
        raise refusal from None
    return np.unique(labels, return_inverse=True)
