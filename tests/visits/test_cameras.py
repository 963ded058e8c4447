"""Live sources, on real servers."""

import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice

import pytest

from facespace.errors import Refusal
from facespace.vision.video.cameras import Camera
from facespace.vision.video.sources import source_of
from tests.support.films import SIZE, clip, empty, standing
from tests.support.rtsp import PASSWORD, RtspCamera
from tests.support.server import eventually

SECRET_WORD = PASSWORD[:6]


@contextmanager
def serving(handler):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/path"
        server.shutdown()


def live(frames):
    return clip(frames, "mpegts")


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
    told = []
    with RtspCamera(tmp_path, live(empty(10))) as camera:
        pictures = Camera(source_of(camera.url), told.append).pictures()
        first = next(pictures)
        with camera.frozen():
            reader = threading.Thread(target=any, args=[(len(told) > 2 for _ in pictures)])
            reader.start()
            eventually(lambda: len(told) > 1)
        reader.join()
        with closing(pictures):
            assert next(pictures).number > first.number
    assert [line.split()[0] for line in told] == ["Watching", "No", "Watching"]


def test_a_camera_may_send_mjpeg_over_http():
    content = clip(standing(0, 5), "mpjpeg", "mjpeg")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=ffmpeg")
            self.end_headers()
            self.wfile.write(content)

    with serving(Handler) as url:
        pictures = list(islice(Camera(source_of(url), print).pictures(), 1))
    assert pictures[0].frame().image.size == SIZE
