import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from scipy.ndimage import uniform_filter1d

from tests.support.assets import faces_dir, people
from tests.support.needs import data_set
from tests.vision.pictures import crop, saved, scene


def quality_of(extractor, image):
    (face,) = extractor.read(saved(image)).faces
    return face.quality


def files_of(folder):
    return [file for files in people(folder).values() for file in files]


@pytest.mark.full
@pytest.mark.parametrize(("name", "every"), [("orl", 2), ("gt", 1), ("yale", 2), ("lfw", 24)])
def test_ordinary_faces_may_be_enrolled(embeddings, name, every):
    accepted = []
    for file in files_of(faces_dir() if name == "orl" else data_set(name))[::every]:
        reading = embeddings.read(file.read_bytes())
        middle = reading.width / 2, reading.height / 2
        main = min(reading.faces, key=lambda face: np.abs(face.landmarks[2] - middle).sum())
        accepted.append(main.quality.problem is None and main.quality.unusable is None)
    assert np.mean(accepted) >= 0.99


def shaken(image, axis):
    return Image.fromarray(uniform_filter1d(np.asarray(image), 25, axis))


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (
            lambda image: image.resize((52, 39), Image.Resampling.LANCZOS).crop(
                (-40, -40, 120, 120)
            ),
            "pixels wide",
        ),
        (lambda image: image.filter(ImageFilter.GaussianBlur(7)), "blurred"),
        (lambda image: shaken(image, axis=1), "blurred"),
        (lambda image: shaken(image, axis=0), "blurred"),
        (lambda image: shaken(image.rotate(45), axis=0).rotate(-45), "blurred"),
    ],
    ids=["tiny", "out of focus", "shaken sideways", "shaken up and down", "shaken aslant"],
)
def test_a_spoilt_face_is_neither_enrolled_nor_named(embeddings, spoil, reason):
    # The detector misses some of these, which is as safe.
    faces = [face for n in range(8) for face in embeddings.read(saved(spoil(scene(n)))).faces]
    assert faces
    for face in faces:
        assert reason in face.quality.problem
        assert reason in face.quality.unusable


@pytest.mark.full
def test_a_coarse_jpeg_does_not_hide_a_heavy_blur(embeddings):
    passed = []
    for file in files_of(data_set("lfw"))[::40]:
        blurred = Image.open(file).filter(ImageFilter.GaussianBlur(5))
        largest = embeddings.read(saved(blurred, "JPEG", quality=15)).faces[:1]
        passed += [(not face.quality.problem, not face.quality.unusable) for face in largest]
    enrolled, named = np.mean(passed, axis=0)
    assert len(passed) > 100
    assert enrolled <= 0.08
    assert named <= 0.18  # sharpness alone passes half of them


def test_a_small_face_may_be_named_but_not_enrolled(embeddings):
    quality = quality_of(embeddings, scene(size=(92, 69)))
    assert f"{quality.face_size} pixels wide" in quality.problem
    assert quality.unusable is None


def test_pose_follows_the_picture(embeddings):
    upright = quality_of(embeddings, scene())
    clockwise = quality_of(embeddings, scene().rotate(-25, Image.Resampling.BICUBIC, expand=True))
    assert clockwise.roll - upright.roll == pytest.approx(25, abs=5)

    turned = max((scene(0, n) for n in range(3)), key=lambda s: abs(quality_of(embeddings, s).yaw))
    yaw, mirrored = (quality_of(embeddings, s).yaw for s in (turned, ImageOps.mirror(turned)))
    assert yaw * mirrored < 0


def noise(size, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, size, np.uint8))


def test_blank_pictures_noise_and_objects_show_no_usable_face(embeddings):
    socket = Image.new("L", (300, 300), 220)
    for shape in [(90, 100, 120, 130), (180, 100, 210, 130), (135, 190, 165, 220)]:
        ImageDraw.Draw(socket).ellipse(shape, fill=20)
    blanks = [Image.new("L", (320, 240), grey) for grey in (0, 128, 255)]
    blotches = [noise((side, side), side).resize((320, 320)) for side in range(4, 320, 12)]
    for picture in [socket, *blanks, *blotches]:
        assert all(face.quality.unusable for face in embeddings.read(saved(picture)).faces)


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (lambda: Image.new("L", (92, 112), 128), "blank"),
        (lambda: noise((112, 92)), "noise"),
        (lambda: noise((20, 20)), "noise"),
        (lambda: crop().resize((16, 19)), "16 pixels wide"),
        (lambda: noise((480, 640)), "noise"),
        (lambda: Image.linear_gradient("L"), "no detail"),
        (lambda: crop().filter(ImageFilter.GaussianBlur(8)), "no detail"),
    ],
)
def test_pixels_that_show_no_face_are_neither_enrolled_nor_named(pixels, picture, reason):
    quality = quality_of(pixels, picture())
    assert (quality.problem is None) == ("pixels wide" in reason)
    assert reason in quality.unusable


@pytest.mark.full
@pytest.mark.parametrize("name", ["orl", "yaleb"])
def test_small_and_dark_crops_are_usable_pixels(pixels, name):
    for file in files_of(faces_dir() if name == "orl" else data_set(name))[::2]:
        with Image.open(file) as image:
            for size in [image.size, (42, 48), (32, 32)]:
                assert quality_of(pixels, image.resize(size)).unusable is None, file
