"""A client of the stream of visits."""

import json
from contextlib import contextmanager
from urllib.parse import urlencode

from websockets.sync.client import connect

from tests.support.photos import encoded
from tests.support.server import ADMIN_KEY, path_of


@contextmanager
def opened_stream(url, name, key=ADMIN_KEY, origin=None, **query):
    address = f"ws{url[4:]}{path_of(name, 'visits', 'stream')}?{urlencode(query)}"
    with connect(address, origin=origin, proxy=None) as stream:
        if key:
            stream.send(json.dumps({"key": key}))
        yield stream


def answer_to(stream, image):
    stream.send(image if isinstance(image, bytes) else encoded(image, "JPEG"))
    return json.loads(stream.recv(60))
