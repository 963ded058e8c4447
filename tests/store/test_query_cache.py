import sqlite3
from contextlib import ExitStack, closing

import pytest

from facespace.service import galleries
from facespace.service.runtime.query_cache import QueryCache
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from facespace.store.schema import open_database


@pytest.fixture
def count_galleries(service):
    cache, reads = QueryCache(service), []

    def read():
        reads.append(galleries.page(service, None, 1, 0).total)
        return reads[-1]

    return lambda: (cache.get("count", read), len(reads))


def test_an_answer_lasts_until_anyone_writes(service, backend, count_galleries):
    count_galleries()
    assert count_galleries() == (0, 1 if backend == "sqlite" else 2)
    galleries.create(service, "through the same pool")
    assert count_galleries()[0] == 1
    with Service(service.settings) as other:
        galleries.create(other, "through other connections")
    assert count_galleries()[0] == 2


def test_an_answer_that_a_write_overtook_is_not_given_again(service):
    cache = QueryCache(service)
    cache.get("question", lambda: galleries.create(service, "meanwhile"))
    assert cache.peek("question") is None


def test_reads_leave_an_answer_in_place_and_no_write_does(tmp_path):
    def read():
        galleries.find(other, "door")

    def write():
        with other.write() as connection:
            connection.exec_driver_sql("UPDATE galleries SET created_at = created_at + 1")

    def by_hand():
        with closing(sqlite3.connect(tmp_path / "facespace.db")) as connection, connection:
            connection.execute("UPDATE galleries SET created_at = created_at + 1")

    def survives(*writes):
        cache.get("question", lambda: "answer")
        for each in writes:
            each()
        return cache.peek("question") == "answer"

    with Service(Settings(data_dir=tmp_path)) as service, Service(service.settings) as other:
        galleries.create(service, "door")
        cache = QueryCache(service)
        assert survives(read)
        assert survives(read, read)
        assert not survives(write)
        assert not survives(read, write, read)
        assert not survives(by_hand)


def test_a_database_with_as_many_writes_does_not_pass_for_this_one(tmp_path):
    with ExitStack() as stack:
        live, other = (stack.enter_context(closing(open_database(tmp_path / n))) for n in "ab")
        for database in live, other:
            with database.write() as connection:
                connection.exec_driver_sql("PRAGMA user_version = 1")
        before = live.data_version()
        source, target = (stack.enter_context(closing(sqlite3.connect(tmp_path / n))) for n in "ba")
        source.backup(target)
        assert live.data_version() != before
