"""The faces of a photo that a request asks for, and CompreFace's description of each."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from facespace.compreface import scores
from facespace.compreface.inputs import ClientInput
from facespace.core.arrays import Floats
from facespace.errors import NoFace
from facespace.service.features.enrollable import read_photo
from facespace.service.runtime.spaces import BUILT_IN, FeatureSpace
from facespace.vision import Box, Chooser, Face, Liveness, Reading

# CompreFace takes any count, so a larger one is cut and not refused.
_MAX_CANDIDATES = 1000
_BUILT_IN_CALCULATORS = {BUILT_IN: "SFace", None: "pixels"}
# CompreFace's boxes have a margin, and Double Take's default `min_area` counts on it.
_WIDER, _HIGHER = 1.41, 1.19


class Options(ClientInput):
    limit: int = Field(0, ge=0)
    det_prob_threshold: float = Field(0, ge=0, le=1)
    prediction_count: int = Field(1, ge=1)
    face_plugins: str = ""
    status: bool = False
    detect_faces: bool = True

    @property
    def top_k(self) -> int:
        return min(self.prediction_count, _MAX_CANDIDATES)

    def wants(self, plugin: str) -> bool:
        return plugin in (name.strip().lower() for name in self.face_plugins.split(","))

    def confident_faces(self, faces: list[Face]) -> list[Face]:
        """The faces that reach `det_prob_threshold`. If none does, clients expect an error."""
        if not faces:
            raise NoFace("No face is found in the given image.")
        least = self.det_prob_threshold
        if kept := [face for face in faces if scores.probability(face.confidence) >= least]:
            return kept
        raise NoFace("No face in the image reaches `det_prob_threshold`. Lower it.")


@dataclass(frozen=True)
class Detected:
    """A photo's faces, and the options that say what a reply shows of them."""

    reading: Reading
    space: FeatureSpace
    options: Options

    @property
    def features(self) -> Floats:
        return np.stack([face.vector for face in self.reading.faces])

    @property
    def usable(self) -> list[bool]:
        return [not face.quality.unusable for face in self.reading.faces]

    def faces(self) -> list[dict[str, Any]]:
        return [self._described(face) for face in self.reading.faces]

    def versions(self) -> dict[str, Any]:
        calculator = _BUILT_IN_CALCULATORS.get(self.space.embedder, self.space.embedder)
        versions = {"detector": "facespace.YuNet", "calculator": f"facespace.{calculator}"}
        return {"plugins_versions": versions} if self.options.status else {}

    def _described(self, face: Face) -> dict[str, Any]:
        quality, wants = face.quality, self.options.wants
        edges = grown_edges(face.box, self.reading.width, self.reading.height)
        described: dict[str, Any] = {
            "box": {"probability": scores.probability(face.confidence), **edges}
        }
        if wants("landmarks") and face.landmarks is not None:
            described["landmarks"] = face.landmarks.round().astype(int).tolist()
        if wants("pose") and face.landmarks is not None:
            # CompreFace counts a turn to the image's left and an anticlockwise tilt as positive.
            described["pose"] = {"pitch": quality.pitch, "roll": -quality.roll, "yaw": -quality.yaw}
        if wants("calculator") and self.space.kind == "embedding":
            described["embedding"] = face.features.tolist()
        if self.options.status:
            seconds = self.reading.seconds
            described["execution_time"] = {
                "detector": round(1000 * seconds["detect"], 1),
                "calculator": round(1000 * seconds["embed"] / len(self.reading.faces), 1),
            }
        return described


def grown_edges(box: Box, image_width: int, image_height: int) -> dict[str, int]:
    """The box at CompreFace's size, about the same centre, and clipped to the image."""
    across, down = round(box.width * (_WIDER - 1) / 2), round(box.height * (_HIGHER - 1) / 2)
    return {
        "x_min": max(box.x - across, 0),
        "y_min": max(box.y - down, 0),
        "x_max": min(box.x + box.width + across, image_width),
        "y_max": min(box.y + box.height + down, image_height),
    }


def detect(
    space: FeatureSpace,
    photo: bytes,
    options: Options,
    choose: Chooser | None = None,
    *,
    liveness: Liveness | None = None,
    features: bool = True,
) -> Detected:
    """Find the faces, largest first. A photo without one is refused."""
    limit = (options.limit or None) if options.detect_faces else 1

    def largest(boxes: list[Box]) -> range:
        # A strict threshold may drop some faces, so all are read and the limit applies afterwards.
        strict = options.det_prob_threshold > scores.LEAST_PROBABILITY
        return range(len(boxes))[: None if strict else limit]

    reading = read_photo(
        space.load(), photo, choose or largest, liveness=liveness, features=features
    )
    faces = options.confident_faces(reading.faces)[:limit]
    return Detected(replace(reading, faces=faces), space, options)
