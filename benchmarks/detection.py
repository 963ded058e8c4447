"""Faces found, false faces and time, by face size and frame size; and names by a photo's turn.

The faces are LFW's, strewn over a landscape. Names come from a server. Times are of decoding and
searching, in process on one thread, beside OpenCV's YuNet at the frame's full size.
"""

import time
from unittest.mock import patch

import cv2
import numpy as np
from PIL import Image

from benchmarks.harness import fresh_server, print_table
from facespace.vision import Box, EmbeddingExtractor, NetworkSource, cores
from tests.support.api import Gallery
from tests.support.assets import DATA_SETS, networks_dir, people
from tests.support.crowds import LFW_FACE_WIDTH, LFW_HEAD, brickwork, crowd, foliage, lies_in
from tests.support.photos import encoded

MEMBERS = 120
VGA, FULL_HD, FOUR_K, TWELVE_MP = (640, 480), (1920, 1080), (3840, 2160), (4000, 3000)
# The frame, its background, the faces' width, faces in a frame, frames, and `min_face_size`.
CASES = [
    (VGA, "landscape", 0, 0, 3, None),
    (VGA, "landscape", 100, 1, 20, None),
    (VGA, "landscape", 100, 1, 20, 80),
    (FULL_HD, "landscape", 0, 0, 3, None),
    (FULL_HD, "landscape", 40, 1, 20, None),
    (FOUR_K, "landscape", 0, 0, 3, None),
    (FOUR_K, "landscape", 56, 1, 20, None),
    (TWELVE_MP, "landscape", 0, 0, 3, None),
    (TWELVE_MP, "landscape", 900, 1, 5, None),
    (TWELVE_MP, "landscape", 44, 60, 2, None),
    (TWELVE_MP, "landscape", 30, 60, 2, None),
    (TWELVE_MP, "landscape", 30, 60, 2, 30),
    (TWELVE_MP, "foliage", 0, 0, 1, 30),
    (TWELVE_MP, "brickwork", 0, 0, 1, 30),
    ((10_000, 2000), "landscape", 70, 12, 2, None),
]


def background(name, size):
    if name == "landscape":
        return Image.open(DATA_SETS / "formats/exif/Landscape_1.jpg").resize(size, Image.BICUBIC)
    return {"foliage": foliage, "brickwork": brickwork}[name](size)


def tally(boxes, heads):
    """How many heads have a box, and how many boxes lie on no head."""
    found = sum(any(lies_in(box, head) for box in boxes) for head in heads)
    return found, sum(not any(box.shared_area(head) for head in heads) for box in boxes)


def timed(work):
    started = time.thread_time()
    return work(), 1000 * (time.thread_time() - started)


def by_size(gallery, probes):
    source = NetworkSource(networks_dir())
    ours = EmbeddingExtractor(source.load())
    cv2.setNumThreads(1)
    for size, kind, width, count, frames, asked in CASES:
        peer = cv2.FaceDetectorYN.create(str(source.paths()[0]), "", size, 0.7, 0.3)
        peer.detect(np.zeros((size[1], size[0], 3), np.uint8))  # it plans the network at first
        empty, counts, times = background(kind, size), [], []
        for frame in range(frames):
            names = [*probes, *probes][frame * count : (frame + 1) * count]
            heads = [probes[name].crop(LFW_HEAD) for name in names]
            photo, places = (
                crowd(empty, heads, width / LFW_FACE_WIDTH, frame) if heads else (empty, [])
            )
            data = encoded(photo, "JPEG", quality=90)
            found, our_time = timed(lambda d=data, a=asked: ours.search(ours.decode(d), a))
            pixels = np.frombuffer(data, np.uint8)
            rows, their_time = timed(lambda p=pixels, d=peer: d.detect(cv2.imdecode(p, 1))[1])
            theirs = [] if rows is None else [Box(*map(int, row[:4])) for row in rows]
            faces = gallery.identify(data, **({"min_face_size": asked} if asked else {}))["faces"]
            named = sum(
                any(
                    face["subject"] == name and lies_in(Box(**face["box"]), place) for face in faces
                )
                for name, place in zip(names, places, strict=True)
            )
            boxes = [face.box for face in found.faces]
            counts.append([named, *tally(boxes, places), *tally(theirs, places)])
            times.append([our_time, their_time])
        named, our_found, our_false, their_found, their_false = np.sum(counts, axis=0)
        our_time, their_time = np.median(times, axis=0)
        yield [
            "{}×{}".format(*size),
            f"{count * frames} of {width} px, {count} a frame" if count else f"None, {kind}",
            f"{found.min_face_size}{', asked' if asked else ''}",
            named if count else "",
            f"{our_found} / {our_false}",
            f"{their_found} / {their_false}",
            f"{our_time:.0f}",
            f"{their_time / our_time:.1f} ×",
        ]


def by_turn(gallery, probes):
    for turn in range(4):
        turned = {name: photo.rotate(90 * turn) for name, photo in probes.items()}
        named = [
            name in (face["subject"] for face in gallery.identify(encoded(photo, "JPEG"))["faces"])
            for name, photo in turned.items()
        ]
        yield [f"{90 * turn}°", f"{np.mean(named):.1%}"]


# No other core may be borrowed, as only this thread is timed.
@patch.object(cores, "core_count", lambda: 1)
@patch.object(cores.Cores, "spare", False)
def faces_found():
    members = dict(list(people(DATA_SETS / "lfw", at_least=4).items())[-MEMBERS:])
    with fresh_server() as server:
        gallery, probes = Gallery.create(server.client), {}
        for name, files in members.items():
            # A photo with a second face of like size is refused, and its person left out.
            if gallery.enroll(name, *(file.read_bytes() for file in files[:3])).is_success:
                probes[name] = Image.open(files[3])
        headings = ["Frame", "Faces", "Searched, px", "Named", "Found / false", "OpenCV's"]
        print_table([*headings, "ms", "Against OpenCV"], by_size(gallery, probes))
        print_table([f"Turn, {len(probes)} members", "Named"], by_turn(gallery, probes))
