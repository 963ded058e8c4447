"""The WebSocket stream: its answers, and that keys and limits hold for it as for requests."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from facespace.api.sockets import MAX_KEYLESS
from facespace.api.workload import MAX_STREAMS
from facespace.service.visits.captures import Moment
from facespace.vision import Frame
from tests.support.api import Gallery, ok, refusal
from tests.support.assets import ROOT
from tests.support.films import LEFT, RIGHT, empty, frame, standing
from tests.support.keeping import Rehearsal, beside, door_of
from tests.support.needs import need
from tests.support.photos import encoded
from tests.support.server import ADMIN_KEY, Server, eventually
from tests.support.streams import answer_to, opened_stream
from tests.support.tiers import full

OTHER_ORIGIN = "https://app.example.org"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("stream") / "data", cors_origins=OTHER_ORIGIN) as server:
        yield server


@pytest.fixture(scope="module")
def door(local):
    return door_of(local.client)


def names(stream, frames):
    """Who is in view at the end, and the visits that were told of on the way."""
    answers = [answer_to(stream, each) for each in frames]
    told = [visit["subject"] for answer in answers for visit in answer["visits"]]
    return [face["subject"] for face in answers[-1]["faces"]], told


def refused(stream):
    """The status and code of the one problem that comes before the close code 1008."""
    problem = json.loads(stream.recv(60))
    with pytest.raises(ConnectionClosed) as closed:
        stream.recv(60)
    assert closed.value.rcvd.code == 1008
    assert problem["detail"]
    return problem["status"], problem["code"]


def test_each_frame_is_answered_and_each_visit_is_told_and_logged_once(server):
    door = door_of(server.client, keep_visits_days=1)
    with opened_stream(server.url, door.name, source="desk") as stream:
        assert answer_to(stream, frame()) == {"faces": [], "visits": []}
        first = answer_to(stream, frame((0, 4, LEFT)))
        (face,), (visit,) = first["faces"], first["visits"]
        assert face.items() >= {"subject": "Ada", "display_name": None, "reason": None}.items()
        assert (face["box"], visit["source"], visit["first_frame"]) == (visit["box"], "desk", 1)
        both = [frame((0, 4, LEFT + step), (7, 4, RIGHT + step)) for step in range(3)]
        in_view, told = names(stream, both)
        assert (set(in_view), "Ada" in told) == ({"Ada", None}, False)
    eventually(lambda: door.get("visits")["total"] == 2)
    stranger, ada = door.get("visits")["items"]
    assert (stranger["reason"], ada["id"]) == ("below_threshold", visit["id"])
    eventually(lambda: door.get("visits")["items"][1]["ended_at"] > visit["ended_at"])


def test_a_portrait_holds_no_name_and_a_bad_frame_ends_nothing(local, door):
    portrait = (0, 0, LEFT)
    with opened_stream(local.url, door.name) as stream:
        assert names(stream, [frame(portrait)] * 3) == ([], [])
        assert answer_to(stream, b"no image")["code"] == "unsupported_image"
        assert names(stream, [frame(portrait, (0, 4, RIGHT))]) == (["Ada"], ["Ada"])


@pytest.mark.parametrize("before", [4, 5, 6])
def test_someone_who_takes_a_members_place_never_has_their_name(local, door, before):
    with opened_stream(local.url, door.name) as stream:
        assert names(stream, empty(1) + standing(0, before))[0] == ["Ada"]
        assert names(stream, standing(7, 1))[0] == [None]


def test_frames_that_are_sent_ahead_are_answered_in_order(local, door):
    frames = [*empty(1), *standing(0, 1), *empty(1), *standing(1, 1)] * 5
    with opened_stream(local.url, door.name) as stream:
        for each in frames:
            stream.send(encoded(each))
        shown = [[face["subject"] for face in json.loads(stream.recv(60))["faces"]] for _ in frames]
    assert shown == [[], ["Ada"], [], ["Grace"]] * 5


def test_a_visit_that_falls_due_between_frames_is_logged_and_comes_with_the_next(local):
    door = door_of(local.client, keep_visits_days=1)
    with opened_stream(local.url, door.name) as stream:
        assert names(stream, empty(1) + standing(7, 1)) == ([None], [])
        eventually(lambda: door.get("visits")["total"])
        assert names(stream, empty(1)) == ([], [None])


def test_keep_and_the_keys_scope_say_what_is_logged_and_shown(local):
    door = door_of(local.client, keep_visits_days=1)
    for options in {"keep": "false"}, {"key": local.new_key("identify", door.name)}:
        assert door.get("visits")["total"] == 0
        with opened_stream(local.url, door.name, **options) as stream:
            answer_to(stream, frame())
            assert answer_to(stream, frame((0, 4, LEFT)))["visits"][0]["id"] is None
    assert door.get("visits")["total"] == 1


def test_a_stream_follows_a_rename_and_an_erasure_and_ends_with_its_gallery(local):
    door = door_of(local.client)
    with opened_stream(local.url, door.name) as stream:
        assert names(stream, standing(0, 4)) == (["Ada"], ["Ada"])
        ok(door.request("PATCH", json={"name": f"new {door.name}"}))
        door.name = f"new {door.name}"
        assert names(stream, standing(0, 2)) == (["Ada"], [])
        door.delete("subjects", "Ada")
        assert names(stream, standing(0, 1))[0] == [None]
        door.delete()
        assert refused(stream) == (404, "not_found")


def test_someone_who_was_erased_in_view_leaves_no_face_when_the_client_reconnects(local):
    door = door_of(local.client, keep_visits_days=1, keep_unknown_days=1)
    with opened_stream(local.url, door.name) as stream:
        assert names(stream, standing(0, 4) + standing(7, 1)) == ([None], ["Ada"])
        door.delete("subjects", "Ada")
    eventually(lambda: door.get("visits")["total"] == 1)  # the stranger's, so it has closed
    with opened_stream(local.url, door.name) as stream:
        assert names(stream, standing(0, 4)) == ([None], [])
    eventually(lambda: door.get("visits")["total"] == 2)
    assert door.get("unknown")["total"] == 0


def test_a_revoked_key_ends_even_an_idle_stream(local, door):
    key = local.new_key("identify")
    with opened_stream(local.url, door.name, key) as stream:
        assert names(stream, empty(1)) == ([], [])
        assert local.run("keys", "revoke", key).returncode == 0
        assert refused(stream) == (401, "unauthorized")


@pytest.mark.parametrize(
    "greeting",
    [full(None), "key", "[]", '{"key": 1}', '{"key": "wrong"}', b"frame", bytes(2**20)],
    ids=lambda greeting: str(greeting)[:20],
)
def test_nothing_is_revealed_without_a_key(local, greeting):
    with opened_stream(local.url, "no such gallery", key=None, unknown="parameter") as stream:
        if greeting:
            stream.send(greeting)
        assert refused(stream) == (401, "unauthorized")


def test_a_good_key_in_too_long_a_message_is_refused(local, door):
    with opened_stream(local.url, door.name, ADMIN_KEY + " " * 4096) as stream:
        assert refused(stream) == (401, "unauthorized")


def test_other_refusals_are_those_of_a_request(local, door):
    tied = local.new_key("identify", Gallery.create(local.client).name)
    invalid = (422, "invalid_request")
    for name, options, expected in [
        (door.name, {"key": tied}, (403, "forbidden")),
        ("nowhere", {}, (404, "not_found")),
        (Gallery.of_patterns(local.client).name, {}, invalid),
        (door.name, {"rotate": 45}, invalid),
        (door.name, {"keep": "perhaps"}, invalid),
        (door.name, {"kep": "false"}, invalid),
        (door.name, {"source": "a\nb"}, invalid),
        (door.name, {"origin": "https://elsewhere.example.org"}, (403, "forbidden")),
    ]:
        with opened_stream(local.url, name, **options) as stream:
            assert refused(stream) == expected, options
    for origin in local.url, OTHER_ORIGIN:
        with opened_stream(local.url, door.name, origin=origin) as stream:
            assert names(stream, empty(1)) == ([], [])
    for message, expected in ("text", invalid), (bytes(51 * 2**20), (413, "too_large")):
        with opened_stream(local.url, door.name) as stream:
            stream.send(message)
            assert refused(stream) == expected
    assert door.name not in local.log


@pytest.mark.full
def test_sockets_without_a_key_make_room_for_one_with(local, door):
    with ExitStack() as stack:
        oldest, *_ = [
            stack.enter_context(opened_stream(local.url, door.name, None))
            for _ in range(MAX_KEYLESS)
        ]
        with opened_stream(local.url, door.name) as stream:
            assert names(stream, empty(1)) == ([], [])
        assert refused(oldest)[1] in ("overloaded", "unauthorized")  # whichever came first


@pytest.mark.full
def test_one_key_cant_take_every_stream(local, door):
    key = local.new_key("identify")
    with ExitStack() as stack:
        for _ in range(MAX_STREAMS):
            answer_to(stack.enter_context(opened_stream(local.url, door.name, key)), b"no image")
        with opened_stream(local.url, door.name, key) as stream:
            assert refused(stream) == (503, "overloaded")
        with opened_stream(local.url, door.name) as stream:
            assert names(stream, empty(1)) == ([], [])


def test_no_other_path_becomes_a_socket(local):
    headers = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert local.client.get("/console/logo.svg", headers=headers).status_code == 200
    assert refusal(local.client.get("/v1/nothing", headers=headers)) == (404, "not_found")


@pytest.mark.full
def test_a_server_that_stops_logs_the_visits_under_way(tmp_path):
    with Server(tmp_path / "data") as server:
        door = door_of(server.client, keep_visits_days=1)
        with opened_stream(server.url, door.name) as stream:
            assert names(stream, empty(1) + standing(7, 1)) == ([None], [])
            assert server.stop() == 0
    with server:
        assert door.through(server.client).get("visits")["total"] == 1


@pytest.mark.full
def test_the_shipped_nginx_passes_the_stream_of_the_console(local, door, tmp_path):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    need(nginx, "needs nginx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shipped = re.sub(r"resolver .*", "", (ROOT / "docker/nginx.conf").read_text())
    shipped = shipped.replace("facespace:8000 resolve", local.url.removeprefix("http://"))
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\nhttp {\naccess_log off;\n"
        + "".join(f"{kind}_temp_path {kind};\n" for kind in kinds)
        + shipped.replace("listen 8000", f"listen {address}")
        + "}\n"
    )
    url = f"http://{address}"
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            eventually(lambda: (tmp_path / "nginx.pid").exists() or proxy.poll() is not None)
            assert httpx.get(f"{url}/readyz", trust_env=False).status_code == 200
            with opened_stream(url, door.name, origin=url) as stream:
                assert names(stream, standing(0, 4)) == (["Ada"], ["Ada"])
        finally:
            proxy.terminate()


def test_a_member_who_stays_in_view_needs_a_search_of_only_some_frames(local, door):
    with beside(local) as service:
        scene = Rehearsal(service, door.name).watcher.scene
        for number, image in enumerate(empty(1) + standing(0, 30)):
            scene.see(Frame(image), Moment(number, number / 5), live=True)
            assert scene.has_people == bool(number)
    assert 10 <= scene.searches <= 14
