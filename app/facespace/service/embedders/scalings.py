"""Find out whether a network would do better with one of the usual scalings of its input."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from facespace import vision
from facespace.core.arrays import unit_rows
from facespace.errors import InvalidNetwork
from facespace.service.evaluation.photos import Photos
from facespace.service.runtime.extractors import Extractors

_IN_RGB = (
    vision.Scaling(),  # -1 to 1, as in ArcFace
    vision.Scaling((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),  # ImageNet's
    vision.Scaling((0, 0, 0), (255, 255, 255)),  # 0 to 1
    vision.Scaling((0, 0, 0), (1, 1, 1)),  # the network scales them itself
)
_USUAL = [replace(scaling, bgr=bgr) for bgr in (False, True) for scaling in _IN_RGB]
_PEOPLE_TRIED = 24
# On so few people, a smaller gain in separation may be chance.
_CLEARLY_BETTER = 1.1
# Below this, a scaling only does less badly than the others.
_USEFUL_SEPARATION = 3.0


def advice_on_scaling(
    extractors: Extractors,
    model: bytes,
    given: vision.Scaling,
    photos: Photos,
    folders: Sequence[Path],
) -> str | None:
    """A sentence that names a clearly better scaling than the given one, if there is one."""
    extractor = extractors.embedding(extractors.added(model, given))
    people = np.flatnonzero(np.bincount(photos.labels) > 1)[:_PEOPLE_TRIED]
    rows = [row for person in people for row in np.flatnonzero(photos.labels == person)[:2]]
    pairs = [_crop(extractor, folders[photos.folders[row]] / photos.paths[row]) for row in rows]
    separation = {each: _separation(extractors, model, each, pairs) for each in {given, *_USUAL}}
    best = max(_USUAL, key=separation.__getitem__)
    if separation[best] < max(_USEFUL_SEPARATION, _CLEARLY_BETTER * separation[given]):
        return None
    mean, std = (",".join(f"{value:g}" for value in values) for values in (best.mean, best.std))
    return (
        "The scaling is likely wrong: the network tells people apart better with "
        f"`mean={mean}` and `std={std}`, {'with' if best.bgr else 'without'} `bgr`."
    )


def _crop(extractor: vision.Extractor, file: Path) -> Image.Image:
    return extractor.assess(extractor.locate(extractor.decode(file.read_bytes()))[0]).crop


def _separation(
    extractors: Extractors, model: bytes, scaling: vision.Scaling, pairs: list[Image.Image]
) -> float:
    """By how many deviations one person's two photos score above different people's."""
    try:
        network = extractors.added(model, scaling)
        embeddings = unit_rows(np.array([network.embed(face) for face in pairs]))
    except InvalidNetwork:
        return 0.0
    centred = unit_rows(embeddings - embeddings.mean(axis=0))
    scores = centred[::2] @ centred[1::2].T
    impostors = scores[~np.eye(len(scores), dtype=bool)]
    return float((scores.diagonal().mean() - impostors.mean()) / max(impostors.std(), 1e-9))
