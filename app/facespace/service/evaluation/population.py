"""Fit an embedder's population on folders of labelled faces."""

from collections.abc import Callable, Sequence
from pathlib import Path

from facespace import vision
from facespace.core.threshold import Population, fit_population
from facespace.service.evaluation.photos import read_folders


def population_of(
    folders: Sequence[Path],
    networks: vision.Networks,
    progress: Callable[[float], None] = lambda done: None,
    jobs: int = 1,
) -> Population:
    """Each folder is one set of faces, with a subfolder for each person."""
    # The usual length is one of the numbers being measured, so no face is refused for its length.
    extractor = vision.EmbeddingExtractor(networks, check_length=False)
    photos = read_folders(folders, extractor, progress, jobs)
    embeddings = photos.features * photos.lengths[:, None]
    sets = (photos.folders == place for place in range(len(folders)))
    return fit_population([(embeddings[rows], photos.labels[rows]) for rows in sets])
