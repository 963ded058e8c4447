"""For tests of what a gallery keeps of visits."""

import time
from contextlib import contextmanager
from dataclasses import replace

from facespace.service import galleries
from facespace.service.features.opening import open_gallery
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from facespace.service.visits import keeping
from facespace.service.visits.captures import Moment
from facespace.service.visits.crowd import Crowd
from facespace.service.visits.reporter import Reporter
from facespace.service.visits.scene import Scene, Viewing
from facespace.service.visits.stays import Origin
from facespace.service.visits.watching import Watcher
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
    crowd = Crowd(watched=False)
    Scene(gallery, Viewing(), crowd).see(Frame(standing(person, 1, shot=shot)[0]), Moment(0, 0))
    (stay,) = Reporter(crowd, Origin(None, float, keep=False), gallery.row, print).finish(
        gallery, 0
    )

    def reported(ago=0, source=None):
        then = time.time() - ago
        again = replace(stay, origin=Origin(source, lambda _: then), stored_until=None)
        keeping.keep(gallery, again)
        return again.visit()

    return reported


class Rehearsal:
    """A watcher in this process. Its clock runs only with its frames, so hours pass quickly."""

    def __init__(self, service, name, **options):
        self.seconds, self.told, self.visits, self._frames = 0.0, [], [], 0
        began = time.time() - DAY / 2
        origin = Origin("door", lambda seconds: began + seconds)
        gallery = galleries.find(service, name)
        self.watcher = Watcher(service, gallery, origin, Viewing(), self.told.append, **options)

    def show(self, frames, every=0.2):
        """Returns the names, or else the reasons, of the visits that these frames brought."""
        before = len(self.visits)
        for image in frames:
            self.watcher.scene.see(Frame(image), Moment(self._frames, self.seconds))
            self.visits += self.watcher.visits(self.seconds)
            self.seconds, self._frames = self.seconds + every, self._frames + 1
        return [each.subject or each.reason for each in self.visits[before:]]

    def finish(self):
        last = self.watcher.finish(self.seconds)
        self.visits += last
        return [each.subject or each.reason for each in last]


def let_expire(server, name, **days):
    """As if time had passed: it shortens a setting, but leaves the erasing to the server."""
    with beside(server) as service, service.write() as connection:
        gallery = galleries.find(service, name)
        stored_galleries.save(connection, gallery, replace(gallery, **days))
