"""Small faces in large frames, and photos that are not upright."""

import io
import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from facespace.errors import TooLarge
from facespace.vision import MAX_FACES, Box, EmbeddingExtractor, Frame, MemoryBudget, thumbnail
from tests.support.assets import people
from tests.support.crowds import brickwork, crowd, foliage, lies_in
from tests.support.needs import data_set
from tests.vision.pictures import crop, saved, scene

# The detector's box is about this wide in a crop of ORL.
FACE_WIDTH = 80


def plain(size):
    return Image.new("RGB", size, (110, 120, 125))


class Counting:
    """The real detector, with a note of the size of each image that it is given."""

    def __init__(self, detector):
        self._detector, self.sizes = detector, []

    def detect(self, image, *confidences):
        self.sizes.append(image.size)
        return self._detector.detect(image, *confidences)


@pytest.fixture
def sizes_searched(networks):
    def read(photo, min_face_size=None):
        counting = Counting(networks.detector)
        extractor = EmbeddingExtractor(replace(networks, detector=counting))
        extractor.read(saved(photo, "JPEG"), None, min_face_size)
        return np.array(counting.sizes)

    return read


@pytest.mark.parametrize(
    ("size", "count", "width"),
    [((4000, 3000), 20, 44), ((10_000, 1800), 6, 90), ((3840, 2160), 1, 56)],
)
def test_small_faces_are_found_once_each_with_no_option(embeddings, size, count, width):
    photo, heads = crowd(plain(size), [crop(n) for n in range(count)], width / FACE_WIDTH)
    reading = embeddings.read(saved(photo, "JPEG", quality=90))
    assert reading.min_face_size <= width
    found = [
        next(person for person, head in enumerate(heads) if lies_in(face.box, head))
        for face in reading.faces
    ]
    assert len(set(found)) == len(found) >= 0.9 * count
    for person, face in zip(found, reading.faces, strict=True):
        assert face.features @ embeddings.read(saved(crop(person))).faces[0].features > 0.7


@settings(max_examples=12)
@given(width=st.integers(28, 150), across=st.floats(-1, 0), down=st.floats(-1, 0))
def test_a_face_on_a_seam_counts_once(embeddings, width, across, down):
    head = crop().resize((round(92 * width / FACE_WIDTH), round(112 * width / FACE_WIDTH)))
    photo = plain((1400, 1400))  # searched as four tiles
    photo.paste(head, (700 + round(across * head.width), 700 + round(down * head.height)))
    assert len(embeddings.search(Frame(photo), 28).faces) == 1


def test_min_face_size_finds_a_small_face_beside_a_large_one(embeddings):
    photo = scene(size=(3200, 2400))
    photo.paste(crop(1).resize((37, 45), Image.Resampling.LANCZOS), (2700, 1900))
    unasked, asked = (embeddings.read(saved(photo, "JPEG"), None, size) for size in (None, 30))
    assert (unasked.min_face_size, len(unasked.faces)) == (90, 1)
    assert (asked.min_face_size, len(asked.faces)) == (30, 2)


@pytest.mark.full
def test_the_pixels_that_are_searched_are_bounded(sizes_searched):
    portrait = sizes_searched(scene(size=(4000, 3000)))
    assert portrait.prod(axis=1).sum() < 1.3 * 640 * 480
    assert sizes_searched(scene(size=(4000, 3000)), 400).prod(axis=1).sum() < 0.5 * 640 * 480
    for size in [(1920, 1080), (4000, 3000), (8000, 6000)]:
        assert sizes_searched(plain(size)).prod(axis=1).sum() < 2_100_000
    fine = sizes_searched(plain((3000, 2000)), 20)
    assert fine.max() <= 640
    assert 1 < fine.prod(axis=1).sum() / (3000 * 2000 * (18 / 20) ** 2) < 1.5


def test_a_search_of_too_many_pixels_is_refused(embeddings):
    with pytest.raises(TooLarge, match="faces of 20 pixels, but no smaller"):
        embeddings.read(saved(Image.new("L", (8000, 6000)), "JPEG"), None, 15)


def test_a_crowd_past_the_limit_gives_its_largest_faces(embeddings):
    tile = np.asarray(crop().resize((46, 56), Image.Resampling.LANCZOS))
    photo = plain((2400, 1800))
    photo.paste(Image.fromarray(np.tile(tile, (18, 22))))
    photo.paste(crop(1), (2000, 1500))
    found = embeddings.search(Frame(photo))
    assert (len(found.faces), found.truncated) == (MAX_FACES, True)
    assert found.faces[0].box.x > 1900


@pytest.mark.full
def test_a_dense_crowd_is_not_compared_pair_by_pair(embeddings, monkeypatch):
    tile = np.asarray(crop().resize((28, 34), Image.Resampling.LANCZOS))
    shared_area, compared = Box.shared_area, itertools.count()
    monkeypatch.setattr(Box, "shared_area", lambda *boxes: (next(compared), shared_area(*boxes))[1])
    found = embeddings.search(Frame(Image.fromarray(np.tile(tile, (40, 50)))), 18)
    assert (len(found.faces), found.truncated) == (MAX_FACES, True)
    assert next(compared) < 2000**2 / 8


@pytest.mark.parametrize("texture", [brickwork, foliage])
@pytest.mark.parametrize("min_face_size", [None, 20])
def test_a_texture_gives_no_face(embeddings, texture, min_face_size):
    assert embeddings.read(saved(texture((2400, 1600)), "JPEG"), None, min_face_size).faces == []


@pytest.mark.full
@pytest.mark.parametrize("name", ["Landscape_1.jpg", "Portrait_1.jpg"])
@pytest.mark.parametrize("min_face_size", [None, 14])
def test_a_landscape_gives_no_face(embeddings, name, min_face_size):
    data = (data_set("formats") / "exif" / name).read_bytes()
    assert embeddings.read(data, None, min_face_size).faces == []


@pytest.mark.full
def test_small_faces_keep_their_pixels_in_a_very_large_photo_if_memory_allows(networks):
    photo, _ = crowd(plain((6000, 4000)), [crop(n) for n in range(4)], 56 / FACE_WIDTH)
    for megabytes, decoded_width in [(None, 6000), (1, 3000)]:

        class Tight(MemoryBudget):
            def room(self, megabytes=megabytes):
                return megabytes or super().room()

        extractor = EmbeddingExtractor(networks, memory=Tight())
        frame = extractor.decode(saved(photo, "JPEG"))
        assert len(list(map(extractor.assess, extractor.search(frame, 50).faces))) == 4
        assert frame.image.width == decoded_width


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_turned_photo_gives_its_upright_face(embeddings, turn):
    for person in range(6):
        (upright,) = embeddings.read(saved(scene(person))).faces
        data = saved(scene(person).rotate(90 * turn, expand=True))
        (face,) = embeddings.read(data).faces
        assert face.quality.problem is None
        assert face.features @ upright.features > 0.9
    small = thumbnail(data, face.box, 160, roll=face.quality.roll)
    assert abs(embeddings.read(small).faces[0].quality.roll) < 20


@pytest.mark.full
def test_no_turned_photo_of_lfw_could_be_enrolled_the_wrong_way_up(embeddings):
    alike = []
    for files in list(people(data_set("lfw"), at_least=4).values())[::6]:
        image = Image.open(io.BytesIO(files[0].read_bytes())).crop((35, 25, 215, 225))
        upright, *others = (
            embeddings.read(saved(image.rotate(90 * turn, expand=True), "BMP")).faces[:1]
            for turn in range(4)
        )
        if not upright[0].quality.problem:
            good = [face for found in others for face in found if not face.quality.problem]
            assert all(face.features @ upright[0].features > 0.6 for face in good)
            alike.append(len(good) / 3)
    assert np.mean(alike) > 0.96


@pytest.mark.full
def test_a_group_on_its_side_is_found_whole(embeddings):
    photo = Image.open(data_set("formats") / "groups" / "solvay_1927.jpg")
    faces = embeddings.search(Frame(photo.rotate(90, expand=True))).faces
    assert [face.turn for face in faces] == [3] * 29
