"""How often faces make an import refuse a layout that the rule misreads, and one that is right."""

import io
import random
from contextlib import suppress
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageFilter

from benchmarks import harness
from facespace.errors import Refusal
from facespace.service.features.enrollable import enrollable_face
from facespace.service.runtime.spaces import SFACE
from facespace.service.transfer.face_doubts import doubt_about_faces
from facespace.service.transfer.layout import read_layout
from facespace.vision import EmbeddingExtractor, NetworkSource
from tests.matching.sets import CHILDREN, FITTED
from tests.support.assets import DATA_SETS, networks_dir, people

DRAWS, MOST_PEOPLE, MOST_PHOTOS, SHOTS = 1000, 80, 6, ["Front", "Side", "Smiling"]
# A path for each person and shot, and how many there are of each, and any files without a face.
LAYOUTS = {
    "Misread: two teams of two": ("Teams/team{team}/p{person}/{shot}.jpg", 4, 3),
    "Misread: one folder of five portraits": ("Staff/p{person}.jpg", 5, 1),
    "Misread: one folder of two portraits": ("Staff/p{person}.jpg", 2, 1),
    "Misread: five folders and a logo in one": ("Club/p{person}/{shot}.jpg", 5, 3, "Club/logo.png"),
    "Misread: one person's three loose photos": ("{shot}.jpg", 1, 3),
    "Right: five people with three photos each": ("p{person}/{shot}.jpg", 5, 3),
    "Right: two people with three albums each": ("p{person}/{shot}/1.jpg", 2, 3),
    "Right: five loose portraits": ("p{person}.jpg", 5, 1),
    "Right: one person with three photos": ("Ada/{shot}.jpg", 1, 3),
    "Right: one person with two photos": ("Ada/{shot}.jpg", 1, 2),
}


def folder(name):
    return [own for own in people(DATA_SETS / name).values() if len(own) >= len(SHOTS)]


def jpeg(image, quality=92):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


def coarse(image, draw):
    return jpeg(
        image.resize((image.width * 2 // 3, image.height * 2 // 3)), int(draw.integers(8, 20))
    )


def dark_and_noisy(image, draw):
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(1))) * draw.uniform(0.15, 0.4)
    return jpeg(Image.fromarray(draw.normal(pixels, 6).clip(0, 255).astype(np.uint8)))


def partly_covered(image, draw):
    """With a dark bar across the eyes, the nose or the mouth of one of LFW's centred faces."""
    top = int(draw.integers(100, 155))
    image.paste((30, 30, 30), (80, top, 170, top + 22))
    return jpeg(image)


def washed_out(image, draw):
    pixels = np.asarray(image.reduce(3)) * draw.uniform(1, 2.2)
    return jpeg(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), 40)


def sometimes_masked():
    masked, bare = (people(DATA_SETS / "rmfrd" / kind) for kind in ("masked", "bare"))
    return [own[:3] + masked[name] for name, own in list(bare.items())[::-1] if name in masked]


# Each person's files, and any damage that is done to them.
CHOSEN_ON = {
    "LFW": (lambda: folder("lfw"), None),
    CHILDREN: (FITTED[CHILDREN], None),
    "Bollywood": (lambda: folder("bollywood"), None),
    "RMFRD": (lambda: folder("rmfrd/bare"), None),
    "RMFRD, some masked": (sometimes_masked, None),
    "FG-NET, all ages": (lambda: [own[:: len(own) // 4] for own in folder("fgnet")], None),
}
HELD_OUT = {
    "RMFRD, others": (lambda: folder("rmfrd/bare")[MOST_PEOPLE:], None),
    "Yale B": (lambda: [own[::3] for own in folder("yaleb")], None),
    "ORL": (lambda: folder("orl"), None),
    "LFW, coarse JPEG": (lambda: folder("lfw")[2 * MOST_PEOPLE :], coarse),
    "LFW, dark and noisy": (lambda: folder("lfw")[2 * MOST_PEOPLE :], dark_and_noisy),
    "LFW, partly covered": (lambda: folder("lfw")[3 * MOST_PEOPLE :], partly_covered),
    "Yale, washed out": (lambda: folder("yale"), washed_out),
}


def embeddings_of(files_of_each, damage):
    """Each person's enrollable faces, for those who have enough."""
    extractor = EmbeddingExtractor(NetworkSource(networks_dir()).load())
    draw = np.random.default_rng(0)

    def embeddings(files):
        for file in files[:MOST_PHOTOS]:
            content = damage(Image.open(file).convert("RGB"), draw) if damage else file.read_bytes()
            with suppress(Refusal):
                face = enrollable_face(extractor, content)
                yield face.features * face.length

    each = [list(embeddings(files)) for files in files_of_each()[:MOST_PEOPLE]]
    return [own for own in each if len(own) >= len(SHOTS)]


def is_refused(everyone, draw, pattern, n_people, n_shots, *faceless):
    faces = {
        PurePosixPath(pattern.format(team=person // 2, person=person, shot=shot)): face
        for person, own in enumerate(draw.sample(everyone, n_people))
        for shot, face in zip(SHOTS, draw.sample(own, n_shots), strict=False)
    }
    layout = read_layout([*faces, *map(PurePosixPath, faceless)])
    return doubt_about_faces(layout, faces.get, SFACE.population) is not None


@harness.kept_on_disk
def embeddings_of_set(name):
    return embeddings_of(*(CHOSEN_ON | HELD_OUT)[name])


def refusals():
    draw = random.Random(0)

    def share_refused(everyone, layout):
        return f"{np.mean([is_refused(everyone, draw, *layout) for _ in range(DRAWS)]):.1%}"

    for sets in CHOSEN_ON, HELD_OUT:
        read = list(map(embeddings_of_set, sets))
        rows = [
            [name, *(share_refused(everyone, layout) for everyone in read)]
            for name, layout in LAYOUTS.items()
        ]
        harness.print_table(["Refused", *sets], [["People", *map(len, read)], *rows])
