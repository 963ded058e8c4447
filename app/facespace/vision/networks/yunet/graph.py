"""YuNet for images of any size, with the four heads of each level run as one."""

from pathlib import Path

import numpy as np

from facespace.vision.networks.graphs import (
    CHANNELS_LAST,
    GraphBuilder,
    attributes_of,
    read_graph,
)

# The heads have 1, 1, 4 and 10 channels. onnxruntime pads each convolution to a whole SIMD
# register of channels, so one of 16 is faster than those four.
_HEADS = ("cls", "obj", "bbox", "kps")
_LEVELS = 3


def detector_graph(path: Path) -> bytes:
    """The detector's graph, which takes BGR bytes (1, 3, height, width), both multiples of 32.

    Out, for strides 8, 16 and 32: (1, rows, columns, 16), holding two logits, the box and the
    landmarks of each cell.
    """
    nodes, weights = read_graph(path)
    graph = GraphBuilder([1, 3, None, None])

    renamed = {"input": graph.image}
    head_inputs = {}
    for node in nodes:
        if len(node.input) > 1 and node.input[1].startswith("bbox_head"):
            head_inputs[node.input[1]] = node.input[0]
        elif node.input[0] in renamed:
            inputs = [renamed[name] if name in renamed else weights[name] for name in node.input]
            if node.op_type == "Resize":
                inputs[1] = ""  # an empty region of interest, which newer opsets leave out
            renamed[node.output[0]] = graph.add(node.op_type, *inputs, **attributes_of(node))

    outputs = []
    for level in range(_LEVELS):
        heads = [f"bbox_head.multi_level_{head}.{level}" for head in _HEADS]
        pointwise, depthwise = (
            [
                np.concatenate([weights[f"{head}.{layer}.{part}"] for head in heads])
                for part in ("weight", "bias")
            ]
            for layer in ("conv1", "conv2")
        )
        cells = graph.add("Conv", renamed[head_inputs[f"{heads[0]}.conv1.weight"]], *pointwise)
        cells = graph.add("Conv", cells, *depthwise, group=16, pads=[1, 1, 1, 1])
        outputs.append(graph.add("Transpose", cells, perm=CHANNELS_LAST))
    return graph.serialize(outputs)
