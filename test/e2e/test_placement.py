"""`compile --target`, judged by the real back ends."""

import json
import re
import subprocess

import litefit
import numpy as np
import pytest
from ai_edge_litert import _pywrap_analyzer_wrapper as analyzer
from litefit.profiler.backends import run_vela
from support import Model, Runner, Type, count_ops, operators, sqnr
from support import litefit as run_litefit
from support.tools import cxx_compiler

ALL_INT8 = ["--effort", "fast", "--scheme", "int8"]
# By the rewrite that makes it legal on an Ethos-U: an input's shape and an op on it.
SPLITTERS = {
    "split-mean": ([1, 4, 4, 600], lambda m, x: m.op("MEAN", [x, [1, 3]])),
    "mean-to-average-pool": (
        [1, 2, 4200, 1],
        lambda m, x: m.op("MEAN", [x, [1, 2]], keep_dims=True),
    ),
    "split-pool": (
        [1, 20, 20, 16],
        lambda m, x: m.op("AVERAGE_POOL_2D", [x], filter_height=9, filter_width=9),
    ),
    "reduce-rank": (
        [2, 3, 1, 5, 8],
        lambda m, x: m.op("MEAN", [x, [3]]),
    ),
}


def convolve(m, x, rng, name=None, channels=16):
    filters = rng.standard_normal((channels, 3, 3, x.shape[-1])) / 8
    return m.op("CONV_2D", [x, filters, rng.standard_normal(channels)], name=name)


def chain(rng, middle):
    m = Model()
    y = convolve(m, m.input([1, 32, 32, 8], name="x"), rng, "first")
    m.output(convolve(m, middle(m, y), rng, "last"))
    return m, rng.standard_normal((24, 32, 32, 8), np.float32)


def with_prelu(rng):
    return chain(rng, lambda m, y: m.op("PRELU", [y, rng.uniform(0, 1, (1, 1, 16))]))


def left_by_vela(path):
    counts = count_ops(run_vela(path.read_bytes(), "ethos-u55-128")[0])
    del counts["ethos-u"]
    return counts


def score(model, output, samples):
    return sqnr(Runner(model).over(samples), Runner(output).over(samples))


@pytest.mark.parametrize("rewrite", SPLITTERS)
def test_vela_takes_a_model_that_it_would_split(compile_model, rng, rewrite):
    shape, build = SPLITTERS[rewrite]
    m = Model()
    m.output(build(m, m.input(shape, name="x")))
    samples = rng.uniform(0, 2, (8, *shape)).astype(np.float32)
    samples *= rng.uniform(0.3, 1, (8, *[1] * len(shape))).astype(np.float32)
    flags = ["--effort", "fast", "--io-type", "int8"]
    assert left_by_vela(compile_model(m, *flags, data=samples).output)
    placed = compile_model(m, *flags, "--target", "ethos-u55", data=samples)
    assert not left_by_vela(placed.output)
    assert score(m, placed.output, samples) > 20
    assert "Peak activation memory" in placed.stdout


@pytest.mark.parametrize("target", ["xnnpack-plain", "xnnpack-vnni"])
def test_xnnpack_is_not_split(compile_model, rng, target):
    model, samples = with_prelu(rng)
    plain = compile_model(model, *ALL_INT8, data=samples).output
    placed = compile_model(
        model, "--effort", "fast", "--target", target, data=samples
    ).output
    assert (Runner(plain).partitions, Runner(placed).partitions) == (2, 1)
    assert score(model, placed, samples) > score(model, plain, samples) - 1
    assert placed.stat().st_size < 1.3 * plain.stat().st_size


def test_a_layer_is_float_before_its_weights_are_fitted(compile_model, rng):
    model, samples = with_prelu(rng)
    flags = ["--target", "xnnpack-plain", "--print-ir-after", "tfl-plan-precision"]
    done = compile_model(model, "--effort", "fast", *flags, data=samples)
    layers = re.findall(r"tfl.conv_2d .*", done.stderr)
    assert len(layers) == 2
    assert all("placed in float" in layer and "!quant" not in layer for layer in layers)
    assert {x[0].type for n, x, _ in operators(done.output) if n == "CONV_2D"} == {
        Type.FLOAT32
    }


@pytest.mark.parametrize(
    ("target", "channels", "expected"),
    [("xeon", 16, Type.INT8), ("amx", 16, Type.FLOAT32), ("amx", 256, Type.INT8)],
)
def test_amx_gains_only_on_wide_layers(compile_model, rng, target, channels, expected):
    m = Model()
    y = m.input([1, 16, 16, channels], name="x")
    for _ in range(8):
        filters = rng.standard_normal((channels, 1, 1, channels)) / np.sqrt(channels)
        y = m.op(
            "CONV_2D", [y, filters, np.ones(channels)], fused_activation_function="RELU"
        )
    m.output(y)
    flags = ["--default-range=-6,6", "--target", f"xnnpack-{target}"]
    output = compile_model(m, *flags).output
    assert {x[0].type for n, x, _ in operators(output) if n == "CONV_2D"} == {expected}


def test_the_analyzer_accepts_a_model_for_the_older_gpu(compile_model, rng):
    def unpack_and_pack(m, y):
        parts = m.op("UNPACK", [y], results=1, num=1, axis=0)
        return m.op("PACK", [parts], values_count=1, axis=0)

    model, samples = chain(rng, unpack_and_pack)
    done = compile_model(
        model, "--scheme", "fp16", "--target", "gpu-legacy", data=samples
    )
    verdict = analyzer.ModelAnalyzer(str(done.output), True, True)
    assert "looks compatible with GPU delegate" in verdict
    assert "estimate" in done.stdout
    assert score(model, done.output, samples) > 50


def test_stages_in_sequence_equal_the_whole(compile_model, rng, tmp_path):
    model, samples = chain(rng, lambda m, y: m.op("TANH", [y], name="middle"))
    flags = ["--target", "xnnpack", "--split", tmp_path / "stages"]
    pins = ["--pin", "^middle$=cpu", "--pin", "first|last=xnnpack"]
    whole = compile_model(model, "--scheme", "keep", *flags, *pins).output
    plan = json.loads((tmp_path / "stages/plan.json").read_text())
    assert [stage["device"] for stage in plan["stages"]] == [
        "xnnpack",
        "cpu",
        "xnnpack",
    ]
    (actual,) = litefit.Plan(tmp_path / "stages").run({"x": samples[:1]}).values()
    (expected,) = Runner(whole)(samples[:1])
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_an_integer_only_device_gets_no_int16_that_it_refuses(compile_model, rng):
    model, samples = chain(rng, lambda m, y: m.op("TANH", [y]))
    flags = ["--scheme", "int16x8", "--effort", "fast", "--target", "edgetpu"]
    done = compile_model(model, *flags, data=samples)
    types = {out.type for _, _, (out,) in operators(done.output)}
    assert Type.INT16 not in types and Type.INT8 in types
    refusal = compile_model(model, "--scheme", "w8", "--target", "edgetpu", status=1)
    assert "only integer ops" in refusal.stderr


def test_keep_places_a_quantized_model(compile_model, rng):
    model, samples = with_prelu(rng)
    plain = compile_model(model, *ALL_INT8, data=samples).output
    placed = compile_model(plain, "--scheme", "keep", "--target", "xnnpack").output
    assert Runner(placed).partitions == 1
    assert score(model, placed, samples) > score(model, plain, samples) - 1


@pytest.mark.parametrize("suffix", [".cc", ".h"])
def test_a_c_array_holds_the_model(compile_model, rng, tmp_path, suffix):
    model, samples = with_prelu(rng)
    flags = ["--effort", "fast", "--target", "tflite-micro"]
    source = compile_model(model, *flags, data=samples, suffix=suffix).output
    source = source.read_text()
    assert "AddConv2D" in source and "AddPrelu" in source
    name = re.search(r"(\w+)\[\] = ", source)[1]
    main = f"int main() {{ fwrite({name}, 1, sizeof({name}), stdout); }}"
    (tmp_path / "dump.cc").write_text(f"#include <stdio.h>\n{source}\n{main}")
    subprocess.run([cxx_compiler(), "dump.cc", "-o", "dump"], cwd=tmp_path, check=True)
    expected = compile_model(model, *flags, data=samples).output.read_bytes()
    assert subprocess.check_output(tmp_path / "dump") == expected


@pytest.mark.parametrize("channels", [1, 3])
def test_a_transposed_convolution_loads_in_xnnpack(compile_model, rng, channels):
    m = Model()
    filters = rng.standard_normal((channels, 2, 2, 8))
    x = m.input([1, 8, 8, 8], name="x")
    operands = [[1, 16, 16, channels], filters, x, np.ones(channels)]
    m.output(m.op("TRANSPOSE_CONV", operands, stride_h=2, stride_w=2))
    samples = rng.standard_normal((24, 8, 8, 8), np.float32)
    output = compile_model(m, "--target", "xnnpack-vnni", data=samples).output
    assert "DEPTH_TO_SPACE" in count_ops(output)
    assert score(m, output, samples) > 30


def nested_loops(trips):
    """Each loop runs the next. None stands for a number of trips that is an input."""
    model, shape = Model(), [1, 4096]
    graph, x = model, model.input(shape)
    for count in trips:
        limit = graph.input([], "int32") if count is None else count
        test, body = model.subgraph("test"), model.subgraph("body")
        (step, end, _), inner = (
            [g.input([], "int32"), g.input([], "int32"), g.input(shape)]
            for g in (test, body)
        )
        test.output(test.op("LESS", [step, end], [], "bool"))
        results = [graph.tensor([], "int32") for _ in range(2)] + [graph.tensor(shape)]
        calls = {"cond_subgraph_index": test, "body_subgraph_index": body}
        graph.output(graph.op("WHILE", [0, limit, x], results=results, **calls)[2])
        body.output(body.op("ADD", [inner[0], 1], []), inner[1])
        graph, x = body, inner[2]
    graph.output(graph.op("TANH", [x]))
    return model


@pytest.mark.parametrize(("trips", "runs"), [([7], 7), ([3, 5], 15), ([None, 5], 5)])
def test_a_loops_body_counts_for_each_trip(model_path, trips, runs):
    command = "inspect", model_path(nested_loops(trips)), "--target", "tflite-micro"
    plan = json.loads(run_litefit(*command, "--json").stdout)
    (tanh,) = (op for op in plan["ops"] if op["name"] == "TANH")
    assert tanh["runs"] == runs
    assert runs < plan["microseconds"] / tanh["microseconds"] < 1.5 * runs
    assert ("can't be counted" in run_litefit(*command).stdout) == (None in trips)


def test_qualcomm_is_unproven_and_gets_forms_that_its_plug_in_has(compile_model, rng):
    model = Model()
    x = model.op(
        "SQUEEZE", [model.op("TANH", [model.input([1, 1, 64])])], squeeze_dims=[1]
    )
    model.output(model.op("FULLY_CONNECTED", [x, rng.standard_normal((64, 64)), None]))
    flags = "--target", "qualcomm"
    done = compile_model(model, *flags, "--default-range", "-4,4")
    assert "unproven" in done.stdout
    assert "cpu: 0 ops" in done.stdout

    blocks = compile_model(model, "--scheme", "w4", "--block-size", 32).output
    assert "blockwise" in run_litefit("inspect", blocks, *flags).stdout
