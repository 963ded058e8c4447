"""From a picture to features in three steps: locate, assess and embed.

`Extractor.read` takes an image file through all three. Code that follows faces over many frames
can call them apart, and embed only the faces that are worth it.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from facespace.kinds import Kind
from facespace.vision.budget import MemoryBudget
from facespace.vision.cores import Cores
from facespace.vision.faces.align import cut_out
from facespace.vision.faces.detect import DETECTION_SIDE
from facespace.vision.faces.exposure import brightened
from facespace.vision.faces.locate import Located
from facespace.vision.faces.looks import Inspector
from facespace.vision.faces.quality import crop_quality, face_quality, with_length
from facespace.vision.faces.search import FoundFaces, search
from facespace.vision.images.decode import DecodedPhoto
from facespace.vision.images.formats import refuse_raw
from facespace.vision.images.frame import Frame
from facespace.vision.networks.protocols import SIDE, Liveness
from facespace.vision.networks.registry import Networks
from facespace.vision.reading import Box, Chooser, Face, Floats, Preparation, Quality, Reading

# Raise a kind's number whenever its features change: stored ones are then recomputed.
PIPELINE_VERSIONS: dict[str, int] = {"embedding": 3, "pixels": 2}
# (kind, older, newer), where a test shows that the older version's features give the right answers
# to the newer one's probes. They then keep answering while they are recomputed.
COMPARABLE_VERSIONS: set[tuple[str, int, int]] = {
    ("embedding", 1, 3),
    ("embedding", 2, 3),
    ("pixels", 1, 2),
}

# Decoding at this multiple of the final size leaves no trace of JPEG's cruder reduction.
_OVERSAMPLING = 4
# A face whose median is darker than this is brightened before it is embedded.
_LEAST_GREY = 60

# Takes a picture and its faces, and returns the faces with something added, such as thumbnails.
FaceStep = Callable[[Frame, list[Face]], list[Face]]


@dataclass(frozen=True)
class Assessed:
    """A face that is ready to be embedded. It is small, as it doesn't keep its frame."""

    box: Box
    confidence: float
    landmarks: Floats | None
    quality: Quality
    crop: Image.Image
    doubtful: bool = False
    """A closer look found no face there."""

    def with_features(self, features: Floats, length: float | None = None) -> Face:
        return Face(self.box, self.confidence, self.landmarks, self.quality, features, length)


class Extractor(ABC):
    """Turns the faces of a picture into features. Threads may share one, but not a frame."""

    kind: Kind
    _inspector: Inspector | None

    def __init__(self, cores: Cores, decoded_side: int, memory: MemoryBudget | None) -> None:
        self.memory = memory or MemoryBudget()
        self._cores = cores
        self._decoded_side = decoded_side

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    def locate(
        self, frame: Frame, min_face_size: int | None = None, *, any_way_up: bool = False
    ) -> list[Located]:
        """The faces of a frame, largest first, by the one pass that suits a camera.

        With `min_face_size`, it makes the passes that find every face of so many pixels.
        """
        return self.search(frame, min_face_size, quick=True, any_way_up=any_way_up).faces

    def search(
        self,
        frame: Frame,
        min_face_size: int | None = None,
        *,
        quick: bool = False,
        any_way_up: bool = True,
    ) -> FoundFaces:
        """The faces of a photo that may be any way up, with finer passes where they may help."""
        if self._inspector is None:
            return FoundFaces([Located.whole(frame)], min(frame.width, frame.height))
        with self._cores.working():
            return search(frame, self._inspector, min_face_size, quick=quick, any_way_up=any_way_up)

    def assess(self, face: Located) -> Assessed:
        """Look closer at a face if it needs that, cut it out and judge its quality."""
        with self._cores.working():
            face.frame.ensure_resolution(face.long_side_needed)
            return self._assessed(face)

    def embed(self, faces: Sequence[Assessed]) -> list[Face]:
        """The features of each face, in order. The faces may come from different frames."""
        with self._cores.working():
            return self._cores.map(self._embedded, faces)

    @abstractmethod
    def _assessed(self, face: Located) -> Assessed:
        """Assess a face without changing its frame, so that threads can share the frame."""

    @abstractmethod
    def _embedded(self, face: Assessed) -> Face: ...

    def decode(self, data: bytes, *, kept: bool = False) -> DecodedPhoto:
        """An image file as a frame, at the smallest size that `locate` needs.

        It counts against the memory budget only while it is decoded, or if `kept`, until the end
        of a `with` block.
        """
        refuse_raw(data)
        return DecodedPhoto(data, self._decoded_side, self.memory, kept=kept)

    def read(
        self,
        data: bytes,
        choose: Chooser | None = None,
        min_face_size: int | None = None,
        then: Sequence[FaceStep] = (),
    ) -> Reading:
        """Take an image file through all the steps.

        `choose` sees every box, largest first, and returns the positions of those to embed.
        The steps of `then` add to the faces while the picture is still decoded.
        """
        refuse_raw(data)
        return self._read(data, choose, min_face_size, self.embed, then)

    def read_stored(self, data: bytes, choose: Chooser, then: Sequence[FaceStep] = ()) -> Reading:
        """Like `read`, but a RAW file is taken too, as it may have been enrolled by its preview."""
        return self._read(data, choose, None, self.embed, then)

    def detect(
        self,
        data: bytes,
        choose: Chooser | None = None,
        min_face_size: int | None = None,
        then: Sequence[FaceStep] = (),
    ) -> Reading:
        """Like `read`, but the faces are only located and assessed, and have no features."""
        refuse_raw(data)
        return self._read(data, choose, min_face_size, _without_features, then)

    def _read(
        self,
        data: bytes,
        choose: Chooser | None,
        min_face_size: int | None,
        embed: Callable[[Sequence[Assessed]], list[Face]],
        then: Sequence[FaceStep],
    ) -> Reading:
        clock = _Stopwatch()
        with self._cores.working(), ExitStack() as stack:
            with clock.stage("decode"):
                frame = stack.enter_context(DecodedPhoto(data, self._decoded_side, self.memory))
            with clock.stage("detect"):
                found = self.search(frame, min_face_size)
            chosen = _chosen(found.faces, choose)
            with clock.stage("decode"):
                frame.ensure_resolution(max((face.long_side_needed for face in chosen), default=0))
            with clock.stage("detect"):
                assessed = self._cores.map(self._assessed, chosen)
            with clock.stage("embed"):
                faces = embed(assessed)
                for step in then:
                    faces = step(frame, faces)
        return Reading(
            frame.width, frame.height, faces, found.min_face_size, found.truncated, clock.seconds
        )


class EmbeddingExtractor(Extractor):
    """Detects and aligns each face, and embeds it as a vector of unit length."""

    kind: Kind = "embedding"
    _inspector: Inspector

    def __init__(self, networks: Networks, *, memory: MemoryBudget | None = None) -> None:
        super().__init__(networks.cores, DETECTION_SIDE, memory)
        self._embedder = networks.embedder
        self._inspector = Inspector(networks.cores, networks.detector, networks.embedder)
        population = networks.embedder.population
        self._usual_length = population["length"] if population else None

    @property
    def n_features(self) -> int:
        return self._embedder.size

    def _assessed(self, face: Located) -> Assessed:
        return _inspected(face, self._inspector)

    def _embedded(self, face: Assessed) -> Face:
        embedding = self._embedder.embed(face.crop)
        length = np.float32(np.linalg.norm(embedding))
        if self._usual_length:
            quality = with_length(face.quality, face.crop, float(length) / self._usual_length)
            face = replace(face, quality=quality)
        return face.with_features(embedding / length, float(length))


class PixelExtractor(Extractor):
    """Grey values from 0 to 255, row by row: of the whole image, or of each aligned face."""

    kind: Kind = "pixels"

    def __init__(
        self,
        preparation: Preparation,
        networks: Networks | None = None,
        *,
        memory: MemoryBudget | None = None,
    ) -> None:
        """Of the networks it runs only the detector, and only if the preparation aligns."""
        if preparation.align and networks is None:
            raise ValueError("Alignment needs the networks.")
        self._size = preparation.width, preparation.height
        self._equalize = preparation.equalize
        self._inspector = (
            Inspector(networks.cores, networks.detector) if networks and preparation.align else None
        )
        side = DETECTION_SIDE if preparation.align else _OVERSAMPLING * max(self._size)
        super().__init__(networks.cores if networks else Cores(), side, memory)

    @property
    def n_features(self) -> int:
        return self._size[0] * self._size[1]

    def _assessed(self, face: Located) -> Assessed:
        if self._inspector is None:
            grey = face.frame.image.convert("L")
            crop = grey.resize(self._size, Image.Resampling.BILINEAR)
            quality = crop_quality(grey, face.box, self._size)
            return Assessed(face.box, face.confidence, None, quality, crop)
        assessed = _inspected(face, self._inspector)
        assert assessed.landmarks is not None
        crop = cut_out(face.frame, assessed.landmarks, self._size)
        return replace(assessed, crop=crop.convert("L"))

    def _embedded(self, face: Assessed) -> Face:
        crop = ImageOps.equalize(face.crop) if self._equalize else face.crop
        return face.with_features(np.asarray(crop, np.float32).ravel())


def with_liveness(liveness: Liveness, frame: Frame, faces: list[Face]) -> list[Face]:
    return [
        replace(face, live=liveness.score(frame, face.box, face.quality.roll)) for face in faces
    ]


def _without_features(faces: Sequence[Assessed]) -> list[Face]:
    return [face.with_features(np.empty(0, np.float32)) for face in faces]


def _inspected(face: Located, inspector: Inspector) -> Assessed:
    face = inspector.refined(face)
    crop = brightened(cut_out(face.frame, face.landmarks, (SIDE, SIDE)), _LEAST_GREY)
    quality = face_quality(crop, face)
    return Assessed(face.box, face.confidence, face.landmarks, quality, crop, face.doubtful)


def _chosen(faces: list[Located], choose: Chooser | None) -> list[Located]:
    if choose is None:
        return faces
    return [faces[index] for index in sorted(set(choose([face.box for face in faces])))]


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds = {"decode": 0.0, "detect": 0.0, "embed": 0.0}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start
