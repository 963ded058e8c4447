import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from facespace.vision import Box, thumbnail
from tests.vision.pictures import oriented, saved, scene


def opened(data):
    return Image.open(io.BytesIO(data), formats=["JPEG"])


def test_a_thumbnail_shows_the_face_upright(embeddings):
    data = oriented(scene(size=(2000, 1500)), 6, "JPEG")
    (face,) = embeddings.read(data).faces
    small = thumbnail(data, face.box, 128)
    assert max(opened(small).size) == 128
    (shown,) = embeddings.read(small).faces
    assert shown.features @ face.features > 0.85
    assert abs(shown.quality.roll) < 45


def test_a_box_around_everything_shows_the_whole_photo():
    small = opened(thumbnail(saved(scene()), Box(0, 0, 400, 300), 100))
    assert np.abs(np.asarray(small, int) - np.asarray(scene(size=(100, 75)))).mean() < 3


def test_metadata_stays_behind():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "private"
    data = saved(scene(), "JPEG", exif=exif, comment="private", xmp=b"private")
    assert b"private" not in thumbnail(data, Box(0, 0, 400, 300), 100)


@given(width=st.integers(1, 3000), height=st.integers(1, 300), side=st.integers(1, 200))
def test_a_box_in_the_far_corner_fits_at_any_size(width, height, side):
    data = saved(Image.new("L", (width, height)), "JPEG")
    box = Box(width // 2, height // 2, width - width // 2, height - height // 2)
    assert max(opened(thumbnail(data, box, side)).size) <= side
