"""The networks that Facespace comes with."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from facespace.errors import NetworksUnavailable
from facespace.vision.cores import Cores
from facespace.vision.networks.cache import rewritten_graph
from facespace.vision.networks.download import NetworkFile, fetch, hub_assets_folder
from facespace.vision.networks.minifasnet import MINIFASNET_FILE, MiniFASNet
from facespace.vision.networks.onnx_embedder import OnnxEmbedder, Scaling
from facespace.vision.networks.protocols import Detector, Embedder, Liveness
from facespace.vision.networks.runtime import Session
from facespace.vision.networks.sface.embedder import SFACE_FILE, SFACE_SCALING, SFace
from facespace.vision.networks.yunet.detector import YUNET_FILE, YuNet

NETWORK_FILES = (YUNET_FILE, SFACE_FILE)


def default_scaling(model: bytes) -> Scaling:
    """ArcFace's scaling, which most embedders share, unless the file is known to need another."""
    return SFACE_SCALING if hashlib.sha256(model).hexdigest() == SFACE_FILE.sha256 else Scaling()


@dataclass(frozen=True)
class Networks:
    """A detector and an embedder. Use `dataclasses.replace` to swap one and share the other."""

    detector: Detector
    embedder: Embedder
    cores: Cores
    """Shared by every network that the process runs."""


class NetworkSource:
    """A folder that holds the files or, given None, the Hugging Face hub and its cache.

    `networks` has YuNet and SFace, and `liveness` is MiniFASNet. Each is fetched and loaded when
    it is first needed.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        cores = Cores()
        yunet, sface = (Session(partial(self._graph, file), cores) for file in NETWORK_FILES)
        self._sface = sface
        self.networks = Networks(YuNet(yunet), SFace(sface), cores)
        # It runs as it was published, so there is no rewritten graph to keep.
        self.liveness: Liveness = MiniFASNet(
            Session(lambda: self.liveness_path().read_bytes(), cores)
        )

    def load(self) -> Networks:
        """Load the detector and the embedder, and wait. A failure may be retried."""
        self.networks.detector.load()
        self.networks.embedder.load()
        return self.networks

    def added(
        self, model: bytes, scaling: Scaling, population: Mapping[str, Any] | None = None
    ) -> Embedder:
        """A user's ONNX file as an embedder. SFace's own runs as the built-in, faster graph."""
        if scaling == SFACE_SCALING == default_scaling(model):
            return SFace(self._sface, population)
        return OnnxEmbedder(model, scaling, self.networks.cores, population)

    def paths(self) -> list[Path]:
        """The detector's file and the embedder's, fetched if need be and checked by hash."""
        return [self._fetch(file) for file in NETWORK_FILES]

    def liveness_path(self) -> Path:
        """MiniFASNet's file, fetched if need be and checked by hash."""
        return self._fetch(MINIFASNET_FILE)

    def _fetch(self, file: NetworkFile) -> Path:
        try:
            return fetch(file, self._folder)
        except NetworksUnavailable as cause:
            needed, what, way_round = (
                (NETWORK_FILES, "A face", "Galleries with `pixels` features work without them")
                if file in NETWORK_FILES
                else ([file], "A liveness", "Only `require_live` needs it")
            )
            # Whoever lacks one of the face networks usually lacks the other too.
            files = " and ".join(f"{each.name} (from {each.repository})" for each in needed)
            other_way = (
                "Put {} in that folder, or unset FACESPACE_NETWORKS_DIR to use huggingface.co."
                if self._folder
                else "Or put {} in a folder and set FACESPACE_NETWORKS_DIR to it."
            )
            raise NetworksUnavailable(
                f"{what} network is not available: {cause}. {other_way.format(files)} {way_round}."
            ) from cause

    def _graph(self, file: NetworkFile) -> bytes:
        published = self._fetch(file)
        return rewritten_graph(file, published, self._folder or hub_assets_folder())
