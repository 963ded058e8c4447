"""Users' own embedders. Small graphs, shaped as real exports are, stand in for most of them."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from facespace.errors import InvalidNetwork
from facespace.vision import EmbeddingExtractor, NetworkSource, OnnxEmbedder, Scaling
from facespace.vision.cores import Cores
from tests.support.assets import faces_dir, networks_dir, people
from tests.vision.pictures import saved, scene

SIZE = 6
# Each channel is pooled to 2×2, so that swapped channels and swapped axes both show.
WEIGHTS = np.random.default_rng(0).normal(size=(12, SIZE)).astype(np.float32)
FACE = Image.fromarray(np.random.default_rng(1).integers(0, 256, (2, 2, 3), np.uint8)).resize(
    (112, 112), Image.Resampling.NEAREST
)


def export(
    shape=("N", 3, 112, 112),
    element=TensorProto.FLOAT,
    order=(0, 1, 2, 3),
    outputs=("embedding",),
    weights=WEIGHTS,
    more_inputs=(),
):
    nodes = [
        helper.make_node("Cast", ["face"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=order),
        helper.make_node(
            "AveragePool", ["planes"], ["map"], kernel_shape=[56, 56], strides=[56, 56]
        ),
        helper.make_node("Flatten", ["map"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["embedding"]),
        helper.make_node("ReduceL2", ["embedding"], ["norm"], axes=[1]),
        helper.make_node("Unsqueeze", ["embedding"], ["unpooled"], axes=[2, 3]),
        helper.make_node("Squeeze", ["embedding"], ["unbatched"], axes=[0]),
        helper.make_node("Cast", ["embedding"], ["half"], to=TensorProto.FLOAT16),
    ]
    if "unbatched" not in outputs:
        del nodes[-2]
    if "scaled" in outputs:
        nodes.append(helper.make_node("Mul", ["embedding", "gain"], ["scaled"]))
    inputs = [helper.make_tensor_value_info("face", element, shape), *more_inputs]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(
        nodes, "", inputs, results, [numpy_helper.from_array(weights, "weights")]
    )
    graph.name = "test"
    model = helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 11)])
    return model.SerializeToString()


def embedder_of(model, **scaling):
    return OnnxEmbedder(model, Scaling(**scaling), Cores())


def expected(mean=127.5, std=127.5, bgr=False):
    corners = (np.asarray(FACE)[::56, ::56] - np.array(mean)) / std
    return corners[..., :: -1 if bgr else 1].transpose(2, 0, 1).ravel() @ WEIGHTS


def floats(name, shape):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)


EXPORTS = {
    "symbolic batch": {},
    "batch of one": {"shape": (1, 3, 112, 112)},
    "batch of four": {"shape": (4, 3, 112, 112)},
    "batch of minus one": {"shape": (-1, 3, 112, 112)},
    "symbolic size": {"shape": (None, 3, "height", "width")},
    "no shape": {"shape": None},
    "channels last": {"shape": ("N", 112, 112, 3), "order": (0, 3, 1, 2)},
    "channels last, symbolic size": {"shape": ("N", "h", "w", 3), "order": (0, 3, 1, 2)},
    "float16": {"element": TensorProto.FLOAT16, "outputs": ["half"]},
    "embedding and norm": {"outputs": ["embedding", "norm"]},
    "norm and embedding": {"outputs": ["norm", "embedding"]},
    "norm first, batch of four": {"outputs": ["norm", "embedding"], "shape": (4, 3, 112, 112)},
    "feature map and embedding": {"outputs": ["map", "embedding"]},
    "1×N×1×1": {"outputs": ["unpooled"]},
    "output without a batch": {"outputs": ["unbatched"], "shape": (1, 3, 112, 112)},
    "an input that nothing reads": {"more_inputs": [floats("left_over", [1])]},
    "weights listed as inputs": {"more_inputs": [floats("weights", WEIGHTS.shape)]},
}


@pytest.mark.parametrize("way", EXPORTS)
def test_every_way_of_exporting_gives_the_same_raw_vector(way):
    embedder = embedder_of(export(**EXPORTS[way]))
    embedding = embedder.embed(FACE)
    assert (embedder.size, embedding.dtype) == (SIZE, np.float32)
    assert embedding == pytest.approx(expected(), abs=0.005)


@pytest.mark.parametrize("bgr", [False, True])
def test_mean_and_deviation_are_red_first_whatever_the_network_takes(bgr):
    scaling = {"mean": (120, 110, 100), "std": (50, 60, 70), "bgr": bgr}
    embedding = embedder_of(export(), **scaling).embed(FACE)
    assert embedding == pytest.approx(expected(**scaling), abs=0.005)


def test_a_network_that_takes_bytes_gets_them_unscaled():
    embedding = embedder_of(export(element=TensorProto.UINT8)).embed(FACE)
    assert embedding == pytest.approx(expected(mean=0, std=1), abs=0.05)


def test_a_grey_face_is_embedded():
    assert embedder_of(export()).embed(FACE.convert("L")).shape == (SIZE,)


REFUSED = {
    "empty": (b"", "not an ONNX network"),
    "a checkpoint": (b"PK\3\4" + bytes(100), "not an ONNX network"),
    "a Git LFS pointer": (b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX network"),
    "cut off": (export()[:-90], "cut off"),
    "unknown operator": (export().replace(b"Flatten", b"Flitten"), "can't load.*Flitten"),
    "another size": (export(shape=("N", 3, 160, 160)), "takes N×3×160×160"),
    "grey": (export(shape=(1, 1, 112, 112), weights=WEIGHTS[:4]), "takes 1×1×112×112"),
    "another size, undeclared": (export(shape=None, weights=WEIGHTS[:3]), "fails on a 112×112"),
    "integers": (export(element=TensorProto.INT64), "int64"),
    "two inputs": (export(outputs=["scaled"], more_inputs=[floats("gain", [1])]), "face, gain"),
    "no vector": (export(outputs=["map", "norm"]), "gives 1×3×2×2 float32, 1×1 float32"),
    "class scores": (export(weights=np.ones((12, 9000), np.float32)), "gives 1×9000"),
    "NaN": (export(weights=WEIGHTS * np.nan), "NaN"),
    "zeros": (export(weights=WEIGHTS * 0), "zeros"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_is_no_embedder_is_refused_with_the_cause(fault):
    model, cause = REFUSED[fault]
    embedder = embedder_of(model)
    for _ in range(2):
        with pytest.raises(InvalidNetwork, match=cause):
            embedder.load()


def test_weights_in_other_files_are_refused_even_if_those_are_at_hand(tmp_path, monkeypatch):
    path = tmp_path / "split.onnx"
    onnx.save(onnx.load_from_string(export()), path, save_as_external_data=True, size_threshold=0)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidNetwork, match="separate files"):
        embedder_of(path.read_bytes()).load()


def test_a_vector_that_has_no_direction_never_becomes_features():
    embedder = embedder_of(export(), mean=(9, 9, 9))
    embedder.load()
    with pytest.raises(InvalidNetwork, match="zeros"):
        embedder.embed(Image.new("L", (112, 112), 9))


@pytest.mark.parametrize(
    "scaling", [{"std": (1, 0, 1)}, {"std": (1, 1)}, {"mean": (1, float("nan"), 1)}]
)
def test_impossible_scaling_is_refused(scaling):
    with pytest.raises(InvalidNetwork, match="three numbers"):
        Scaling(**scaling)


def extractor_of(networks, path, scaling):
    embedder = OnnxEmbedder(path.read_bytes(), scaling, networks.cores)
    return EmbeddingExtractor(replace(networks, embedder=embedder))


def test_the_published_sface_agrees_with_our_rewritten_one(networks, embeddings):
    path = NetworkSource(networks_dir()).paths()[1]
    published = extractor_of(networks, path, Scaling((0, 0, 0), (1, 1, 1)))
    (theirs,), (ours,) = (each.read(saved(scene())).faces for each in (published, embeddings))
    assert theirs.features @ ours.features > 0.995
    assert theirs.length == pytest.approx(ours.length, rel=0.03)


@pytest.mark.full
def test_mobilefacenet_tells_people_apart(networks):
    folder = os.environ.get("FACESPACE_TEST_NETWORKS")
    if not folder or not (path := Path(folder, "MobileFaceNet.onnx")).exists():
        pytest.skip("needs MobileFaceNet.onnx in the folder that FACESPACE_TEST_NETWORKS names")
    scaling = Scaling((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
    extractor = extractor_of(networks, path, scaling)
    pairs = [photos[:2] for photos in people(faces_dir(), at_least=2).values()]
    first, second = np.array(
        [[extractor.read(file.read_bytes()).faces[0].features for file in pair] for pair in pairs]
    ).transpose(1, 0, 2)
    assert extractor.n_features == first.shape[1] == 128
    assert (first @ second.T).argmax(axis=1).tolist() == list(range(len(pairs)))
