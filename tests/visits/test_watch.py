"""`facespace watch` on a file and on a real RTSP stream, with its webhook."""

import base64
import json
import signal
import socket
import stat
import time
from datetime import datetime
from itertools import repeat, takewhile

import pytest

from facespace.errors import InvalidRequest
from facespace.service.cameras.events import VisitEvent
from facespace.service.cameras.supervisor import Supervisor
from facespace.service.cameras.watches import Watched, WatchPlan
from facespace.service.cameras.webhooks import VisitWebhook
from facespace.service.visits.records import Visit
from facespace.service.visits.scene import Viewing
from facespace.vision.video.clips import Clip
from tests.support.api import Gallery, ok
from tests.support.films import LEFT, RIGHT, clip, empty, frame, post_clip, standing
from tests.support.keeping import beside, door_of, visit
from tests.support.photos import faces
from tests.support.rtsp import PASSWORD, RtspCamera
from tests.support.server import eventually
from tests.support.watchers import SECRET_WORD, Watching, is_signed, lines_of, live, receiver


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Ada, a stranger, Ada again, and Grace."""
    frames = [*standing(0, 10), *standing(7, 10), *empty(30), *standing(0, 10, LEFT, 5)]
    file = tmp_path_factory.mktemp("clips") / "front door: 1.mp4"
    file.write_bytes(clip([*frames, *standing(1, 10)]))
    return file


def follow(service, gallery, file, on_visit):
    plan = WatchPlan(gallery.name, [Watched("door", file, Viewing())], [])
    Supervisor(service, plan, on_visit, print).run()


def test_a_file_gives_the_routes_visits_and_each_is_posted_signed(sqlite_server, club, recording):
    with receiver(503) as (url, posts):
        done = sqlite_server.run("watch", club.name, recording, "--webhook", url)
    assert done.returncode == 0, done.stderr
    visits, uploaded = lines_of(done.stdout), ok(post_clip(club, recording.read_bytes()))["visits"]
    assert [(each["subject"], each["first_frame"]) for each in visits] == [
        ("Ada", 0),
        (None, 10),
        ("Grace", 60),
    ]
    assert [each["subject_id"] for each in visits] == [each["subject_id"] for each in uploaded]
    assert visits[0].keys() == uploaded[0].keys()
    assert visits[0]["source"] == recording.name
    assert visits[0]["last_frame"] < 5, "a member is reported on arrival"

    secret_file = sqlite_server.data_dir / "webhook.secret"
    secret = secret_file.read_text().strip()
    assert stat.S_IMODE(secret_file.stat().st_mode) == 0o600
    assert secret not in done.stderr
    assert all(is_signed(*post, secret) for post in posts)
    assert [json.loads(body) for _, body in posts] == [visits[0], *visits]
    ids = [headers["webhook-id"] for headers, _ in posts]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp4", "libx264", {}),
        ("mjpeg", "mjpeg", {}),
        ("mpeg2video", "mpeg2video", {}),
        ("webm", "libvpx-vp9", {"live": "1"}),
    ],
)
def test_a_file_ends_now_even_if_it_states_no_length(
    sqlite_server, club, tmp_path, container, codec, options
):
    file, seen = tmp_path / "door", []
    file.write_bytes(clip(empty(75) + standing(0, 1), container, codec, rate=25, **options))
    with beside(sqlite_server) as service:
        before = time.time()
        follow(service, club, file, seen.append)
    with file.open("rb") as stream:
        assert Clip(stream, service.memory).seconds() == pytest.approx(3, abs=0.1)
    assert before - 0.1 <= seen[0].ended_at.timestamp() <= time.time() + 0.1


def test_a_watcher_keeps_no_face_of_someone_who_is_erased_while_in_view(server, tmp_path):
    door, seen = door_of(server.client, keep_visits_days=7, keep_unknown_days=7), []
    (tmp_path / "door.mp4").write_bytes(clip(standing(0, 50) + standing(7, 5)))

    def on_visit(visit):
        seen.append(visit)
        if visit.subject:
            door.delete("subjects", visit.subject)

    with beside(server) as service:
        follow(service, door, tmp_path / "door.mp4", on_visit)
    assert [each.subject for each in seen] == ["Ada", None, None]
    (visitor,) = door.get("unknown")["items"]
    assert visitor["first_seen_at"] == seen[2].model_dump(mode="json")["started_at"]


def test_a_webhook_says_which_visit_it_gives_up_and_goes_on(club):
    told, secret = [], "whsec_" + base64.b64encode(bytes(range(24))).decode()
    some = Visit(**visit(club, 0))
    numbered = [VisitEvent(some.model_copy(update={"id": n}), None, None) for n in range(1, 6)]

    def post_all(url, events, retry_seconds):
        webhook = VisitWebhook(url, secret)
        webhook.retry_seconds = retry_seconds
        webhook.start(lambda event: event, told.append)
        for each in events:
            webhook.post(each)
        webhook.close(60)

    with receiver(429, 404, 302, 204, 500) as (url, posts):
        post_all(url, numbered[:3], 900)
        post_all(url, numbered[3:4], 0)
    assert [json.loads(body)["id"] for _, body in posts] == [1, 1, 2, 3, 4]
    assert all(is_signed(*post, secret) for post in posts)
    which = f"the visit that began at {some.model_dump(mode='json')['started_at']}"
    assert told[1:] == [
        f"The webhook did not get {which} (id {number}): it answered {status}."
        for number, status in [(1, 404), (2, 302), (4, 500)]
    ]

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/{SECRET_WORD}"
        post_all(url, numbered[4:], 0)
    assert told[4:] == [f"The webhook did not get {which} (id 5): Connection refused."]


@pytest.mark.full
def test_a_waiting_webhook_posts_no_name_that_was_erased_meanwhile(
    sqlite_server, recording, tmp_path
):
    door, is_away = door_of(sqlite_server.client), [True]
    with (
        receiver(statuses=takewhile(lambda _: is_away, repeat(503))) as (url, posts),
        Watching(sqlite_server, tmp_path, door.name, recording, "--webhook", url) as watching,
    ):
        watching.await_subjects("Ada", None, "Grace")
        door.delete("subjects", "Ada")
        eventually(lambda: "no longer in the gallery" in watching.asides)
        before = len(posts)
        is_away.clear()
        assert watching.process.wait(60) == 0
    assert [json.loads(body)["subject"] for _, body in posts[before:]][-2:] == [None, "Grace"]
    assert b"Ada" not in b"".join(body for _, body in posts[before:])


@pytest.mark.parametrize(
    ("url", "secret"),
    [
        ("ftp://127.0.0.1/hook", "A" * 32),
        ("127.0.0.1/hook", "A" * 32),
        (f"http://user:{SECRET_WORD}@127.0.0.1/hook", "A" * 32),
        ("http://127.0.0.1/hook", "whsec_AAAA"),
        ("http://127.0.0.1/hook", f"{SECRET_WORD} is not base64"),
    ],
)
def test_a_bad_webhook_is_refused_at_once(url, secret):
    with pytest.raises(InvalidRequest) as refused:
        VisitWebhook(url, secret)
    assert SECRET_WORD not in refused.value.detail


def test_a_misplaced_address_is_not_repeated(sqlite_server):
    address = f"rtsp://viewer:{PASSWORD}@camera.invalid/stream"
    done = sqlite_server.run("watch", "home", "--name", "front", "door", address)
    assert (done.returncode, "quotes" in done.stderr) == (1, True)
    assert SECRET_WORD not in done.stdout + done.stderr


@pytest.mark.full
def test_a_source_that_cant_be_read_ends_the_command(sqlite_server, club, tmp_path):
    whole = clip(standing(0, 30), "matroska")
    (tmp_path / "cut.mkv").write_bytes(whole[: len(whole) // 2])
    cut = sqlite_server.run("watch", club.name, tmp_path / "cut.mkv")
    assert [visit["subject"] for visit in lines_of(cut.stdout)] == ["Ada"]
    assert (cut.returncode, "cut off" in cut.stderr) == (1, True)
    webcam = sqlite_server.run("watch", club.name, "/dev/video-that-is-not-there")
    assert (webcam.returncode, "Can't open webcam" in webcam.stderr) == (1, True)


@pytest.mark.full
def test_a_camera_is_followed_through_enrollment_erasure_and_an_outage(sqlite_server, tmp_path):
    gallery = Gallery.create(sqlite_server.client)
    gallery.add("Ada", *faces(0))
    with (
        RtspCamera(tmp_path, live(standing(0, 10))) as camera,
        Watching(sqlite_server, tmp_path, gallery.name, camera.url) as watching,
    ):
        watching.await_subjects("Ada")
        assert watching.visits[0]["source"] == f"rtsp://127.0.0.1:{camera.port}"
        camera.show(live(standing(1, 10)))
        watching.await_subjects("Ada", None)
        gallery.add("Grace", *faces(1))
        watching.await_subjects("Ada", None, "Grace")
        gallery.delete("subjects", "Grace")
        watching.await_subjects("Ada", None, "Grace", None)

        camera.stop()
        eventually(lambda: "Connection refused" in watching.asides)
        gallery.add("Alan", *faces(2))
        camera.show(live(standing(0, 10) + standing(2, 10)))  # Ada is still on her first visit
        camera.start()
        watching.await_subjects("Ada", None, "Grace", None, "Alan")
        watching.process.send_signal(signal.SIGTERM)
        assert watching.process.wait(60) == 0
        assert "Traceback" not in watching.asides


@pytest.mark.full
def test_a_long_stay_beside_a_portrait_is_one_visit_through_a_reconnection(sqlite_server, tmp_path):
    door, portrait = door_of(sqlite_server.client, keep_visits_days=1), (0, 0, LEFT)
    stay = live([frame(portrait, (0, 4, RIGHT + number % 4)) for number in range(10)])
    with (
        receiver() as (url, posts),
        RtspCamera(tmp_path, live([frame(portrait)] * 10)) as camera,
        Watching(sqlite_server, tmp_path, door.name, camera.url, "--webhook", url) as watching,
    ):
        eventually(lambda: "Watching" in watching.asides)
        time.sleep(3)
        assert watching.visits == []
        camera.show(stay)
        watching.await_subjects("Ada")
        assert watching.visits[0]["box"]["x"] > RIGHT
        camera.stop()
        eventually(lambda: "Connection refused" in watching.asides)
        camera.start()

        def logged_seconds():
            (logged,) = door.get("visits")["items"]
            start, end = (datetime.fromisoformat(logged[at]) for at in ("started_at", "ended_at"))
            return (end - start).total_seconds()

        eventually(lambda: logged_seconds() > 61, seconds=180)
        assert (len(watching.visits), len(posts)) == (1, 1)

        door.delete()
        assert watching.process.wait(60) == 1
        assert "gallery has been deleted" in watching.asides


@pytest.mark.full
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_wait_for_a_silent_camera(sqlite_server, club, tmp_path, stop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"rtsp://127.0.0.1:{silent.getsockname()[1]}/door"
        with Watching(sqlite_server, tmp_path, club.name, url) as watching, silent.accept()[0]:
            watching.process.send_signal(stop)
            assert watching.process.wait(60) == 0
            assert watching.asides == "", "it ended before the camera was given up"


@pytest.mark.full
def test_a_wrong_password_ends_the_command(sqlite_server, club, tmp_path):
    with RtspCamera(tmp_path, live(empty(10))) as camera:
        done = sqlite_server.run("watch", club.name, camera.url.replace("word", "wrong"))
    assert (done.returncode, "refused the user's name or password" in done.stderr) == (1, True)
    assert SECRET_WORD not in done.stdout + done.stderr


@pytest.mark.full
def test_the_log_has_a_members_whole_stay_though_they_are_reported_on_arrival(
    sqlite_server, tmp_path
):
    gallery = Gallery.create(sqlite_server.client, keep_visits_days=1)
    gallery.add("Ada", *faces(0))
    (tmp_path / "stay.mp4").write_bytes(clip(standing(0, 81) + empty(3), rate=1))
    done = sqlite_server.run("watch", gallery.name, tmp_path / "stay.mp4", "--name", "hall")
    (line,), (logged,) = lines_of(done.stdout), gallery.get("visits")["items"]
    assert (logged["id"], logged["source"]) == (line["id"], "hall")
    started, ended = (datetime.fromisoformat(logged[at]) for at in ("started_at", "ended_at"))
    assert (ended - started).total_seconds() == pytest.approx(80)
