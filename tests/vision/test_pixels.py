import numpy as np
import pytest
from PIL import Image

from facespace.vision import PixelExtractor, Preparation
from tests.vision.pictures import crop, saved, scene


def test_a_crop_of_the_right_size_is_taken_as_it_is(pixels):
    (face,) = pixels.read(saved(crop())).faces
    assert face.features.dtype == np.float32
    assert face.features.tolist() == np.asarray(crop()).ravel().tolist()


def test_another_size_gives_whole_numbers_row_by_row():
    extractor = PixelExtractor(Preparation(width=23, height=28))
    features = extractor.read(saved(crop())).faces[0].features
    assert features.shape == (extractor.n_features,)
    assert np.array_equal(features, features.round())
    assert np.abs(features.reshape(28, 23) - np.asarray(crop().reduce(4))).mean() < 5


def test_equalising_takes_out_the_exposure():
    extractor = PixelExtractor(Preparation(equalize=True))
    lit, dim = (
        extractor.read(saved(image)).faces[0].features
        for image in (crop(), crop().point(lambda value: value // 2))
    )
    assert np.abs(lit - dim).mean() < 3


def test_aligning_takes_out_place_size_and_tilt(networks):
    extractor = PixelExtractor(Preparation(width=46, height=56, align=True), networks)
    moved = scene(size=(800, 600)).rotate(15, Image.Resampling.BICUBIC, expand=True)
    (one,), (other,) = (extractor.read(saved(image)).faces for image in (scene(), moved))
    assert one.features.shape == (46 * 56,)
    stranger = extractor.read(saved(scene(1))).faces[0]
    same, different = (np.linalg.norm(one.features - face.features) for face in (other, stranger))
    assert same < different / 2
    assert extractor.read(saved(Image.new("L", (92, 112)))).faces == []


def test_aligning_needs_the_networks():
    with pytest.raises(ValueError, match="networks"):
        PixelExtractor(Preparation(align=True))
