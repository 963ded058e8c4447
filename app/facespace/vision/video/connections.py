"""One connection to a camera: a webcam, an RTSP stream, or whatever a web address serves."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from http.client import HTTPException, HTTPResponse
from typing import IO, NamedTuple
from urllib.error import HTTPError

import av
from av.container import InputContainer

from facespace.errors import InvalidRequest, Unauthorized
from facespace.vision.video import trust
from facespace.vision.video.formats import JPEG_START, open_input
from facespace.vision.video.sources import ANSWER_SECONDS, CameraSource
from facespace.vision.video.web import Web

SILENT_SECONDS = 5.0
# For opening, which takes several answers, and for a packet. A playlist pauses between segments.
_TIMEOUTS, _WEB_TIMEOUTS = (90.0, SILENT_SECONDS), (90.0, 30.0)
# After an outage, so many segments are asked for again, to miss nobody who came meanwhile.
_SEGMENTS_AT_FIRST, _SEGMENTS_AGAIN = 3, 10
# An answer whose stated length is at most this is read whole, so that FFmpeg can seek in it.
_WHOLE_BYTES = 64 * 2**20
# By default FFmpeg studies a stream for five seconds before it gives a frame.
_PROMPTLY = {"analyzeduration": "200000", "fpsprobesize": "0"}
_RTSP_OPTIONS = _PROMPTLY | {
    # Over UDP, a lost packet smears the picture until the next key frame.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "protocol_whitelist": "rtp,udp,tcp",
    "timeout": str(round(ANSWER_SECONDS * 1e6)),
}
_WEB_OPTIONS = _PROMPTLY | {
    # FFmpeg connects to nothing itself, and so can't keep a connection or open two.
    "protocol_whitelist": "none",
    "http_persistent": "0",
    "http_multiple": "0",
}


class CameraConnection(NamedTuple):
    container: InputContainer
    stored: bool = False
    """It sends video that was filmed a while ago, and would send the same again."""
    stamped: bool = True
    """Its frames say when they were filmed."""


class Connector:
    def __init__(self, source: CameraSource) -> None:
        self._source = source
        self._web = Web(source) if source.address.startswith("http") else None

    def connect(self, *, again: bool) -> AbstractContextManager[CameraConnection]:
        """`again` says that the camera has worked before."""
        return self._fetched(self._web, again) if self._web else self._direct(again)

    @contextmanager
    def _direct(self, again: bool) -> Iterator[CameraConnection]:
        source = self._source
        address, known = source.address, source.device_format
        options = source.device_options if known else _RTSP_OPTIONS
        with ExitStack() as stack:
            if address.startswith("rtsps:"):
                address, checks = stack.enter_context(trust.checked_rtsps(source))
                options = options | checks
            try:
                container = open_input(address, known, options, timeout=_TIMEOUTS)
            except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
                # FFmpeg answers the last challenge, even if it could only meet an earlier one.
                raise trust.password_refusal(source, trust.last_rtsp_challenge(source)) from None
            except av.FFmpegError as error:
                if known and not again:
                    raise InvalidRequest(f"Can't open {source.label}: {error.strerror}.") from None
                raise
            yield CameraConnection(stack.enter_context(container))

    @contextmanager
    def _fetched(self, web: Web, again: bool) -> Iterator[CameraConnection]:
        try:
            response = web.get(self._source.address, {})
        except HTTPError as error:
            if error.code == 403:
                raise trust.password_refusal(self._source, "") from None
            raise
        with closing(_Download(web, response)) as download:
            start = response.peek(16)
            if is_playlist := start.startswith(b"#EXTM3U"):
                download.name = response.url  # its entries are relative to this
            known = "hls" if is_playlist else "mjpeg" if start.startswith(JPEG_START) else None
            file = _whole(response) if not is_playlist else None
            back = _SEGMENTS_AGAIN if again else _SEGMENTS_AT_FIRST
            options = _WEB_OPTIONS | {"live_start_index": str(-back)}
            with open_input(
                file or download, known, options, timeout=_WEB_TIMEOUTS, io_open=download.open
            ) as container:
                name = container.format.name
                snapshot = name == "mjpeg" or name.endswith("_pipe")
                live_jpegs = snapshot or (name == "mpjpeg" and not file)
                download.is_playing = True
                yield CameraConnection(container, stored=not live_jpegs, stamped=not live_jpegs)


class _Download:
    """An HTTP response as a file for FFmpeg, with the further files that a playlist names.

    FFmpeg would go on past an exception. So from the first failure, everything reads as empty, and
    `close` raises it.
    """

    name = ""
    is_playing = False

    def __init__(self, web: Web, response: HTTPResponse) -> None:
        self._web, self._response = web, response
        self._failure: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._failure else self._response.read1(size)
        except (OSError, HTTPException) as failure:
            self._failure = failure
            return b""

    def open(self, url: str, _: int, options: dict[str, str]) -> IO[bytes]:
        headers = {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
        try:
            if not self._failure:
                with self._web.get(url, headers) as response:
                    return _whole(response) or io.BytesIO(response.read(_WHOLE_BYTES))
        except HTTPError as failure:
            # A playlist may name segments that are gone, or stand for a gap.
            self._failure = None if failure.code == 404 else failure
        except Unauthorized as failure:
            # A session may just have lapsed. The next connection shows whether it is the password.
            self._failure = ConnectionError(0, "it answered 401") if self.is_playing else failure
        except Exception as failure:
            self._failure = failure
        return io.BytesIO()

    def close(self) -> None:
        self._response.close()
        if self._failure:
            raise self._failure from None


def _whole(response: HTTPResponse) -> IO[bytes] | None:
    fits = response.length is not None and response.length <= _WHOLE_BYTES
    return io.BytesIO(response.read()) if fits else None
