"""How many live faces and how many prints get their name under `require_live`.

NUAA's people are enrolled from three frames of their first live take. Every other frame is sent to
`identify`, and every nine in a row (a print's six) as one visit. All are sent dimmed too.
FACESPACE_TEST_NETWORKS must name a folder with MiniFASNet's file.
"""

import io
from collections import Counter

import numpy as np
from PIL import Image, ImageOps

from benchmarks.harness import fresh_server, print_table, scratch_folder
from facespace.vision import LIVE
from tests.support.api import Gallery, ok
from tests.support.assets import DATA_SETS, people
from tests.support.films import post_frames
from tests.support.liveness import with_minifasnet
from tests.support.photos import encoded

ENROLLED = slice(0, 30, 12)
VISIT_FRAMES = 9


def takes(kind):
    for name, folders in people(DATA_SETS / "nuaa" / kind).items():
        for take in folders:
            yield name, take.name, [file.read_bytes() for file in sorted(take.iterdir())]


def dimmed(frame, draw):
    """As a cheap camera gives it in a dark hall."""
    pixels = 0.4 * np.asarray(Image.open(io.BytesIO(frame)), float)
    pixels += draw.normal(0, 5, pixels.shape)
    return encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), "JPEG", quality=50)


def probes():
    """The row of the table, the person, and a visit's frames."""
    draw = np.random.default_rng(0)
    for kind, row in [("live", "Live"), ("print", "Prints")]:
        for name, take, frames in takes(kind):
            if (kind, take) == ("live", "take1"):
                del frames[ENROLLED]
            length = min(len(frames), VISIT_FRAMES)
            for start in range(0, len(frames) - length + 1, length):
                visit = frames[start : start + length]
                yield row, name, visit
                yield f"{row}, dimmed", name, [dimmed(frame, draw) for frame in visit]


def is_named(name, faces):
    return any(each["subject"] == name for each in faces)


def matches(name, faces):
    """Whether the face would have been named without the check."""
    return any(
        f["candidates"][0]["subject"] == name and f["score"] >= f["threshold"] for f in faces
    )


def nuaa(client):
    gallery = Gallery.create(client, require_live=True)
    for name, take, frames in takes("live"):
        if take == "take1":
            gallery.add(name, *frames[ENROLLED], face="0")
    counts = {}
    for row, name, frames in probes():
        count = counts.setdefault(row, Counter())
        count.update(frames=len(frames), visits=1)
        count["visits named"] += is_named(name, ok(post_frames(gallery, frames))["visits"])
        for frame in frames:
            faces = gallery.identify(frame)["faces"]
            count.update(named=is_named(name, faces), unchecked=matches(name, faces))
    print_table(
        ["NUAA", "Frames", "Named without the check", "Named with it", "Visits", "Named with it"],
        [
            [
                row,
                count["frames"],
                f"{count['unchecked'] / count['frames']:.1%}",
                f"{count['named'] / count['frames']:.1%}",
                count["visits"],
                f"{count['visits named'] / count['visits']:.1%}",
            ]
            for row, count in counts.items()
        ],
    )
    return gallery


def msu(pattern):
    return [file.read_bytes() for file in sorted((DATA_SETS / "msu").glob(pattern))]


def other_sets(gallery):
    frames = [frame for _, _, frames in takes("live") for frame in frames[::3]]
    sets = {
        "MSU, live": msu("real/*"),
        "MSU, prints": msu("attack/*printed*"),
        "MSU, replayed on a phone": msu("attack/*iphone*"),
        "MSU, replayed on a tablet": msu("attack/*ipad*"),
        "Georgia Tech, live": [
            f.read_bytes() for each in people(DATA_SETS / "gt").values() for f in each
        ],
        "NUAA's live frames between black bars": [
            encoded(ImageOps.expand(Image.open(io.BytesIO(frame)), (300, 0)), "JPEG", quality=95)
            for frame in frames
        ],
        "LFW's press photos": [f[0].read_bytes() for f in people(DATA_SETS / "lfw").values()][:200],
        "NUAA's live frames in grey": [
            encoded(Image.open(io.BytesIO(frame)).convert("L"), "JPEG", quality=90)
            for frame in frames
        ],
    }
    rows = []
    for name, photos in sets.items():
        scores = [
            faces[0]["live"] for photo in photos if (faces := gallery.identify(photo)["faces"])
        ]
        rows.append([name, len(scores), f"{np.mean(np.array(scores) >= LIVE):.0%}"])
    print_table(["Set", "Photos", "Passed"], rows)


def passes():
    with (
        scratch_folder() as folder,
        fresh_server(networks_dir=with_minifasnet(folder / "networks")) as server,
    ):
        other_sets(nuaa(server.client))
