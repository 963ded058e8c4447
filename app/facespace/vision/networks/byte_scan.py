"""The product of a vector and a large matrix of bytes, by onnxruntime's 8-bit kernels."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facespace.vision.networks.runtime import inference_session


def byte_scan(vector: NDArray[np.uint8], matrix: NDArray[np.int8]) -> NDArray[np.int32]:
    """The product of (d,) and (d, n). One row at a time spares repacking the matrix."""
    ((products,),) = _session().run(None, {"vector": vector[None], "matrix": matrix})
    return np.asarray(products)


@functools.cache
def _session() -> Any:
    # Imported late, because it is slow to load, and only very large galleries come here.
    from onnx import TensorProto, helper

    types = {"vector": TensorProto.UINT8, "matrix": TensorProto.INT8, "products": TensorProto.INT32}
    *inputs, output = (
        helper.make_tensor_value_info(name, kind, [None, None]) for name, kind in types.items()
    )
    node = helper.make_node("MatMulInteger", ["vector", "matrix"], ["products"])
    graph = helper.make_graph([node], "scan", inputs, [output])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    return inference_session(model.SerializeToString(), threads=1)
