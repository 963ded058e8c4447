"""Networks and faces for `facespace embedders add`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from facespace.vision import NetworkSource
from facespace.vision.networks.sface.graph import embedder_graph
from tests.support.assets import OTHER_NETWORKS, networks_dir, people
from tests.support.needs import data_set
from tests.support.server import Server

MOBILEFACENET = OTHER_NETWORKS / "MobileFaceNet.onnx"
MOBILEFACENET_SCALING = ["--mean", "123.675,116.28,103.53", "--std", "58.395,57.12,57.375"]


def sface_file():
    return NetworkSource(networks_dir()).paths()[1]


def wide_network(file, size=512):
    """Stands in for ArcFace, which CI can't get: it takes -1 to 1, and gives 512 numbers.

    It is SFace, turned into more dimensions and given a part that all faces share, so that
    strangers score about 0.8. Its features are useless against SFace's.
    """
    model = onnx.load_from_string(embedder_graph(sface_file()))
    graph = model.graph
    pixels, embedding = graph.input[0].name, graph.output[0].name
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size))).Q
    constants = {"half": 127.5, "black": 0, "white": 255, "turn": axes[:128]}
    for name, value in (constants | {"shared": 23.4 * axes[128]}).items():
        graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    nodes = [
        helper.make_node("Transpose", ["face"], ["channels_last"], perm=[0, 2, 3, 1]),
        helper.make_node("Mul", ["channels_last", "half"], ["stretched"]),
        helper.make_node("Add", ["stretched", "half"], ["shifted"]),
        helper.make_node("Clip", ["shifted", "black", "white"], ["clipped"]),
        helper.make_node("Cast", ["clipped"], [pixels], to=TensorProto.UINT8),
        *graph.node,
        helper.make_node("MatMul", [embedding, "turn"], ["turned"]),
        helper.make_node("Add", ["turned", "shared"], ["wide"]),
    ]
    inputs = [helper.make_tensor_value_info("face", TensorProto.FLOAT, [1, 3, 112, 112])]
    outputs = [helper.make_tensor_value_info("wide", TensorProto.FLOAT, [1, size])]
    graph.CopyFrom(helper.make_graph(nodes, "wide", inputs, outputs, graph.initializer))
    onnx.save(model, file)
    return file


def linked_folder(folder, photos_by_name):
    for name, files in photos_by_name.items():
        (folder / name).mkdir(parents=True)
        for file in files:
            (folder / name / file.name).symlink_to(file)
    return folder


def split_lfw(lfw, members, strangers, seed=0):
    """Members with four photos or more, strangers, and everyone else. Each maps names to files."""
    everyone = people(lfw)
    names = np.random.default_rng(seed).permutation(list(everyone)).tolist()
    chosen = [name for name in names if len(everyone[name]) >= 4][:members]
    others = [name for name in names if name not in chosen]
    parts = chosen, others[:strangers], others[strangers:]
    return [{name: everyone[name] for name in part} for part in parts]


@dataclass(frozen=True)
class Wide:
    """An embedder of 512 numbers, named `wide`."""

    file: Path
    faces: Path
    report: dict
    backup: Path  # of a database that holds nothing else
    members: dict  # neither they nor the strangers were in the fit
    strangers: dict


@pytest.fixture(scope="session")
def wide(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wide")
    members, strangers, others = split_lfw(data_set("lfw"), members=50, strangers=300)
    faces = linked_folder(folder / "faces", dict(list(others.items())[:200]))
    file, commands = wide_network(folder / "wide.onnx"), Server(folder / "data")
    report = commands.run_json("embedders", "add", "wide", file, "--faces", faces)
    commands.run_json("backup", folder / "backup")
    return Wide(file, faces, report, folder / "backup", members, strangers)
