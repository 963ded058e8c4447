"""A folder of photos as scikit-learn's `X` and `y`. This needs no extra."""

import os
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facespace.cli.services import loaded_space
from facespace.core.arrays import Floats
from facespace.kinds import Kind
from facespace.service.evaluation.photos import read_folders
from facespace.vision import Preparation, core_count


def load_folder(
    folder: str | os.PathLike[str],
    features: Kind = "pixels",
    *,
    embedder: str | None = None,
    depth: int | None = None,
    **preparation: int | bool,
) -> tuple[Floats, NDArray[np.str_]]:
    """Read a folder that has a subfolder for each person, as `facespace evaluate` does.

    Gives `X`, with a row for each photo in the order of their paths, and `y`, with its person's
    name. A row of "pixels" has grey values from 0 to 255, and `preparation` takes `width` (92),
    `height` (112), `equalize` and `align`. An "embedding" has unit length, and is SFace's unless
    `embedder` names one that was added. A warning tells of photos that had to be left out.
    """
    if features not in ("pixels", "embedding"):
        raise ValueError(f'features is "pixels" or "embedding", not {features!r}.')
    if embedder if features == "pixels" else preparation:
        raise ValueError(
            f"embedder is for embeddings, and {', '.join(Preparation.model_fields)} are for pixels."
        )
    pixels = Preparation.model_validate(preparation) if features == "pixels" else None
    _, extractor = loaded_space(pixels, embedder)
    photos = read_folders([Path(folder).expanduser()], extractor, jobs=core_count(), depth=depth)
    if photos.failures:
        warnings.warn(photos.failures_in_words(), stacklevel=2)
    return photos.features, np.array(photos.names)[photos.labels]
