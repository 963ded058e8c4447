"""Where the two pretrained networks come from, and proof that they are the right files."""

import hashlib
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from facespace.vision.errors import NetworksUnavailable
from facespace.vision.memory import release_freed_memory
from facespace.vision.networks.sface.embedder import Embedder
from facespace.vision.networks.yunet.detector import Detector

_HUB_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class NetworkFile:
    repository: str
    name: str
    sha256: str

    def is_at(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


NETWORK_FILES = (
    NetworkFile(
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    ),
    NetworkFile(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec_int8bq.onnx",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    ),
)


@dataclass(frozen=True)
class Networks:
    detector: Detector
    embedder: Embedder


class NetworkSource:
    """A folder that holds both files or, given None, the Hugging Face hub and its cache."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._networks: Networks | None = None
        self._loading = threading.Lock()

    def load(self) -> Networks:
        """The networks, ready to run. Blocks; a failure may be retried and a success is kept."""
        with self._loading:
            if self._networks is None:
                detector, embedder = self.paths()
                self._networks = Networks(Detector(detector), Embedder(embedder))
                release_freed_memory()
            return self._networks

    def paths(self) -> list[Path]:
        """The detector's file and the embedder's, fetched if need be and checked by hash."""
        if self._folder is None:
            return [_from_hub(file) for file in NETWORK_FILES]
        return [_from_folder(file, self._folder) for file in NETWORK_FILES]


def _from_folder(file: NetworkFile, folder: Path) -> Path:
    path = folder / file.name
    try:
        intact = file.is_at(path)
    except OSError as error:
        raise _unavailable(f"{path} can't be read ({error.strerror})") from error
    if not intact:
        raise _unavailable(f"{path} is not the published file: its SHA-256 is not {file.sha256}")
    return path


def _from_hub(file: NetworkFile) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub import try_to_load_from_cache as find_in_cache

    try:
        cached = find_in_cache(file.repository, file.name)
        if isinstance(cached, str) and file.is_at(Path(cached)):
            return Path(cached)
        # The download retries for minutes when the hub is out of reach. This asks once.
        url = hf_hub_url(file.repository, file.name)
        get_hf_file_metadata(url, token=False, timeout=_HUB_TIMEOUT_SECONDS)
        damaged = isinstance(cached, str)
        path = hf_hub_download(file.repository, file.name, token=False, force_download=damaged)
    except Exception as error:
        # The client raises its own errors, its HTTP library's and the file system's.
        raise _unavailable(f"{file.name} could not be fetched ({type(error).__name__})") from error
    return _from_folder(file, Path(path).parent)


def _unavailable(cause: str) -> NetworksUnavailable:
    files = " and ".join(f"{file.name} (from {file.repository})" for file in NETWORK_FILES)
    return NetworksUnavailable(
        f"The face networks are not available: {cause}. Either let this machine reach "
        f"huggingface.co, with FACESPACE_NETWORKS_DIR unset, or put {files} in a folder and set "
        "FACESPACE_NETWORKS_DIR to it. Galleries with `pixels` features work without them."
    )
