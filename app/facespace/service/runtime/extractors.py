"""Gives each gallery its extractor, and keeps trying for the networks until they are there."""

import logging
import threading
import time
from pathlib import Path

from facespace import vision
from facespace.errors import NetworksUnavailable
from facespace.store.galleries import GalleryRow

log = logging.getLogger(__name__)

# A caller waits for an attempt only this long after it began, so a hanging hub stalls nobody.
_PATIENCE_SECONDS = 5.0
_FOLDER_RETRY_SECONDS = 1.0
_HUB_RETRY_SECONDS = 60.0
_STILL_LOADING = (
    "The face networks are still being fetched from huggingface.co. Try again shortly, or put "
    "their two files in a folder and set FACESPACE_NETWORKS_DIR to it. Galleries with `pixels` "
    "features work without them."
)


class Extractors:
    def __init__(self, folder: Path | None, *, patient: bool) -> None:
        """With `patient`, as in a command, callers wait for a download however long it takes."""
        self._source = vision.NetworkSource(folder)
        self._retry_seconds = _FOLDER_RETRY_SECONDS if folder else _HUB_RETRY_SECONDS
        self._patient = patient
        self._networks: vision.Networks | None = None
        self._starting = threading.Lock()
        self._attempt: threading.Thread | None = None
        self._attempted_at = 0.0
        self.why_unavailable = _STILL_LOADING

    @property
    def have_networks(self) -> bool:
        return self._networks is not None

    def for_gallery(self, gallery: GalleryRow) -> vision.Extractor:
        if gallery.preparation is None:
            return self.embedding()
        preparation = vision.Preparation(**gallery.preparation)
        return vision.PixelExtractor(preparation, self._required() if preparation.align else None)

    def embedding(self) -> vision.Extractor:
        return vision.EmbeddingExtractor(self._required())

    def start_loading(self) -> None:
        """Begin an attempt in the background, if one is due."""
        self._attempt_after(self._retry_seconds)

    def wait(self) -> bool:
        """Wait for the running attempt. True if the networks are there."""
        if self._attempt:
            left = self._attempted_at + _PATIENCE_SECONDS - time.monotonic()
            self._attempt.join(None if self._patient else max(left, 0))
        return self.have_networks

    def _required(self) -> vision.Networks:
        if self._networks is None:
            self._attempt_after(self._retry_seconds / 20)  # sooner, as someone is asking
            self.wait()
        if self._networks is None:
            raise NetworksUnavailable(self.why_unavailable)
        return self._networks

    def _attempt_after(self, pause: float) -> None:
        with self._starting:
            recent = time.monotonic() < self._attempted_at + pause
            if self.have_networks or (self._attempt and (recent or self._attempt.is_alive())):
                return
            self._attempted_at = time.monotonic()
            attempt = threading.Thread(target=self._load, name="networks", daemon=True)
            attempt.start()
            self._attempt = attempt

    def _load(self) -> None:
        try:
            self._networks = self._source.load()
        except NetworksUnavailable as error:
            self.why_unavailable = str(error)
        else:
            log.info("The face networks are loaded.")
