"""Publishing visits and the cameras' states to an MQTT broker."""

import json
import socket
import ssl
import struct
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from facespace.errors import InvalidRequest
from facespace.service.cameras.events import CameraEvent, Event, VisitEvent
from facespace.service.cameras.outlets import TIMEOUT_SECONDS, Outlet
from facespace.service.cameras.topics import Topics

_PORTS = {"mqtt": 1883, "mqtts": 8883}
# The broker sends the last will after one and a half times this long a silence.
_KEEPALIVE_SECONDS = 15
_NO_LINGER = struct.pack("ii", 1, 0)


def broker_address(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        bare = parts.path in ("", "/") and not (parts.query or parts.fragment)
        if parts.scheme in _PORTS and parts.hostname and parts.port != 0 and bare:
            return parts
    raise InvalidRequest(
        "The broker's address must be mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS. "
        "In a password, write / as %2F, ? as %3F and # as %23."
    )


class Broker(Outlet):
    def __init__(
        self, url: str, certificate: Path | None, topics: Topics, *, pictures: bool
    ) -> None:
        super().__init__("The MQTT broker", ["member", "unknown"], pictures=pictures)
        self._address, self._certificate, self._topics = broker_address(url), certificate, topics
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._answers: list[ReasonCode] = []
        self._retained = topics.discovery(pictures=pictures) | {topics.status: "online"}
        self._published: dict[str, str] = {}

    def check(self) -> str:
        """Without an id or a last will, this connection can't disturb a running watcher."""
        self._connect(client_id="")
        self._client.disconnect()
        place = f"{self._address.scheme}://{self._client.host}:{self._client.port}"
        return f"{place} accepts the login."

    def post(self, event: Event) -> None:
        """A camera's state waits behind no visit, and only its latest is ever published."""
        if isinstance(event, CameraEvent):
            status = "online" if event.state == "up" else "offline"
            self._retained[self._topics.of(event.name, "status")] = status
        super().post(event)

    def _stay_connected(self) -> None:
        if self._client.loop(0):  # an error code, if there is no connection
            self._connect(self._topics.client_id)
            self._published = {}  # the broker may have restarted without them
        for topic, payload in self._retained.copy().items():
            if self._published.get(topic) != payload:
                self._publish(topic, payload, retain=True)
                self._published[topic] = payload

    def _send(self, event: Event, _: str) -> None:
        """The picture goes first, so that it is there when the visit sets off an automation."""
        assert isinstance(event, VisitEvent)
        camera = event.visit.source or ""
        if event.picture:
            self._publish(self._topics.of(camera, "picture"), event.picture)
        self._publish(self._topics.of(camera, "visit"), json.dumps(event.document()))

    def _disconnect(self) -> None:
        statuses = [self._topics.of(each, "status") for each in self._topics.cameras]
        with suppress(OSError):
            for topic in *statuses, self._topics.status:
                self._publish(topic, "offline", retain=True)
            self._client.disconnect()

    def _connect(self, client_id: str) -> None:
        """Each connection gets a new client. An old one would resend what was erased meanwhile."""
        # Only version 5 of the protocol says when the broker refuses a message.
        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        self._client, address = client, self._address
        self._answers = answers = []
        client.on_connect = client.on_publish = lambda *given: answers.append(given[3])
        if address.username:
            client.username_pw_set(unquote(address.username), unquote(address.password or ""))
        if address.scheme == "mqtts":
            context = ssl.create_default_context(cafile=self._certificate)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            client.tls_set_context(context)
        if client_id:
            client.will_set(self._topics.status, "offline", qos=1, retain=True)
        port = address.port or _PORTS[address.scheme]
        client.connect(address.hostname or "", port, _KEEPALIVE_SECONDS)
        if (answer := self._answer()).is_failure:
            raise ConnectionError(0, f"it refused the connection ({answer})")

    def _publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """A refused topic is only told of, since the broker may allow the others."""
        self._client.publish(topic, payload, qos=1, retain=retain)
        if (answer := self._answer()).is_failure:
            self._tell(f"{self.label} refused the topic {topic} ({answer}).")

    def _answer(self) -> ReasonCode:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            is_lost = self._client.loop(0.1)
            if self._answers:
                return self._answers.pop()
            if is_lost:
                raise ConnectionError(0, "it closed the connection")
            if time.monotonic() > deadline:
                # After an ordinary close, the system would go on trying to deliver what was sent.
                if isinstance(connection := self._client.socket(), socket.socket):
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
                    connection.close()
                raise TimeoutError
