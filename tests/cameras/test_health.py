"""What a server makes of the rows that watchers write."""

import time

from facespace.service import galleries
from facespace.service.cameras import health
from facespace.store.cameras import CameraRow
from tests.support.api import Gallery
from tests.support.keeping import beside


def write(server, gallery, name, state="up", age=0, face_size=None, detail=None):
    with beside(server) as service:
        row, at = galleries.find(service, gallery.name), time.time() - age
        health.renew(service, row, [CameraRow(row.id, name, state, 1e9, at, at, face_size, detail)])


def test_a_camera_is_up_only_while_its_watcher_says_so(server):
    home, other = Gallery.create(server.client), Gallery.create(server.client)
    write(server, home, "front", face_size=30, detail="Connecting.")
    write(server, home, 'back "1"', age=30, face_size=90)
    write(server, home, "front")  # after a restart
    front, back = home.get("cameras")["items"]
    assert (front["state"], front["face_size"], front["detail"]) == ("up", 30, None)
    assert list(front) == ["name", "state", "since", "last_frame_at", "face_size", "detail"]
    assert (back["state"], back["since"]) == ("down", back["last_frame_at"])
    assert other.get("cameras") == {"items": [], "total": 0}

    metrics = server.client.get("/metrics").text
    for name, value in ("front", 1), (r"back \"1\"", 0):
        assert f'facespace_camera_up{{camera="{name}",gallery="{home.name}"}} {value}.0' in metrics
    home.delete()
    assert home.name not in server.client.get("/metrics").text
