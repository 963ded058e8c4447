"""How time and memory grow with ten times the gallery, the image and the faces.

The large galleries are synthetic vectors, written straight to the database, plus ten real people.
"""

import io
import uuid
from statistics import median

import numpy as np
from PIL import Image

from benchmarks import harness
from benchmarks.harness import Identifier, enlarged, seconds
from facespace.core.arrays import unit_rows
from facespace.service import galleries
from facespace.service.features.stored import encode
from facespace.service.galleries.changes import changing
from facespace.service.runtime.service import Service
from facespace.service.runtime.settings import Settings
from facespace.store import features, tables
from facespace.store.names import name_bucket
from facespace.store.subjects import uuid_bucket
from tests.support.assets import DATA_SETS, people
from tests.support.photos import encoded

PHOTOS_EACH = 3
BATCH = 5000


def add_synthetic_subjects(data_dir, gallery_name, count):
    random = np.random.default_rng(0)
    with Service(Settings(data_dir=data_dir)) as service:
        gallery = galleries.find(service, gallery_name)
        for start in range(0, count, BATCH):
            names = [f"synthetic {number}" for number in range(start, min(start + BATCH, count))]
            centres = random.normal(size=(len(names), 1, 128))
            vectors = unit_rows(centres + 0.7 * random.normal(size=(len(names), PHOTOS_EACH, 128)))
            with changing(service, gallery.id) as change:
                _insert(change, names, vectors)


def _identity(name):
    drawn = str(uuid.uuid4())
    return {
        "name": name,
        "name_bucket": name_bucket(name),
        "uuid": drawn,
        "uuid_bucket": uuid_bucket(drawn),
    }


def _insert(change, names, vectors):
    revision = change.revision
    subject = {"gallery_id": change.gallery.id, "is_stranger": False, "image_count": PHOTOS_EACH}
    subject |= {"revision": revision, "enrolled_revision": revision}
    ids = change.connection.scalars(
        tables.subjects.insert().returning(tables.subjects.c.id),
        [subject | _identity(name) for name in names],
    )
    image = {
        "revision": revision,
        "digest": b"",
        "digest_bucket": 0,
        "filename": "",
        "box": dict.fromkeys(("x", "y", "width", "height"), 0),
        "quality": dict.fromkeys(("face_size", "sharpness", "yaw", "pitch", "roll"), 0),
        "content": b"",
    }
    rows = [
        image | {"subject_id": owner, "uuid": str(uuid.uuid4())}
        for owner in ids.all()
        for _ in range(PHOTOS_EACH)
    ]
    insert = tables.images.insert().returning(tables.images.c.id)
    image_ids = sorted(change.connection.scalars(insert, rows))
    encoded_vectors = (encode(each, "embedding") for own in vectors for each in own)
    by_image = dict(zip(image_ids, encoded_vectors, strict=True))
    features.add(change.connection, change.gallery.space, by_image)
    change.count(subjects=len(names), images=len(rows))


def large_gallery(size):
    photos = harness.georgia_tech()
    newcomers = [(f"new {name}", files) for name, files in people(DATA_SETS / "orl").items()][:9]
    probe = photos["s01"][4]
    with harness.fresh_server() as server:
        gallery = harness.small_gallery(server)
        server.stop()
        add_synthetic_subjects(server.data_dir, gallery.name, size - len(photos))
        gallery = gallery.through(server.start().client)
        gallery.settled()
        training = seconds(gallery.train)
        server.stop()

        def start_and_identify():
            assert Identifier(server.start(), gallery.name)(probe)[0]["subject"] == "s01"

        cold_start = seconds(start_and_identify)
        gallery, identify = gallery.through(server.client), Identifier(server, gallery.name)
        steady = median(seconds(identify, probe) for _ in range(30))
        memory = harness.resident_megabytes(server)

        def then_identify(change, *arguments):
            return seconds(change, *arguments), seconds(identify, probe)

        def find(number):
            assert gallery.get("subjects", search=f"{number} thetic", order="name")["total"]

        enrolled = [
            then_identify(gallery.add, name, files[0].read_bytes()) for name, files in newcomers
        ]
        first_search = seconds(find, 77)
        search = median(seconds(find, number) for number in range(9))
        deleted = [then_identify(gallery.delete, "subjects", name) for name, _ in newcomers]
        erased_model = then_identify(gallery.delete, "subjects", "s02")
        disk = sum(file.stat().st_size for file in server.data_dir.iterdir())

    def pair(times):
        return " + ".join(f"{1000 * each:.0f}" for each in np.median(times, axis=0)) + " ms"

    return [
        f"{training:.1f} s",
        f"{cold_start:.1f} s",
        f"{1000 * steady:.1f} ms",
        *map(pair, [enrolled, deleted, [erased_model]]),
        f"{1000 * search:.0f} ms; the first {first_search:.1f} s",
        f"{memory:.0f} MB",
        f"{disk / 1e6:.0f} MB",
    ]


def crowd(count):
    """So many different faces, 130 pixels wide, on one canvas."""
    canvas = Image.new("L", (1920, 1440), 70)
    for place, files in enumerate(list(people(DATA_SETS / "orl").values())[:count]):
        face = Image.open(io.BytesIO(files[0].read_bytes())).resize((138, 168))
        canvas.paste(face, (90 + 300 * (place % 6), 60 + 280 * (place // 6)))
    return encoded(canvas.convert("RGB"), "JPEG", quality=90)


def one_photo(label, photo, faces=1):
    with harness.fresh_server() as server:
        identify = Identifier(server, harness.small_gallery(server).name)
        assert len(identify(photo)) == faces
        spent = median(seconds(identify, photo) for _ in range(9))
        peak = harness.peak_megabytes(server)
    return label, f"{len(photo) / 1e6:.1f} MB", spent, f"{peak:.0f} MB"


def large_galleries():
    sizes = (10_000, 100_000)
    labels = [
        "Default training",
        "Start, to the first answer",
        "Identify a 640×480 JPEG",
        "One enrollment + the next identify",
        "One deletion + the next identify",
        "The same, when it erases the model",
        "Search names, in order",
        "Memory",
        "Database, without photos",
    ]
    columns = [large_gallery(size) for size in sizes]
    headings = [f"Synthetic subjects × {PHOTOS_EACH}", *(f"{size:,}" for size in sizes)]
    harness.print_table(headings, zip(labels, *columns, strict=True))


def large_photos():
    photo = harness.georgia_tech()["s01"][4]
    rows = [
        one_photo(f"{width * height / 1e6:.3g} megapixels", enlarged(photo, (width, height)))
        for width, height in [(1264, 948), (4000, 3000), (12_648, 9486)]
    ]
    rows += [one_photo(f"{count} faces, 2.8 megapixels", crowd(count), count) for count in (3, 30)]
    usual = rows[1][2]
    harness.print_table(
        ["JPEG", "File", "Time, against 12 megapixels", "Server's peak memory"],
        ([label, size, f"{spent / usual:.1f} ×", peak] for label, size, spent, peak in rows),
    )
