"""Publishing visits and the cameras' states to an MQTT broker."""

import json
import socket
import ssl
import struct
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from facespace.errors import InvalidRequest
from facespace.service.cameras.events import CameraEvent, Event, VisitEvent
from facespace.service.cameras.outlets import TIMEOUT_SECONDS, Outlet, Rejected
from facespace.service.cameras.topics import Topics

_PORTS = {"mqtt": 1883, "mqtts": 8883}
# The broker sends the last will after one and a half times this long a silence.
_KEEPALIVE_SECONDS = 15
_NO_LINGER = struct.pack("ii", 1, 0)


@dataclass(frozen=True)
class BrokerAddress:
    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)

    @classmethod
    def of(cls, url: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            bare = parts.path in ("", "/") and not (parts.query or parts.fragment)
            if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and bare:
                login = unquote(parts.username or ""), unquote(parts.password or "")
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.scheme, parts.hostname, port, *login)
        raise InvalidRequest(
            "The broker's address must be mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS. "
            "In a password, write / as %2F, ? as %3F and # as %23."
        )


class _Session:
    """One connection. A client is never used for a second, as it would send its queue again."""

    def __init__(
        self, address: BrokerAddress, certificate: Path | None, topics: Topics | None
    ) -> None:
        """Without `topics` it has no last will, and takes no running watcher's place."""
        self._answers: list[ReasonCode] = []
        client_id = topics.client_id if topics else ""
        # Only version 5 of the protocol says when the broker refuses a message.
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        answers = self._answers
        client.on_connect = client.on_publish = lambda *given: answers.append(given[3])
        if address.user:
            client.username_pw_set(address.user, address.password)
        if address.scheme == "mqtts":
            context = ssl.create_default_context(cafile=certificate)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            client.tls_set_context(context)
        if topics:
            client.will_set(topics.status, "offline", qos=1, retain=True)
        client.connect(address.host, address.port, _KEEPALIVE_SECONDS)
        self.is_open = True
        if (answer := self._answer()).is_failure:
            raise ConnectionError(0, f"it refused the connection ({answer})")

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        self._client.publish(topic, payload, qos=1, retain=retain)
        if (answer := self._answer()).is_failure:
            raise Rejected(f"it refused the topic {topic} ({answer})")

    def keep_alive(self, seconds: float = 0) -> None:
        self.is_open = not self._client.loop(seconds)

    def close(self) -> None:
        self._client.disconnect()

    def _answer(self) -> ReasonCode:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self._answers:
            if not self.is_open:
                raise ConnectionError(0, "it closed the connection")
            if time.monotonic() > deadline:
                self._abort()
                raise TimeoutError
            self.keep_alive(0.1)
        return self._answers.pop()

    def _abort(self) -> None:
        """After an ordinary close, the system would go on trying to deliver what was sent."""
        self.is_open = False
        if isinstance(connection := self._client.socket(), socket.socket):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
            connection.close()


class Broker(Outlet):
    def __init__(
        self, address: BrokerAddress, certificate: Path | None, topics: Topics, *, pictures: bool
    ) -> None:
        super().__init__("The MQTT broker", ["member", "unknown"], pictures=pictures)
        self._address, self._certificate, self._topics = address, certificate, topics
        self._session: _Session | None = None
        self._retained = topics.discovery(pictures=pictures) | {topics.status: "online"}
        self._published: dict[str, str] = {}

    def check(self) -> str:
        address = self._address
        _Session(address, self._certificate, None).close()
        return f"{address.scheme}://{address.host}:{address.port} accepts the login."

    def post(self, event: Event) -> None:
        """A camera's state waits behind no visit, and only its latest is ever published."""
        if isinstance(event, CameraEvent):
            status = "online" if event.state == "up" else "offline"
            self._retained[self._topics.of(event.name, "status")] = status
        super().post(event)

    def _stay_connected(self) -> None:
        if self._session and self._session.is_open:
            self._session.keep_alive()
        if not (self._session and self._session.is_open):
            self._session = _Session(self._address, self._certificate, self._topics)
            self._published = {}  # the broker may have restarted without them
        for topic, payload in self._retained.copy().items():
            if self._published.get(topic) != payload:
                try:
                    self._session.publish(topic, payload, retain=True)
                except Rejected as refusal:  # visits may be allowed all the same
                    self._tell(f"{self.label}: {refusal}.")
                self._published[topic] = payload

    def _send(self, event: Event, _: str) -> None:
        """The picture goes first, so that it is there when the visit sets off an automation."""
        assert self._session
        assert isinstance(event, VisitEvent)
        camera = event.visit.source or ""
        if event.picture:
            self._session.publish(self._topics.of(camera, "picture"), event.picture)
        self._session.publish(self._topics.of(camera, "visit"), json.dumps(event.document()))

    def _disconnect(self) -> None:
        statuses = [self._topics.of(each, "status") for each in self._topics.cameras]
        if self._session and self._session.is_open:
            with suppress(OSError, Rejected):
                for topic in *statuses, self._topics.status:
                    self._session.publish(topic, "offline", retain=True)
                self._session.close()
