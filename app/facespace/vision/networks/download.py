"""Fetching a published network, and checking that it is the right file."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from facespace.errors import NetworksUnavailable

_HUB_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class NetworkFile:
    repository: str
    name: str
    sha256: str
    rewrite: Callable[[Path], bytes]
    """Makes the graph that is run from the published file."""

    def is_at(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


def fetch(file: NetworkFile, folder: Path | None) -> Path:
    """The file in that folder or, given None, from the Hugging Face hub. Checked by hash."""
    return _from_hub(file) if folder is None else _from_folder(file, folder)


def hub_assets_folder() -> Path:
    """The place in Hugging Face's cache for what we make from its files."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "facespace")


def _from_folder(file: NetworkFile, folder: Path) -> Path:
    path = folder / file.name
    try:
        intact = file.is_at(path)
    except OSError as error:
        raise NetworksUnavailable(f"{path} can't be read ({error.strerror})") from error
    if not intact:
        raise NetworksUnavailable(
            f"{path} is not the published file: its SHA-256 is not {file.sha256}"
        )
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
        raise NetworksUnavailable(
            f"{file.name} could not be fetched ({type(error).__name__})"
        ) from error
    return _from_folder(file, Path(path).parent)
