from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from facespace.vision import PIPELINE_VERSIONS, Box
from facespace.vision.faces.align import TEMPLATE, aligned
from tests.support.assets import faces_dir, people
from tests.support.needs import data_set
from tests.vision.pictures import crop, saved, scene


def features_of(extractor, image, format="PNG"):
    (face,) = extractor.read(saved(image, format)).faces
    return face.features


@pytest.mark.full
def test_tight_crops_are_found_and_told_apart(embeddings):
    files = [photos[:2] for photos in people(faces_dir(), at_least=2).values()]
    first, second = np.array(
        [[embeddings.read(f.read_bytes()).faces[0].features for f in pair] for pair in files]
    ).transpose(1, 0, 2)
    assert first.dtype == np.float32
    assert np.linalg.norm(first, axis=1) == pytest.approx(1, abs=1e-5)
    assert (first @ second.T).argmax(axis=1).tolist() == list(range(len(files)))


CHANGES = {
    "close-up": lambda: crop().resize((1380, 1680), Image.Resampling.BICUBIC),
    "overflowing": lambda: crop().crop((14, 32, 80, 106)).resize((990, 1110)),
    "small": lambda: crop().resize((46, 56), Image.Resampling.LANCZOS),
    "dark": lambda: scene().point(lambda value: value // 10),
    "tilted": lambda: scene().rotate(35, Image.Resampling.BICUBIC, expand=True),
    "upside down": lambda: scene().rotate(180),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_hard_photo_still_matches(embeddings, change):
    assert features_of(embeddings, CHANGES[change]()) @ features_of(embeddings, scene()) > 0.65


def test_a_distant_face_is_embedded_from_the_full_resolution(embeddings):
    photo = Image.new("RGB", (3000, 2250), (80, 54, 42))
    photo.paste(scene(), (2000, 1000))
    assert features_of(embeddings, photo, "JPEG") @ features_of(embeddings, scene()) > 0.9


@pytest.mark.full
def test_the_solvay_group_is_found(embeddings):
    data = (data_set("formats") / "groups" / "solvay_1927.jpg").read_bytes()
    faces = embeddings.read(data).faces
    assert 27 <= len(faces) <= 29
    assert sum(face.quality.unusable is None for face in faces) >= 27


def two_faces():
    photo = scene()
    photo.paste(crop(1), (270, 150))
    return saved(photo)


def test_choose_sees_all_boxes_largest_first_and_picks(embeddings):
    large, small = embeddings.read(two_faces()).faces
    seen = []
    (picked,) = embeddings.read(two_faces(), lambda boxes: seen.extend(boxes) or [1]).faces
    assert seen == [large.box, small.box]
    assert large.box.area > small.box.area
    assert np.array_equal(picked.features, small.features)


def test_what_choose_raises_comes_through_even_with_no_face(embeddings):
    with pytest.raises(ValueError, match="empty"):
        embeddings.read(saved(Image.new("L", (99, 99))), lambda boxes: [max(boxes, key=id)])


def test_parallel_reads_give_the_features_of_lone_ones(embeddings):
    photos = [saved(scene(person)) for person in range(8)]
    alone = [embeddings.read(photo).faces[0].features for photo in photos]
    with ThreadPoolExecutor(4) as pool:
        together = [reading.faces[0].features for reading in pool.map(embeddings.read, photos)]
    assert (np.array(alone) * together).sum(axis=1).min() > 0.995


@pytest.mark.parametrize("step", [1, 0.8 + 0.5j, 3.3 - 1j])
def test_alignment_puts_each_landmark_on_the_template(step):
    points = step * TEMPLATE + (90 + 140j)
    rows, columns = np.mgrid[:600, :600]
    spots = np.exp(-((np.abs((columns + 1j * rows)[..., None] - points) / abs(step) / 3) ** 2))
    image = Image.fromarray((255 * spots.sum(axis=2)).astype(np.uint8))
    face = np.asarray(aligned(image, np.stack([points.real, points.imag], 1), (112, 112)))
    grid = np.arange(112) + 1j * np.arange(112)[:, None]
    for target in TEMPLATE:
        centre = np.average(grid, weights=face * (np.abs(grid - target) < 10))
        assert abs(centre - target) < 0.1


def test_boxes_overlap_by_intersection_over_union():
    assert Box(0, 0, 4, 2).overlap(Box(2, 0, 4, 2)) == pytest.approx(1 / 3)
    assert Box(0, 0, 4, 2).overlap(Box(9, 9, 4, 2)) == 0


def test_features_change_only_with_the_pipeline_version(embeddings, pixels):
    """If this fails, stored features no longer match new ones: raise the version, and re-pin.

    These are also the earlier versions' figures, which is why they are comparable.
    """
    assert PIPELINE_VERSIONS == {"embedding": 3, "pixels": 2}
    drawn = Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1), 20)
    assert pixels.read(saved(drawn)).faces[0].features.reshape(4, -1).mean(axis=1) == pytest.approx(
        [65.23, 48.83, 48.83, 65.23], abs=0.02
    )
    # Sums of eight values, which identify nobody. The margin is for other processors.
    for photo, pinned in [
        (scene(), [0.15, 0.02, -0.0, -0.24, 0.11, 0.03]),
        (CHANGES["dark"](), [0.15, -0.06, 0.03, -0.27, 0.12, 0.05]),
    ]:
        sums = features_of(embeddings, photo)[:48].reshape(6, 8).sum(axis=1)
        assert sums == pytest.approx(pinned, abs=0.04)
