"""A camera's http:// or https:// address, with its password, cookies and certificate.

FFmpeg's own client doesn't pass what it was told about certificates on to an HLS stream's segments.
"""

import base64
import string
import urllib.request
from contextlib import suppress
from http.client import HTTPConnection, HTTPResponse
from typing import cast
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from facespace.vision.video import trust
from facespace.vision.video.sources import ANSWER_SECONDS, CameraSource


class Web:
    def __init__(self, source: CameraSource) -> None:
        self._source, self._parts = source, urlsplit(source.address)
        self._challenge = ""
        self._login = unquote(self._parts.username or ""), unquote(self._parts.password or "")
        self._logins = urllib.request.HTTPPasswordMgr()
        self._digests = urllib.request.HTTPDigestAuthHandler(self._logins)
        self._opener = urllib.request.OpenerDirector()
        for handler in (
            _ConnectingHandler(source),
            urllib.request.HTTPCookieProcessor(),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.UnknownHandler(),
        ):
            self._opener.add_handler(handler)

    def get(self, url: str, headers: dict[str, str], *, asked: bool = False) -> HTTPResponse:
        """Fetch an address. The password is tried once for each challenge, not urllib's 5 times."""
        parts = urlsplit(url)
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        request = urllib.request.Request(quote(url, safe=string.punctuation), headers=headers)
        is_camera = parts.hostname == self._parts.hostname
        if signed := is_camera and self._authorization(request):
            request.add_unredirected_header("Authorization", signed)
        try:
            return cast(HTTPResponse, self._opener.open(request, timeout=ANSWER_SECONDS))
        except HTTPError as error:
            error.close()
            if error.code != 401:
                raise
            challenge = max(error.headers.get_all("WWW-Authenticate") or [""], key=_preference)
            tried = signed and error.url == request.full_url and challenge == self._challenge
            self._challenge, url = challenge, error.url
        if asked or tried or not self._parts.username or trust.needs_other_digest(challenge):
            self._challenge = ""
            raise trust.password_refusal(self._source, challenge)
        return self.get(url, headers, asked=True)

    def _authorization(self, request: urllib.request.Request) -> str | None:
        scheme, _, fields = self._challenge.partition(" ")
        if scheme.lower() == "basic":
            return "Basic " + base64.b64encode(":".join(self._login).encode()).decode()
        if scheme.lower() == "digest":
            with suppress(ValueError, URLError):  # a kind of digest that urllib doesn't know
                terms = urllib.request.parse_keqv_list(urllib.request.parse_http_list(fields))
                terms["algorithm"] = terms.get("algorithm", "MD5").upper()
                self._logins.add_password(terms.get("realm", ""), request.host, *self._login)
                return f"Digest {self._digests.get_authorization(request, terms)}"
        return None


class _ConnectingHandler(urllib.request.HTTPHandler):
    def __init__(self, source: CameraSource) -> None:
        super().__init__()
        self._source = source

    def http_open(self, request: urllib.request.Request) -> HTTPResponse:
        if self._source.address.startswith("https:"):
            raise ConnectionError(0, "it refers to an address that is not encrypted")
        return super().http_open(request)

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        certificate = self._source.certificate

        class Secured(HTTPConnection):
            default_port = 443

            def connect(self) -> None:
                self.sock = trust.connect_securely(self.host, self.port, certificate)

        return self.do_open(Secured, request)

    https_request = urllib.request.HTTPHandler.http_request


def _preference(challenge: str) -> tuple[bool, bool]:
    return not trust.needs_other_digest(challenge), challenge.lower().startswith("digest")
