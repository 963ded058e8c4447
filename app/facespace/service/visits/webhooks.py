"""Posting visits to an address, signed as the Standard Webhooks specification says."""

import base64
import hmac
import queue
import secrets
import string
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import Self
from urllib.parse import quote, urlsplit

from filelock import FileLock

from facespace.errors import InvalidRequest

SECRET_FILE = "webhook.secret"
_PREFIX = "whsec_"
_LEAST_SECRET_BYTES = 16
_TIMEOUT_SECONDS = 5.0
_RETRY_SECONDS = (1, 2, 4, 8)
# Other refusals of a request would only be repeated.
_PASSING_STATUSES = (408, 425, 429)
_MAX_WAITING = 1000
_LAST_CHANCE_SECONDS = 20.0


def stored_secret(path: Path) -> str:
    """Made on first use, so that no webhook ever goes unsigned."""
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.stat().st_size:
            path.touch(0o600)
            path.write_text(f"{_PREFIX}{base64.b64encode(secrets.token_bytes(32)).decode()}\n")
        return path.read_text("utf-8-sig")


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would turn the POST into a GET, whose success would hide that nothing arrived."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Webhook:
    """Delivers in order on a thread of its own, so that a slow receiver holds up no camera."""

    def __init__(
        self,
        url: str,
        secret: str,
        tell: Callable[[str], None],
        retry_seconds: Sequence[float] = _RETRY_SECONDS,
    ) -> None:
        """`tell` hears of each message that is given up. It never gets the URL, a secret too."""
        self._url, self._key, self._tell = _checked(url), _key_of(secret), tell
        self._retry_seconds = retry_seconds
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._waiting: queue.Queue[bytes | None] = queue.Queue()
        self._sender = threading.Thread(target=self._send_all, name="webhook", daemon=True)

    def __enter__(self) -> Self:
        self._sender.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._waiting.put(None)
        self._sender.join(_LAST_CHANCE_SECONDS)
        if self._sender.is_alive():
            self._tell(f"Visits that the webhook did not get in time: {self._waiting.qsize()}.")

    def post(self, body: bytes) -> None:
        if self._waiting.qsize() < _MAX_WAITING:
            self._waiting.put(body)
        else:
            self._tell(f"A visit was not posted, as {_MAX_WAITING:,} are waiting for the webhook.")

    def _send_all(self) -> None:
        for body in iter(self._waiting.get, None):
            if failure := self._deliver(body):
                self._tell(f"The webhook did not take a visit: {failure}.")

    def _deliver(self, body: bytes) -> str | None:
        """Why it was given up, if it was. All attempts share an id, by which repeats are told."""
        message_id, failure = f"msg_{uuid.uuid4().hex}", None
        for pause in (0, *self._retry_seconds):
            time.sleep(pause)
            try:
                self._opener.open(self._request(message_id, body), timeout=_TIMEOUT_SECONDS).close()
            except urllib.error.HTTPError as error:
                error.close()
                failure = f"it answered {error.code}"
                if error.code < 500 and error.code not in _PASSING_STATUSES:
                    break
            except (OSError, HTTPException) as error:
                cause = getattr(error, "reason", error)
                failure = getattr(cause, "strerror", None) or type(cause).__name__
            else:
                return None
        return failure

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


def _checked(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        plain = parts.hostname and parts.port != 0 and parts.username is None
        if plain and parts.scheme in ("http", "https"):
            host = parts.netloc.encode("idna").decode()
            return quote(parts._replace(netloc=host).geturl(), safe=string.punctuation)
    raise InvalidRequest(
        "The webhook must be an http:// or https:// address, without a user's name or password."
    )


def _key_of(secret: str) -> bytes:
    with suppress(ValueError):
        key = base64.b64decode(secret.strip().removeprefix(_PREFIX), validate=True)
        if len(key) >= _LEAST_SECRET_BYTES:
            return key
    raise InvalidRequest(
        f"The webhook's secret must be {_PREFIX} and at least {_LEAST_SECRET_BYTES} bytes in "
        f"base64. Make one with: echo {_PREFIX}$(openssl rand -base64 32)"
    )
