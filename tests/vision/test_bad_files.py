import contextlib
import functools
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFile

from facespace.errors import DamagedImage, TooLarge, UnsupportedImage
from facespace.vision import Box, thumbnail
from tests.support.needs import data_set
from tests.vision.pictures import WAYS, saved, scene

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

SIGNATURE_BYTES = 18


@functools.cache
def small_file(way):
    return WAYS[way](scene(size=(96, 72)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"BMW owners' club minutes", "not an image"),
        (b"%PDF-1.7", "PDF"),
        (b'<?xml version="1.0"?>\n<svg/>', "SVG"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"\0\0\0\x18ftypmp42", "video"),
        (b"%!PS-Adobe", "PostScript"),
        (b"\xff\x0a\xfa\x7f", "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL"),
        (b"\0\0\0\x18ftypcrx ", "RAW"),
        (b"FUJIFILMCCD-RAW 0201", "RAW"),
        (b"IIRO\x08\0\0\0", "RAW"),
        (b"IIU\0\x18\0\0\0", "RAW"),
    ],
)
def test_what_is_not_an_image_is_unsupported_and_named(pixels, data, cause):
    with pytest.raises(UnsupportedImage, match=f"{cause}.*Send one of: JPEG"):
        pixels.read(data)


@pytest.mark.parametrize("format", ["ICO", "TGA", "PCX", "JPEG2000", "EPS"])
def test_formats_off_the_list_are_not_decoded(pixels, format):
    with pytest.raises(UnsupportedImage):
        pixels.read(saved(scene(), format))


@pytest.mark.parametrize("way", WAYS)
def test_a_cut_off_file_is_damaged(embeddings, way):
    data = small_file(way)
    # These hold more after the picture, and read well without it.
    last = 0.4 if way in ("mpo", "animated gif", "jpeg with video") else 0.95
    # A JPEG may lack its last few dozen bytes, and these are small files.
    last = min(last, 0.8) if "jpeg" in way else last
    for length in np.linspace(SIGNATURE_BYTES, last * len(data), 25, dtype=int):
        with pytest.raises(DamagedImage, match="cut off"):
            embeddings.read(data[:length])


@pytest.mark.parametrize("way", [way for way in WAYS if not way.endswith("jpeg")])
@given(missing=st.integers(1, 300))
def test_a_file_that_lacks_its_end_is_damaged_or_gives_the_whole_picture(pixels, way, missing):
    data = small_file(way)
    with contextlib.suppress(DamagedImage):
        cut = pixels.read(data[:-missing]).faces[0]
        assert np.array_equal(cut.features, pixels.read(data).faces[0].features)


@pytest.mark.full
@pytest.mark.parametrize("way", WAYS)
@given(
    changes=st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), min_size=1, max_size=4)
)
def test_changed_bytes_give_features_or_a_photo_error(pixels, way, changes):
    data = bytearray(small_file(way))
    for place, value in changes:
        data[place % len(data)] = value
    with contextlib.suppress(UnsupportedImage, DamagedImage, TooLarge):
        features = pixels.read(bytes(data)).faces[0].features
        assert 0 <= features.min() <= features.max() <= 255


@pytest.mark.full
@pytest.mark.parametrize("kind", ["heic", "avif", "jpeg", "common", "16bit"])
def test_a_cut_off_sample_file_is_damaged(pixels, kind):
    for file in (data_set("formats") / kind).iterdir():
        data = file.read_bytes()
        for share in (0.3, 0.6, 0.75 if file.name == "hopper.jpg" else 0.9):  # it has 6 kB
            with pytest.raises(DamagedImage):
                pixels.read(data[: int(share * len(data))])


def claiming(format, width, height):
    """A small file whose header states another size."""
    data = bytearray(saved(Image.new("L", (16, 16)), format))
    if format == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    elif format == "PNG":
        struct.pack_into(">II", data, 16, width, height)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif format == "GIF":
        struct.pack_into("<HH", data, 6, width, height)
    else:
        struct.pack_into("<ii", data, 18, width, height)
    return bytes(data)


@pytest.mark.parametrize(
    ("format", "width", "height"),
    [
        ("JPEG", 20_000, 12_501),
        ("JPEG", 65_000, 65_000),
        ("PNG", 8_000, 8_001),
        ("PNG", 1, 60_000_000),
        ("GIF", 8_000, 8_001),
        ("BMP", 100_000, 100_000),
    ],
)
def test_too_many_pixels_are_refused_before_decoding(pixels, monkeypatch, format, width, height):
    data = claiming(format, width, height)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: pytest.fail("decoded"))
    with pytest.raises(TooLarge, match=f"{250 if format == 'JPEG' else 64} megapixels"):
        pixels.read(data)


@pytest.mark.parametrize(("format", "size"), [("JPEG", (20_000, 12_500)), ("PNG", (8_000, 8_000))])
def test_an_image_at_the_limit_is_read(pixels, format, size):
    reading = pixels.read(saved(Image.new("L", size), format))
    assert (reading.width, reading.height) == size


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("size", [(1, 1), (2, 3), (65_000, 1), (1, 65_000), (9, 5_001)])
def test_any_shape_is_read(embeddings, pixels, format, size):
    data = saved(Image.linear_gradient("L").resize(size), format)
    assert embeddings.read(data).faces == []
    assert pixels.read(data).faces[0].box.area == size[0] * size[1]
    assert thumbnail(data, Box(0, 0, *size), 64).startswith(b"\xff\xd8")
