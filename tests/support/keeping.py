"""For tests of what a gallery keeps of visits."""

import time
from contextlib import contextmanager
from dataclasses import replace

from facespace.service import galleries
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from facespace.service.visits.deciding import decide_all
from facespace.service.visits.reporting import report
from facespace.service.visits.samples import Moment
from facespace.service.visits.scene import Scene
from facespace.store import galleries as stored_galleries
from facespace.vision import Frame
from tests.support.api import Gallery, ok
from tests.support.assets import networks_dir
from tests.support.films import post_frames, standing
from tests.support.photos import faces

DAY = 86_400


def door_of(client, **settings):
    """Ada is person 0, and Grace person 1."""
    door = Gallery.create(client, **settings)
    door.add("Ada", *faces(0))
    door.add("Grace", *faces(1))
    return door


def visit(door, person, shot=4, **form):
    (only,) = ok(post_frames(door, standing(person, 1, shot=shot), **form))["visits"]
    return only


@contextmanager
def beside(server):
    """This process, as another one on the server's database."""
    url = server.environment.get("FACESPACE_DATABASE_URL")
    settings = Settings(data_dir=server.data_dir, database_url=url, networks_dir=networks_dir())
    with Service(settings) as service:
        yield service


def decided(service, name, person, shot=4):
    """Decides on a visit now. Returns the call that reports it, as of so many seconds ago."""
    gallery = open_gallery(service, galleries.find(service, name))
    scene = Scene(gallery)
    scene.see(Frame(standing(person, 1, shot=shot)[0]), Moment(0, 0))
    (decision,) = decide_all(gallery, scene)

    def reported(ago=0, source=None):
        return report(gallery, decision, source, lambda _: time.time() - ago, gallery.row)

    return reported


def let_expire(server, name, **days):
    """As if time had passed: it shortens a setting, but leaves the erasing to the server."""
    with beside(server) as service, service.write() as connection:
        gallery = galleries.find(service, name)
        stored_galleries.save(connection, gallery, replace(gallery, **days))
