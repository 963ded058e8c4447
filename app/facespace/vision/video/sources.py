"""What a user may name as a source of video, and how to speak of it without its password."""

import re
import ssl
import sys
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from facespace.errors import InvalidRequest, NotFound

# Some cameras take many seconds to wake.
ANSWER_SECONDS = 20.0

_STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
SOURCE_KINDS = (
    "a video file, a webcam's number, or an rtsp://, rtsps://, http:// or https:// address"
)


@dataclass(frozen=True)
class CameraSource:
    label: str
    """Safe to print. Cameras take passwords in an address's path and query too, so it has none."""
    address: str = field(repr=False)
    device_format: str | None = None
    """FFmpeg's name for this system's webcams. None for a stream."""
    device_options: dict[str, str] = field(default_factory=dict)
    certificate: Path | None = None
    """The camera's own, to be trusted in place of the system's authorities."""

    @property
    def scheme(self) -> str:
        """Empty for a webcam."""
        return urlsplit(self.address).scheme


def source_of(
    text: str, certificate: Path | None = None, folder: Path = Path()
) -> CameraSource | Path:
    """A file is looked for from `folder`."""
    text = text.strip()
    if text.partition("://")[0].lower() in _STREAM_SCHEMES and "://" in text:
        return stream_of(text, certificate)
    if _is_file(folder / text):
        return folder / text
    if re.fullmatch(r"[0-9]{1,3}|/dev/(video|v4l/)[^@?]*|video=.+", text):
        return _webcam(text)
    # It may be a mistyped address.
    shown = "SOURCE" if re.search(r"[@=?]|:/", text) else text
    raise NotFound(f"There is no file {shown}. Give {SOURCE_KINDS}.")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # its message would show the path
        return False


def stream_of(text: str, certificate: Path | None) -> CameraSource:
    try:
        parts = urlsplit(text)
        # An unescaped / ? or # in a password ends the host early, and the user's name is then
        # taken for it.
        sound = (
            bool(parts.hostname) and parts.port != 0 and "@" not in text.split(parts.netloc, 1)[1]
        )
    except (ValueError, IndexError):
        sound = False
    if not sound:
        raise InvalidRequest(
            "The camera's address can't be read. Its form is rtsp://USER:PASSWORD@HOST:PORT/PATH. "
            "In a password, write / as %2F, ? as %3F, # as %23, @ as %40, [ as %5B and ] as %5D."
        )
    if certificate:
        check_certificate(certificate, parts.scheme)
    label = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    address = parts.scheme + text[len(parts.scheme) :]
    return CameraSource(label, address, certificate=certificate)


def check_certificate(certificate: Path, scheme: str) -> None:
    if scheme not in ("rtsps", "https", "mqtts"):
        raise InvalidRequest("A certificate is only of use with rtsps://, https:// or mqtts://.")
    try:
        ssl.create_default_context(cafile=certificate)
    except OSError:
        raise InvalidRequest(f"{certificate} is not a certificate in PEM format.") from None


def _webcam(text: str) -> CameraSource:
    label = f"webcam {text}"
    if sys.platform == "darwin":
        return CameraSource(label, text, "avfoundation", {"framerate": "30"})
    if sys.platform == "win32":
        return CameraSource(label, text, "dshow")
    return CameraSource(label, f"/dev/video{text}" if text.isdecimal() else text, "v4l2")
