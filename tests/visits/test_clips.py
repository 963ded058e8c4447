"""Clips: every format, and every way in which one can be wrong."""

import io
import select
import socket
import struct
import subprocess
import sys
import wave
from itertools import product

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from facespace.errors import ExceedsMemory
from facespace.vision import MemoryBudget
from facespace.vision.video.clips import Clip
from facespace.vision.video.clock import Timeline
from tests.support.api import Gallery, ok, refusal
from tests.support.films import (
    LEFT,
    RIGHT,
    SIZE,
    clip,
    empty,
    frame,
    post_clip,
    post_frames,
    recorded,
    spans,
    standing,
    who,
)
from tests.support.needs import need
from tests.support.photos import encoded, face, faces
from tests.support.server import Server, altered

UNSUPPORTED, DAMAGED, TOO_LARGE = (
    (415, "unsupported_video"),
    (422, "damaged_video"),
    (413, "too_large"),
)


def two_people():
    return standing(0, 10) + standing(7, 10)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("mp4", "libx264"),
        ("mp4", "mpeg4"),
        ("mov", "libx265"),
        ("matroska", "libx264"),
        ("webm", "libvpx"),
        ("webm", "libvpx-vp9"),
        ("webm", "libsvtav1"),
        ("mpeg", "mpeg1video"),
        ("vob", "mpeg2video"),
        ("mpeg1video", "mpeg1video"),
        ("mpegts", "libx264"),
        ("avi", "mjpeg"),
        ("mjpeg", "mjpeg"),
        ("mpjpeg", "mjpeg"),
        ("h264", "libx264"),
        ("hevc", "libx265"),
        ("m4v", "mpeg4"),
        ("flv", "libx264"),
        ("asf", "libx264"),
    ],
)
def test_every_format_gives_the_same_visits(club, container, codec):
    answer = post_clip(club, clip(two_people(), container, codec, rate=25))
    assert spans(answer) == [("Ada", 0, 9), (None, 10, 19)]
    assert (ok(answer)["frames"], ok(answer)["detail"]) == (20, None)


def test_a_clip_ends_as_it_arrives(club):
    first, second = ok(post_clip(club, clip(two_people(), rate=2)))["visits"]
    times = [
        np.datetime64(v[at][:-1]) for v in (first, second) for at in ("started_at", "ended_at")
    ]
    assert np.diff(times) / np.timedelta64(1, "s") == pytest.approx([4.5, 0.5, 4.5], abs=0.01)


def pictures_of(content):
    read = Clip(io.BytesIO(content), MemoryBudget())
    pictures = list(read.pictures())
    assert not read.damaged
    assert read.measure() == pytest.approx((len(pictures), pictures[-1].seconds), abs=0.05)
    return pictures


def small(frames):
    return [each.resize((96, 48)) for each in standing(0, frames)]


HOUR, WRAP = 25 * 3600, 2**33 // 3600


@pytest.mark.full
@pytest.mark.parametrize(
    ("container", "starts"),
    [
        *((each, [0]) for each in ("avi", "asf", "h264", "mpeg")),
        *((each, [HOUR]) for each in ("matroska", "flv", "mp4")),
        *((each, [0, 0, 0]) for each in ("mpegts", "mpeg", "h264")),
        ("matroska", [0, 0]),
        ("mpegts", [WRAP - 20]),
        ("mpegts", [0, HOUR, 0]),
    ],
)
def test_a_clip_is_as_long_as_it_plays_wherever_its_times_start(container, starts):
    parts = [recorded(small(50), container, times=range(at, at + 50)) for at in starts]
    seconds = [each.seconds for each in pictures_of(b"".join(parts))]
    assert seconds == pytest.approx(np.arange(50 * len(starts)) / 25, abs=0.09)
    assert seconds[-1] == pytest.approx(2 * len(starts) - 0.04)


def test_a_pause_in_a_recording_is_kept():
    times = [*range(20), *range(1000, 1020)]
    seconds = [each.seconds for each in pictures_of(recorded(small(40), "mp4", times=times))]
    assert seconds == pytest.approx(np.divide(times, 25))


def seconds_of(stamps):
    timeline = Timeline(longest_gap=10)
    return [timeline.add(stamp, 0.04) or timeline.seconds for stamp in stamps]


@given(st.lists(st.none() | st.floats(-1e9, 1e9) | st.floats(0, 2), min_size=1))
def test_time_starts_at_zero_and_neither_runs_back_nor_leaps_whatever_the_stamps(stamps):
    seconds = seconds_of(stamps)
    assert seconds[0] == 0
    assert all(0 <= step < 10.05 for step in np.diff(seconds))


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=5), st.randoms())
def test_joined_recordings_with_missing_stamps_keep_their_pace(starts, random):
    stamps = [
        None if number % 49 and random.random() < 0.5 else 60 * start + number / 25
        for start in starts
        for number in range(50)
    ]
    assert seconds_of(stamps) == pytest.approx(np.arange(len(stamps)) / 25)


def test_a_dahua_recording_is_read(club):
    """No library writes this format. Each frame has a header with its time, and a footer."""
    content = b""
    with av.open(io.BytesIO(clip(two_people(), "h264", rate=25))) as bare:
        for number, packet in enumerate(each for each in bare.demux() if each.size):
            kind, size = 0xFD if packet.is_keyframe else 0xFC, packet.size + 40
            date = 26 << 26 | 1 << 22 | 1 << 17
            content += b"DHAV" + struct.pack("<B3xIIIHBx", kind, number, size, date, 40 * number, 8)
            content += bytes([0x80, 0, SIZE[0] // 8, SIZE[1] // 8, 0x81, 0, 8, 25])
            content += bytes(packet) + b"dhav" + struct.pack("<I", size)
    assert spans(post_clip(club, content)) == [("Ada", 0, 9), (None, 10, 19)]
    assert pictures_of(content)[-1].seconds == pytest.approx(19 / 25)


@pytest.mark.parametrize(("degrees", "flipped"), [*product([0, 90, 180, 270], [False, True])])
def test_every_display_matrix_is_followed(degrees, flipped):
    shown = frame((0, 4, LEFT))
    stored = (ImageOps.mirror(shown) if flipped else shown).rotate(-degrees, expand=True)
    (picture,) = pictures_of(recorded([stored], "mov", matrix=(degrees, flipped)))
    assert (picture.frame().width, picture.frame().height) == SIZE
    assert np.abs(np.subtract(picture.frame().image, shown, dtype=int)).mean() < 4
    thumbnail = picture.thumbnail()
    expected = shown.convert("L").resize(thumbnail.size)
    assert np.corrcoef(np.ravel(thumbnail), np.ravel(expected))[0, 1] > 0.95


@pytest.mark.parametrize("number", range(1, 18))
def test_any_colour_matrix_gives_a_picture(number):
    content = recorded(small(1), "h264")
    with av.open(io.BytesIO(content)) as bare:
        stream = bare.streams.video[0]
        tagging = av.BitStreamFilterContext(f"h264_metadata=matrix_coefficients={number}", stream)
        content = b"".join(
            bytes(each) for packet in bare.demux() for each in tagging.filter(packet)
        )
    (picture,) = pictures_of(content)
    assert np.mean(picture.frame().image) == pytest.approx(np.mean(small(1)[0]), abs=5)
    assert picture.thumbnail()


@pytest.mark.parametrize("container", ["mp4", "mov", "matroska"])
def test_a_title_may_hold_anything(container):
    title = "trunk road, stsz and stz2 of the trak, dcom cmvd, caf?"
    content = recorded(small(3), container, tags={"title": title}).replace(b"caf?", b"caf\xe9")
    assert Clip(io.BytesIO(content), MemoryBudget()).claimed_frames <= 3
    assert len(pictures_of(content)) == 3


def box_of(answer):
    (visit,) = ok(answer)["visits"]
    assert visit["subject"] == "Ada"
    return list(visit["box"].values())


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phones_rotation_tag_is_followed(club, rotation):
    upright = [frame((0, 4, LEFT))] * 3
    stored = [each.rotate(-rotation, expand=True) for each in upright]
    turned = box_of(post_clip(club, clip(stored, "mov", rotation=rotation)))
    assert turned == pytest.approx(box_of(post_frames(club, upright)), abs=4)


@pytest.mark.parametrize("container", ["mp4", "mpegts", "h264"])
def test_a_recorders_narrow_frames_are_widened(club, container):
    shown = [frame((0, 4, RIGHT))] * 3
    stored = [each.resize((240, 240)) for each in shown]
    widened = box_of(post_clip(club, clip(stored, container, aspect=2)))
    assert widened == pytest.approx(box_of(post_frames(club, shown)), abs=4)


def test_a_face_in_a_large_frame_is_read_at_full_size(club):
    large = [frame((0, 4, 1500), size=(1920, 1080))]
    filmed, photographed = post_clip(club, clip(large, "avi", "mjpeg")), post_frames(club, large)
    assert box_of(filmed) == pytest.approx(box_of(photographed), abs=8)
    scores = [ok(answer)["visits"][0]["score"] for answer in (filmed, photographed)]
    assert scores[0] == pytest.approx(scores[1], abs=0.05)


def test_frames_may_change_their_size(club):
    frames = [*standing(0, 6), *[frame((1, 4, 600), size=(960, 540))] * 6]
    assert who(post_clip(club, b"".join(encoded(each, "JPEG") for each in frames))) == [
        "Ada",
        "Grace",
    ]


@pytest.mark.parametrize(
    ("container", "options"), [("matroska", {}), ("mp4", {"movflags": "frag_keyframe+empty_moov"})]
)
def test_a_cut_off_clip_is_answered_as_far_as_it_goes(club, container, options):
    whole = clip(standing(0, 30) + standing(1, 10), container, **options)
    answer = post_clip(club, whole[: int(0.4 * len(whole))])
    assert who(answer) == ["Ada"]
    assert ok(answer)["frames"] < 30
    assert "cut off" in ok(answer)["detail"]


def test_a_clip_that_lost_its_index_says_so(club):
    whole = clip(two_people())
    answer = post_clip(club, whole[: len(whole) // 2])
    assert refusal(answer) == DAMAGED
    assert "cut off" in answer.json()["detail"]


def test_what_is_no_video_is_refused(club):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16000))
    other_codec = clip(empty(2), "matroska", "ffv1")
    for content in b"", b"text", sound.getvalue(), encoded(frame()), other_codec:
        assert refusal(post_clip(club, content)) == UNSUPPORTED


@pytest.mark.parametrize(
    ("container", "codec", "name"),
    [("ogg", "libvpx", "Ogg"), ("ivf", "libvpx", "IVF"), ("asf", "wmv2", "Windows Media Video 8")],
)
def test_what_is_refused_is_named_with_the_remedy(club, container, codec, name):
    answer = post_clip(club, clip(empty(2), container, codec))
    assert refusal(answer) == UNSUPPORTED
    assert name in answer.json()["detail"]
    assert "ffmpeg -i" in answer.json()["detail"]


@pytest.mark.parametrize("container", ["mp4", "matroska", "mpegts", "flv", "asf", "h264"])
def test_no_damage_is_a_server_error(club, container):
    whole, random = clip(empty(4), container), np.random.default_rng(0)
    for _ in range(25):
        spoilt = np.frombuffer(whole, np.uint8).copy()
        spoilt[random.integers(len(whole), size=12)] = random.integers(256, size=12)
        answer = post_clip(club, spoilt.tobytes())
        assert answer.status_code == 200 or refusal(answer) in (UNSUPPORTED, DAMAGED, TOO_LARGE)


def test_a_playlist_opens_no_file_and_no_address(club, tmp_path):
    private = tmp_path / "private.ts"
    private.write_bytes(clip(standing(0, 5), "mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        for place in private, f"file://{private}", f"http://127.0.0.1:{port}/private.ts":
            entry = f"#EXTINF:1,\n{place}\n"
            playlists = {
                "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{entry}#EXT-X-ENDLIST\n",
                "list.ffconcat": f"ffconcat version 1.0\nfile '{place}'\n",
            }
            for name, text in playlists.items():
                assert refusal(post_clip(club, (name, text.encode()))) == UNSUPPORTED
        assert not select.select([listener], [], [], 0)[0]


def test_a_clip_past_a_limit_is_refused(club):
    tiny = Image.new("RGB", (16, 16))
    too_long = clip([tiny] * 610, rate=1)
    too_many = encoded(tiny, "JPEG") * 20_001
    too_wide = clip([Image.new("RGB", (4400, 2400))], "avi", "mjpeg")
    for content, limit in (too_long, "10 minutes"), (too_many, "20,000"), (too_wide, "4096×2304"):
        answer = post_clip(club, content)
        assert refusal(answer) == TOO_LARGE
        assert limit in answer.json()["detail"]
    unstated = post_clip(club, encoded(Image.new("L", (6000, 4000)), "JPEG") * 2)
    assert "4096×2304" in unstated.json()["detail"]


def with_raw_sound(seconds):
    """As many cameras record. The header counts each sample of the sound as a frame."""
    file = io.BytesIO()
    with av.open(file, "w", "mov") as output:
        picture = output.add_stream("mpeg4", 1, width=SIZE[0], height=SIZE[1])
        sound = output.add_stream("pcm_s16le", 48_000, layout="mono")
        for second in range(seconds):
            output.mux(picture.encode(av.VideoFrame.from_image(frame((0, 4, LEFT)))))
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48_000), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 48_000, 48_000 * second
            output.mux(sound.encode(silence))
        output.mux(picture.encode())
    return file.getvalue()


def test_a_header_that_claims_millions_of_frames_is_refused_but_raw_sound_is_not(club):
    def claiming(content, box, offset):
        place = content.rindex(box) + offset
        return content[:place] + struct.pack(">I", 2**30) + content[place + 4 :]

    fragmented = clip(empty(2), movflags="frag_keyframe+empty_moov")
    for content in (
        claiming(clip(empty(2)), b"stsz", 12),
        claiming(fragmented, b"trun", 8),
        claiming(with_raw_sound(1), b"stsc", 16),
    ):
        assert refusal(post_clip(club, content)) == TOO_LARGE
    answer = post_clip(club, with_raw_sound(15))
    assert (who(answer), ok(answer)["detail"]) == (["Ada"], None)


def box(name, content):
    return struct.pack(">I", 8 + len(content)) + name + content


@pytest.mark.full
def test_a_claim_that_is_hidden_in_a_title_or_an_index_takes_no_memory(tmp_path):
    before, _, header = clip(empty(2)).rpartition(b"moov")
    start = header.index(b"trak") - 4
    track = header[start : start + int.from_bytes(header[start : start + 4])]
    place = track.index(b"stsz") + 8
    lying = track[:place] + struct.pack(">II", 1, 2**26) + track[place + 8 :]
    # FFmpeg would take a track from among the titles too.
    (tmp_path / "mp4").write_bytes(before[:-4] + box(b"moov", header + box(b"udta", lying)))

    def text(word):
        return struct.pack(">H", len(word)) + word

    index = text(b"keyframes") + b"\3" + text(b"times") + b"\x0a" + struct.pack(">I", 2**27)
    script = b"\2" + text(b"onMetaData") + b"\x08\0\0\0\1" + index + bytes(16)
    tag = b"\x12" + len(script).to_bytes(3) + bytes(7) + script + (len(script) + 11).to_bytes(4)
    flv = clip(empty(2), "flv")
    (tmp_path / "flv").write_bytes(flv[:13] + tag + flv[13:])

    program = (
        "import sys\n"
        "from facespace.vision import MemoryBudget\n"
        "from facespace.vision.video.clips import Clip\n"
        "for name in sys.argv[1:]:\n"
        "    assert len([*Clip(open(name, 'rb'), MemoryBudget()).pictures()]) == 2\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    need(sys.platform == "linux", "needs Linux, to read the peak of memory")
    kilobytes = subprocess.check_output([sys.executable, "-c", program, *tmp_path.iterdir()])
    assert int(kilobytes) < 400_000


def test_a_clip_is_decoded_within_the_memory_budget():
    content = clip([Image.new("RGB", (3840, 2160))] * 2)
    with pytest.raises(ExceedsMemory, match="This clip needs"):
        list(Clip(io.BytesIO(content), MemoryBudget(200 * 2**20)).pictures())


@pytest.mark.full
def test_nothing_of_a_clip_is_written_to_disk(tmp_path):
    scratch = tmp_path / "temporary"
    scratch.mkdir()
    noise = np.random.default_rng(0).bytes(3 * 2**20)  # past what servers usually keep in memory
    content = encoded(frame((0, 4, LEFT)), "JPEG") + noise.replace(b"\xff", b"\0")
    with Server(tmp_path / "data", environment={"TMPDIR": str(scratch)}) as server:
        gallery = Gallery.create(server.client)
        gallery.add("Ada", *faces(0))
        # A folder's time changes even if a file is made in it and deleted again.
        before = scratch.stat().st_mtime_ns
        assert who(post_clip(gallery, content)) == ["Ada"]
        assert scratch.stat().st_mtime_ns == before
        stored = b"".join(
            each.read_bytes() for each in server.data_dir.rglob("*") if each.is_file()
        )
        assert content[1000:1064] not in stored


@pytest.mark.full
def test_without_the_video_extra_frames_work_and_clips_say_what_to_install(tmp_path):
    without_pyav = altered("import sys\nsys.modules['av'] = None")
    with Server(tmp_path / "data", command=without_pyav) as server:
        gallery = Gallery.create(server.client)
        assert who(post_frames(gallery, [face(0)])) == [None]
        answer = post_clip(gallery, clip(empty(1)))
        assert refusal(answer) == UNSUPPORTED
        assert "pip install '.[video]'" in answer.json()["detail"]
        assert "pip install '.[video]'" in server.run("watch", gallery.name, "0").stderr
