"""Reading an ONNX graph, and writing a new one node by node."""

import importlib.machinery
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as schema
else:
    # Importing the onnx package takes longer than the rest of start-up together (it loads
    # ml_dtypes), and only its generated protobuf classes are needed.
    _folders = importlib.util.find_spec("onnx").submodule_search_locations
    _spec = importlib.machinery.PathFinder.find_spec("onnx_ml_pb2", _folders)
    schema = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(schema)

# Operators of onnxruntime's own, beyond the ONNX standard.
MICROSOFT = "com.microsoft"
CHANNELS_FIRST = (0, 3, 1, 2)
CHANNELS_LAST = (0, 2, 3, 1)

Array = NDArray[Any]
Node = schema.NodeProto

_TENSOR, _ATTRIBUTE = schema.TensorProto, schema.AttributeProto
# Each element type, and the field that holds a tensor's values when they aren't raw bytes.
_ELEMENTS: dict[int, tuple[str, str]] = {
    _TENSOR.FLOAT: ("<f4", "float_data"),
    _TENSOR.INT8: ("i1", "int32_data"),
    _TENSOR.UINT8: ("u1", "int32_data"),
    _TENSOR.INT64: ("<i8", "int64_data"),
}
_ATTRIBUTE_FIELDS = {
    _ATTRIBUTE.FLOAT: "f",
    _ATTRIBUTE.INT: "i",
    _ATTRIBUTE.STRING: "s",
    _ATTRIBUTE.INTS: "ints",
}
_ATTRIBUTE_TYPES = {float: _ATTRIBUTE.FLOAT, int: _ATTRIBUTE.INT, bytes: _ATTRIBUTE.STRING}


def read_graph(path: Path) -> tuple[Sequence[Node], dict[str, Array]]:
    """A file's nodes in order, and its weights by name."""
    graph = schema.ModelProto.FromString(path.read_bytes()).graph
    weights = {}
    for tensor in graph.initializer:
        dtype, field = _ELEMENTS[tensor.data_type]
        raw = tensor.raw_data
        values = np.frombuffer(raw, dtype) if raw else np.array(getattr(tensor, field), dtype)
        weights[tensor.name] = values.reshape(tensor.dims)
    return graph.node, weights


def attributes_of(node: Node) -> dict[str, Any]:
    return {each.name: getattr(each, _ATTRIBUTE_FIELDS[each.type]) for each in node.attribute}


class GraphBuilder:
    """A graph whose one input, `image`, holds bytes. `self.image` names them as floats."""

    def __init__(self, shape: Sequence[int | None]) -> None:
        self._model = schema.ModelProto(ir_version=10)
        self._model.opset_import.add(domain="", version=21)
        self._model.opset_import.add(domain=MICROSOFT, version=1)
        image = self._model.graph.input.add(name="image").type.tensor_type
        image.elem_type = _TENSOR.UINT8
        for size in shape:
            image.shape.dim.add(dim_value=size)
        self.image = self.add("Cast", "image", to=_TENSOR.FLOAT)

    def add(self, operator: str, *inputs: str | Array, domain: str = "", **attributes: Any) -> str:
        """Append a node, and return the name of its output. Arrays become constants."""
        nodes = self._model.graph.node
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(nodes)}"
        node = nodes.add(op_type=operator, domain=domain, input=names, output=[output])
        for name, value in attributes.items():
            kind = _ATTRIBUTE_TYPES.get(type(value), _ATTRIBUTE.INTS)
            node.attribute.add(name=name, type=kind, **{_ATTRIBUTE_FIELDS[kind]: value})
        return output

    def serialize(self, outputs: Sequence[str]) -> bytes:
        for name in outputs:
            self._model.graph.output.add(name=name)
        return bytes(self._model.SerializeToString())

    def _constant(self, value: Array) -> str:
        constants = self._model.graph.initializer
        kind = _TENSOR.INT8 if value.dtype == np.int8 else _TENSOR.FLOAT
        raw = value.astype(_ELEMENTS[kind][0], copy=False).tobytes()
        name = f"constant_{len(constants)}"
        constants.add(name=name, data_type=kind, dims=value.shape, raw_data=raw)
        return name
