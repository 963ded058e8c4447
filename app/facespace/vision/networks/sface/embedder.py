"""SFace: from an aligned face to 128 numbers."""

from pathlib import Path

import numpy as np
from PIL import Image

from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Floats

N_FEATURES = 128


class Embedder:
    def __init__(self, path: Path) -> None:
        from facespace.vision.networks.sface.graph import embedder_graph

        self._session = Session(embedder_graph(path))

    def embed(self, face: Image.Image) -> Floats:
        """The unit-length embedding of an aligned 112×112 face."""
        features: Floats = self._session.run(np.asarray(face.convert("RGB"))[None])[0][0]
        return features / np.float32(np.linalg.norm(features))
