"""With no --target, the output keeps clear of stock LiteRT's slow kernels."""

import json
import re

import numpy as np
import pytest
from support import Model, Runner, Type, count_ops, operators, sqnr
from support import litefit as run_litefit


def around(rng, middle):
    m = Model()
    y = m.input([1, 64, 64, 16], name="x")
    for step in (middle, lambda m, y: y):
        filters = rng.standard_normal((16, 1, 1, 16)) / 4
        y = step(m, m.op("CONV_2D", [y, filters, rng.standard_normal(16)]))
    m.output(y)
    return m, rng.standard_normal((12, 64, 64, 16), np.float32)


def with_prelu(rng):
    return around(rng, lambda m, y: m.op("PRELU", [y, rng.uniform(-1, 2, (1, 1, 16))]))


def get_types(output, wanted):
    return [out.type for name, _, (out,) in operators(output) if name == wanted]


def score(model, output, samples):
    return sqnr(Runner(model).over(samples), Runner(output).over(samples))


def test_an_op_takes_an_integer_form_that_xnnpack_runs(compile_model, rng):
    model, samples = with_prelu(rng)
    fast, plain = (
        compile_model(model, "--effort", "fast", *flags, data=samples).output
        for flags in ([], ["--integer-only"])
    )
    assert (Runner(fast).partitions, Runner(plain).partitions) == (1, 2)
    floats = [n for n, _, (out,) in operators(fast) if out.type == Type.FLOAT32]
    assert floats == ["DEQUANTIZE"]
    assert score(model, fast, samples) > score(model, plain, samples) - 0.5


def test_a_slow_op_without_such_a_form_is_float(compile_model, rng):
    model, samples = around(rng, lambda m, y: m.op("SOFTMAX", [y], beta=1.0))
    done = compile_model(model, "--effort", "fast", data=samples)
    assert Runner(done.output).partitions == 1
    assert get_types(done.output, "SOFTMAX") == [Type.FLOAT32]
    assert get_types(done.output, "CONV_2D") == [Type.INT8] * 2
    assert "stock LiteRT is slow at it in integers" in done.stdout


@pytest.mark.parametrize(
    "flags", ["--scheme int8", "--io-type int8", "--runtime-version 2.14"]
)
def test_a_hint_of_another_runtime_keeps_the_ops(compile_model, rng, flags):
    model, samples = with_prelu(rng)
    done = compile_model(model, "--effort", "fast", *flags.split(), data=samples)
    assert "PRELU" in count_ops(done.output)


@pytest.mark.parametrize("target", ["xnnpack", "cpu", "gpu"])
def test_such_a_form_is_right_in_float_too(compile_model, rng, target):
    model, samples = with_prelu(rng)
    first = compile_model(model, "--effort", "fast", data=samples).output
    again = compile_model(first, "--scheme", "keep", "--target", target).output
    assert score(model, again, samples) > score(model, first, samples) - 3


def on_pixels(rng, flatten):
    m = Model()
    x = m.input([1, 128, 128, 3], name="x")
    operands = [x, rng.standard_normal((8, 3, 3, 3)), rng.standard_normal(8)]
    y = m.op("CONV_2D", operands, stride_h=2, stride_w=2)
    m.output(m.op("RESHAPE", [y, [1, 4096, 8]]) if flatten else y)
    return m, rng.standard_normal((8, 128, 128, 3), np.float32)


def test_a_layer_on_pixels_is_folded_and_gives_the_same(compile_model, rng):
    model, samples = on_pixels(rng, flatten=True)
    folded, plain = (
        compile_model(model, "--effort", "fast", *flags, data=samples).output
        for flags in ([], ["--scheme", "int8"])
    )
    (inputs,) = (x for name, x, _ in operators(folded) if name == "CONV_2D")
    assert list(inputs[0].shape) == [1, 128, 32, 12]
    np.testing.assert_array_equal(*(Runner(y).over(samples) for y in (folded, plain)))


def test_a_model_can_still_be_resized(compile_model, rng):
    model, samples = on_pixels(rng, flatten=False)
    output = compile_model(model, "--effort", "fast", data=samples).output
    assert sqnr(Runner(model)(samples[:3]), Runner(output)(samples[:3])) > 30


def test_the_summary_has_both_predicted_times(compile_model, model_path, rng, new_path):
    model, samples = with_prelu(rng)
    report = new_path(".json")
    done = compile_model(model, "--effort", "fast", "--report", report, data=samples)
    expected = [
        json.loads(
            run_litefit("inspect", path, "--target", "xnnpack", "--json").stdout
        )["microseconds"]
        for path in (model_path(model), done.output)
    ]
    shown = re.search(r"Time +(\S+) ms -> (\S+) ms", done.stdout).groups()
    assert [1000 * float(time) for time in shown] == pytest.approx(expected, abs=1)
    times = json.loads(report.read_text())["predicted_time"]
    assert [times["source_microseconds"], times["microseconds"]] == pytest.approx(
        expected
    )
