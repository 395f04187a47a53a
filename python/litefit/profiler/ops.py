"""Builds one valid op of a given kind and size.

A kind is the type of the activations, or "hybrid" for float activations with
int8 weights.
"""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .graph import Op, Shape, Tensor, indices

Pair = tuple[int, int]

_SCALES = {"int8": 1 / 16, "uint8": 1 / 16, "int16": 1 / 4096}
_WEIGHT_SCALE = 1 / 512
_NOISE = np.random.default_rng(0).normal(0, 30, 65521).clip(-127, 127).round()
# The 8-bit scale and zero point that the kernels of these ops insist on.
_FIXED_RANGES = {
    "LOGISTIC": (1 / 256, -128),
    "SOFTMAX": (1 / 256, -128),
    "LOG_SOFTMAX": (1 / 16, 127),
    "TANH": (1 / 128, 0),
    "L2_NORMALIZATION": (1 / 128, 0),
}
_TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "ADD": ("Add", {"potScaleInt16": False}),
    "SUB": ("Sub", {"potScaleInt16": False}),
    "MUL": ("Mul", {}),
    "DIV": ("Div", {}),
    "GELU": ("Gelu", {}),
    "L2_NORMALIZATION": ("L2Norm", {}),
    "LEAKY_RELU": ("LeakyRelu", {"alpha": 0.2}),
    "SOFTMAX": ("Softmax", {"beta": 1.0}),
    "MIRROR_PAD": ("MirrorPad", {}),
    "RESIZE_BILINEAR": ("ResizeBilinear", {}),
    "RESIZE_NEAREST_NEIGHBOR": ("ResizeNearestNeighbor", {}),
}


def activation(kind: str, shape: Shape) -> Tensor:
    if kind in _SCALES:
        return Tensor(shape, kind, [_SCALES[kind]], 128 * (kind == "uint8"))
    return Tensor(shape, "float32" if kind == "hybrid" else kind)


def constant(kind: str, shape: Shape) -> Tensor:
    """A constant that is typed like an activation."""
    return _filled(activation(kind, shape))


def _filled(tensor: Tensor) -> Tensor:
    levels = np.resize(_NOISE, tensor.shape) + tensor.zero_point
    tensor.data = (levels if tensor.scales else levels * _WEIGHT_SCALE).astype(
        tensor.type
    )
    return tensor


def _weights_and_bias(kind: str, shape: Shape, axis: int = 0) -> tuple[Tensor, Tensor]:
    scales = [_WEIGHT_SCALE] * (1 if kind == "uint8" else shape[axis])
    bias = Tensor([shape[axis]], "float32")
    if kind in _SCALES:
        bias.type = "int64" if kind == "int16" else "int32"
        bias.scales = [scale * _SCALES[kind] for scale in scales]
    if kind == "float32":
        weights = Tensor(shape, kind)
    elif kind == "uint8":
        weights = Tensor(shape, kind, scales, 128)
    else:
        weights = Tensor(shape, "int8", scales, axis=axis)
    return _filled(weights), _filled(bias)


def _op(name: str, inputs: list[Tensor], output: Tensor, options: dict[str, Any]) -> Op:
    table, defaults = _TABLES.get(name, (None, {}))
    return Op(name, inputs, [output], table, defaults | options)


def _window(
    shape: Shape, kernel: Pair, stride: Pair, padding: str, dilation: int = 1
) -> tuple[list[int], dict[str, Any]]:
    """The batch, height and width that a sliding window gives, and its options."""
    lost = [(side - 1) * dilation * (padding == "VALID") for side in kernel]
    sides = [math.ceil((shape[i + 1] - lost[i]) / stride[i]) for i in range(2)]
    options = {
        "padding": getattr(schema.Padding, padding),
        "strideH": stride[0],
        "strideW": stride[1],
    }
    return [shape[0], *sides], options


def conv(
    kind: str,
    shape: Shape,
    channels: int,
    kernel: Pair = (1, 1),
    stride: Pair = (1, 1),
    padding: str = "SAME",
    dilation: int = 1,
    groups: int = 1,
) -> Op:
    outer, options = _window(shape, kernel, stride, padding, dilation)
    options |= {"dilationHFactor": dilation, "dilationWFactor": dilation}
    constants = _weights_and_bias(kind, [channels, *kernel, shape[3] // groups])
    output = activation(kind, [*outer, channels])
    return Op(
        "CONV_2D", [activation(kind, shape), *constants], [output], "Conv2D", options
    )


def depthwise(
    kind: str,
    shape: Shape,
    multiplier: int = 1,
    kernel: Pair = (3, 3),
    stride: Pair = (1, 1),
    padding: str = "SAME",
    dilation: int = 1,
) -> Op:
    op = conv(
        kind, shape, shape[3] * multiplier, kernel, stride, padding, dilation, shape[3]
    )
    constants = _weights_and_bias(kind, [1, *kernel, shape[3] * multiplier], axis=3)
    options = op.options | {"depthMultiplier": multiplier}
    return Op(
        "DEPTHWISE_CONV_2D",
        [op.inputs[0], *constants],
        op.outputs,
        "DepthwiseConv2D",
        options,
    )


def transpose_conv(
    kind: str,
    shape: Shape,
    channels: int,
    kernel: Pair,
    stride: Pair,
    padding: str = "SAME",
) -> Op:
    overhang = [
        max(k - s, 0) * (padding == "VALID")
        for k, s in zip(kernel, stride, strict=True)
    ]
    result = [
        shape[0],
        *(shape[i + 1] * stride[i] + overhang[i] for i in range(2)),
        channels,
    ]
    weights, bias = _weights_and_bias(kind, [channels, *kernel, shape[3]])
    inputs = [indices(result), weights, activation(kind, shape), bias]
    options = _window(result, kernel, stride, padding)[1]
    return Op(
        "TRANSPOSE_CONV", inputs, [activation(kind, result)], "TransposeConv", options
    )


def fully_connected(kind: str, shape: Shape, channels: int) -> Op:
    inputs = [activation(kind, shape), *_weights_and_bias(kind, [channels, shape[-1]])]
    output = activation(kind, [*shape[:-1], channels])
    return Op(
        "FULLY_CONNECTED",
        inputs,
        [output],
        "FullyConnected",
        {"keepNumDims": len(shape) != 2},
    )


def batch_matmul(kind: str, shape: Shape, columns: int, transposed: bool = False) -> Op:
    matrix = [columns, shape[-1]] if transposed else [shape[-1], columns]
    inputs = [activation(kind, shape), activation(kind, [*shape[:-2], *matrix])]
    output = activation(kind, [*shape[:-1], columns])
    return Op("BATCH_MATMUL", inputs, [output], "BatchMatMul", {"adjY": transposed})


def lstm(kind: str, shape: Shape, cells: int) -> Op:
    """The plain form: four gates, and no peepholes, projection or normalization."""

    def gates(width: int) -> tuple[list[Tensor], list[Tensor]]:
        pairs = [_weights_and_bias(kind, [cells, width]) for _ in range(4)]
        for tensor in itertools.chain(*pairs):
            tensor.scales = tensor.scales[:1]
        return [weights for weights, _ in pairs], [bias for _, bias in pairs]

    (from_input, biases), (from_output, _) = gates(shape[2]), gates(cells)
    is_integer = kind in _SCALES
    state = [
        replace(activation(each, [shape[0], cells]), variable=True)
        for each in (kind, "int16" if is_integer else kind)
    ]
    operands: list[Tensor | None] = [activation(kind, shape), *from_input, *from_output]
    operands += [*[None] * 3, *biases, *[None] * 2, *state, *[None] * 4]
    inner = ["int16"] * 4 + [kind] if is_integer else []
    return Op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        operands,
        [activation(kind, [*shape[:2], cells])],
        "UnidirectionalSequenceLSTM",
        {"fusedActivationFunction": schema.ActivationFunctionType.TANH},
        [activation(each, [0]) for each in inner],
    )


def pool(
    name: str,
    kind: str,
    shape: Shape,
    kernel: Pair,
    stride: Pair,
    padding: str = "SAME",
) -> Op:
    outer, options = _window(shape, kernel, stride, padding)
    options |= {"filterHeight": kernel[0], "filterWidth": kernel[1]}
    return Op(
        name,
        [activation(kind, shape)],
        [activation(kind, [*outer, shape[3]])],
        "Pool2D",
        options,
    )


def unary(name: str, kind: str, shape: Shape, **options: Any) -> Op:
    output = activation(kind, shape)
    if name in _FIXED_RANGES and kind == "int16":
        output.scales = [1 / 32768]
    elif name in _FIXED_RANGES and output.scales:
        scale, zero_point = _FIXED_RANGES[name]
        output.scales = [scale]
        output.zero_point += zero_point
    return _op(name, [activation(kind, shape)], output, options)


def binary(
    name: str, kind: str, shape: Shape, other: Shape, stored: bool = False
) -> Op:
    second = (constant if stored else activation)(kind, other)
    output = activation(kind, np.broadcast_shapes(tuple(shape), tuple(other)))
    return _op(name, [activation(kind, shape), second], output, {})


def convert(source: str, result: str, shape: Shape) -> Op:
    """Quantizes, dequantizes or, between equal kinds, requantizes."""
    output = activation(result, shape)
    output.scales = [1.5 * scale for scale in output.scales]
    return Op(
        "QUANTIZE" if output.scales else "DEQUANTIZE",
        [activation(source, shape)],
        [output],
    )


def reduce(
    name: str, kind: str, shape: Shape, axes: Shape, keep_dims: bool = True
) -> Op:
    result = np.broadcast_to(False, shape).any(tuple(axes), keepdims=keep_dims).shape
    inputs = [activation(kind, shape), indices(axes)]
    return Op(
        name, inputs, [activation(kind, result)], "Reducer", {"keepDims": keep_dims}
    )


def arg_max(kind: str, shape: Shape, axis: int = -1) -> Op:
    output = Tensor(np.delete(shape, axis).tolist(), "int32")
    options = {"outputType": schema.TensorType.INT32}
    return Op(
        "ARG_MAX", [activation(kind, shape), indices(axis)], [output], "ArgMax", options
    )


def rearrange(
    name: str, kind: str, shape: Shape, result: Shape, *parameters: Any, **options: Any
) -> Op:
    """An op that moves the elements of one tensor as its constant parameters say."""
    inputs = [activation(kind, shape), *map(indices, parameters)]
    return _op(name, inputs, activation(kind, result), options)


def reshape(kind: str, shape: Shape, result: Shape) -> Op:
    return rearrange("RESHAPE", kind, shape, result, result)


def transpose(kind: str, shape: Shape, order: Shape) -> Op:
    return rearrange("TRANSPOSE", kind, shape, [shape[axis] for axis in order], order)


def pad(name: str, kind: str, shape: Shape, widths: Shape) -> Op:
    result = [side + 2 * width for side, width in zip(shape, widths, strict=True)]
    return rearrange(name, kind, shape, result, [[width, width] for width in widths])


def resize(name: str, kind: str, shape: Shape, sides: Pair, **options: Any) -> Op:
    return rearrange(name, kind, shape, [shape[0], *sides, shape[3]], sides, **options)


def corner(kind: str, shape: Shape, result: Shape) -> Op:
    return rearrange("SLICE", kind, shape, result, [0] * len(shape), result)


def strided_slice(kind: str, shape: Shape, ends: Shape, strides: Shape) -> Op:
    result = [
        math.ceil(end / stride) for end, stride in zip(ends, strides, strict=True)
    ]
    op = rearrange(
        "STRIDED_SLICE", kind, shape, result, [0] * len(shape), ends, strides
    )
    op.table = "StridedSlice"
    return op


def shuffle_blocks(name: str, kind: str, shape: Shape, block: int = 2) -> Op:
    """DEPTH_TO_SPACE or SPACE_TO_DEPTH; `shape` is that of the deep side's one block."""
    deep = activation(kind, [*shape[:3], shape[3] * block * block])
    wide = activation(kind, [shape[0], shape[1] * block, shape[2] * block, shape[3]])
    if name == "DEPTH_TO_SPACE":
        return Op(name, [deep], [wide], "DepthToSpace", {"blockSize": block})
    return Op(name, [wide], [deep], "SpaceToDepth", {"blockSize": block})


def gather(kind: str, shape: Shape, count: int) -> Op:
    inputs = [activation(kind, shape), indices(np.arange(count) * 7 % shape[0])]
    return Op("GATHER", inputs, [activation(kind, [count, *shape[1:]])], "Gather")


def join_or_split(name: str, kind: str, shape: Shape, axis: int, count: int) -> Op:
    """An op between one tensor and `count` parts, each of `shape`."""
    sides = list(shape)
    if name in ("PACK", "UNPACK"):
        sides.insert(axis, count)
    else:
        sides[axis] *= count
    whole, parts = (
        activation(kind, sides),
        [activation(kind, shape) for _ in range(count)],
    )
    sizes = indices([sides[axis] // count] * count)
    return {
        "CONCATENATION": Op(name, parts, [whole], "Concatenation", {"axis": axis}),
        "PACK": Op(name, parts, [whole], "Pack", {"axis": axis, "valuesCount": count}),
        "UNPACK": Op(name, [whole], parts, "Unpack", {"axis": axis, "num": count}),
        "SPLIT": Op(name, [indices(axis), whole], parts, "Split", {"numSplits": count}),
        "SPLIT_V": Op(
            name, [whole, sizes, indices(axis)], parts, "SplitV", {"numSplits": count}
        ),
    }[name]
