"""An embedder that a user brings: any ONNX network from one aligned face to a vector."""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from facespace.errors import InvalidNetwork
from facespace.vision.cores import Cores
from facespace.vision.networks.protocols import SIDE
from facespace.vision.networks.runtime import Session
from facespace.vision.reading import Floats

# The largest embeddings in use, VGG-Face's. A longer output is a training run's class scores.
MAX_SIZE = 4096

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class Scaling:
    """How pixel values of 0 to 255 become a network's input: (value - mean) / std."""

    mean: tuple[float, float, float] = (127.5, 127.5, 127.5)
    std: tuple[float, float, float] = (127.5, 127.5, 127.5)
    bgr: bool = False
    """The network takes blue first. `mean` and `std` are still given as red, green, blue."""

    def __post_init__(self) -> None:
        if len(self.mean) != 3 or not all(map(math.isfinite, self.mean)):
            raise InvalidNetwork("The mean must be three numbers: red, green and blue.")
        if len(self.std) != 3 or not all(0 < value < math.inf for value in self.std):
            raise InvalidNetwork(
                "The deviation must be three numbers above 0: red, green and blue."
            )


class OnnxEmbedder:
    """A user's ONNX file. If it is no embedder, loading or running it raises InvalidNetwork."""

    def __init__(
        self,
        model: bytes,
        scaling: Scaling,
        cores: Cores,
        population: Mapping[str, Any] | None = None,
    ) -> None:
        self.population = population
        self._model = model
        self._scaling = scaling
        self._cores = cores
        self._loading = threading.Lock()
        self._size = 0

    @property
    def size(self) -> int:
        self.load()
        return self._size

    def load(self) -> None:
        with self._loading:
            if not self._size:
                self._session = _loaded(self._model, self._cores)
                if len(self._session.inputs) > 1:
                    del self._session
                    self._model = _without_weights_as_inputs(self._model)
                    self._session = _loaded(self._model, self._cores)
                self._input = _Input.of(self._session.inputs)
                # Exports often leave the output's shape undeclared, so a trial run tells it.
                self._size = len(self._run(Image.radial_gradient("L").resize((SIDE, SIDE))))

    def embed(self, face: Image.Image) -> Floats:
        self.load()
        return self._run(face)

    def _run(self, face: Image.Image) -> Floats:
        try:
            outputs = self._session.run(self._input.tensor(face, self._scaling))
        except Exception as error:
            raise InvalidNetwork(f"The network fails on a {SIDE}×{SIDE} face: {error}") from error
        embedding = _first_vector(outputs, self._input.batch)
        if not 0 < np.linalg.norm(embedding) < math.inf:
            raise InvalidNetwork(
                "The network's output is NaN, infinite or all zeros. Check the mean and the "
                "deviation, and that it was exported in evaluation mode."
            )
        return embedding


@dataclass(frozen=True)
class _Input:
    batch: int
    channels_first: bool
    dtype: type

    @classmethod
    def of(cls, inputs: list[Any]) -> "_Input":
        if len(inputs) != 1:
            names = ", ".join(each.name for each in inputs) or "none"
            raise InvalidNetwork(f"The network must have one input, the face. It has: {names}.")
        (image,) = inputs
        if image.type not in _INPUT_TYPES:
            raise InvalidNetwork(f"The network takes a {image.type}, not floats or bytes.")
        # A symbolic dimension has a name or nothing in place of its size, and takes any.
        shape = [size if isinstance(size, int) and size > 0 else None for size in image.shape]
        shape = shape or [None] * 4
        for channels_first, wanted in (True, (3, SIDE, SIDE)), (False, (SIDE, SIDE, 3)):
            sizes = zip(shape[1:], wanted, strict=False)
            if len(shape) == 4 and all(size in (None, needed) for size, needed in sizes):
                return cls(shape[0] or 1, channels_first, _INPUT_TYPES[image.type])
        raise InvalidNetwork(
            f"The network takes {_written(shape)}, but an aligned face is N×3×{SIDE}×{SIDE} or "
            f"N×{SIDE}×{SIDE}×3."
        )

    def tensor(self, face: Image.Image, scaling: Scaling) -> Any:
        values = np.array(face.convert("RGB"), np.float32)
        # A network that takes bytes scales them itself.
        if self.dtype is not np.uint8:
            values -= scaling.mean
            values /= scaling.std
        if scaling.bgr:
            values = values[..., ::-1]
        if self.channels_first:
            values = values.transpose(2, 0, 1)
        return np.ascontiguousarray([values] * self.batch, self.dtype)


def _loaded(model: bytes, cores: Cores) -> Session:
    session = Session(lambda: model, cores)
    try:
        session.load()
    except Exception as error:
        # onnxruntime's errors have no base class of their own, and differ only in their text.
        cause = str(error)
        if "external" in cause.lower():
            raise InvalidNetwork(
                "The network keeps its weights in separate files. Save it as one file: "
                "onnx.save(onnx.load(PATH), NEW_PATH)."
            ) from error
        if not any(sign in cause.lower() for sign in ("protobuf", "no graph", "have a graph")):
            raise InvalidNetwork(f"onnxruntime can't load the network: {cause}") from error
        raise InvalidNetwork(
            "The file is not an ONNX network, or is cut off. Export the network to ONNX, or "
            "download it again."
        ) from error
    return session


def _without_weights_as_inputs(model: bytes) -> bytes:
    """Older exporters list weights as inputs, which keeps onnxruntime from optimising them.

    SFace's file also lists weights that quantising it removed, and that no node reads.
    """
    # Imported late, because it is slow to load and most networks don't need it.
    import onnx

    parsed = onnx.load_from_string(model)
    graph = parsed.graph
    needed = {name for node in graph.node for name in node.input}
    needed -= {each.name for each in graph.initializer}
    inputs = [each for each in graph.input if each.name in needed]
    del graph.input[:]
    graph.input.extend(inputs)
    # Before version 4, every weight had to be listed.
    parsed.ir_version = max(parsed.ir_version, 4)
    return bytes(parsed.SerializeToString())


def _first_vector(outputs: list[Any], batch: int) -> Floats:
    """The embedding among a run's outputs. AdaFace, for one, also gives its norm."""
    arrays = [output for output in outputs if isinstance(output, np.ndarray)]
    for array in arrays:
        vector = np.squeeze(array[0] if array.shape[:1] == (batch,) else array)
        if vector.dtype.kind == "f" and vector.ndim == 1 and 1 < vector.size <= MAX_SIZE:
            return vector.astype(np.float32)
    given = ", ".join(f"{_written(array.shape)} {array.dtype}" for array in arrays) or "no array"
    raise InvalidNetwork(
        f"The network gives {given}, but an embedding is one vector of 2 to {MAX_SIZE} floats."
    )


def _written(shape: Any) -> str:
    return "×".join("N" if size is None else str(size) for size in shape) or "one"
