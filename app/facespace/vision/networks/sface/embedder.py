"""SFace: from an aligned face to 128 numbers."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facespace.vision.networks.download import NetworkFile
from facespace.vision.networks.onnx_embedder import Scaling
from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Floats

# `python -m benchmarks.population` writes it.
POPULATION_FILE = Path(__file__).with_name("population.json")
SFACE_POPULATION: dict[str, Any] = json.loads(POPULATION_FILE.read_bytes())


def _rewrite(path: Path) -> bytes:
    # Imported late, because it imports onnx, which is slow to load.
    from facespace.vision.networks.sface.graph import embedder_graph

    return embedder_graph(path)


SFACE_FILE = NetworkFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    _rewrite,
    commit="3d7082438a6e4551e840c9b2bb60b71e8da4b524",
)
# Its file scales the pixels itself.
SFACE_SCALING = Scaling((0, 0, 0), (1, 1, 1))


class SFace:
    size = 128

    def __init__(
        self, session: Session, population: Mapping[str, Any] | None = SFACE_POPULATION
    ) -> None:
        self.population = population
        self._session = session

    def load(self) -> None:
        self._session.load()

    def embed(self, face: Image.Image) -> Floats:
        embedding: Floats = self._session.run(np.asarray(face.convert("RGB"))[None])[0][0]
        return embedding
