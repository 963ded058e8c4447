"""A real MQTT broker on loopback, Mosquitto, and a subscriber to all of its topics."""

import getpass
import json
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from urllib.parse import quote

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.needs import need
from tests.support.rtsp import PASSWORD, USER
from tests.support.server import eventually


class Mosquitto:
    def __init__(self, folder, certificate=None, denied="nothing"):
        """With a certificate, `url` is mqtts. Its user may write all topics but the `denied`."""
        self._program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        need(self._program, "needs mosquitto")
        with (
            socket.create_server(("127.0.0.1", 0)) as first,
            socket.create_server(("127.0.0.1", 0)) as second,
        ):
            self.port, self.open_port = first.getsockname()[1], second.getsockname()[1]
        scheme = "mqtts" if certificate else "mqtt"
        self.url = f"{scheme}://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}"
        self._file, self._log = folder / "mosquitto.conf", folder / "mosquitto.log"
        passwords, rules = folder / "mosquitto.passwords", folder / "mosquitto.acl"
        subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, USER, PASSWORD], check=True)
        rules.write_text(f"user {USER}\ntopic readwrite #\ntopic deny {denied}\n")
        lines = [
            *(f"user {getpass.getuser()}", "per_listener_settings true"),
            *(f"listener {self.open_port} 127.0.0.1", "allow_anonymous true"),
            *(f"listener {self.port} 127.0.0.1", f"password_file {passwords}", f"acl_file {rules}"),
        ]
        if certificate:
            lines += [f"certfile {certificate}", f"keyfile {certificate.with_suffix('.key')}"]
        self._file.write_text("\n".join([*lines, ""]))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._log.open("w") as log:
            self._process = subprocess.Popen([self._program, "-c", self._file], stderr=log)
        eventually(lambda: " running" in self._log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, self._log.read_text()
        return self

    def stop(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    @contextmanager
    def subscribed(self):
        heard, ready = Heard(), threading.Event()
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _, __, message: heard.append((message.topic, message.payload))
        client.connect("127.0.0.1", self.open_port)
        client.subscribe("#", qos=1)
        client.loop_start()
        try:
            assert ready.wait(60)
            # The broker sends what it has retained first, as both have the same quality of service.
            client.publish("mark", "", qos=1)
            eventually(lambda: ("mark", b"") in heard)
            heard.remove(("mark", b""))
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()

    def retained(self):
        with self.subscribed() as heard:
            return {topic: payload.decode() for topic, payload in heard}


class Heard(list):
    """Topics with their payloads, in order."""

    def on(self, ending):
        return [payload for topic, payload in self if topic.endswith(ending)]

    def visits(self, camera):
        return [json.loads(each) for each in self.on(f"/{camera}/visit")]

    def awaits(self, ending, status):
        eventually(lambda: self.on(ending)[-1:] == [status.encode()])
