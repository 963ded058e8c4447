"""The pipeline's three steps, called apart, and networks that load or are swapped one by one."""

import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from facespace.errors import NetworksUnavailable
from facespace.vision import EmbeddingExtractor, Frame, NetworkSource, PixelExtractor, Preparation
from facespace.vision.networks.yunet.detector import YUNET_FILE
from tests.support.assets import networks_dir
from tests.vision.pictures import saved, scene


def step_by_step(extractor, frame):
    return extractor.embed([extractor.assess(face) for face in extractor.locate(frame)])


@pytest.mark.parametrize(
    "preparation",
    [None, Preparation(), Preparation(width=46, height=56, equalize=True, align=True)],
)
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
def test_a_decoded_frame_gives_what_its_file_gives(networks, preparation, mode):
    extractor = (
        PixelExtractor(preparation, networks) if preparation else EmbeddingExtractor(networks)
    )
    image = scene().convert(mode)
    (stepped,), (read,) = step_by_step(extractor, Frame(image)), extractor.read(saved(image)).faces
    assert stepped.box == read.box
    assert stepped.quality.sharpness == pytest.approx(read.quality.sharpness, abs=0.01)
    assert stepped.features == pytest.approx(read.features, abs=2 if preparation else 0.02)


def test_assessing_a_distant_face_decodes_its_file_again_larger(embeddings):
    photo = Image.new("RGB", (3000, 2250), (80, 54, 42))
    photo.paste(scene(), (2000, 1000))
    data = saved(photo, "JPEG")
    frame = embeddings.decode(data)
    assert frame.image.width < frame.width
    (face,) = step_by_step(embeddings, frame)
    assert face.features @ embeddings.read(data).faces[0].features > 0.995


def test_faces_of_several_frames_are_embedded_together_without_their_frames(embeddings):
    frames = [Frame(scene(person)) for person in range(3)]
    assessed = [embeddings.assess(embeddings.locate(frame)[0]) for frame in frames]
    references = list(map(weakref.ref, frames))
    del frames
    assert not any(reference() for reference in references)
    for person, face in enumerate(embeddings.embed(assessed)):
        assert face.features @ embeddings.read(saved(scene(person))).faces[0].features > 0.995


def test_any_embedder_is_scaled_to_unit_length_and_its_raw_length_kept(networks):
    class Constant:
        size, population = 2, None

        def embed(self, face):
            assert face.size == (112, 112)
            return np.array([3, 4], np.float32)

    extractor = EmbeddingExtractor(replace(networks, embedder=Constant()))
    (face,) = extractor.read(saved(scene())).faces
    assert (extractor.n_features, face.length) == (2, 5)
    assert face.features == pytest.approx([0.6, 0.8])


def test_a_missing_embedder_does_not_stop_the_detector(tmp_path):
    shutil.copy(networks_dir() / YUNET_FILE.name, tmp_path)
    networks, data = NetworkSource(tmp_path).networks, saved(scene())
    assert len(PixelExtractor(Preparation(align=True), networks).read(data).faces) == 1
    with pytest.raises(NetworksUnavailable, match=r"int8bq\.onnx can't be read"):
        EmbeddingExtractor(networks).read(data)
    shutil.copytree(networks_dir(), tmp_path, dirs_exist_ok=True)
    assert len(EmbeddingExtractor(networks).read(data).faces) == 1
