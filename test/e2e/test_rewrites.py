"""Each device rewrite gives what the op that it replaces gives, in the real LiteRT."""

from dataclasses import dataclass

import numpy as np
import pytest
from support import Model, Quant, count_ops, operators, random_inputs, run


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


def hard_swish(n):
    n.output("HARD_SWISH", [n.input(1, 16, 16, 4)], (-0.4, 3.5))


EIGHT_BITS = ["float32", "int8", "uint8"]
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
    "decompose-hard-swish": (hard_swish, EIGHT_BITS, "-HARD_SWISH", 1),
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
