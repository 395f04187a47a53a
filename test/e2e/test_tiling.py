"""--max-ram fits a model in TFLite Micro's arena, and leaves its results as they were."""

import json
import os
import re
from itertools import chain

import numpy as np
import pytest
from micro_arena import fits
from support import Model, count_ops
from support.agreement import serialize
from support.reader import read_model
from test_arena import MICRO, SCHEMES, assert_is_the_arena, stated, weights
from test_device_graphs import draw

SEEDS = range(*map(int, os.environ.get("LITEFIT_SEEDS", "0:18").split(":")))


class Network:
    """Random blocks that widen a thin image and narrow it again, so that tiling pays."""

    def __init__(self, seed):
        self.rng, self.model = np.random.default_rng(seed), Model()
        height, width = self.rng.integers(25, 50), self.rng.integers(9, 20)
        shape = self.pick(*[[1, height, width, 2]] * 4, [1, 1, 700, 2], [6, 9, 9, 2])
        x = self.convolve(self.model.input(shape), 24)
        blocks = self.convolve, self.filter, self.pool, self.pad, self.residual
        blocks += self.branches, self.gate, self.dense, self.side_output
        for _ in range(self.rng.integers(1, 5)):
            x = self.pick(*blocks)(x)
        self.model.output(self.convolve(x, 2))
        self.samples = self.rng.uniform(-2, 2, (2, 1, *shape))

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def draw(self, *shape):
        return self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))

    def window(self, x, keeps_shape, dilates=True):
        """A kernel's height and width, and its op's options."""
        kernel = [self.pick(1, 2, 3, 3, 5) for _ in "hw"]
        dilations = [self.pick(1, 1, 2) if dilates else 1 for _ in "hw"]
        options = {}
        for axis, side, dilation in zip("hw", x.shape[1:], dilations, strict=False):
            is_strided = not keeps_shape and side > 12
            options[f"stride_{axis}"] = self.pick(1, 1, 2, 3) if is_strided else 1
            if dilates:
                options[f"dilation_{axis}_factor"] = dilation
        has_room = np.all(np.multiply(kernel, dilations) < x.shape[1:3])
        is_valid = not keeps_shape and has_room and self.pick(0, 0, 1)
        return kernel, options | {"padding": "VALID" if is_valid else "SAME"}

    def convolve(self, x, channels=16, keeps_shape=False):
        kernel, options = self.window(x, keeps_shape)
        operands = [x, self.draw(channels, *kernel, x.shape[3]), self.draw(channels)]
        return self.model.op("CONV_2D", operands, **options)

    def filter(self, x, keeps_shape=False):
        kernel, options = self.window(x, keeps_shape)
        operands = [x, 4 * self.draw(1, *kernel, x.shape[3]), self.draw(x.shape[3])]
        return self.model.op(
            "DEPTHWISE_CONV_2D", operands, depth_multiplier=1, **options
        )

    def pool(self, x, keeps_shape=False):
        (height, width), options = self.window(x, keeps_shape, dilates=False)
        name = self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D")
        return self.model.op(
            name, [x], filter_height=height, filter_width=width, **options
        )

    def pad(self, x):
        amounts = [[0, 0], *self.rng.integers(0, 4, (3, 2)).tolist()]
        return self.model.op("PAD", [x, amounts])

    def residual(self, x):
        y = self.convolve(self.filter(x, True), x.shape[3], True)
        y = self.model.op(self.pick("ADD", "SUB"), [x, y])
        return self.model.op("PRELU", [y, self.draw(1, 1, x.shape[3])])

    def branches(self, x):
        both = [self.pool(x, True), self.convolve(x, 8, True)]
        return self.model.op("CONCATENATION", both, axis=-1)

    def gate(self, x):
        name = self.pick("LOGISTIC", "TANH", "HARD_SWISH", "LEAKY_RELU", "RELU6")
        return self.model.op("MUL", [x, self.model.op(name, [x])])

    def dense(self, x):
        operands = [x, self.draw(20, x.shape[3]), self.draw(20)]
        y = self.model.op("FULLY_CONNECTED", operands, keep_num_dims=True)
        flat = self.model.op("RESHAPE", [y, [*y.shape[:2], -1]])
        return self.model.op("RESHAPE", [self.model.op("TANH", [flat]), y.shape])

    def side_output(self, x):
        self.model.output(self.convolve(x, 1))
        return x


def find_least(compile_model, model, *flags, **keywords):
    refused = compile_model(model, *flags, "--max-ram", 1, status=1, **keywords)
    return int(re.search(r"least arena found is (\d+) bytes", refused.stderr)[1])


def assert_same_results(device, whole, tiled, samples, within=0):
    expected, actual = (device.run(path, samples).outputs for path in (whole, tiled))
    assert np.ptp(expected[0][-1]) > 0
    for wanted, got in zip(chain(*expected), chain(*actual), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=0, atol=within * np.ptp(wanted))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_network(compile_model, devices, seed):
    network = Network(seed)
    model, flags = network.model, [*MICRO, *[*SCHEMES.values()][seed % 3]]
    whole = compile_model(model, *flags)
    least = find_least(compile_model, model, *flags)
    assert least <= stated(whole)
    for limit in (least, (least + stated(whole)) // 2):
        tiled = compile_model(model, *flags, "--max-ram", limit)
        assert stated(tiled) <= limit
        assert_is_the_arena(tiled)
        files = whole.output, tiled.output, network.samples
        assert_same_results(devices["tflite-micro"], *files)
        # LiteRT checks the shapes, but picks kernels by them, and those round differently.
        assert_same_results(devices["cpu"], *files, within=0.04)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_plans_of_random_graphs(compile_model, devices, seed):
    """With control flow, variables and scratch. The runtime's own planner is the reference."""
    model, runs, _ = draw("tflite-micro", seed, ["keep"])
    flags = *MICRO, "--scheme", "keep"
    planned = compile_model(model, *flags, status=None)
    if planned.returncode:
        pytest.skip("TFLite Micro lacks one of its ops")
    least = find_least(compile_model, model, *flags)
    shared = compile_model(model, *flags, "--max-ram", least)
    assert fits(shared.output, least)
    unplanned = read_model(planned.output)
    assert unplanned.metadata.pop().name == b"OfflineMemoryAllocation"
    expected, *others = (
        devices["tflite-micro"].run(each, runs[:2]).outputs
        for each in (serialize(unplanned), planned.output, shared.output)
    )
    assert expected
    np.testing.assert_equal(others, [expected] * 2)


def bottleneck(batch=1):
    model = Model()
    x = model.input([1, 48, 48, 3], name="image")
    x = model.op("CONV_2D", [x, weights(32, 3, 3, 3), weights(32)], name="wide")
    operands = [x, weights(1, 3, 3, 32), weights(32)]
    x = model.op("DEPTHWISE_CONV_2D", operands, depth_multiplier=1)
    x = model.op("CONV_2D", [x, weights(2, 1, 1, 32), weights(2)], name="thin")
    model.output(x)
    for tensor in model.table.tensors:
        if batch < 0 and not tensor.buffer:
            tensor.shapeSignature = [batch, *tensor.shape[1:]]
    return model


@pytest.fixture
def images(rng):
    return rng.uniform(-1, 1, (32, 1, 48, 48, 3)).astype(np.float32)


FAST = *MICRO, "--io-type", "int8", "--effort", "fast"


@pytest.mark.parametrize("batch", [1, -1])
def test_results_are_those_without_a_budget(compile_model, devices, images, batch):
    whole = compile_model(bottleneck(batch), *FAST, data=images)
    limit = stated(whole) // 3
    tiled = compile_model(bottleneck(batch), *FAST, "--max-ram", limit, data=images)
    assert fits(tiled.output, limit)
    assert "run in stripes" in tiled.stderr
    assert_same_results(
        devices["tflite-micro"], whole.output, tiled.output, images[:2, None]
    )


def test_spare_ram_is_not_spent(compile_model, images):
    whole = compile_model(bottleneck(), *FAST, data=images)
    roomy = compile_model(bottleneck(), *FAST, "--max-ram", "9MB", data=images)
    assert roomy.output.read_bytes() == whole.output.read_bytes()


def test_more_ram_takes_less_time(compile_model, tmp_path):
    times, report = [], tmp_path / "report.json"
    for limit in (48_000, 70_000, 120_000, 160_000):
        flags = *SCHEMES["int8"], "--max-ram", limit, "--report", report
        done = compile_model(bottleneck(), *MICRO, *flags)
        placement = json.loads(report.read_text())["placement"]
        times.append(placement["microseconds"])
        assert len(placement["live_bytes"]) == count_ops(done.output).total()
        in_use = max(placement["live_bytes"]) + placement["persistent_bytes"]
        assert 0.8 * stated(done) < in_use <= stated(done)
    assert times == sorted(set(times), reverse=True)


def test_a_tiled_model_keeps_its_plan(compile_model):
    tiled = compile_model(bottleneck(), *MICRO, *SCHEMES["int8"], "--max-ram", 48_000)
    for flags in (MICRO, ()):
        again = compile_model(tiled.output, *flags, "--scheme", "keep")
        assert fits(again.output, stated(tiled))


def test_a_planned_model_with_a_custom_op_is_tiled(compile_model):
    model = Model()
    x = model.op(
        "CONV_2D", [model.input([1, 32, 32, 2]), weights(16, 3, 3, 2), weights(16)]
    )
    x = model.op("CONV_2D", [x, weights(2, 3, 3, 16), weights(2)])
    model.output(model.custom("SignalWindow", [x], x.shape))
    flags = *MICRO, "--scheme", "keep"
    planned = compile_model(model, *flags)
    tiled = compile_model(planned.output, *flags, "--max-ram", 50_000)
    assert stated(tiled) <= 50_000 < stated(planned)


def test_a_stride_that_belies_the_shapes_is_not_tiled(compile_model):
    model, shape = Model(), [1, 32, 32, 16]
    window = {"filter_height": 3, "filter_width": 3, "stride_h": 2**30, "stride_w": 1}
    x = model.input(shape)
    model.output(
        model.op("MAX_POOL_2D", [x], shape, "float32", padding="SAME", **window)
    )
    assert find_least(compile_model, model, *MICRO, "--scheme", "keep") > 2 * 65536


def test_litert_overwrites_no_stripe_that_is_still_read(compile_model, devices, rng):
    """It works in place on a stripe of the input, as it never would on the input."""
    model, shape = Model(), [1, 32, 16, 4]
    image = model.input(shape)
    shared = model.op("ADD", [image, weights(4)])
    flat = model.op("MUL", [model.op("RESHAPE", [shared, [1, 32, 64]]), weights(64)])
    both = [model.op("RESHAPE", [flat, shape]), shared]
    x = model.op("CONCATENATION", both, axis=3)
    model.output(model.op("CONV_2D", [x, weights(1, 1, 1, 8), weights(1)]))
    model.output(model.op("MEAN", [image, [1, 2]]), image)
    flags = *MICRO, "--scheme", "keep"
    whole = compile_model(model, *flags)
    least = find_least(compile_model, model, *flags)
    tiled = compile_model(model, *flags, "--max-ram", least)
    files = whole.output, tiled.output, rng.uniform(-2, 2, (2, 1, *shape))
    assert_same_results(devices["tflite-micro"], *files)
    assert_same_results(devices["cpu"], *files, within=1e-4)


def test_precision_falls_only_if_tiling_is_not_enough(compile_model, images, tmp_path):
    flags = *FAST, "--scheme", "int16x8"
    # Without samples there is no search among precisions.
    least = find_least(compile_model, bottleneck(), *flags, "--default-range", "-4,4")

    def find_precisions(limit):
        report = tmp_path / "report.json"
        more = "--max-ram", limit, "--report", report
        done = compile_model(bottleneck(), *flags, *more, data=images)
        assert fits(done.output, limit)
        return json.loads(report.read_text())["precisions"].keys() - {"conversion"}

    assert "int16" in find_precisions(least + 2000)
    assert {"int8"} <= find_precisions(int(0.8 * least)) <= {"int8", "int16"}


def test_refusal_names_what_holds_the_arena(compile_model):
    model = Model()
    x = model.input([1, 64, 64], name="square")
    model.output(model.op("TRANSPOSE", [x, [0, 2, 1]], name="turned"))
    flags = *MICRO, "--scheme", "keep", "--max-ram", 20_000
    complaint = compile_model(model, *flags, status=1).stderr
    assert "32768 are live at TRANSPOSE 'turned'" in complaint
    assert "'square' (16384), 'turned' (16384)" in complaint
