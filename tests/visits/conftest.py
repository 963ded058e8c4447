import pytest

from tests.support.api import Gallery
from tests.support.photos import faces


@pytest.fixture(scope="session")
def club(sqlite_server):
    """Ada is person 0, and Grace person 1. Tests must not change it."""
    gallery = Gallery.create(sqlite_server.client)
    gallery.add("Ada", *faces(0))
    gallery.add("Grace", *faces(1))
    return gallery
