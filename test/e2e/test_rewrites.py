"""Each device rewrite gives what the op that it replaces gives, in the real LiteRT."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
from support import Model, Quant, Type, count_ops, operators, random_inputs, run, sqnr


@dataclass
class Numbers:
    """Builds the same graph in float or in integers."""

    model: Model
    dtype: str

    def quant(self, low, high):
        if self.dtype == "float32":
            return None
        if self.dtype == "int16":
            return Quant(max(-low, high) / 32767)
        scale = (high - low) / 255
        return Quant(scale, np.iinfo(self.dtype).min - round(low / scale))

    def input(self, *shape):
        return self.model.input(shape, self.dtype, quant=self.quant(-3, 3.5))

    def const(self, values, quant=None, dtype=None):
        quant = quant or self.quant(min(values.min(), 0), values.max())
        if self.dtype == "float32":
            return self.model.const(values)
        dtype = dtype or self.dtype
        stored = np.round(values / quant.scale) + quant.zero_point
        stored = np.clip(stored, np.iinfo(dtype).min, np.iinfo(dtype).max)
        return self.model.const(stored, dtype, quant=quant)

    def output(self, name, inputs, span=(-3, 3.5), **options):
        results = self.model.op(name, inputs, quant=self.quant(*span), **options)
        self.model.output(*(results if isinstance(results, list) else [results]))

    def pool(self, name, shape, size, stride, padding, **options):
        window = {"filter_height": size[0], "filter_width": size[1]}
        strides = {"stride_h": stride[0], "stride_w": stride[1]}
        inputs = [self.input(*shape)]
        self.output(name, inputs, padding=padding, **window, **strides, **options)


def noise(*shape):
    return np.random.default_rng(1).uniform(-1, 1, shape)


def packs(n):
    for shape, axis in [([2, 3], 0), ([2, 3], 1), ([2, 3], 2), ([2, 3], -1), ([], 0)]:
        n.output("PACK", [n.input(*shape) for _ in range(3)], values_count=3, axis=axis)


def squared_differences(n):
    for other in ([1, 8, 8, 4], [4]):
        n.output("SQUARED_DIFFERENCE", [n.input(1, 8, 8, 4), n.input(*other)], (0, 20))


def subtractions(n):
    general = {"pot_scale_int16": False}
    n.output("SUB", [n.input(8, 8), n.const(noise(8))], (-4, 4), **general)
    relu = {"fused_activation_function": "RELU", **general}
    n.output("SUB", [n.input(8, 8), n.input(8, 1)], (0, 5), **relu)


def splits(n):
    n.output("SPLIT", [-1, n.input(2, 3, 6)], results=3, num_splits=3)
    n.output("SPLIT_V", [n.input(2, 7, 3), [1, -1, 2], 1], results=3, num_splits=3)
    n.output("UNPACK", [n.input(2, 3, 4)], results=3, num=3, axis=-2)


def slices(n):
    n.output("SLICE", [n.input(5, 6), [1, 2], [3, -1]])
    bounds = [[-4, 2, 1], [5, 3, 6], [2, 1, 1]]
    n.output(
        "STRIDED_SLICE", [n.input(5, 4, 6), *bounds], shrink_axis_mask=2, begin_mask=4
    )


def concatenations(n):
    n.output("CONCATENATION", [n.input(2, 3), n.input(2, 5)], axis=-1)
    n.output("CONCATENATION", [n.input(2), n.input(5)], axis=0)


def fully_connected(n):
    signed = n.dtype != "uint8"
    quant = Quant(1 / 127, 0 if signed else 128)
    weights = n.const(noise(6, 8), quant, "int8" if signed else "uint8")
    bias = n.const(noise(6), Quant(6.5 / 255 / 127), "int32")
    relu = {"fused_activation_function": "RELU"}
    n.output("FULLY_CONNECTED", [n.input(2, 3, 8), weights, bias], **relu)
    n.output("FULLY_CONNECTED", [n.input(2, 3, 8), weights, None], keep_num_dims=True)


def transposed_convolutions(n):
    weights = n.const(noise(3, 2, 2, 8), Quant(1 / 127), "int8")
    bias = n.const(noise(3), Quant(6.5 / 255 / 127), "int32")
    for more in ([], [bias]):
        inputs = [[1, 8, 10, 3], weights, n.input(1, 4, 5, 8), *more]
        n.output("TRANSPOSE_CONV", inputs, stride_h=2, stride_w=2)


def squeezes(n):
    n.output("SQUEEZE", [n.input(2, 1, 3)], squeeze_dims=[1])
    n.output("EXPAND_DIMS", [n.input(2, 3), -1])


def spatial_means(n):
    for keep_dims in (False, True):
        n.output("MEAN", [n.input(2, 5, 7, 3), [2, 1]], keep_dims=keep_dims)


def rescaled_mean(n):
    n.output("MEAN", [n.input(1, 3, 3, 16), [1, 2]], (-2, 2))


def long_means(n):
    n.output("MEAN", [n.input(1, 30, 40, 3), [1, 2]], (-2, 2))
    n.output("MEAN", [n.input(2, 1031), [-1]], (-2, 2))
    n.output("MEAN", [n.input(4, 3, 5, 2), [0, 2]], (-2, 2), keep_dims=True)


def large_pools(n):
    for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        relu = {"fused_activation_function": "RELU"}
        n.pool(name, [1, 26, 25, 2], (12, 8), (6, 4), "VALID", **relu)
        n.pool(name, [1, 18, 20, 2], (18, 20), (1, 1), "VALID")
        n.pool(name, [1, 17, 13, 2], (17, 13), (1, 1), "VALID")
        n.pool(name, [1, 23, 22, 2], (7, 3), (5, 4), "VALID")
        n.pool(name, [1, 21, 22, 2], (9, 10), (4, 5), "SAME")
        n.pool(name, [1, 14, 15, 2], (10, 13), (1, 1), "SAME", **relu)


def high_ranks(n):
    shape = [2, 3, 4, 5, 6]
    n.output("MUL", [n.input(*shape), n.const(noise(4, 1, 1))])
    n.output("RELU", [n.input(*shape)])
    n.output("TRANSPOSE", [n.input(*shape), [0, 3, 4, 1, 2]])
    n.output("TRANSPOSE", [n.input(2, 1, 3, 4, 5), [4, 2, 1, 0, 3]])
    n.output("CONCATENATION", [n.input(*shape), n.input(2, 3, 1, 5, 6)], axis=2)
    n.output("SLICE", [n.input(*shape), [0, 0, 0, 1, 2], [2, 3, 4, 2, 3]])
    n.output("STRIDED_SLICE", [n.input(*shape), [0] * 5, shape, [1, 1, 1, 1, 2]])
    n.output("PAD", [n.input(*shape), [[0, 0]] * 3 + [[1, 2], [0, 0]]])
    n.output("REDUCE_MAX", [n.input(*shape), [1, 2]])
    n.output("PACK", [n.input(2, 3, 4, 5), n.input(2, 3, 4, 5)], values_count=2, axis=2)
    n.output("SPLIT", [4, n.input(*shape)], results=2, num_splits=2)
    if n.dtype == "float32":
        n.output("SOFTMAX", [n.input(*shape)], beta=1.0)
        n.output("BATCH_MATMUL", [n.input(*shape), n.input(4, 6, 2)])
        n.model.output(n.model.op("ARG_MAX", [n.input(*shape), 2], output_type="INT32"))


def prelu(n):
    n.output("PRELU", [n.input(1, 8, 8, 4), n.const(2 * noise(1, 1, 4))], (-4, 5))


def on_pixels(n):
    sizes = itertools.product([1, 3], [8, 24], range(1, 7), [1, 2, 3], [False, True])
    for inputs, outputs, taps, stride, is_valid in sizes:
        weights = n.const(noise(outputs, 2, taps, inputs), Quant(1 / 127), "int8")
        bias = n.const(noise(outputs), Quant(6.5 / 255 / 127), "int32")
        options = {"stride_w": stride, "padding": "VALID" if is_valid else "SAME"}
        n.output("CONV_2D", [n.input(2, 3, 24, inputs), weights, bias], **options)


def hard_swish(n):
    n.output("HARD_SWISH", [n.input(1, 16, 16, 4)], (-0.4, 3.5))


def layer(n, name, shape, filters, axis=0, **options):
    """A convolution with a scale for each channel."""
    steps = np.linspace(1, 2, filters[axis]) / 127
    scales = steps.reshape([-1] + [1] * (len(filters) - 1 - axis))
    x, weights, bias = n.input(*shape), noise(*filters) / 3, noise(filters[axis])
    if n.dtype != "float32":
        weights = n.model.const(weights / scales, "int8", quant=Quant(steps, 0, axis))
        steps = steps * x.table.quantization.scale[0]
        width = "int64" if n.dtype == "int16" else "int32"
        bias = n.model.const(bias / steps, width, quant=Quant(steps))
    if name == "TRANSPOSE_CONV":
        return n.output(name, [options.pop("result"), weights, x, bias], **options)
    return n.output(name, [x, weights, bias], **options)


def grouped(n):
    layer(n, "CONV_2D", [1, 5, 5, 6], [9, 2, 2, 2], fused_activation_function="RELU")


def strided_pointwise(n):
    layer(n, "CONV_2D", [2, 7, 6, 3], [4, 1, 1, 3], stride_h=2, stride_w=3)


def multiplied(n):
    layer(n, "DEPTHWISE_CONV_2D", [1, 4, 4, 2], [1, 1, 1, 6], 3, depth_multiplier=3)


def upsampled(n):
    for kernel, side in ((3, 10), (5, 9), (4, 10), (1, 10)):
        options = {"result": [1, side, side, 3], "stride_h": 2, "stride_w": 2}
        layer(n, "TRANSPOSE_CONV", [1, 5, 5, 2], [3, kernel, kernel, 2], **options)


def deep_dense(n):
    layer(n, "FULLY_CONNECTED", [3, 2, 4], [5, 8])
    layer(n, "FULLY_CONNECTED", [2, 3, 8], [5, 8], keep_num_dims=True)


def activated(n):
    layer(n, "FULLY_CONNECTED", [6, 8], [5, 8], fused_activation_function="RELU")


def shared_matrix(n):
    n.output(
        "BATCH_MATMUL", [n.input(2, 3, 4, 5), n.input(1, 2, 5)], (-9, 9), adj_y=True
    )


def batched(n):
    n.output("MUL", [n.input(2, 3), n.const(noise(3))])
    n.output("GATHER", [n.input(3, 4, 2), [2, 0, 3]], axis=1, batch_dims=1)
    n.output("PAD", [n.input(2, 3), [[1, 0], [0, 2]]])
    n.output("CONCATENATION", [n.input(2, 3), n.input(2, 1)], axis=1)
    if n.dtype == "float32":
        n.output("DYNAMIC_UPDATE_SLICE", [n.input(4, 5), n.input(2, 2), [1, 2]])
        best = [n.model.tensor([2, 3], dtype) for dtype in ("float32", "int32")]
        n.output("TOPK_V2", [n.input(2, 7), 3], results=best)


def leaky(n):
    for alpha in (0.2, 1.5):
        n.output("LEAKY_RELU", [n.input(3, 8)], (-5, 4), alpha=alpha)


def clamps(n):
    n.output("RELU_N1_TO_1", [n.input(8, 8)], (-1, 1))
    n.output("RELU_0_TO_1", [n.input(8, 8)], (0, 1))


def gelu(n):
    n.output("GELU", [n.input(16, 16)], (-0.2, 3.5), approximate=True)


def sign(n):
    n.output("SIGN", [n.model.op("ROUND", [n.input(8, 8)])])


def powers(n):
    x = n.model.op("ADD", [n.model.op("ROUND", [n.input(8, 4)]), 0.5])
    x = n.model.op("MUL", [n.model.op("TANH", [x]), 1.2])
    whole = n.model.op("ROUND", [n.model.op("TANH", [n.input(8, 4)])])
    for exponent in (5.0, -2.0, 0.0, 1.0, [2.0, 3.0, -1.0, 0.0], whole):
        n.output("POW", [x, exponent])
    for exponent in (0.5, -0.5, 1.7):
        n.output("POW", [n.model.op("ABS", [x]), exponent])
    n.output("POW", [2.0, x])
    n.output("POW", [n.model.op("RELU", [x]), 0.02])


def running_sums(n):
    for axis, exclusive, reverse in (
        (0, True, False),
        (1, False, True),
        (-1, True, True),
    ):
        n.output(
            "CUMSUM", [n.input(3, 4, 5), axis], exclusive=exclusive, reverse=reverse
        )


def selections(n):
    for condition in (noise(3) > 0, noise(3, 4) > 0):
        inputs = [condition, n.input(3, 4), n.input(3, 4)]
        n.output("SELECT", inputs, shape=[3, 4], dtype=n.dtype)


def broadcasts(n):
    n.output("MUL", [n.input(2, 3, 4), n.input(4)])
    n.output("MUL", [n.input(2, 3, 4), n.const(noise(3, 1))])
    if n.dtype == "float32":
        n.output("BATCH_MATMUL", [n.input(2, 1, 3, 4), n.input(3, 4, 2)])
        n.output("BROADCAST_TO", [n.input(3, 1), [2, 3, 4]], version=2)


def tiles(n):
    n.output("TILE", [n.input(2, 3, 1), [2, 1, 39]])


def long_join(n):
    n.output("CONCATENATION", [n.input(2, 1 + i % 3) for i in range(11)], axis=-1)


def odd_slices(n):
    def cut(*bounds, **masks):
        n.output("STRIDED_SLICE", [n.input(4, 5, 6), *bounds], **masks)

    cut([-9, 4, 1], [99, 0, -1], [1, -2, 3])
    cut([0, 0, 5], [0, 0, 0], [1, 1, -1], ellipsis_mask=1, new_axis_mask=2, end_mask=4)
    cut([-1, 1], [0, 4], [1, 2], shrink_axis_mask=1)


def gathers(n):
    n.output("GATHER", [n.input(2, 5, 3), np.array([[4, 0], [1, 1]])], axis=1)


def searches(n):
    search = n.model.op(
        "ARG_MAX", [n.input(3, 5), -1], output_type="INT32", dtype="int32"
    )
    n.model.output(search)
    n.output("REVERSE_V2", [n.input(2, 3, 5), [1, 2]])


def blocks(n):
    n.output("DEPTH_TO_SPACE", [n.input(3, 2, 2, 8)], block_size=2)
    n.output("SPACE_TO_DEPTH", [n.input(3, 4, 2, 3)], block_size=2)


def repeated(n):
    x = n.input(2, 3)
    n.output("PACK", [x, x], values_count=2, axis=1)


def dilated(n):
    n.output("SPACE_TO_BATCH_ND", [n.input(1, 5, 4, 2), [2, 2], [[1, 2], [0, 2]]])


EIGHT_BITS = ["float32", "int8", "uint8"]
SIGNED = ["float32", "int8", "int16"]
ALL_TYPES = [*EIGHT_BITS, "int16"]

# The graph, its types, an op that must go (or else one that must come), and the quantization steps
# by which the results may differ.
CASES = {
    "pack-to-concat": (packs, ALL_TYPES, "-PACK", 0),
    "squared-difference-to-mul": (squared_differences, ["float32", "int8"], "+MUL", 2),
    "sub-to-add": (subtractions, ALL_TYPES, "-SUB", 1),
    "split-to-slices": (splits, ALL_TYPES, "-SPLIT -SPLIT_V -UNPACK", 0),
    "pad-slice-rank": (slices, ALL_TYPES, "+RESHAPE", 0),
    "pad-concat-rank": (concatenations, ALL_TYPES, "+RESHAPE", 0),
    "fully-connected-to-conv": (fully_connected, EIGHT_BITS, "-FULLY_CONNECTED", 1),
    "transpose-conv-to-conv": (
        transposed_convolutions,
        ["float32", "int8"],
        "-TRANSPOSE_CONV",
        1,
    ),
    "squeeze-to-reshape": (squeezes, ALL_TYPES, "-SQUEEZE -EXPAND_DIMS", 0),
    "mean-to-average-pool": (spatial_means, ALL_TYPES, "-MEAN", 1),
    "mean-then-requantize": (rescaled_mean, ALL_TYPES[1:], "+QUANTIZE", 2),
    "split-mean": (long_means, ALL_TYPES, "+PAD", 2),
    "split-pool": (large_pools, ALL_TYPES, "+STRIDED_SLICE +PAD +MEAN", 3),
    "reduce-rank": (high_ranks, ["float32", "int8"], "-PACK -SPLIT", 0),
    "decompose-prelu": (prelu, EIGHT_BITS, "-PRELU", 1),
    "prelu-to-leaky-relus": (prelu, ["int8", "uint8"], "-PRELU +LEAKY_RELU", 1),
    "fold-width": (on_pixels, ["int8"], "+RESHAPE", 0),
    "decompose-hard-swish": (hard_swish, EIGHT_BITS, "-HARD_SWISH", 1),
    "split-groups": (grouped, SIGNED, "+CONCATENATION", 0),
    "subsample-first": (strided_pointwise, SIGNED, "+STRIDED_SLICE", 0),
    "repeat-channels": (multiplied, SIGNED, "+GATHER", 0),
    "crop-transpose-conv": (upsampled, SIGNED, "+SLICE", 0),
    "flatten-fully-connected": (deep_dense, SIGNED, "+RESHAPE", 0),
    "flatten-batch-matmul": (shared_matrix, SIGNED, "+RESHAPE", 0),
    "raise-rank-to-five": (batched, EIGHT_BITS, "+RESHAPE", 0),
    "unfuse-bias": (activated, ["float32"], "+ADD", 0),
    "unfuse-activation": (activated, SIGNED, "+RELU", 0),
    "leaky-relu-to-prelu": (leaky, EIGHT_BITS, "-LEAKY_RELU", 1),
    "decompose-clamp": (clamps, EIGHT_BITS, "-RELU_N1_TO_1 -RELU_0_TO_1", 1),
    "decompose-gelu": (gelu, EIGHT_BITS, "-GELU", 2),
    "decompose-sign": (sign, ["float32"], "-SIGN", 0),
    "decompose-pow": (powers, ["float32"], "-POW", 0),
    "decompose-cumsum": (running_sums, ["float32"], "+REVERSE_V2 +PAD", 0),
    "select-to-select-v2": (selections, SIGNED, "-SELECT", 0),
    "raise-rank": (broadcasts, SIGNED, "+RESHAPE", 0),
    "equalize-ranks": (broadcasts, SIGNED, "+RESHAPE", 0),
    "tile-operands": (broadcasts, EIGHT_BITS, "+TILE -BROADCAST_TO", 0),
    "tile-to-concat": (tiles, EIGHT_BITS, "-TILE", 0),
    "split-concat": (long_join, ALL_TYPES, "+CONCATENATION", 0),
    "simplify-strided-slice": (odd_slices, SIGNED, "+REVERSE_V2 +SLICE", 0),
    "flatten-gather": (gathers, SIGNED, "+RESHAPE", 0),
    "narrow-indices": (gathers, SIGNED, "+GATHER", 0),
    "axis-to-width": (searches, EIGHT_BITS, "+RESHAPE", 0),
    "batch-to-height": (blocks, EIGHT_BITS, "+RESHAPE", 0),
    "copy-operands": (repeated, SIGNED, "+MUL", 0),
    "pad-first": (dilated, SIGNED, "+PAD", 0),
}


def build(graph, dtype):
    model = Model()
    graph(Numbers(model, dtype))
    return model


def assert_same_results(model, rewritten, steps):
    inputs = [x + 0.5 for x in random_inputs(model)]
    expected, actual = (run(m, *inputs, xnnpack=False) for m in (model, rewritten))
    for index, wanted, got in zip(model.table.outputs, expected, actual, strict=True):
        quantization = model.table.tensors[index].quantization
        step = quantization.scale[0] if quantization else 0
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, rtol=0, atol=steps * step + 1e-5)


@pytest.mark.parametrize(
    ("rewrite", "dtype"),
    [(name, dtype) for name, case in CASES.items() for dtype in case[1]],
)
def test_results_are_equal(opt, rewrite, dtype):
    graph, _, changes, steps = CASES[rewrite]
    model = build(graph, dtype)
    rewritten = opt(model, f"--tfl-apply-rewrites=rewrites={rewrite}")
    assert rewritten.read_bytes() != opt(model).read_bytes()
    for change in changes.split():
        assert (change[1:] in count_ops(rewritten)) == (change[0] == "+"), change
    assert_same_results(model, rewritten, steps)


@pytest.mark.parametrize(
    "rewrite", ["mean-to-average-pool", "split-mean", "split-pool"]
)
def test_a_dynamic_batch_stays_dynamic(opt, rewrite):
    model = Model()
    x = model.input([-1, 17, 20, 2])
    window = {"filter_height": 3, "filter_width": 3, "stride_h": 4, "stride_w": 4}
    model.output(model.op("MAX_POOL_2D", [x], [-1, 5, 5, 2], **window))
    model.output(model.op("MEAN", [x, [1, 2]], [-1, 2]))
    rewritten = opt(model, f"--tfl-apply-rewrites=rewrites={rewrite}")
    assert count_ops(rewritten).total() > 2
    batch = noise(3, 17, 20, 2)
    for got, wanted in zip(run(rewritten, batch), run(model, batch), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-6)


def test_only_reshapes_keep_a_high_rank(opt):
    model = build(high_ranks, "float32")
    rewritten = opt(model, "--tfl-apply-rewrites=rewrites=reduce-rank,reduce-rank")
    for name, inputs, outputs in operators(rewritten):
        assert name == "RESHAPE" or all(len(t.shape) <= 4 for t in inputs + outputs)
    assert_same_results(model, rewritten, 0)


def test_a_convolution_gains_a_zero_bias(opt):
    def convolution(bias):
        model = Model()
        inputs = [model.input([1, 4, 4, 2]), noise(3, 1, 1, 2), bias]
        model.output(model.op("CONV_2D", inputs, [1, 4, 4, 3], stride_h=1, stride_w=1))
        return model

    rewritten = opt(convolution(None), "--tfl-apply-rewrites=rewrites=add-conv-bias")
    assert operators(rewritten)[0][1][2] is not None
    assert_same_results(convolution(np.zeros(3)), rewritten, 0)


def packed_layers(bits, per_axis):
    """Float layers and a MUL, each with its constant behind a DEQUANTIZE."""
    model = Model()

    def unpack(shape, axis=0):
        steps = np.linspace(1, 2, shape[axis]) / 16 if per_axis else 1 / 16
        quant = Quant(steps, 0, axis if per_axis else 0)
        stored = model.const(np.round(7 * noise(*shape)), f"INT{bits}", quant=quant)
        return model.op("DEQUANTIZE", [stored], shape, "float32")

    x = model.input([1, 4, 4, 16])
    model.output(
        model.op("CONV_2D", [x, unpack([4, 3, 3, 16]), noise(4)]),
        model.op(
            "DEPTHWISE_CONV_2D",
            [x, unpack([1, 3, 3, 16], 3), noise(16)],
            depth_multiplier=1,
        ),
        model.op("TRANSPOSE_CONV", [[1, 4, 4, 3], unpack([3, 3, 3, 16]), x]),
        model.op("FULLY_CONNECTED", [x, unpack([20, 16]), noise(20)]),
        model.op("MUL", [x, unpack([4, 16])]),
    )
    return model


@pytest.mark.parametrize("per_axis", [False, True])
@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(
    ("rewrite", "left", "least_db"),
    [
        # On the CPU these layers then round their inputs.
        ("fuse-dequantize", 1, 35),
        ("fold-small-dequantize", 3, 100),
        ("fold-dequantize", 0, 100),
        ("reshape-dequantize", 5, 100),
        ("widen-weights", 5, 100),
    ],
)
def test_constants_in_another_form(
    opt, rewrite, left, least_db, bits, per_axis, xnnpack
):
    model = packed_layers(bits, per_axis)
    rewritten = opt(model, f"--tfl-apply-rewrites=rewrites={rewrite}")
    unpacked = [x[0] for name, x, _ in operators(rewritten) if name == "DEQUANTIZE"]
    assert len(unpacked) == left
    if rewrite == "widen-weights":
        assert {tensor.type for tensor in unpacked} == {Type.INT8}
    if rewrite == "reshape-dequantize" and not per_axis:
        assert [20, 1, 1, 16] in [list(tensor.shape) for tensor in unpacked]
    inputs = random_inputs(model)
    expected, actual = (run(m, *inputs, xnnpack=xnnpack) for m in (model, rewritten))
    assert sqnr(expected, actual) > least_db
