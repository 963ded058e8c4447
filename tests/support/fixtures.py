"""Servers and databases. A test that takes `server` or `new_server` runs on both databases."""

from contextlib import ExitStack

import pytest

from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from tests.support import postgres
from tests.support.assets import networks_dir
from tests.support.needs import need
from tests.support.server import Server


def need_postgres():
    need(postgres.programs(), "needs PostgreSQL's initdb and pg_ctl")


@pytest.fixture(scope="session")
def postgres_cluster():
    need_postgres()
    with postgres.Postgres() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def sqlite_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("sqlite") / "data") as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory, postgres_cluster):
    folder = tmp_path_factory.mktemp("postgres") / "data"
    with Server(folder, database_url=postgres_cluster.new_database()) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def backend(request):
    return request.param


@pytest.fixture
def server(request, backend):
    """Shared between tests, each of which makes its own galleries."""
    return request.getfixturevalue(f"{backend}_server")


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def database_url(request, backend):
    """An empty database. None stands for SQLite in the data folder."""
    if backend == "postgres":
        return request.getfixturevalue("postgres_cluster").new_database()
    return None


@pytest.fixture
def new_server(tmp_path, database_url):
    """Makes servers, not yet started, that share one new database."""
    with ExitStack() as stack:

        def make(**options):
            made = Server(tmp_path / "data", database_url=database_url, **options)
            stack.callback(lambda: made.process and made.stop())
            return made

        yield make


@pytest.fixture
def service(tmp_path, database_url):
    """The service in this process, for tests that must step in between two of its steps."""
    settings = Settings(
        data_dir=tmp_path / "data", database_url=database_url, networks_dir=networks_dir()
    )
    with Service(settings) as opened:
        yield opened
