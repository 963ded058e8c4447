"""A HEIC is decoded once, by FFmpeg or libheif, and copied at the sizes that are asked for."""

import io
import random
import struct
from contextlib import suppress

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image

from facespace.errors import DamagedImage, Refusal
from facespace.vision import MemoryBudget
from facespace.vision.images import heic
from facespace.vision.images.decode import DecodedPhoto
from facespace.vision.images.heic import HeicImage
from facespace.vision.images.heif_boxes import mosaic_of
from tests.support.needs import data_set
from tests.vision.pictures import saved, scene

FAST = {"preset": "ultrafast"}


@pytest.fixture(scope="module")
def grid():
    return saved(scene(size=(1203, 901)), "HEIF", tile_size=512, enc_params=FAST)


@pytest.fixture
def without_pyav(monkeypatch):
    monkeypatch.setattr(heic, "find_spec", lambda _: None)


def small_file(orientation=1, *, deep=False, **options):
    image, exif, file = scene(size=(301, 203)), Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    sixteen_bits = (np.asarray(image, np.uint16) * 257).tobytes()
    source = pillow_heif.from_bytes("RGB;16", image.size, sixteen_bits) if deep else None
    source = source or pillow_heif.from_pillow(image)
    source.save(file, exif=exif.tobytes(), quality=90, enc_params=FAST, **options)
    return file.getvalue()


def assert_both_decoders_agree(file, factor=1):
    image, expected = HeicImage(file), pillow_heif.open_heif(file).to_pillow().reduce(factor)
    assert image.mosaic, "FFmpeg was not used"
    # They round colours differently. A wrong range, matrix, turn or tile is far off that.
    assert np.abs(np.asarray(image.decode()(factor), int) - expected).mean() < 2


@pytest.mark.usefixtures("without_pyav")
def test_each_larger_copy_comes_from_the_one_decode(grid, monkeypatch):
    whole, decodes, decode = pillow_heif.open_heif(grid).to_pillow(), [], HeicImage.decode
    monkeypatch.setattr(HeicImage, "decode", lambda image: decodes.append(1) or decode(image))
    with DecodedPhoto(grid, 100, MemoryBudget()) as photo:
        for long_side, factor in [(100, 8), (300, 4), (200, 4), (302, 2), (700, 1), (5000, 1)]:
            photo.ensure_resolution(long_side)
            assert (photo.width, photo.height) == whole.size
            assert np.array_equal(photo.image, whole.reduce(factor))
    assert len(decodes) == 1


def test_a_photo_that_holds_no_memory_is_copied_whole_at_once(grid):
    photo = DecodedPhoto(grid, 100, MemoryBudget(), kept=False)
    assert photo.image.size == (photo.width, photo.height)


@pytest.mark.parametrize("factor", [1, 2, 4, 8])
def test_ffmpeg_puts_reduced_tiles_in_their_places(grid, factor):
    assert_both_decoders_agree(grid, factor)


@pytest.mark.parametrize("tile_size", [0, 128])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_ffmpeg_crops_turns_and_flips_as_libheif_does(orientation, tile_size):
    assert_both_decoders_agree(small_file(orientation, tile_size=tile_size))


@pytest.mark.parametrize(
    "options",
    [
        {"chroma": 444},
        {"full_range_flag": 0},
        {"matrix_coefficients": 1},
        {"save_nclx_profile": False, "chroma": 420},
        {"deep": True, "matrix_coefficients": 9, "transfer_characteristics": 18},
    ],
    ids=str,
)
def test_ffmpeg_reads_colours_as_libheif_does(options):
    assert_both_decoders_agree(small_file(**options))


@pytest.mark.full
@pytest.mark.parametrize("name", ["pug.heic", "arrow.heic"])
def test_ffmpeg_reads_an_iphones_photo(name):
    assert_both_decoders_agree((data_set("formats") / "heic" / name).read_bytes(), 4)


def with_numbers(file, box, offset, *numbers):
    start = file.index(box) + 4 + offset
    return (
        file[:start] + struct.pack(f">{len(numbers)}I", *numbers) + file[start + 4 * len(numbers) :]
    )


@pytest.mark.parametrize("stated", [True, False])
def test_a_colour_matrix_that_ffmpeg_lacks_is_left_to_libheif(stated):
    file = small_file(matrix_coefficients=8, chroma=444, save_nclx_profile=stated)
    assert np.array_equal(HeicImage(file).decode()(1), pillow_heif.open_heif(file).to_pillow())


@pytest.mark.parametrize(
    "damage",
    [
        (b"ispe", 4, 4000, 3000),
        (b"ispe", 4, 400, 300),
        (b"ispe", 4, 64, 64),
        (b"clap", 16, 5000, 1),
    ],
    ids=str,
)
def test_a_wrong_size_or_crop_is_refused_and_not_filled_with_black(damage):
    with pytest.raises(DamagedImage):
        DecodedPhoto(with_numbers(small_file(), *damage), 640, MemoryBudget())


def test_a_small_crop_of_a_large_picture_is_left_to_libheif():
    file = saved(scene(size=(1203, 901)), "HEIF", enc_params=FAST)
    assert mosaic_of(file)
    assert not mosaic_of(with_numbers(file, b"clap", 0, 300, 1))


def test_a_damaged_header_gives_a_picture_or_a_refusal():
    whole, chance, outcomes = small_file(6, tile_size=128), random.Random(0), set()
    for _ in range(200):
        file = bytearray(whole)
        file[chance.randrange(16, whole.index(b"mdat"))] = chance.randrange(256)
        with suppress(EOFError):  # any other error would refuse a file that libheif can read
            mosaic_of(bytes(file))
        try:
            photo = DecodedPhoto(bytes(file), 640, MemoryBudget(), kept=False)
            outcomes.add(photo.image.size == (photo.width, photo.height))
        except Refusal:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
