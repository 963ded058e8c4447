"""What one client does must not keep the server from another."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from facespace.api.connections import MAX_HEAD_BYTES
from facespace.api.fairness import Quota, Turns
from facespace.api.workload import MAX_ARCHIVE_UPLOADS, MIN_QUEUE_LENGTH, Slot, Threads
from facespace.errors import Overloaded
from facespace.service import keys
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from tests.production.test_limits import FILE_START, MB, begin, problem_on
from tests.support.api import Gallery, ok, refusal
from tests.support.photos import pattern
from tests.support.server import Server, altered, eventually

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("fair") / "data", arguments=["--workers", "1"]) as running:
        yield running


@pytest.fixture(scope="module")
def other_keys(server):
    with Service(Settings(data_dir=server.data_dir, database_url=None)) as service:
        return [keys.create(service, "write").key for _ in range(8)]


@pytest.fixture
def gallery(server):
    eventually(lambda: queued(server) == 0)
    return Gallery.of_patterns(server.client, 1)


def queued(server):
    lines = server.client.get("/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if 'queue="requests"' in line)


def connect(server):
    address = server.client.base_url
    return socket.create_connection((address.host, address.port), timeout=60)


def is_closed(connection):
    with suppress(ConnectionError):
        while connection.recv(4096):
            pass
    return True


@pytest.mark.parametrize("length", [1000, 40 * MB])
def test_slow_uploads_fill_only_their_own_keys_queue(server, gallery, other_keys, length):
    key = other_keys[0]
    with ExitStack() as waiting, server.client_with(key) as greedy:
        for _ in range(MIN_QUEUE_LENGTH):
            waiting.enter_context(begin(gallery, "enroll", f"Content-Length: {length}", key))
        eventually(lambda: queued(server) == MIN_QUEUE_LENGTH)
        busy = greedy.post(f"/v1/galleries/{gallery.name}/identify", files={"image": pattern(0)})
        assert refusal(busy) == (503, "overloaded")
        assert int(busy.headers["retry-after"]) > 0
        assert gallery.who(pattern(0, 5).ljust(10 * MB, b"\0")) == "p0"
        assert ok(server.client.get("/readyz"))["networks"]


def test_a_key_that_fills_its_memory_for_bodies_leaves_room(server, gallery, other_keys):
    with ExitStack() as waiting:

        def is_refused():
            upload = begin(gallery, "enroll", f"Content-Length: {41 * MB}", other_keys[0])
            waiting.enter_context(upload).sendall(FILE_START + bytes(40 * MB))
            upload.settimeout(0.1)
            with suppress(TimeoutError):
                return b" 503 " in upload.recv(100)

        assert any(is_refused() for _ in range(16))
        assert gallery.who(pattern(0, 5).ljust(10 * MB, b"\0")) == "p0"


def test_a_body_that_the_memory_budget_can_never_hold_is_refused_at_once(tmp_path):
    with Server(tmp_path / "data", memory_mb=512) as small:
        gallery = Gallery.of_patterns(small.client, 1)
        problem = problem_on(begin(gallery, "enroll", f"Content-Length: {172 * MB}"))
        assert (problem["status"], problem["code"]) == (413, "too_large")
        assert "memory" in problem["detail"]
        assert gallery.who(pattern(0, 5).ljust(30 * MB, b"\0")) == "p0"


def test_slow_archives_leave_room_for_another_keys(gallery, other_keys):
    def upload(key):
        return begin(gallery, "import", "Content-Length: 1000\r\nExpect: 100-continue", key)

    with ExitStack() as waiting:
        for _ in range(MAX_ARCHIVE_UPLOADS):
            assert b" 100 " in waiting.enter_context(upload(other_keys[0])).recv(100)
        assert problem_on(upload(other_keys[0]))["code"] == "overloaded"
        assert b" 100 " in waiting.enter_context(upload(other_keys[1])).recv(100)


def test_a_server_that_is_full_for_every_key_is_alive_but_not_ready(server, gallery, other_keys):
    asking = "Content-Length: 1000\r\nExpect: 100-continue"
    with ExitStack() as waiting:
        for key in other_keys:
            while b" 100 " in waiting.enter_context(begin(gallery, "enroll", asking, key)).recv(99):
                pass
        assert refusal(gallery.send("identify", pattern(0))) == (503, "overloaded")
        assert refusal(server.client.get("/readyz")) == (503, "overloaded")
        assert ok(server.client.get("/healthz"))["status"] == "ok"
    eventually(lambda: queued(server) == 0)
    assert ok(server.client.get("/readyz"))["networks"]
    assert gallery.who(pattern(0, 5)) == "p0"


@pytest.mark.parametrize(
    ("function", "method", "route"),
    [
        ("recognition.auditing.audit", "GET", "audit"),
        ("subjects.images.thumbnail", "GET", "images/x/thumbnail"),
        ("erasure.delete_subject", "DELETE", "subjects/x"),
    ],
)
def test_work_that_never_ends_in_one_gallery_holds_up_no_other(tmp_path, function, method, route):
    module, _, name = f"facespace.service.{function}".rpartition(".")
    release = tmp_path / "release"
    stuck = altered(
        f"import importlib, time\nmodule = importlib.import_module({module!r})\n"
        f"original = module.{name}\n"
        "def stuck(service, gallery, *args):\n"
        "    if gallery.id != 1: return original(service, gallery, *args)\n"
        "    print('stuck', flush=True)\n"
        f"    while not os.path.exists({str(release)!r}): time.sleep(0.1)\n"
        "    return original(service, gallery, *args)\n"
        f"module.{name} = stuck"
    )
    with Server(tmp_path / "data", command=stuck) as server, ThreadPoolExecutor(50) as pool:
        busy, quiet = (Gallery.of_patterns(server.client, 1) for _ in range(2))
        path = f"/v1/galleries/{busy.name}/{route}"
        sent = [pool.submit(server.client.request, method, path) for _ in range(50)]
        try:
            eventually(lambda: "stuck" in server.log and all(each.running() for each in sent))
            assert quiet.who(pattern(0, 5)) == "p0"
            ok(quiet.enroll("Ada", pattern(1)), 201)
            ok(server.client.get(f"/v1/galleries/{quiet.name}/audit"))
            assert not any(each.done() for each in sent)
        finally:
            release.touch()
        assert {each.result().status_code for each in sent} <= {200, 404}


def test_silent_connections_make_way_and_are_closed(tmp_path):
    few_files = altered("import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))")
    with Server(tmp_path / "data", command=few_files) as server, ExitStack() as held:
        gallery = Gallery.of_patterns(server.client, 1)
        upload = held.enter_context(begin(gallery, "train", "Content-Length: 1"))
        silent = [held.enter_context(connect(server)) for _ in range(300)]
        silent[-1].sendall(b"GET /healthz HTTP/1.1\r\nHost: never finished")
        with server.client_with(None) as newcomer:
            assert ok(newcomer.get("/healthz"))["status"] == "ok"
        upload.sendall(b"?")
        assert problem_on(upload)["code"] == "invalid_request"
        assert all(map(is_closed, silent))


def test_endless_headers_are_refused(server):
    with connect(server) as connection:
        with suppress(ConnectionError):
            connection.sendall(b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 16 * MAX_HEAD_BYTES)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_each_client_leaves_room_for_the_next():
    quota = Quota(64)
    for client, amount in enumerate([64, 32, 16]):
        quota.take(client, amount)
        with pytest.raises(Overloaded):
            quota.take(client)
    quota.give_back(0, 64)
    assert quota.has_room(1, 24)


def test_clients_take_turns_and_a_cancelled_one_holds_nothing():
    async def scenario():
        turns, order = Turns(width=1, most=1), []

        async def work(client):
            async with turns.turn(client):
                order.append(client)
                await asyncio.sleep(0)

        tasks = [asyncio.create_task(work(client)) for client in "aaaaxbb"]
        await asyncio.sleep(0)
        tasks[4].cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await work("c")
        return "".join(order)

    assert asyncio.run(scenario()) == "aababac"


def test_a_requests_files_fill_the_threads_and_let_the_same_key_in_between():
    threads = Threads("test", width=2, most=2)
    both, identified = threading.Barrier(2, timeout=60), threading.Event()

    def examine(number):
        if number < 2:
            both.wait()
        assert number < 5 or identified.wait(10)
        return -number

    async def enroll_and_identify():
        enrolling = asyncio.create_task(Slot(threads, "key").map(examine, range(20)))
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        await Slot(threads, "key").run(identified.set)
        return await enrolling

    assert asyncio.run(enroll_and_identify()) == [-number for number in range(20)]


def test_the_first_files_refusal_is_given_even_if_a_later_one_is_refused_sooner():
    later_refused, examined = threading.Event(), []

    def examine(name):
        examined.append(name)
        if name == "first":
            later_refused.wait(60)
        later_refused.set()
        raise KeyError(name)

    slot = Slot(Threads("test", width=2, most=2), "key")
    with pytest.raises(KeyError, match="first"):
        asyncio.run(slot.map(examine, ["first", "second", "third"]))
    assert sorted(examined) == ["first", "second"]


def test_a_long_job_holds_up_no_other_gallery_and_ends_when_cancelled(server):
    def started(gallery, route, **body):
        job = ok(gallery.request("POST", route, json=body, params={"wait": 0}), 202)
        return f"/v1/jobs/{job['id']}"

    busy, quiet = (Gallery.of_patterns(server.client, 4) for _ in range(2))
    children = psutil.Process(server.process.pid).children
    slow = {"method": "random-subspace", "params": {"members": 1000, "subsample": 0.9}}
    long_jobs = []
    for route, body in [("train", slow), ("evaluate", {"repeats": 1000})]:
        known = set(children())
        long_jobs.append(started(busy, route, **body))
        (child,) = eventually(lambda known=known: set(children()) - known)
        child.suspend()  # so that it lasts as long as the test needs
    next_in_line = started(busy, "train")
    assert quiet.train("ifface")["active"]
    ok(quiet.request("POST", "evaluate", json={"repeats": 1}))
    assert ok(server.client.get(next_in_line))["status"] == "queued"
    for job in long_jobs:
        ok(server.client.delete(job), 204)
    eventually(lambda: not children())
    assert ok(server.client.get(next_in_line, params={"wait": 60}))["status"] == "succeeded"


def test_two_galleries_small_jobs_fit_side_by_side_in_512_mb(tmp_path):
    with Server(tmp_path / "data", memory_mb=512) as server:
        busy, quiet = (Gallery.of_patterns(server.client, 4) for _ in range(2))
        ok(busy.request("POST", "evaluate", json={"repeats": 1000}, params={"wait": 0}), 202)
        (child,) = eventually(psutil.Process(server.process.pid).children)
        child.suspend()
        ok(quiet.request("POST", "evaluate", json={"repeats": 1}, params={"wait": 90}))
