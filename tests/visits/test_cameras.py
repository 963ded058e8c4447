"""Live sources, on real servers."""

import base64
import errno
import hashlib
import io
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice
from types import SimpleNamespace
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np
import pytest
from PIL import Image

from facespace.errors import (
    ExceedsMemory,
    Forbidden,
    InvalidRequest,
    MemoryBusy,
    Refusal,
    Unauthorized,
)
from facespace.vision.budget import MB, Reservation
from facespace.vision.video import cameras, trust
from facespace.vision.video.cameras import Camera
from facespace.vision.video.sources import source_of
from tests.support.films import SIZE, clip, empty, standing
from tests.support.photos import encoded
from tests.support.rtsp import PASSWORD, USER, RtspCamera, certificate
from tests.support.server import eventually
from tests.vision.test_budget import leaving

pytestmark = pytest.mark.full

SECRET_WORD = PASSWORD[:6]
LOGIN = f"{USER}:{quote(PASSWORD, safe='')}@"


def live(frames):
    return clip(frames, "mpegts")


def numbered(frames):
    """Each frame's grey tells its number."""
    return [Image.new("RGB", (64, 48), (4 * number,) * 3) for number in range(frames)]


def number_of(picture):
    return round(np.mean(picture.frame().image) / 4)


class Reading:
    """Reads a camera on a thread, as a watcher does."""

    def __init__(self, url, trusted=None):
        self.pictures, self.told, self._stopped = [], [], False
        self._camera = Camera(source_of(url, trusted), self._tell)

    def __enter__(self):
        threading.Thread(target=self._read, daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._stopped = True
        assert SECRET_WORD not in str(self.told)
        if kind is None:
            seconds = [*(picture.seconds for picture in self.pictures), time.monotonic()]
            assert seconds == sorted(seconds)

    def _tell(self, news):
        if self._stopped:
            raise GeneratorExit
        self.told.append(news)

    def _read(self):
        with suppress(GeneratorExit):
            for picture in self._camera.pictures():
                if self._stopped:
                    return
                self.pictures.append(picture)

    def first(self, how_many):
        eventually(lambda: len(self.pictures) >= how_many, 40)
        return self.pictures[:how_many]

    def hears(self, words):
        eventually(lambda: words in str(self.told), 40)


def first_picture(url, trusted=None):
    def tell(news):
        assert news.startswith("Watching")

    return next(Camera(source_of(url, trusted), tell).pictures())


def refusal_of(kind, url, trusted=None):
    with pytest.raises(kind) as refused:
        first_picture(url, trusted)
    assert SECRET_WORD not in refused.value.detail
    return refused.value.detail


@contextmanager
def serving(answer, own=None):
    """`answer` is given the request, and returns a body, or a status and headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = answer(self)
            status, headers = (200, {}) if isinstance(body, bytes) else body
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.send_header("Content-Length", len(body) if status == 200 else 0)
            self.end_headers()
            self.wfile.write(body if status == 200 else b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if own:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(own, own.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"{'https' if own else 'http'}://{LOGIN}127.0.0.1:{server.server_port}/path"
        finally:
            server.shutdown()


@contextmanager
def listening(talk):
    """A bare port, on which `talk` is given each connection."""

    def serve(connection):
        with suppress(OSError), connection:
            talk(connection)

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=[server.accept()[0]], daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield f"{LOGIN}127.0.0.1:{server.getsockname()[1]}/door"
        server.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://admin:s3cret@camera:554/stream",
        " RTSP://admin:x@s3cret@camera:554 ",
        "rtsp://camera:554/user=admin_password=s3cret_channel=1",
        "http://camera:554/video.cgi?user=admin&pwd=s3cret",
    ],
)
def test_a_camera_is_known_by_its_host_alone(text):
    source = source_of(text)
    assert source.label.endswith("://camera:554")
    assert SECRET_WORD not in repr(source)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://admin:s3cret/1@camera/stream",
        "rtsp://admin:123#s3cret@camera/stream",
        "rtsp://admin:[s3cret@camera/stream",
        "rtsp://admin:s3cret",
        "rtsp:/admin:s3cret@camera/stream",
        "rstp://admin:s3cret@camera/stream",
        "admin:s3cret@camera/stream" + "x" * 300,
    ],
)
def test_a_mistyped_address_is_not_repeated(text):
    with pytest.raises(Refusal) as refused:
        source_of(text)
    assert SECRET_WORD not in refused.value.detail


def test_a_slow_reader_loses_frames_and_keeps_up(tmp_path):
    with RtspCamera(tmp_path, live(standing(0, 10))) as camera:
        pictures = Camera(source_of(camera.url), print).pictures()
        numbers = []
        for picture in islice(pictures, 4):
            numbers.append(picture.number)
            time.sleep(1.2)
        pictures.close()
    # The camera sent 36 frames meanwhile, in groups of 10 that can only be decoded from the start.
    assert numbers[-1] - numbers[0] >= 20


def test_a_camera_that_falls_silent_is_given_up_and_found_again(tmp_path):
    with RtspCamera(tmp_path, live(empty(10))) as camera, Reading(camera.url) as reading:
        seconds = [picture.seconds for picture in reading.first(15)]
        assert np.median(np.diff(seconds)) == pytest.approx(0.1, abs=0.005)
        with camera.frozen():
            reading.hears("doesn't answer")
            before = len(reading.pictures)
        last, following = reading.first(before + 1)[-2:]
        assert following.number > last.number
        assert following.seconds - last.seconds > 4
        assert [reading.told[0][:8], reading.told[-1][:8]] == ["Watching"] * 2


def test_a_camera_that_is_slow_to_answer_connects(tmp_path):
    def relay(source, target):
        with suppress(OSError):
            while content := source.recv(65536):
                target.sendall(content)

    def slowly(connection):
        time.sleep(7)
        with socket.create_connection(("127.0.0.1", camera.port)) as onward:
            threading.Thread(target=relay, args=[onward, connection], daemon=True).start()
            relay(connection, onward)

    with RtspCamera(tmp_path, live(empty(10))) as camera, listening(slowly) as place:
        assert first_picture(f"rtsp://{place}")


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_python_can_exit_while_a_camera_keeps_it_waiting(scheme):
    program = (
        "import sys, threading\n"
        "from facespace.vision.video.cameras import Camera\n"
        "from facespace.vision.video.sources import source_of\n"
        "pictures = Camera(source_of(sys.argv[1]), print).pictures()\n"
        "threading.Thread(target=next, args=[pictures], daemon=True).start()\n"
        "sys.stdin.read()"
    )
    connected, over = threading.Event(), threading.Event()
    with listening(lambda _: (connected.set(), over.wait())) as place:
        command = [sys.executable, "-c", program, f"{scheme}://{place}"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        assert connected.wait(60)
        assert (process.communicate(timeout=15)[1], process.returncode) == (b"", 0)
        over.set()


def multipart(content):
    def talk(connection):
        connection.recv(4096)
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace\r\n\r\n")
        while True:
            part = content()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(part)}\r\n\r\n"
            connection.sendall(head.encode() + part + b"\r\n")
            time.sleep(0.05)

    return listening(talk)


def test_mjpeg_over_http_is_shown_and_frames_that_cant_be_decoded_are_told_of(monkeypatch):
    monkeypatch.setattr(cameras, "_UNDECODED_SECONDS", 1.2)
    sent = [encoded(empty(1)[0], "JPEG")]
    with multipart(lambda: sent[-1]) as place, Reading(f"http://{place}") as reading:
        assert reading.first(3)[0].frame().image.size == SIZE
        sent.append(bytes(5000))
        reading.hears("can't be decoded")
        sent.pop()
        eventually(lambda: len(reading.told) == 3)
        assert reading.told[2].startswith("Watching")


def test_a_snapshot_address_is_polled_quietly():
    photos, asked = [encoded(each, "JPEG") for each in numbered(2)], count()
    with serving(lambda _: photos[next(asked) % 2]) as url, Reading(url) as reading:
        pictures = reading.first(5)
        assert [number_of(each) for each in pictures] == [0, 1, 0, 1, 0]
        assert min(np.diff([each.seconds for each in pictures])) >= 0.25
        assert len(reading.told) == 1


@pytest.mark.parametrize("container", ["mp4", "mpegts", "h264"])
def test_an_address_that_serves_a_video_shows_it_once_until_it_changes(container):
    videos = [clip(numbered(50)[:30], container)]
    with serving(lambda _: videos[-1]) as url, Reading(url) as reading:
        reading.hears("no new video")
        assert [number_of(each) for each in reading.pictures] == [*range(30)]
        assert np.diff([each.seconds for each in reading.pictures]) == pytest.approx(0.1, abs=0.002)
        videos.append(clip(numbered(50)[45:], container))
        assert [number_of(each) for each in reading.first(35)[30:]] == [*range(45, 50)]


def segments_of(frames):
    """One stream, cut at each key frame."""
    whole = live(frames)
    with av.open(io.BytesIO(whole)) as container:
        keys = [packet.pos for packet in container.demux() if packet.is_keyframe]
    # Each begins with the two packets of tables that come before its key frame.
    starts = [place - 2 * 188 for place in keys]
    return [whole[start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]


def playlist(names):
    entries = "".join(f"#EXTINF:1,\n{name}.ts\n" for name in names)
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{entries}".encode()


def test_hls_gives_every_frame_once_as_it_was_filmed_even_across_an_outage():
    segments, state = segments_of(numbered(60)), SimpleNamespace(listed=2, away=False)

    def answer(request):
        if state.away:
            return 503, {}
        is_segment = request.path.endswith(".ts")
        return segments[int(request.path[1])] if is_segment else playlist(range(state.listed))

    with serving(answer) as url, Reading(url) as reading:
        seconds = [picture.seconds for picture in reading.first(18)]
        assert np.diff(seconds) == pytest.approx(0.1, abs=0.002)
        state.away = True
        reading.hears("it answered 503")
        state.listed, state.away = 6, False
        assert [number_of(each) for each in reading.first(58)] == [*range(58)]
        assert min(np.diff([each.seconds for each in reading.pictures[22:]])) > 0.098


@pytest.mark.parametrize("variant", ["mpegts", "lowLatency"])
def test_a_real_servers_hls_is_followed_over_https(tmp_path, variant):
    own = certificate(tmp_path, "IP Camera")
    with (
        RtspCamera(tmp_path, live(numbered(10)), own, hls=True, hlsVariant=variant) as camera,
        Reading(camera.hls_url, own) as reading,
    ):
        pictures = reading.first(25)
        assert [number_of(each) for each in pictures] == [number % 10 for number in range(25)]
        assert np.diff([each.seconds for each in pictures]) == pytest.approx(0.1, abs=0.002)
        assert len(reading.told) == 1


def test_a_playlist_leads_to_no_file_and_no_segment_that_cant_be_trusted(tmp_path):
    own, segment = certificate(tmp_path, "IP Camera"), live(empty(10))
    (tmp_path / "private.ts").write_bytes(segment)
    with (
        serving(lambda _: segment, certificate(tmp_path, "127.0.0.1")) as other,
        serving(lambda _: playlist([other]), own) as url,
    ):
        assert "can't be trusted" in refusal_of(Forbidden, url, own)
    with serving(lambda _: segment) as plain:
        for place in plain, f"file://{tmp_path}/private":
            with (
                serving(lambda _, place=place: playlist([place]), own) as url,
                Reading(url, own) as reading,
            ):
                reading.hears("No picture")
                assert not reading.pictures


@contextmanager
def secured(scheme, folder, own):
    if scheme == "rtsps":
        with RtspCamera(folder, live(empty(10)), own) as camera:
            yield camera.rtsps_url
    else:
        with serving(lambda _: encoded(empty(1)[0], "JPEG"), own) as url:
            yield url


@pytest.mark.parametrize("scheme", ["rtsps", "https"])
def test_a_certificate_must_be_the_cameras_own_or_be_signed_for_its_host(tmp_path, scheme):
    authority, own = (
        certificate(tmp_path, "Authority"),
        certificate(tmp_path, "192.0.2.64", san=False),
    )
    with secured(scheme, tmp_path, own) as url:
        assert first_picture(url, own)
        assert "`certificate`" in refusal_of(Forbidden, url)
        refusal_of(Forbidden, url, certificate(tmp_path, "192.0.2.64", san=False))
    with secured(scheme, tmp_path, certificate(tmp_path, "127.0.0.1", authority)) as url:
        assert first_picture(url, authority)
    signed = certificate(tmp_path, "other.invalid", authority)
    with secured(scheme, tmp_path, signed) as url:
        assert "mismatch" in refusal_of(Forbidden, url, authority)
        assert first_picture(url, signed)
    assert "PEM" in refusal_of(InvalidRequest, url, own.with_suffix(".key"))


@pytest.mark.parametrize("signed", [False, True])
def test_the_systems_authorities_are_asked_on_the_very_connection_that_gets_the_password(
    tmp_path, monkeypatch, signed
):
    authority = certificate(tmp_path, "Authority")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    monkeypatch.setattr(trust, "_context", trust._context.__wrapped__)
    with secured("rtsps", tmp_path, certificate(tmp_path, "127.0.0.1", authority)) as url:
        assert first_picture(url)
    # An impostor takes the camera's place just after the first look at its certificate.
    monkeypatch.setattr(trust, "connect_securely", lambda *_: nullcontext())
    impostor = certificate(tmp_path, *(("127.0.0.2", authority) if signed else ("127.0.0.1",)))
    with secured("rtsps", tmp_path, impostor) as url, Reading(url) as reading:
        assert eventually(lambda: reading.told)[0].startswith("No picture")


def test_a_camera_may_ask_for_an_md5_digest(tmp_path):
    with RtspCamera(tmp_path, live(empty(10)), rtspAuthMethods=["digest"]) as camera:
        assert first_picture(camera.url)
        assert "name or password" in refusal_of(Unauthorized, camera.url.replace("word", "wrong"))


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_camera_that_wants_sha_256_is_told_to_choose_md5(scheme):
    def talk(connection):
        for request in iter(lambda: connection.recv(4096), b""):
            lines = [
                f"{scheme.upper()}/1.0 401 Unauthorized",
                *(line for line in request.decode().splitlines() if line.startswith("CSeq")),
                'WWW-Authenticate: Digest realm="door", nonce="1", algorithm="SHA-256"',
            ]
            connection.sendall("\r\n".join([*lines, "", ""]).encode())

    with listening(talk) as place:
        assert "choose MD5" in refusal_of(Unauthorized, f"{scheme}://{place}")


def is_right(authorization, password):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    scheme, _, rest = authorization.partition(" ")
    if scheme == "Basic":
        return base64.b64decode(rest).decode() == f"{USER}:{password}"
    said = parse_keqv_list(parse_http_list(rest))
    terms = (said[each] for each in ("nonce", "nc", "cnonce", "qop"))
    return said["response"] == md5(md5(USER, "door", password), *terms, md5("GET", "/path"))


@pytest.mark.parametrize(
    "challenge", ['Basic realm="door"', 'Digest realm="door", nonce="1", qop="auth"']
)
def test_a_password_that_is_refused_later_is_tried_again_only_after_minutes(monkeypatch, challenge):
    passwords, wrong, pauses = [PASSWORD], [], []

    def answer(request):
        if said := request.headers["Authorization"]:
            if is_right(said, passwords[-1]):
                return encoded(empty(1)[0], "JPEG")
            wrong.append(said)
        return 401, {"WWW-Authenticate": challenge}

    def sleep(seconds):
        if seconds >= 60:
            pauses.append(seconds)
        if len(pauses) == 3:
            passwords.append(PASSWORD)

    def show(_):
        if pauses:
            sys.exit()
        passwords.append("changed")

    monkeypatch.setattr(cameras, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    with serving(answer) as url:
        with pytest.raises(SystemExit):
            Camera(source_of(url), print).play(show)
        assert (pauses, len(wrong)) == ([60, 1800, 1800], 3)
        refusal_of(Unauthorized, url.replace("word", "wrong"))
        assert len(wrong) == 4


def test_a_fault_in_the_receiving_thread_reaches_the_reader(monkeypatch):
    monkeypatch.setattr(cameras, "_packets", lambda *_: 1 / 0)
    with serving(lambda _: live(empty(3))) as url, pytest.raises(ZeroDivisionError):
        first_picture(url)


def test_a_webcam_that_has_no_frame_yet_is_asked_again():
    """As on macOS, which can't be had here."""
    sizes = count(1)

    def demux(_):
        yield SimpleNamespace(size=next(sizes))
        raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    packets = cameras._packets(SimpleNamespace(demux=demux), None)
    assert [packet.size for packet in islice(packets, 3)] == [1, 2, 3]


def test_a_cameras_decoder_holds_memory_from_the_budget_until_it_is_closed():
    film, memory = live([Image.new("RGB", (1920, 1080))] * 3), leaving(300)
    with serving(lambda _: film) as url:
        with closing(Camera(source_of(url), print, memory).pictures()) as pictures:
            next(pictures)
            with pytest.raises(MemoryBusy), memory.hold(Reservation(220 * MB, "Work"), 0):
                pytest.fail("admitted")
        with memory.reserve(200 * MB, "Work"):
            pass
        with pytest.raises(ExceedsMemory, match="This camera's video needs"):
            next(Camera(source_of(url), print, leaving(50)).pictures())
