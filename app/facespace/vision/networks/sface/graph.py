"""SFace with cheaper PReLUs, and its wide layers multiplied in 8-bit integers.

onnxruntime's PRelu is slower than the convolutions around it. Each layer therefore computes
n = -z, since prelu(z) = -(n + (slope - 1)·relu(n)) runs as two fused passes, and the next
layer's kernel takes the sign back. The same kernel undoes the scale that evens out the channels
before they are rounded to 8 bits. All of it follows from the file: there is no calibration data.
"""

from pathlib import Path

import numpy as np

from facespace.vision.networks.graphs import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    MICROSOFT,
    Array,
    GraphBuilder,
)
from facespace.vision.networks.sface.weights import Layer, read_weights

# In narrower layers, rounding the input costs as much time as the integer product saves.
_MIN_INTEGER_CHANNELS = 128
# Without VNNI, x86 adds two products of a byte and a weight in 16 bits, and saturates.
# 2 × 255 × 64 fits, so every processor computes the same sums.
MAX_WEIGHT = 64
# How much of the channels' unevenness moves from the activations into the weights, as in
# SmoothQuant (Xiao et al., 2023).
_SMOOTHING = 0.6


def embedder_graph(path: Path) -> bytes:
    """SFace's graph, from RGB bytes (1, 112, 112, 3) to (1, 128), not yet of unit length."""
    weights = read_weights(path)
    layers = weights.layers
    graph = GraphBuilder([1, 112, 112, 3])
    x = graph.add("Sub", graph.image, np.array(127.5))
    x = graph.add("Transpose", x, perm=CHANNELS_FIRST)

    # The published network's activation is `unit` times ours, channel by channel.
    unit, mean = np.full(3, 1 / 128), np.zeros(3)
    consumers = [layer.kernel[:, :, 0, 0] for layer in layers[1:]] + [weights.projection]
    for layer, consumer in zip(layers, consumers, strict=True):
        kernel = layer.kernel * (
            unit[:, None, None, None] if layer.depthwise else unit[:, None, None]
        )
        unit = -_even_scale(layer, consumer) if _is_wide(consumer) else -np.ones_like(layer.bias)
        kernel, bias = kernel / unit[:, None, None, None], layer.bias / unit
        if _is_wide(kernel[:, :, 0, 0]):
            x = graph.add("Transpose", x, perm=CHANNELS_LAST)
            x = _integer_product(graph, x, kernel[:, :, 0, 0], bias, mean)
            # The same PReLU, in the form that is quickest with channels last. No slope here is
            # above 1.
            x = graph.add("Min", x, graph.add("Mul", x, layer.slope))
            x = graph.add("Transpose", x, perm=CHANNELS_FIRST)
        else:
            x = graph.add("Conv", x, kernel, bias, **layer.attributes)
            bend = graph.add("Mul", graph.add("Relu", x), (layer.slope - 1)[:, None, None])
            x = graph.add("Add", bend, x)
        mean = layer.mean / unit

    x = graph.add("Flatten", graph.add("Transpose", x, perm=CHANNELS_LAST))
    projection = weights.projection
    projection *= unit.astype(np.float32)
    means = np.tile(mean, projection.shape[1])
    return graph.serialize([_integer_product(graph, x, projection, weights.projection_bias, means)])


def _is_wide(matrix: Array) -> bool:
    return bool(matrix.shape[-1] >= _MIN_INTEGER_CHANNELS)


def _even_scale(layer: Layer, consumer: Array) -> Array:
    """A divisor for each of a layer's channels, so that all lose about as much to rounding."""
    squares = sum((row * row).reshape(-1, len(layer.bias)).sum(axis=0) for row in consumer)
    reach, use = np.maximum(layer.reach, 1e-3), np.maximum(np.sqrt(squares), 1e-5)
    scale: Array = reach**_SMOOTHING / use ** (1 - _SMOOTHING)
    return scale


def _integer_product(graph: GraphBuilder, x: str, matrix: Array, bias: Array, mean: Array) -> str:
    """x @ matrix.T + bias, where `mean` is the usual x. The input is rounded afresh each run."""
    codes = np.empty((len(matrix), len(mean)), np.int8)
    steps, bias = np.empty(len(matrix)), bias.astype(np.float64)
    # Row by row, because a float copy of the projection takes 26 MB.
    for index, row in enumerate(matrix):
        row = row.ravel()
        steps[index] = step = max(float(abs(row).max()), 1e-12) / MAX_WEIGHT
        codes[index] = rounded = np.rint(row / step)
        # The bias makes up for the error that rounding the weights causes on the mean input.
        bias[index] += ((row - rounded * step) * mean).sum()
    zeros = np.zeros(len(matrix), np.int8)
    return graph.add("DynamicQuantizeMatMul", x, codes.T, steps, zeros, bias, domain=MICROSOFT)
