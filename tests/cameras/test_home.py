"""`facespace watch --config` with real cameras, a real broker and real webhooks."""

import base64
import json
import signal
import socket
from contextlib import ExitStack
from itertools import repeat, takewhile

import pytest
from PIL import ImageFilter

from tests.support.api import Gallery
from tests.support.films import LEFT, RIGHT, clip, empty, frame, standing
from tests.support.keeping import door_of
from tests.support.mqtt import Mosquitto
from tests.support.rtsp import PASSWORD, RtspCamera, certificate
from tests.support.server import eventually
from tests.support.watchers import (
    SECRET_WORD,
    Watching,
    config,
    is_signed,
    lines_of,
    live,
    receiver,
)

SECRET = "whsec_" + "A" * 32


def filmed(folder, frames, name="door", **settings):
    (folder / f"{name}.mp4").write_bytes(clip(frames))
    return {"name": name, "source": f"{name}.mp4", **settings}


def rtsp(folder, name, frames):
    (folder / name).mkdir()
    return RtspCamera(folder / name, live(frames))


def events(posts):
    return [json.loads(body) for _, body in posts]


def states(gallery):
    return {each["name"]: each["state"] for each in gallery.get("cameras")["items"]}


def blurred(frames):
    return [each.filter(ImageFilter.GaussianBlur(6)) for each in frames]


@pytest.fixture(scope="module")
def club(sqlite_server):
    return door_of(sqlite_server.client)


@pytest.mark.full
def test_each_webhook_gets_one_event_for_each_arrival_that_it_wants(sqlite_server, club, tmp_path):
    outside = [frame((0, 4, LEFT + n % 4), (1, 4, RIGHT + n % 4)) for n in range(20)]
    frames = [*outside, *standing(7, 30, LEFT), *empty(10), *blurred(standing(8, 20, LEFT))]
    camera = filmed(tmp_path, frames, zone=[[0, 0], [0.5, 0], [0.5, 1], [0, 1]])
    with receiver() as (usual_url, usual), receiver() as (chosen_url, chosen):
        webhooks = [
            {"url": usual_url},
            {"url": chosen_url, "events": ["member", "unclear"], "picture": True, "secret": SECRET},
        ]
        done = sqlite_server.run("watch", *config(tmp_path, club, [camera], webhooks))
    assert done.returncode == 0, done.stderr
    ada, stranger, _ = lines_of(done.stdout)
    assert (ada["subject"], ada["source"]) == ("Ada", "door")
    assert events(usual) == [ada | {"event_type": "member"}, stranger | {"event_type": "unknown"}]
    assert [each["event_type"] for each in events(chosen)] == ["member", "unclear"]
    assert club.who(base64.b64decode(events(chosen)[0]["picture"])) == "Ada"
    assert all(is_signed(*post, SECRET) for post in chosen)


@pytest.mark.full
def test_a_stranger_who_is_unclear_at_first_is_an_event_once_clear(sqlite_server, club, tmp_path):
    sharp = standing(7, 170)
    radii = [*[6] * 120, *(0.2 * n for n in range(30, 0, -1)), *[0] * 20]
    frames = [f.filter(ImageFilter.GaussianBlur(r)) for f, r in zip(sharp, radii, strict=True)]
    with receiver() as (usual_url, usual), receiver() as (all_url, every):
        webhooks = [{"url": usual_url}, {"url": all_url, "events": ["unknown", "unclear"]}]
        done = sqlite_server.run(
            "watch", *config(tmp_path, club, [filmed(tmp_path, frames)], webhooks)
        )
    assert [each["reason"] for each in lines_of(done.stdout)] == ["poor_quality"]
    assert [each["event_type"] for each in events(usual)] == ["unknown"]
    assert [each["event_type"] for each in events(every)] == ["unclear"]


@pytest.mark.full
def test_a_home_goes_on_beside_cameras_that_hang_and_fail(server, tmp_path):
    home = door_of(server.client)
    with ExitStack() as stack:
        front = stack.enter_context(rtsp(tmp_path, "front", empty(10)))
        back = stack.enter_context(rtsp(tmp_path, "back", empty(10)))
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        broker = stack.enter_context(Mosquitto(tmp_path))
        heard = stack.enter_context(broker.subscribed())
        url, posts = stack.enter_context(receiver())
        cameras = [
            {"name": "silent", "source": f"rtsp://127.0.0.1:{silent.getsockname()[1]}/door"},
            {"name": "locked", "source": back.url.replace("word", "wrong")},
            {"name": "misshapen", "source": back.url, "aspect": "1:4"},
            {"name": "front", "source": f"rtsp://viewer:${{DOOR}}@127.0.0.1:{front.port}/door"},
            {"name": "back #1", "source": back.url},
        ]
        file = config(tmp_path, home, cameras, [{"url": url}], {"url": broker.url, "picture": True})
        watching = stack.enter_context(Watching(server, tmp_path, *file, DOOR=PASSWORD))
        heard.awaits("/front/status", "online")
        heard.awaits("/back %231/status", "online")
        front.show(live(standing(0, 10)))
        back.show(live(standing(7, 10)))
        eventually(lambda: heard.visits("front") and heard.visits("back %231"))
        (ada,), (stranger,) = heard.visits("front"), heard.visits("back %231")
        assert (ada["event_type"], ada["subject"]) == ("member", "Ada")
        assert (stranger["event_type"], stranger["source"]) == ("unknown", "back #1")
        assert [home.who(each) for each in heard.on("/front/picture")] == ["Ada"]

        def news_of(name):
            return [each["state"] for each in events(posts) if each.get("name") == name]

        front.stop()
        eventually(lambda: news_of("front") == ["down"] and states(home)["front"] == "down")
        heard.awaits("/front/status", "offline")
        listed = {each["name"]: each for each in home.get("cameras")["items"]}
        assert [name for name, each in listed.items() if each["state"] == "up"] == ["back #1"]
        assert "refused the user's name or password" in listed["locked"]["detail"]
        assert "`aspect`" in listed["misshapen"]["detail"]
        assert f"rtsp://127.0.0.1:{front.port}: " in listed["front"]["detail"]
        assert 60 < listed["front"]["face_size"] < 138

        front.start()
        eventually(lambda: news_of("front") == ["down", "up"] and states(home)["front"] == "up")
        assert (news_of("locked"), news_of("silent"), news_of("back #1")) == (
            ["down"],
            ["down"],
            [],
        )
        assert len(heard.visits("front")) == 1
        retained = broker.retained()
        assert all(t.startswith("homeassistant/") or t.endswith("/status") for t in retained)
        assert len(retained) == 5 * 5 + 1
        assert "Ada" not in str(retained)
        assert SECRET_WORD not in str([retained, listed, events(posts)])

        watching.process.send_signal(signal.SIGTERM)
        assert watching.process.wait(60) == 0
        assert set(states(home).values()) == {"down"}
        heard.awaits(f"/{home.name}/status", "offline")


@pytest.mark.full
def test_small_faces_that_only_pass_by_are_measured(sqlite_server, tmp_path):
    home = door_of(sqlite_server.client)
    frames = [each.resize((160, 80)) for each in empty(80) + standing(7, 10)]
    with rtsp(tmp_path, "drive", frames) as drive:
        file = config(tmp_path, home, [{"name": "drive", "source": drive.url}])
        with Watching(sqlite_server, tmp_path, *file):
            eventually(lambda: any(each["face_size"] for each in home.get("cameras")["items"]))
    assert 20 < home.get("cameras")["items"][0]["face_size"] < 44


@pytest.mark.full
def test_a_watcher_that_is_killed_shows_as_down(sqlite_server, tmp_path):
    home = Gallery.create(sqlite_server.client)
    with rtsp(tmp_path, "front", empty(10)) as front, Mosquitto(tmp_path) as broker:
        file = config(
            tmp_path, home, [{"name": "a/b", "source": front.url}], (), {"url": broker.url}
        )
        with broker.subscribed() as heard:
            with Watching(sqlite_server, tmp_path, *file):
                heard.awaits(f"/{home.name}/status", "online")
                eventually(lambda: states(home) == {"a/b": "up"})
            heard.awaits(f"/{home.name}/status", "offline")
    eventually(lambda: states(home) == {"a/b": "down"})
    assert home.get("cameras")["items"][0]["detail"] == "Its watcher is not running."
    forgetting = [home.request("DELETE", "cameras", params={"name": "a/b"}) for _ in range(2)]
    assert ([each.status_code for each in forgetting], states(home)) == ([204, 404], {})


@pytest.mark.full
def test_what_waits_for_a_receiver_loses_whoever_is_erased_meanwhile(sqlite_server, tmp_path):
    home, is_away = door_of(sqlite_server.client), [True]
    with ExitStack() as stack:
        front = stack.enter_context(rtsp(tmp_path, "front", empty(10)))
        broker = stack.enter_context(Mosquitto(tmp_path))
        url, posts = stack.enter_context(
            receiver(statuses=takewhile(lambda _: is_away, repeat(503)))
        )
        outlets = [{"url": url, "picture": True}], {"url": broker.url, "picture": True}
        file = config(tmp_path, home, [{"name": "front", "source": front.url}], *outlets)
        watching = stack.enter_context(Watching(sqlite_server, tmp_path, *file))
        eventually(
            lambda: "online" in broker.retained().get(f"facespace/{home.name}/front/status", "")
        )
        # Ada's messages reach the client library, which would send them again by itself.
        broker.freeze()
        front.show(live(standing(0, 10)))
        watching.await_subjects("Ada")
        front.show(live(standing(7, 10)))
        watching.await_subjects("Ada", None)
        eventually(lambda: "broker gets nothing" in watching.asides)
        home.delete("subjects", "Ada")
        eventually(lambda: "Webhook 1 did not get" in watching.asides)
        watching.process.send_signal(signal.SIGSTOP)
        broker.stop()
        heard = stack.enter_context(broker.start().subscribed())
        watching.process.send_signal(signal.SIGCONT)
        before = len(posts)
        is_away.clear()
        eventually(lambda: heard.visits("front"))
        front.show(live(standing(1, 10)))
        eventually(lambda: len(heard.visits("front")) == 2 and b"Grace" in posts[-1][1])
        assert [each["subject"] for each in heard.visits("front")] == [None, "Grace"]
        assert [home.who(each) for each in heard.on("/picture")] == ["Grace"]
        sent = {(each["subject"], "picture" in each) for each in events(posts[before:])}
        assert sent == {(None, False), ("Grace", True)}
        assert len(broker.retained()) == 4 + 2, "a broker that has restarted is told again"
        assert "Ada" not in watching.asides


@pytest.mark.full
def test_a_waiting_event_goes_with_an_unknown_visitor_who_is_erased(sqlite_server, tmp_path):
    home = door_of(sqlite_server.client, keep_visits_days=1, keep_unknown_days=1)
    camera, is_away = filmed(tmp_path, standing(7, 30) + standing(0, 10)), [True]
    with receiver(statuses=takewhile(lambda _: is_away, repeat(503))) as (url, posts):
        file = config(tmp_path, home, [camera], [{"url": url}])
        with Watching(sqlite_server, tmp_path, *file) as watching:
            watching.await_subjects(None, "Ada")
            home.delete("unknown", home.get("unknown")["items"][0]["id"])
            eventually(lambda: "did not get" in watching.asides)
            before = len(posts)
            is_away.clear()
            assert watching.process.wait(60) == 0
    assert {each["subject"] for each in events(posts[before:])} <= {"Ada"}
    assert events(posts)[-1]["subject"] == "Ada"


@pytest.mark.full
def test_a_broker_is_reached_over_tls_and_its_refusals_are_told(sqlite_server, club, tmp_path):
    own = certificate(tmp_path, "127.0.0.1")
    with Mosquitto(tmp_path, own, denied="homeassistant/#") as broker, broker.subscribed() as heard:
        cameras, mqtt = [filmed(tmp_path, standing(0, 10))], {"url": broker.url}
        untrusted = sqlite_server.run(
            "watch", *config(tmp_path, club, cameras, (), mqtt), "--check"
        )
        assert (untrusted.returncode, "can't be trusted" in untrusted.stdout) == (1, True)
        mqtt["certificate"] = own.name
        done = sqlite_server.run("watch", *config(tmp_path, club, cameras, (), mqtt))
        eventually(lambda: heard.visits("door"))
        assert heard.on("/picture") == []
    assert done.returncode == 0
    assert "refused the topic homeassistant/event/" in done.stderr


@pytest.mark.full
def test_a_file_that_fails_and_a_refused_picture_cost_no_visit(sqlite_server, club, tmp_path):
    frames = standing(0, 10)
    cameras = [filmed(tmp_path, frames, "misshapen", aspect="1:4"), filmed(tmp_path, frames)]
    with (
        Mosquitto(tmp_path, denied="facespace/+/+/picture") as broker,
        broker.subscribed() as heard,
    ):
        mqtt = {"url": broker.url, "picture": True}
        done = sqlite_server.run("watch", *config(tmp_path, club, cameras, (), mqtt))
        assert (done.returncode, "misshapen: " in done.stderr) == (0, True), done.stderr
        heard.awaits(f"/{club.name}/status", "offline")
    assert [each["subject"] for each in heard.visits("door")] == ["Ada"]
    assert f"refused the topic facespace/{club.name}/door/picture" in done.stderr


@pytest.mark.full
def test_a_check_says_what_it_found_and_sends_nothing(sqlite_server, club, tmp_path):
    with (
        rtsp(tmp_path, "front", standing(0, 10)) as front,
        Mosquitto(tmp_path) as broker,
        broker.subscribed() as heard,
        receiver() as (url, posts),
        socket.socket() as closed,
    ):
        cameras = [{"name": "front", "source": front.url}]
        file = config(tmp_path, club, cameras, [{"url": url}], {"url": broker.url})
        fine = sqlite_server.run("watch", *file, "--check")
        closed.bind(("127.0.0.1", 0))
        nowhere = f"127.0.0.1:{closed.getsockname()[1]}/{SECRET_WORD}"
        cameras += [
            {"name": "locked", "source": front.url.replace("word", "wrong")},
            {"name": "away", "source": f"rtsp://{nowhere}"},
        ]
        outlets = [{"url": f"http://{nowhere}"}], {"url": broker.url.replace("word", "wrong")}
        failed = sqlite_server.run("watch", *config(tmp_path, club, cameras, *outlets), "--check")
        assert (heard, posts, states(club)) == ([], [], {})
    assert (fine.returncode, fine.stdout.count("ok  "), "480×240" in fine.stdout) == (0, 4, True)
    assert failed.returncode == 1
    assert [line.removeprefix("FAILED  ") for line in failed.stdout.splitlines()[2:]] == [
        f"Camera locked: rtsp://127.0.0.1:{front.port} refused the user's name or password.",
        "Camera away: Connection refused.",
        "Webhook 1: Connection refused.",
        "The MQTT broker: it refused the connection (Not authorized).",
    ]
    assert SECRET_WORD not in failed.stdout + failed.stderr


@pytest.mark.full
def test_the_file_takes_the_place_of_the_other_options(sqlite_server, club, tmp_path):
    file = config(tmp_path, club, [{"name": "front", "source": "0"}])
    done = sqlite_server.run("watch", *file, "--rotate", "90")
    assert (done.returncode, "Only --check" in done.stderr) == (1, True)
