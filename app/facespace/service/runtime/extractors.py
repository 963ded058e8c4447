"""Makes extractors, and keeps trying for each built-in network until it is there."""

import logging
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from facespace import vision
from facespace.errors import NetworksUnavailable

log = logging.getLogger(__name__)

# A caller waits for an attempt only this long after it began, so a hanging hub stalls nobody.
_PATIENCE_SECONDS = 5.0
_FOLDER_RETRY_SECONDS = 1.0
_HUB_RETRY_SECONDS = 60.0
_LOADING_SFACE_BYTES = 48 << 20
_STILL_LOADING = (
    "The face networks are still being fetched from huggingface.co. Try again shortly, or put "
    "their two files in a folder and set FACESPACE_NETWORKS_DIR to it. Galleries with `pixels` "
    "features work without them."
)
_STILL_LOADING_LIVENESS = (
    "The liveness networks are still being fetched from huggingface.co. Try again shortly."
)

_Network = vision.Detector | vision.Embedder | vision.Liveness


class _Loader:
    """Loads one network in the background."""

    def __init__(self, name: str, network: _Network, retry: float, patient: bool) -> None:
        self._name, self._network = name, network
        self._retry_seconds = retry
        self._patient = patient
        self._starting = threading.Lock()
        self._attempt: threading.Thread | None = None
        self._attempted_at = 0.0
        self.loaded = False
        self.why_unavailable = _STILL_LOADING

    def start(self, *, asked_for: bool = False) -> None:
        """Begin an attempt if one is due, which is sooner when someone asks for the network."""
        pause = self._retry_seconds / (20 if asked_for else 1)
        with self._starting:
            recent = time.monotonic() < self._attempted_at + pause
            if self.loaded or (self._attempt and (recent or self._attempt.is_alive())):
                return
            self._attempted_at = time.monotonic()
            attempt = threading.Thread(target=self._load, name="networks", daemon=True)
            attempt.start()
            self._attempt = attempt

    def wait(self) -> bool:
        if self._attempt and not self.loaded:
            left = self._attempted_at + _PATIENCE_SECONDS - time.monotonic()
            self._attempt.join(None if self._patient else max(left, 0))
        return self.loaded

    def _load(self) -> None:
        try:
            self._network.load()
        except NetworksUnavailable as error:
            self.why_unavailable = str(error)
        else:
            self.loaded = True
            log.info("%s is loaded.", self._name)


class Extractors:
    def __init__(
        self, folder: Path | None, memory: vision.MemoryBudget | None = None, *, patient: bool
    ) -> None:
        """With `patient`, as in a command, callers wait for a download however long it takes."""
        self._source = vision.NetworkSource(folder)
        self._memory = memory or vision.MemoryBudget()
        self._patient = patient
        self.networks = self._source.networks
        retry = _FOLDER_RETRY_SECONDS if folder else _HUB_RETRY_SECONDS
        self._yunet = _Loader("YuNet", self.networks.detector, retry, patient)
        self._sface = _Loader("SFace", self.networks.embedder, retry, patient)
        self._minifasnet = _Loader("MiniFASNet", self._source.liveness, retry, patient)
        self._minifasnet.why_unavailable = _STILL_LOADING_LIVENESS

    @property
    def have_networks(self) -> bool:
        return self._yunet.loaded and self._sface.loaded

    @property
    def why_unavailable(self) -> str:
        return (self._sface if self._yunet.loaded else self._yunet).why_unavailable

    def start_loading(self) -> None:
        """Begin an attempt at each built-in network, so that no request has to wait for it."""
        self._yunet.start()
        self._sface.start()

    def wait(self) -> bool:
        """Wait for the running attempts. True if both built-in networks are there."""
        return all([self._yunet.wait(), self._sface.wait()])

    def sface(self) -> vision.Embedder:
        if self._patient and not self._sface.loaded:
            # A command may start while a server beside it has taken all of the free memory.
            with self._memory.reserve(_LOADING_SFACE_BYTES, "Loading the face network"):
                _require(self._sface)
            self._memory.settle()
        _require(self._sface)
        return self.networks.embedder

    def liveness(self) -> vision.Liveness:
        """Most galleries never need it, so it is fetched only when it is first asked for."""
        _require(self._minifasnet)
        return self._source.liveness

    def added(
        self, model: bytes, scaling: vision.Scaling, population: Mapping[str, Any] | None = None
    ) -> vision.Embedder:
        """A user's ONNX file, loaded."""
        embedder = self._source.added(model, scaling, population)
        embedder.load()
        return embedder

    def embedding(self, embedder: vision.Embedder) -> vision.Extractor:
        _require(self._yunet)
        networks = replace(self.networks, embedder=embedder)
        return vision.EmbeddingExtractor(networks, memory=self._memory)

    def pixels(self, preparation: vision.Preparation) -> vision.Extractor:
        if preparation.align:
            _require(self._yunet)
        networks = self.networks if preparation.align else None
        return vision.PixelExtractor(preparation, networks, memory=self._memory)


def _require(loader: _Loader) -> None:
    if not loader.loaded:
        loader.start(asked_for=True)
    if not loader.wait():
        raise NetworksUnavailable(loader.why_unavailable)
