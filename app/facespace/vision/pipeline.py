"""The two ways from an image file to features: embeddings and grey pixels."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageOps

from facespace.vision.cores import CORES
from facespace.vision.errors import TooManyFaces
from facespace.vision.faces.align import SIDE, aligned
from facespace.vision.faces.exposure import brightened
from facespace.vision.faces.locate import find_faces, settled
from facespace.vision.faces.quality import crop_quality, face_quality
from facespace.vision.images.decode import Photo
from facespace.vision.networks.download import Networks
from facespace.vision.networks.sface.embedder import N_FEATURES
from facespace.vision.networks.yunet.detector import DETECTION_SIDE, Detector
from facespace.vision.reading import Box, Chooser, Face, Floats, Kind, Preparation, Reading

# Raise a kind's number whenever its features change: stored ones are then recomputed.
PIPELINE_VERSIONS: dict[str, int] = {"embedding": 1, "pixels": 1}

MAX_FACES = 300

# Decoding at this multiple of the final size leaves no trace of JPEG's cruder reduction.
_OVERSAMPLING = 4
# A face whose median is darker than this is brightened before it is embedded.
_LEAST_GREY = 60

# Features, given the decoded image, a face's landmarks in it, and that face aligned.
Describer = Callable[[Image.Image, Floats, Image.Image], Floats]


class EmbeddingExtractor:
    """Detects, aligns and embeds each face as 128 numbers of unit length."""

    kind: Kind = "embedding"
    n_features = N_FEATURES

    def __init__(self, networks: Networks) -> None:
        self._networks = networks

    def read(self, data: bytes, choose: Chooser | None = None) -> Reading:
        return _read_faces(data, choose, self._networks.detector, self._describe)

    def _describe(self, image: Image.Image, landmarks: Floats, face: Image.Image) -> Floats:
        return self._networks.embedder.embed(face)


class PixelExtractor:
    """Grey values from 0 to 255, row by row: of the whole image, or of each aligned face."""

    kind: Kind = "pixels"

    def __init__(self, preparation: Preparation, networks: Networks | None = None) -> None:
        if preparation.align and networks is None:
            raise ValueError("Alignment needs the networks.")
        self.n_features = preparation.width * preparation.height
        self._size = preparation.width, preparation.height
        self._equalize = preparation.equalize
        self._detector = networks.detector if networks and preparation.align else None

    def read(self, data: bytes, choose: Chooser | None = None) -> Reading:
        if self._detector is not None:
            return _read_faces(data, choose, self._detector, self._describe)
        clock = _Stopwatch()
        with clock.stage("decode"):
            photo = Photo(data, _OVERSAMPLING * max(self._size))
        box = Box(0, 0, photo.width, photo.height)
        faces = []
        if _chosen([box], choose):
            with clock.stage("embed"):
                grey = photo.image.convert("L")
                crop = grey.resize(self._size, Image.Resampling.BILINEAR)
                quality = crop_quality(grey, box, self._size)
                faces.append(Face(box, 1.0, None, quality, self._values(crop)))
        return Reading(photo.width, photo.height, faces, clock.seconds)

    def _describe(self, image: Image.Image, landmarks: Floats, face: Image.Image) -> Floats:
        return self._values(aligned(image, landmarks, self._size).convert("L"))

    def _values(self, crop: Image.Image) -> Floats:
        return np.asarray(ImageOps.equalize(crop) if self._equalize else crop, np.float32).ravel()


def _read_faces(
    data: bytes, choose: Chooser | None, detector: Detector, describe: Describer
) -> Reading:
    clock = _Stopwatch()
    with CORES.working():
        with clock.stage("decode"):
            photo = Photo(data, DETECTION_SIDE)
        with clock.stage("detect"):
            found = find_faces(photo, detector)
        found = [found[index] for index in _chosen([face.box for face in found], choose)]
        with clock.stage("decode"):
            photo.sharpen_to(max((face.long_side_needed(photo) for face in found), default=0))

        faces = []
        for face in found:
            with clock.stage("detect"):
                face = settled(face, photo, detector)
            with clock.stage("embed"):
                landmarks = face.landmarks * np.array(photo.scale, np.float32)
                crop = brightened(aligned(photo.image, landmarks, (SIDE, SIDE)), _LEAST_GREY)
                quality = face_quality(crop, face)
                features = describe(photo.image, landmarks, crop)
            faces.append(Face(face.box, face.confidence, face.landmarks, quality, features))
    return Reading(photo.width, photo.height, faces, clock.seconds)


def _chosen(boxes: list[Box], choose: Chooser | None) -> list[int]:
    chosen = sorted(set(range(len(boxes)) if choose is None else choose(boxes)))
    if len(chosen) > MAX_FACES:
        raise TooManyFaces(
            f"The photo shows {len(chosen)} faces; the limit is {MAX_FACES}. Send it in parts."
        )
    return chosen


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds = {"decode": 0.0, "detect": 0.0, "embed": 0.0}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start
