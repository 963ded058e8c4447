"""A camera with a second, small stream, which lets the decoder of the large one rest."""

import time
from types import SimpleNamespace

import pytest

from facespace.vision.video.backlog import LEAD_SECONDS, Arrival, Backlog
from tests.support.films import empty, recorded, standing
from tests.support.keeping import door_of
from tests.support.rtsp import RtspCamera
from tests.support.server import eventually
from tests.support.watchers import Watching, config


def backlog_of(seconds, packet_bytes):
    """Ten packets a second until now, with a key frame every four seconds."""
    backlog, began = Backlog(0, stored=False), time.monotonic() - seconds
    for number in range(10 * seconds):
        packet = SimpleNamespace(size=packet_bytes, is_keyframe=number % 40 == 0)
        backlog.put(Arrival(packet, number, number / 10, began + number / 10))
    return backlog


def test_after_a_rest_the_latest_seconds_are_decoded_from_their_key_frame():
    resting = iter([True, False])
    arrival, _, fresh = next(backlog_of(10, 100).timed(0, lambda: next(resting)))
    # The key frame at 8 s is too late for the lead, unless this test was held up.
    is_late = time.monotonic() - arrival.arrived > LEAD_SECONDS
    assert (arrival.number in (40, 80), is_late, fresh) == (True, True, True)


def test_a_decoder_does_not_rest_where_the_packets_would_overflow():
    arrival, _, _ = next(backlog_of(10, 35_000).timed(0, lambda: True))
    assert arrival.number == 0


def test_a_flood_of_tiny_packets_stays_within_the_backlogs_room():
    backlog = backlog_of(1000, 1)
    backlog.end()
    assert len(list(backlog.timed(0, lambda: False))) < 5000


def film(person, size):
    """Four seconds with one key frame. The person is in view for the third of them."""
    frames = empty(50) + (empty(25) if person is None else standing(person, 25)) + empty(25)
    frames = [each.resize(size) for each in frames]
    return recorded(frames, "mpegts", g="100", bf="0", sc_threshold="0")


@pytest.mark.full
def test_a_second_in_view_is_enough_also_while_either_stream_is_down(sqlite_server, tmp_path):
    home, sizes = door_of(sqlite_server.client), {"large": (960, 480), "small": (320, 160)}
    films = {(who, name): film(who, sizes[name]) for who in (None, 0, 1, 7) for name in sizes}
    began = time.monotonic()
    for name in sizes:
        (tmp_path / name).mkdir()
    large, small = (RtspCamera(tmp_path / name, films[None, name], began=began) for name in sizes)
    camera = {"name": "door", "source": large.url, "small_source": small.url, "min_face_size": 120}

    def arrives(person, subject):
        large.show(films[person, "large"])
        small.show(films[person, "small"])
        eventually(lambda: subject in [each["subject"] for each in watching.visits])

    def detail():
        return home.get("cameras")["items"][0]["detail"] or ""

    with (
        large,
        small,
        Watching(sqlite_server, tmp_path, *config(tmp_path, home, [camera])) as watching,
    ):
        eventually(lambda: watching.asides.count("Watching") >= 2)
        time.sleep(10)  # until the decoder rests
        arrives(0, "Ada")
        large.stop()
        arrives(1, "Grace")
        eventually(lambda: detail().startswith("No picture from"))
        assert home.get("cameras")["items"][0]["state"] == "up"
        small.stop()
        large.start()
        arrives(7, None)
        eventually(lambda: detail().startswith("Small stream: No picture from"))
