"""A real `facespace watch` process, and a receiver for its webhooks."""

import base64
import hashlib
import hmac
import json
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import chain

from tests.support.films import clip
from tests.support.rtsp import PASSWORD
from tests.support.server import eventually

SECRET_WORD = PASSWORD[:6]


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def live(frames):
    return clip(frames, "mpegts")


def config(folder, gallery, cameras, webhooks=(), mqtt=None):
    tables = [("[mqtt]", mqtt)] if mqtt else []
    tables += [("[[webhooks]]", each) for each in webhooks]
    tables += [("[[cameras]]", each) for each in cameras]
    lines = [f"gallery = {json.dumps(gallery.name)}"]
    for heading, table in tables:
        lines += [heading, *(f"{key} = {json.dumps(value)}" for key, value in table.items())]
    (folder / "cameras.toml").write_text("\n".join(lines))
    return "--config", folder / "cameras.toml"


class Watching:
    def __init__(self, server, folder, *arguments, **variables):
        self._out, self._err = folder / "stdout", folder / "stderr"
        with self._out.open("w") as out, self._err.open("w") as err:
            command = [*server.command, "watch", *arguments]
            environment = server.environment | variables
            self.process = subprocess.Popen(command, env=environment, stdout=out, stderr=err)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        assert SECRET_WORD not in self._out.read_text() + self.asides

    @property
    def asides(self):
        return self._err.read_text()

    @property
    def visits(self):
        return lines_of(self._out.read_text().rpartition("\n")[0])

    def await_subjects(self, *expected):
        eventually(lambda: len(self.visits) >= len(expected) or self.process.poll() is not None)
        assert tuple(visit["subject"] for visit in self.visits) == expected, self.asides


@contextmanager
def serving(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/path"
        server.shutdown()


@contextmanager
def receiver(*first, statuses=()):
    """Answers with these statuses in turn, and then with 204."""
    posts, answers = [], chain(first, statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(next(answers, 204))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with serving(Handler) as url:
        yield url, posts


def is_signed(headers, body, secret):
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    digest = hmac.new(base64.b64decode(secret.removeprefix("whsec_")), signed, hashlib.sha256)
    recent = abs(int(headers["webhook-timestamp"]) - time.time()) < 300
    return (
        recent
        and headers["webhook-signature"] == f"v1,{base64.b64encode(digest.digest()).decode()}"
    )
