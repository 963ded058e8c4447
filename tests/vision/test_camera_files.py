"""Files as cameras, phones and scanners really write them."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from facespace.errors import DamagedImage, UnsupportedImage
from facespace.vision import media_type, thumbnail
from tests.vision.pictures import deep, raw_file, saved, scene, turned_by_xmp

JPEGS = {
    "baseline": {},
    "optimised": {"optimize": True},
    "full chroma": {"subsampling": 0},
    "restart markers": {"restart_marker_rows": 1},
    "progressive": {"progressive": True},
}


def camera_frame(**options):
    grain = np.random.default_rng(0).normal(0, 3, (480, 640, 3))
    pixels = (np.asarray(scene(size=(640, 480))) + grain).clip(0, 255).astype(np.uint8)
    return saved(Image.fromarray(pixels), "JPEG", quality=85, **options)


@pytest.mark.parametrize("kind", JPEGS)
def test_a_jpeg_that_stops_just_short_is_read_and_half_of_one_is_not(embeddings, kind):
    data = camera_frame(**JPEGS[kind])
    (whole,) = embeddings.read(data).faces
    makers_data = b"\0\0\x01\x0aImage_UTC_Data\xff\xe5\x99\xff\xc9SEFT"
    for short in [data[:-1], data[:-2], data[:-20], data[:-90], data[:-2] + makers_data]:
        (face,) = embeddings.read(short).faces
        assert face.features @ whole.features > 0.995
        assert thumbnail(short, face.box, 64).startswith(b"\xff\xd8")
    with pytest.raises(DamagedImage, match="cut off"):
        embeddings.read(data[: len(data) // 2])


@pytest.mark.parametrize("kind", JPEGS)
def test_a_grey_bottom_is_not_taken_for_missing_rows(embeddings, kind):
    photo = scene(size=(640, 480)).convert("RGB")
    photo.paste((128, 128, 128), (0, 400, 640, 480))
    data = saved(photo, "JPEG", **JPEGS[kind])
    assert len(embeddings.read(data[:-2]).faces) == 1


def test_a_jpeg_that_is_cut_at_a_restart_marker_is_damaged(embeddings):
    data = camera_frame(restart_marker_rows=1)
    for marker in range(0xD0, 0xD8):
        at = data.index(bytes([0xFF, marker]), len(data) // 3)
        for end in range(at - 1, at + 3):
            with pytest.raises(DamagedImage):
                embeddings.decode(data[:end])


@given(kind=st.sampled_from(list(JPEGS)), share=st.floats(0.05, 1))
def test_a_cut_jpeg_is_damaged_or_shows_all_but_its_last_rows(embeddings, kind, share):
    data = camera_frame(**JPEGS[kind])
    try:
        cut = embeddings.decode(data[: int(share * len(data))]).image
    except DamagedImage:
        assert share < 0.995
    else:
        difference = np.asarray(cut, float) - np.asarray(embeddings.decode(data).image)
        assert np.abs(difference[:-32]).mean(axis=(1, 2)).max() < 4


@pytest.mark.parametrize("make", ["DNG", "NEF", "CR2", "PEF"])
def test_a_raw_file_is_refused_as_raw_unless_it_is_already_stored(embeddings, pixels, make):
    data = raw_file(make)
    for read in (embeddings.read, embeddings.decode, pixels.read):
        with pytest.raises(UnsupportedImage, match="RAW"):
            read(data)
    assert media_type(data) == "image/tiff"
    if make != "PEF":  # which has no preview
        assert len(embeddings.read_stored(data, lambda boxes: range(len(boxes))).faces) == 1


def test_a_scan_of_several_pages_is_not_taken_for_raw(embeddings):
    data = saved(scene(), "TIFF", save_all=True, append_images=[scene(1)], tiffinfo={254: 2})
    assert len(embeddings.read(data).faces) == 1


@pytest.mark.parametrize("order", ["<", ">"])
def test_deep_grey_in_which_zero_is_white_is_not_a_negative(pixels, order):
    negative = np.asarray(deep(ImageOps.invert(scene()), 65535)).astype(f"{order}u2")
    data = saved(Image.fromarray(negative), "TIFF")
    black_is_zero, white_is_zero = (struct.pack(f"{order}HHIH", 262, 3, 1, v) for v in (1, 0))
    assert data.count(black_is_zero) == 1
    (face,) = pixels.read(data.replace(black_is_zero, white_is_zero)).faces
    assert face.features == pytest.approx(pixels.read(saved(scene())).faces[0].features, abs=1)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_xmp_turns_nothing_as_in_a_browser(embeddings, format):
    reading = embeddings.read(turned_by_xmp(scene(), 6, format))
    assert (reading.width, reading.height) == (300, 400)
    assert reading.faces[0].features @ embeddings.read(saved(scene())).faces[0].features > 0.9
