import pytest

from facespace.service import galleries
from facespace.service.runtime.query_cache import QueryCache
from facespace.service.runtime.service import Service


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
