"""Posting visits to an address, signed as the Standard Webhooks specification says."""

import base64
import hmac
import secrets
import string
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from filelock import FileLock

from facespace.errors import InvalidRequest
from facespace.service.visits.records import Visit, described
from facespace.service.visits.reporter import RETRY_SECONDS

SECRET_FILE = "webhook.secret"
_PREFIX = "whsec_"
_LEAST_SECRET_BYTES = 16
_TIMEOUT_SECONDS = 5.0
_LONGEST_PAUSE_SECONDS = 8
# Other refusals of a request would only be repeated.
_PASSING_STATUSES = (408, 425, 429)
_MAX_WAITING = 10_000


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
        may_send: Callable[[Visit], bool],
        tell: Callable[[str], None],
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        """`may_send` is asked before each attempt, and one that it can't answer has failed.

        `tell` hears of each visit that is given up. It never gets the URL, which is a secret too.
        """
        self._url, self._key = _checked(url), _key_of(secret)
        self._may_send, self._tell, self._retry_seconds = may_send, tell, retry_seconds
        self._opener = urllib.request.build_opener(_NoRedirects)
        self._waiting: deque[tuple[Visit, float]] = deque()
        self._changed = threading.Condition()
        threading.Thread(target=self._send_all, name="webhook", daemon=True).start()

    def post(self, visit: Visit) -> None:
        with self._changed:
            if len(self._waiting) < _MAX_WAITING:
                self._waiting.append((visit, time.monotonic() + self._retry_seconds))
                self._changed.notify_all()
            else:
                self._give_up(visit, f"{_MAX_WAITING:,} others are waiting")

    def flush(self, seconds: float | None = None) -> None:
        """Wait until every visit is delivered or given up, but for so many seconds at most."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, seconds)
            for visit, _ in self._waiting:
                self._give_up(visit, "the watcher has ended")

    def _send_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            visit, deadline = self._waiting[0]
            if failure := self._deliver(visit, deadline):
                self._give_up(visit, failure)
            with self._changed:
                self._waiting.popleft()
                self._changed.notify_all()

    def _deliver(self, visit: Visit, deadline: float) -> str | None:
        """Why it was given up, if it was. All attempts share an id, by which repeats are told."""
        message_id, pause = f"msg_{uuid.uuid4().hex}", 1
        while True:
            try:
                if not self._may_send(visit):
                    return "its subject is no longer in the gallery"
                request = self._request(message_id, visit.json_line().encode())
                self._opener.open(request, timeout=_TIMEOUT_SECONDS).close()
                return None
            except urllib.error.HTTPError as error:
                error.close()
                failure = f"it answered {error.code}"
                if error.code < 500 and error.code not in _PASSING_STATUSES:
                    return failure
            except Exception as error:  # its own message may have the URL in it
                cause = getattr(error, "reason", error)
                failure = getattr(cause, "strerror", None) or type(cause).__name__
            if time.monotonic() >= deadline:
                return failure
            if pause == 1:
                self._tell(f"The webhook can't be posted to: {failure}. Trying again.")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _give_up(self, visit: Visit, cause: str) -> None:
        self._tell(f"The webhook did not get {described(visit.started_at, visit.id)}: {cause}.")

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
