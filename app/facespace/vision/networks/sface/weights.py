"""SFace's weights as plain arrays, with each batch norm folded into its neighbour."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto

from facespace.vision.networks.graphs import Array, attributes_of, read_graph

# Where a normal distribution is sampled, in standard deviations.
_DEVIATIONS = np.linspace(-4, 4, 33)


@dataclass(frozen=True)
class Layer:
    """A convolution followed by a PReLU."""

    kernel: Array
    bias: Array
    attributes: dict[str, Any]
    slope: Array
    # The mean and the largest magnitude of each channel's output. Both are estimated from the
    # normal distribution that the batch norm describes.
    mean: Array
    reach: Array

    @property
    def depthwise(self) -> bool:
        return bool(self.attributes["group"] > 1)


@dataclass(frozen=True)
class Weights:
    layers: list[Layer]
    projection: Array
    """The last layer, shape (128, positions, channels)."""
    projection_bias: Array


def read_weights(path: Path) -> Weights:
    in_order, values = read_graph(path)
    nodes: dict[str, list[NodeProto]] = {}
    for node in in_order:
        nodes.setdefault(node.op_type, []).append(node)
    for node in nodes["DequantizeLinear"]:
        codes, scales, zeros = (values[name] for name in node.input)
        values[node.output[0]] = _dequantized(codes, scales, zeros, attributes_of(node))
    for node in nodes["Reshape"]:
        values[node.output[0]] = values[node.input[0]].reshape(values[node.input[1]])

    *norms, before_projection, after_projection = nodes["BatchNormalization"]
    layers = []
    for conv, norm, prelu in zip(nodes["Conv"], norms, nodes["PRelu"], strict=True):
        gain, bias = _affine(norm, values)
        kernel = values[conv.input[1]] * gain[:, None, None, None]
        slope = values[prelu.input[1]].ravel()
        centre, variance = values[norm.input[2]], values[norm.input[4]]
        inputs = centre + np.outer(_DEVIATIONS, gain * np.sqrt(variance))
        outputs = np.where(inputs > 0, inputs, inputs * slope)
        mean = np.average(outputs, axis=0, weights=np.exp(-(_DEVIATIONS**2) / 2))
        layers.append(Layer(kernel, bias, attributes_of(conv), slope, mean, abs(outputs).max(0)))

    gain_in, bias_in = _affine(before_projection, values)
    gain_out, bias_out = _affine(after_projection, values)
    matrix, bias = (values[name] for name in nodes["Gemm"][0].input[1:])
    projection = matrix.reshape(len(matrix), len(gain_in), -1).transpose(0, 2, 1)
    bias = (bias + projection.sum(axis=1) @ bias_in) * gain_out + bias_out
    projection *= (gain_out[:, None] * gain_in)[:, None]
    return Weights(layers, projection, bias)


def _dequantized(codes: Array, scales: Array, zeros: Array, attributes: dict[str, Any]) -> Array:
    values = codes.astype(np.float32)
    blocks = values.reshape(*scales.shape, attributes["block_size"])
    blocks -= zeros[..., None]
    blocks *= scales[..., None]
    return values


def _affine(norm: NodeProto, values: dict[str, Array]) -> tuple[Array, Array]:
    scale, shift, mean, variance = (values[name] for name in norm.input[1:])
    gain = scale / np.sqrt(variance + attributes_of(norm)["epsilon"])
    return gain, shift - gain * mean
