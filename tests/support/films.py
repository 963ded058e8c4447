"""Frames and clips for tests, in which the tests' faces stand still, move, cross and leave."""

import io
from fractions import Fraction

import av
from PIL import Image

from tests.support.api import ok
from tests.support.photos import encoded, face

SIZE = (480, 240)
LEFT, MIDDLE, RIGHT = 20, 170, 320


def frame(*people, size=SIZE):
    """Each of the people is (person, shot, x). The last one stands in front."""
    canvas = Image.new("RGB", size, (70, 70, 70))
    for person, shot, x in people:
        canvas.paste(Image.open(io.BytesIO(face(person, shot))).resize((138, 168)), (round(x), 36))
    return canvas


def standing(person, frames, x=MIDDLE, shot=4):
    """They sway a little, as people do."""
    return [frame((person, shot, x + number % 4)) for number in range(frames)]


def empty(frames):
    return [frame()] * frames


def clip(frames, container="mp4", codec="libx264", rate=10, rotation=0, aspect=1, **options):
    file = io.BytesIO()
    with av.open(file, "w", container, options=options) as output:
        stream = output.add_stream(codec, rate=rate)
        stream.width, stream.height = frames[0].size
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.codec_context.thread_count = 1
        if codec in _QUICKLY:
            stream.options = _QUICKLY[codec]
        else:
            stream.bit_rate = 4_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        for image in frames:
            output.mux(stream.encode(av.VideoFrame.from_image(image)))
        output.mux(stream.encode())
    return file.getvalue()


_QUICKLY = {
    "libx264": {"preset": "superfast", "g": "10"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "20"},
}


def post_frames(gallery, frames, params=None, **form):
    photos = [each if isinstance(each, bytes) else encoded(each, "JPEG") for each in frames]
    files = [("image", (f"{number}.jpg", each)) for number, each in enumerate(photos)]
    return gallery.request("POST", "visits", files=files, data=form, params=params)


def post_clip(gallery, content, params=None, **form):
    return gallery.request("POST", "visits", files={"video": content}, data=form, params=params)


def who(response):
    return [visit["subject"] for visit in ok(response)["visits"]]


def spans(response):
    visits = ok(response)["visits"]
    return [(visit["subject"], visit["first_frame"], visit["last_frame"]) for visit in visits]
