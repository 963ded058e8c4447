"""Keys for a running server, and CompreFace's routes as a client calls them."""

import base64
import uuid
from contextlib import contextmanager

from facespace.service import galleries, keys
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from tests.support.api import ok

RECOGNIZE = "/recognition/recognize"
FACES = "/recognition/faces"
SUBJECTS = "/recognition/subjects"
DETECT = "/detection/detect"
VERIFY = "/verification/verify"
NOBODY = {"subject": "unknown", "similarity": 0}


@contextmanager
def _service_of(server):
    """In this process, which is much quicker than a command for each key."""
    url = server.environment.get("FACESPACE_DATABASE_URL")
    with Service(Settings(data_dir=server.data_dir, database_url=url)) as service:
        yield service


def fault(response):
    """Status and code of a well-formed CompreFace error."""
    assert response.headers["content-type"] == "application/json", response.text
    body = response.json()
    assert body.keys() == {"message", "code"}, body
    assert body["message"]
    assert type(body["code"]) is int
    return response.status_code, body["code"]


def in_base64(photo):
    return base64.b64encode(photo).decode()


class Client:
    def __init__(self, server, key):
        self.server, self.key = server, key

    @classmethod
    def with_new_key(cls, server, scope, gallery=None):
        with _service_of(server) as service:
            tied = galleries.find(service, gallery.name) if gallery else None
            return cls(server, keys.create(service, scope, tied).key)

    def revoked(self):
        with _service_of(self.server) as service:
            keys.revoke(service, self.key)
        return self

    def request(self, method, path, headers=None, **options):
        request = self.server.client.build_request(
            method, f"/api/v1{path}", headers=headers, **options
        )
        del request.headers["authorization"]
        if self.key:
            request.headers["x-api-key"] = self.key
        return self.server.client.send(request)

    def get(self, path, **params):
        return ok(self.request("GET", path, params=params))

    def send(self, path, photo, **params):
        return self.request("POST", path, files={"file": ("a.jpg", photo)}, params=params)

    def add(self, subject, *photos):
        return [ok(self.send(FACES, each, subject=subject), 201)["image_id"] for each in photos]

    def results(self, path, photo, **params):
        return ok(self.send(path, photo, **params))["result"]

    def candidates(self, photo, **params):
        (only,) = self.results(RECOGNIZE, photo, **params)
        return only["subjects"]

    def verify(self, source, target, **params):
        files = {"source_image": source, "target_image": target}
        return self.request("POST", VERIFY, files=files, params=params)

    def embedding(self, photo):
        return self.results(DETECT, photo, face_plugins="calculator")[0]["embedding"]

    def names(self):
        return self.get(SUBJECTS)["subjects"]


def new_id():
    return str(uuid.uuid4())
