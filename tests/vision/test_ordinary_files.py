import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from facespace.vision import Box, media_type
from tests.support.needs import data_set
from tests.vision.pictures import WAYS, oriented, saved, scene


@pytest.fixture(scope="module")
def assert_same_answer(embeddings, pixels):
    clean = saved(scene())
    (face,), (whole,) = embeddings.read(clean).faces, pixels.read(clean).faces

    def check(data, zoom=1):
        reading = embeddings.read(data)
        assert (reading.width, reading.height) == (400 * zoom, 300 * zoom)
        (found,) = reading.faces
        assert found.box.overlap(Box(*(zoom * n for n in vars(face.box).values()))) > 0.9
        assert found.features @ face.features > 0.85
        assert found.quality.problem is None

        (grey,) = pixels.read(data).faces
        assert grey.box == Box(0, 0, 400 * zoom, 300 * zoom)
        assert np.abs(grey.features - whole.features).mean() < 1.5

    return check


@pytest.mark.parametrize("way", WAYS)
def test_every_format_gives_the_same_face(assert_same_answer, way):
    assert_same_answer(WAYS[way](scene()))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_every_orientation_gives_the_same_face(assert_same_answer, format, orientation):
    assert_same_answer(oriented(scene(), orientation, format))


@pytest.mark.full
@pytest.mark.parametrize(
    ("zoom", "format"), [(10, "JPEG"), (30, "JPEG"), (13, "TIFF"), (7, "HEIF")]
)
def test_many_megapixels_give_the_same_face(assert_same_answer, zoom, format):
    large = scene(size=(2000, 1500)).resize((400 * zoom, 300 * zoom), Image.Resampling.NEAREST)
    assert_same_answer(oriented(large, 6 if zoom < 30 else 1, format), zoom)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif",
    [
        b"Exif\0\0not a TIFF header",
        b"Exif\0\0II*\0\xff\xff\xff\x7f",
        b"Exif\0\0II*\0\x08\0\0\0\xff\xff\x12\x01\x03",
        b"Exif\0\0II*\0\x08\0\0\0\x01\0\x12\x01\x02\0\x04\0\0\0top\0\0\0\0\0",
    ],
)
def test_broken_exif_does_not_refuse_a_good_photo(assert_same_answer, format, exif):
    assert_same_answer(saved(scene(), format, exif=exif))


def test_bulky_metadata_does_not_refuse_a_good_photo(assert_same_answer):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", " " * 3_000_000, zip=True)
    assert_same_answer(saved(scene(), pnginfo=notes))


def test_a_face_under_full_transparency_is_not_seen(embeddings):
    hidden = scene()
    hidden.putalpha(0)
    assert embeddings.read(saved(hidden)).faces == []


@pytest.mark.parametrize("way", ["jpeg", "png", "webp", "avif", "heic", "gif", "bmp", "tiff"])
def test_the_media_type_comes_from_the_bytes(way):
    assert media_type(WAYS[way](scene(size=(64, 48)))) == f"image/{way}"


@pytest.mark.full
def test_every_sample_file_is_read(embeddings, pixels):
    files = sorted(data_set("formats").glob("*/*"))
    assert len(files) > 200
    for file in files:
        data = file.read_bytes()
        reading = embeddings.read(data)
        assert pixels.read(data).faces[0].box == Box(0, 0, reading.width, reading.height), file
        if file.name.startswith("hopper"):
            assert len(reading.faces) == 1, file
