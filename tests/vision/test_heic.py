"""A HEIC is decoded once, and copied at the sizes that are asked for."""

import numpy as np
import pillow_heif
import pytest

from facespace.vision import MemoryBudget
from facespace.vision.images.decode import DecodedPhoto
from facespace.vision.images.heic import HeicImage
from tests.vision.pictures import saved, scene


@pytest.fixture(scope="module")
def grid():
    fast = {"preset": "ultrafast"}
    return saved(scene(size=(1203, 901)), "HEIF", tile_size=512, enc_params=fast)


def test_each_larger_copy_comes_from_the_one_decode(grid, monkeypatch):
    whole, decodes, decode = pillow_heif.open_heif(grid).to_pillow(), [], HeicImage.decode
    monkeypatch.setattr(HeicImage, "decode", lambda image: decodes.append(decode(image)))
    with DecodedPhoto(grid, 100, MemoryBudget()) as photo:
        for long_side, factor in [(100, 8), (300, 4), (200, 4), (302, 2), (700, 1), (5000, 1)]:
            photo.ensure_resolution(long_side)
            assert (photo.width, photo.height) == whole.size
            assert np.array_equal(photo.image, whole.reduce(factor))
    assert len(decodes) == 1


def test_a_photo_that_holds_no_memory_is_copied_whole_at_once(grid):
    photo = DecodedPhoto(grid, 100, MemoryBudget(), kept=False)
    assert photo.image.size == (photo.width, photo.height)
