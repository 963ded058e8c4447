"""Frames and clips for tests, in which the tests' faces stand still, move, cross and leave."""

import io
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import reduce
from operator import add

import av
import numpy as np
from PIL import Image, ImageFilter

from facespace.core.matching.pooling import Pool
from facespace.service.runtime.spaces import SFACE
from tests.support.api import Gallery, ok
from tests.support.assets import people
from tests.support.needs import data_set
from tests.support.photos import encoded, face

SIZE = (480, 240)
LEFT, MIDDLE, RIGHT = 20, 170, 320


def frame(*shown, size=SIZE):
    """Each one shown is (person, shot, x). The last one stands in front."""
    canvas = Image.new("RGB", size, (70, 70, 70))
    for person, shot, x in shown:
        canvas.paste(Image.open(io.BytesIO(face(person, shot))).resize((138, 168)), (round(x), 36))
    return canvas


def standing(person, frames, x=MIDDLE, shot=4):
    """They sway a little, as people do."""
    return [frame((person, shot, x + number % 4)) for number in range(frames)]


def empty(frames):
    return [frame()] * frames


def clip(*arguments, **options):
    # SVT-AV1 gives its caller's thread real-time priority, which every later server would inherit.
    with ThreadPoolExecutor(1) as throwaway:
        return throwaway.submit(_clip, *arguments, **options).result()


def _clip(frames, container="mp4", codec="libx264", rate=10, rotation=0, aspect=1, **options):
    file = io.BytesIO()
    with av.open(file, "w", container, options=options) as output:
        stream = output.add_stream(codec, rate=rate)
        encoder = stream.codec_context
        encoder.width, encoder.height = frames[0].size
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.sample_aspect_ratio = Fraction(aspect)
        encoder.thread_count = 1
        if codec in _QUICKLY:
            encoder.options = _QUICKLY[codec]
        else:
            encoder.bit_rate = 4_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        for image in frames:
            output.mux(stream.encode(av.VideoFrame.from_image(image)))
        output.mux(stream.encode())
    return file.getvalue()


_QUICKLY = {
    "libx264": {"preset": "superfast", "g": "10", "bf": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libsvtav1": {"preset": "12", "svtav1-params": "lp=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "20"},
}


def recorded(frames, container, codec="libx264", times=None, tags=(), matrix=None, **options):
    """With B-frames, as recorders write. `times` are in frames, of which a second has 25."""
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        output.metadata.update(tags)
        stream = output.add_stream(codec, 25, _QUICKLY.get(codec, {}) | {"bf": "3"} | options)
        encoder = stream.codec_context
        encoder.width, encoder.height = frames[0].size
        encoder.thread_count = 1
        if matrix:
            stream.set_display_rotation(*matrix)
        for image, time in zip(frames, times or range(len(frames)), strict=True):
            picture = av.VideoFrame.from_image(image)
            picture.pts = time
            output.mux(stream.encode(picture))
        output.mux(stream.encode())
    return file.getvalue()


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


def nuaa_takes(kind="live"):
    """Each person's takes, as lists of image files."""
    return {
        person: [[file.read_bytes() for file in sorted(take.iterdir())] for take in takes]
        for person, takes in people(data_set(f"nuaa/{kind}")).items()
    }


def nuaa_gallery(client, take=0, without=None, **settings):
    """NUAA's people, with three frames of one take each."""
    gallery = Gallery.create(client, **settings)
    for person, takes in nuaa_takes().items():
        if person != without:
            gallery.add(person, *takes[take][5::10])
    return gallery


def spoilt(photo, random, zoom=1.0, gain=1.0, noise=0, blur=0, quality=75):
    image = Image.open(io.BytesIO(photo)).convert("RGB")
    image = image.resize((round(image.width * zoom), round(image.height * zoom)), Image.BOX)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(blur * random.uniform(0.6, 1.4))))
    pixels = gain * pixels + random.normal(0, noise, pixels.shape)
    return encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), "JPEG", quality=quality)


def pool_of(faces, rows):
    pairs = zip(faces.features[rows], faces.length[rows], strict=True)
    return reduce(add, (Pool.of(SFACE.population, *pair) for pair in pairs))


def other_takes(client):
    """Each take of those who have two, with a gallery in which their other take is enrolled."""
    galleries = [nuaa_gallery(client, take) for take in (-1, 0)]
    for person, own in nuaa_takes().items():
        if len(own) > 1:
            yield from zip([person] * 2, own, galleries, strict=False)
