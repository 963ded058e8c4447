"""Posting events to an address, signed as the Standard Webhooks specification says."""

import base64
import hmac
import json
import secrets
import string
import time
import urllib.request
from collections.abc import Collection
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit

from filelock import FileLock

from facespace.errors import InvalidRequest
from facespace.service.cameras.events import Event, EventType, VisitEvent
from facespace.service.cameras.outlets import TIMEOUT_SECONDS, Outlet, Rejected

SECRET_FILE = "webhook.secret"
_PREFIX = "whsec_"
_LEAST_SECRET_BYTES = 16
# Other refusals of a request would only be repeated.
_PASSING_STATUSES = (408, 425, 429)


def stored_secret(path: Path) -> str:
    """The signing secret in that file. It is made on first use, so no webhook goes unsigned."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.stat().st_size:
            path.touch(0o600)
            path.write_text(f"{_PREFIX}{base64.b64encode(secrets.token_bytes(32)).decode()}\n")
        return path.read_text("utf-8-sig")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, whose success would hide that nothing arrived."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Webhook(Outlet):
    def __init__(
        self, label: str, url: str, secret: str, events: Collection[EventType], *, pictures: bool
    ) -> None:
        super().__init__(label, events, pictures=pictures)
        self._url, self._key = checked_url(url), key_of(secret)
        self._opener = urllib.request.build_opener(_NoRedirects)

    def check(self) -> str:
        """Nothing is posted, since that would set off whatever waits for a visit."""
        parts = urlsplit(self._url)
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        with closing(kind(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.connect()
        return (
            f"{parts.scheme}://{parts.netloc} takes connections. Nothing was posted, so the rest "
            "of the address is untried."
        )

    def _send(self, event: Event, message_id: str) -> None:
        request = self._request(message_id, json.dumps(self._document(event)).encode())
        try:
            self._opener.open(request, timeout=TIMEOUT_SECONDS).close()
        except HTTPError as error:
            error.close()
            if error.code < 500 and error.code not in _PASSING_STATUSES:
                raise Rejected(0, f"it answered {error.code}") from None
            raise

    def _document(self, event: Event) -> dict[str, Any]:
        if isinstance(event, VisitEvent) and event.picture:
            return event.document() | {"picture": base64.b64encode(event.picture).decode()}
        return event.document()

    def _request(self, message_id: str, body: bytes) -> urllib.request.Request:
        timestamp = str(int(time.time()))
        signature = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "facespace",
            "webhook-id": message_id,
            "webhook-timestamp": timestamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        return urllib.request.Request(self._url, body, headers)


class VisitWebhook(Webhook):
    """The outlet of `--webhook` gets every visit just as it is printed."""

    def __init__(self, url: str, secret: str) -> None:
        events: list[EventType] = ["member", "unknown", "unclear"]
        super().__init__("The webhook", url, secret, events, pictures=False)

    def _document(self, event: Event) -> dict[str, Any]:
        return {key: value for key, value in event.document().items() if key != "event_type"}


def checked_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        plain = parts.hostname and parts.port != 0 and parts.username is None
        if plain and parts.scheme in ("http", "https"):
            host = parts.netloc.encode("idna").decode()
            return quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)
    raise InvalidRequest(
        "The webhook must be an http:// or https:// address, without a user's name or password."
    )


def key_of(secret: str) -> bytes:
    with suppress(ValueError):
        key = base64.b64decode(secret.strip().removeprefix(_PREFIX), validate=True)
        if len(key) >= _LEAST_SECRET_BYTES:
            return key
    raise InvalidRequest(
        f"The webhook's secret must be {_PREFIX} and at least {_LEAST_SECRET_BYTES} bytes in "
        f"base64. Make one with: echo {_PREFIX}$(openssl rand -base64 32)"
    )
