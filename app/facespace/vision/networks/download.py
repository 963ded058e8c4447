"""Fetching a published network, and checking that it is the right file."""

import errno
import functools
import hashlib
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from facespace.errors import NetworksUnavailable

_HUB_TIMEOUT_SECONDS = 10
_CLOCK_TICK_SECONDS = 0.02
_STORAGE_ERRORS = {
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOSPC,
    errno.EDQUOT,
    errno.ENOTDIR,
    errno.EEXIST,
    errno.ENOENT,
}


@dataclass(frozen=True)
class NetworkFile:
    repository: str
    name: str
    sha256: str
    rewrite: Callable[[Path], bytes]
    """Makes the graph that is run from the published file."""
    commit: str | None = None
    """Where the hub is asked first, so that a later change upstream does no harm."""
    other_export: str | None = None
    """The SHA-256 of another published file that holds the same network."""

    @property
    def hashes(self) -> list[str]:
        return [self.sha256, self.other_export] if self.other_export else [self.sha256]

    def is_at(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() in self.hashes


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
            f"{path} is not the published file: its SHA-256 is not {' or '.join(file.hashes)}"
        )
    return path


def _from_hub(file: NetworkFile) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import try_to_load_from_cache as find_in_cache

    revisions = [file.commit, "main"] if file.commit else ["main"]
    try:
        for revision in revisions:
            cached = find_in_cache(file.repository, file.name, revision=revision)
            if isinstance(cached, str) and file.is_at(Path(cached)):
                return Path(cached)
        offering = next((each for each in revisions if _is_offered(file, each)), None)
        path = offering and _download(file, offering)
    except Exception as error:
        # The client raises its own errors, its HTTP library's and the file system's.
        raise NetworksUnavailable(f"{file.name} could not be fetched. {_cause(error)}") from error
    if not path:
        raise NetworksUnavailable(
            f"what huggingface.co has as {file.name} is not the published file, or is gone. "
            "A newer release of Facespace may know where it is"
        )
    return _from_folder(file, path.parent)


def _is_offered(file: NetworkFile, revision: str) -> bool:
    """Ask the hub once for the file, since a download retries for minutes if the hub is away."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    url = hf_hub_url(file.repository, file.name, revision=revision)
    try:
        tag = get_hf_file_metadata(url, token=False, timeout=_HUB_TIMEOUT_SECONDS).etag or ""
    except HfHubHTTPError as error:
        if error.response.status_code == 404:
            return False
        raise
    # The hub's tag is the file's SHA-256, so another file is known without downloading it.
    return tag in file.hashes or len(tag) != len(file.sha256)


@functools.cache
def _download(file: NetworkFile, revision: str) -> Path:
    """A download is remembered, so that a mirror with wrong bytes is not asked at each retry."""
    from huggingface_hub import hf_hub_download

    download = functools.partial(
        hf_hub_download, file.repository, file.name, revision=revision, token=False
    )
    began = time.time()
    path = Path(download())
    damaged_in_cache = not file.is_at(path) and path.stat().st_mtime < began - _CLOCK_TICK_SECONDS
    return Path(download(force_download=True)) if damaged_in_cache else path


def _cause(error: BaseException) -> str:
    """What went wrong, and the cure. Callers of the API see it, so no password may be in it."""
    from huggingface_hub.constants import HF_HUB_CACHE

    message = re.sub(r"//\S*@", "//", str(error).strip().partition("\n")[0]).rstrip(".")
    cause = f"{type(error).__name__}: {message}"
    if isinstance(error, OSError) and error.errno in _STORAGE_ERRORS:
        return f"{cause}. Make {HF_HUB_CACHE} writable, or set HF_HOME to a folder that is"
    if "proxy" in cause.lower() or "socks" in cause.lower():
        return f"{cause}. Check the proxy in HTTPS_PROXY or ALL_PROXY"
    return f"{cause}. Let this machine reach huggingface.co"
