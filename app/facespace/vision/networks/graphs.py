"""Reading an ONNX graph, and writing a new one node by node."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

# The domain of onnxruntime's own operators, beyond the ONNX standard.
MICROSOFT = "com.microsoft"
CHANNELS_FIRST = (0, 3, 1, 2)
CHANNELS_LAST = (0, 2, 3, 1)

Array = NDArray[Any]


def read_graph(path: Path) -> tuple[Sequence[NodeProto], dict[str, Array]]:
    """A file's nodes in order, and its weights by name."""
    graph = onnx.load(path).graph
    return graph.node, {each.name: numpy_helper.to_array(each) for each in graph.initializer}


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


class GraphBuilder:
    """A graph whose one input holds bytes. `image` is the name of that input, cast to floats."""

    def __init__(self, shape: Sequence[int | None]) -> None:
        self._input = helper.make_tensor_value_info("image", TensorProto.UINT8, shape)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self.image = self.add("Cast", "image", to=TensorProto.FLOAT)

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Append a node, and return the name of its output. Arrays become constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def serialize(self, outputs: Sequence[str]) -> bytes:
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "rewritten", [self._input], results, self._constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(graph, ir_version=10, opset_imports=opsets)
        return bytes(model.SerializeToString())

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self._constants)}"
        stored = value if value.dtype == np.int8 else value.astype(np.float32)
        self._constants.append(numpy_helper.from_array(stored, name))
        return name
