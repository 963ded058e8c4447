"""Servers that can check liveness: with MiniFASNet's real file, or with a stand-in."""

import hashlib
import io
import shutil

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from facespace.vision.networks.minifasnet import MINIFASNET_FILE
from tests.support.assets import OTHER_NETWORKS, networks_dir
from tests.support.photos import encoded
from tests.support.server import altered


def with_minifasnet(folder):
    """A networks folder with the real file. CI can't get that, so this skips there too."""
    file = OTHER_NETWORKS / MINIFASNET_FILE.name
    if not file.exists():
        pytest.skip("needs MiniFASNet's file in FACESPACE_TEST_NETWORKS; see docs/development.md")
    shutil.copy(file, shutil.copytree(networks_dir(), folder))
    return folder


def _stand_in():
    """Not a liveness check at all: it has MiniFASNet's shapes, and takes bluish for printed."""
    nodes = [
        helper.make_node("ReduceMean", ["view"], ["bgr"], axes=[2, 3], keepdims=0),
        helper.make_node("Gemm", ["bgr", "weights", "bias"], ["logits"]),
    ]
    constants = {"weights": [[1, 0, 0], [0, 0, 0], [-1, 0, 0]], "bias": [-5, 0, -20]}
    graph = helper.make_graph(
        nodes,
        "stand-in",
        [helper.make_tensor_value_info("view", TensorProto.FLOAT, [1, 3, 80, 80])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 3])],
        [numpy_helper.from_array(np.float32(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    return model.SerializeToString()


def put_stand_in(folder):
    (folder / MINIFASNET_FILE.name).write_bytes(_stand_in())


# The command, told to accept the stand-in's hash.
ACCEPTING_STAND_IN = altered(
    "from dataclasses import replace\n"
    "from facespace.vision.networks import registry\n"
    f"sha256 = {hashlib.sha256(_stand_in()).hexdigest()!r}\n"
    "registry.MINIFASNET_FILE = replace(registry.MINIFASNET_FILE, sha256=sha256)"
)


def with_stand_in(folder):
    """The options of a `Server` for which `printed` photos are not live, and grey ones are."""
    put_stand_in(shutil.copytree(networks_dir(), folder))
    return {"networks_dir": folder, "command": ACCEPTING_STAND_IN}


def printed(photo, columns=slice(None)):
    """The photo, or those columns of it, with the tint that the stand-in takes for a print."""
    pixels = np.array(Image.open(io.BytesIO(photo)).convert("RGB"), np.int16)
    pixels[:, columns] += [-10, 0, 10]
    return encoded(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
