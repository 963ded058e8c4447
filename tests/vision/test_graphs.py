"""The rewritten graphs against the published files, run as they are."""

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from facespace.vision import NetworkSource
from facespace.vision.faces.align import aligned
from facespace.vision.networks.sface.graph import embedder_graph
from tests.support.assets import networks_dir
from tests.vision.pictures import saved, scene


def published(index, input_name):
    model = onnx.load(NetworkSource(networks_dir()).paths()[index])
    (image,) = (each for each in model.graph.input if each.name == input_name)
    del model.graph.input[:]
    model.graph.input.append(image)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda pixels, outputs: session.run(
        outputs, {input_name: pixels.transpose(2, 0, 1)[None].astype(np.float32)}
    )


def test_embeddings_are_those_of_the_published_network_given_rgb(embeddings):
    run = published(1, "data")
    for person in range(5):
        (face,) = embeddings.read(saved(scene(person))).faces
        rgb = np.asarray(aligned(scene(person), face.landmarks, (112, 112)))
        right, swapped = (run(pixels, ["fc1"])[0][0] for pixels in (rgb, rgb[..., ::-1]))
        assert face.features @ right / np.linalg.norm(right) > 0.995
        assert face.features @ swapped / np.linalg.norm(swapped) < 0.98


def test_detections_are_those_of_the_published_network_given_bgr(networks):
    run = published(0, "input")

    def best_score(pixels):
        levels = (run(pixels, [f"cls_{stride}", f"obj_{stride}"]) for stride in (8, 16, 32))
        return max(np.sqrt(is_face * is_object).max() for is_face, is_object in levels)

    found, right, swapped = [], [], []
    for person in range(5):
        photo = Image.new("RGB", (640, 640))
        photo.paste(scene(person))
        found.append(networks.detector.detect(photo, 0.7)[0].confidence)
        right.append(best_score(np.asarray(photo)[..., ::-1]))
        swapped.append(best_score(np.asarray(photo)))
    assert found == pytest.approx(right, abs=1e-4)
    assert found != pytest.approx(swapped, abs=1e-3)


def test_no_pair_of_integer_products_can_saturate_16_bits():
    graph = onnx.load_from_string(embedder_graph(NetworkSource(networks_dir()).paths()[1])).graph
    arrays = map(onnx.numpy_helper.to_array, graph.initializer)
    largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 0 < 2 * 255 * largest < 2**15
