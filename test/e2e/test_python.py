"""The Python package."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import types
import typing

import litefit
import numpy as np
import pytest
from litefit import _options
from support import Model, Runner, sqnr
from support.tools import ROOT

EXAMPLE = ROOT / "examples/fashion_mnist"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python")}


@pytest.fixture
def model(rng):
    m = Model()
    a, b = m.input([1, 8], name="a:0"), m.input([1, 8], name="b:0")
    hidden = m.op("FULLY_CONNECTED", [a, rng.standard_normal((8, 8)), None])
    y = m.op("ADD", [hidden, b])
    m.output(y)
    m.signature("main", {"a": a, "b": b}, {"<script>": y})
    return bytes(m)


@pytest.fixture
def data(rng):
    return {"a": rng.standard_normal((20, 8)), "b": 3 * rng.standard_normal((20, 8))}


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "litefit", *map(str, arguments)],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=False,
    )


def test_every_form_of_data_gives_the_same_model(model, data, tmp_path):
    pairs = [(a[None], b[None]) for a, b in zip(data["a"], data["b"])]
    np.savez(tmp_path / "d.npz", **data)
    expected = litefit.compile(model, data, effort="fast").model
    for form in [
        tmp_path / "d.npz",
        [str(tmp_path / "d.npz")],
        lambda: ([a, b] for a, b in pairs),
        ({"b": b[0], "a": a[0]} for a, b in pairs),
        types.SimpleNamespace(input_gen=lambda: ([a, b] for a, b in pairs)),
        [(None, {"a": a, "b": b}) for a, b in pairs],
        [("main", {"a": a, "b": b}) for a, b in pairs],
        [[data["a"][:5], data["b"][:5]], [data["a"][5:], data["b"][5:]]],
    ]:
        assert litefit.compile(model, form, effort="fast").model == expected


@pytest.mark.parametrize("row", [[2], [2, 3]])
def test_each_row_of_a_dynamic_batch_is_a_sample(row):
    m = Model()
    x, gain = m.input([-1, *row], name="x"), m.input([], name="gain")
    m.output(m.op("MUL", [x, gain], [-1, *row]))
    batches = ([np.ones((n, *row)), n] for n in (3, 1, 2))
    samples = list(litefit.read_samples(bytes(m), batches, labels=range(6)))
    assert {sample.inputs[0].shape for sample in samples} == {(1, *row)}
    assert [sample.inputs[1] for sample in samples] == [3, 3, 3, 1, 2, 2]


@pytest.mark.parametrize("is_pooled", [True, False])
def test_a_sequence_stays_whole(is_pooled):
    m = Model()
    x = m.input([-1, 2], name="x")
    if is_pooled:
        m.output(m.op("MEAN", [x, [0]], [2]))
    else:
        over_time = m.op("SOFTMAX", [m.op("TRANSPOSE", [x, [1, 0]], [2, -1])], [2, -1])
        m.output(m.op("TRANSPOSE", [over_time, [1, 0]], [-1, 2]))
    samples = litefit.read_samples(bytes(m), ([np.ones((n, 2))] for n in (3, 1, 4)))
    assert [sample.inputs[0].shape for sample in samples] == [(3, 2), (1, 2), (4, 2)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("compile", _options.CompileOptions),
        ("calibrate", _options.CalibrateOptions),
        ("compare", _options.CompareOptions),
        ("samples", _options.SampleOptions),
    ],
)
def test_keywords_agree_with_the_flags(name, options):
    flags = re.findall(
        r"^ {2,8}(?:-\w, ?)?--([\w-]+)", command(name, "-h").stdout, re.MULTILINE
    )
    arguments = {"help", "data", "output", "json"}
    hints = typing.get_type_hints(options)
    assert {flag.replace("-", "_") for flag in flags} - arguments == set(hints)
    for keyword, hint in hints.items():
        if typing.get_origin(hint) is typing.Literal:
            refusal = command(name, *_options.to_flags({keyword: "?"})).stderr
            assert f"one of {', '.join(typing.get_args(hint))}\n" in refusal


def test_warnings_and_progress_come_while_it_runs(model, data, tmp_path, monkeypatch):
    # The compiler can't end before its report is read, which waits for both.
    os.mkfifo(pipe := tmp_path / "report.json")
    lines, have_come, in_time = [], threading.Event(), []

    def write(text):
        lines.append(text)
        if {"Calibrating", "litefit: warning"} <= {
            start for line in lines for start in re.findall(r"^Cal\w+|^\w+: \w+", line)
        }:
            have_come.set()

    def read_report():
        in_time.append(have_come.wait(30))
        pipe.read_bytes()

    notebook = types.SimpleNamespace(write=write, flush=list, isatty=lambda: False)
    monkeypatch.setattr(sys, "stderr", notebook)
    monkeypatch.setitem(sys.modules, "ipykernel", types.ModuleType("ipykernel"))
    threading.Thread(target=read_report, daemon=True).start()
    few = {name: values[:8] for name, values in data.items()}
    litefit.compile(model, few, report=pipe)
    assert in_time == [True]


def test_an_error_is_raised_and_not_printed(model, capsys):
    with pytest.raises(litefit.LitefitError, match="no samples"):
        litefit.compile(model)
    assert not capsys.readouterr().err


def test_the_result_is_typed_and_renders(model, data, tmp_path):
    result = litefit.compile(model, data, tmp_path / "out.tflite", io_type="int8")
    report = result.report
    assert (tmp_path / "out.tflite").read_bytes() == result.model
    assert (report.size_before, report.size_after) == (len(model), len(result.model))
    assert report.precisions == {"int8": 2}
    assert report.sqnr_db > 25
    assert report.signatures[0].inputs[0].type == "int8"
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()
    assert "dB" in repr(result)


def test_statistics_feed_compile(model, data):
    ranges = litefit.calibrate(model, data)
    result = litefit.compile(model, ranges=ranges)
    inputs = data["a"], data["b"]
    assert sqnr(Runner(model).over(*inputs), Runner(result.model).over(*inputs)) > 25


def test_inspect(model):
    info = litefit.inspect(model, target="xnnpack")
    assert [op.name for op in info.ops] == ["FULLY_CONNECTED", "ADD"]
    assert {op.device for op in info.ops} == {"xnnpack"}
    assert (info.size, info.partitions) == (len(model), 1)


def test_errors_carry_the_compilers_message(model, data):
    with pytest.raises(litefit.LitefitError, match="no samples for input 'b'"):
        litefit.compile(model, {"a": data["a"]})
    with pytest.raises(litefit.LitefitError, match="a sample has 1 arrays"):
        litefit.compile(model, [[data["a"][:1]]])
    with pytest.raises(litefit.LitefitError, match="no samples"):
        litefit.compile(model, iter([]))
    with pytest.raises(litefit.UsageError, match="int7"):
        litefit.compile(model, data, scheme="int7")
    with pytest.raises(litefit.UsageError, match="--colour"):
        litefit.compile(model, data, colour="red")


def test_ctrl_c_stops_the_compiler(tmp_path):
    # The compiler blocks on the pipe that it is given as its output.
    os.mkfifo(pipe := tmp_path / "out.tflite")
    script = "import litefit, sys; litefit.compile(*sys.argv[1:])"
    python = subprocess.Popen(
        # A background job inherits a SIGINT that is ignored.
        ["env", "--default-signal", sys.executable, "-c", script]
        + [EXAMPLE / "model.tflite", EXAMPLE / "samples.npz", pipe],
        env=ENVIRONMENT,
        stderr=subprocess.PIPE,
        text=True,
    )
    with open(pipe, "rb", buffering=0) as output:
        output.read(1)
        python.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in python.communicate(timeout=60)[1]
        assert len(output.readall()) <= 1 << 16


def test_verify_measures_in_the_real_runtime(model, data):
    quantized = litefit.compile(model, data, io_type="int8").model
    inputs = data["a"], data["b"]
    (expected,), (actual,) = (
        Runner(model).over(*inputs),
        Runner(quantized).over(*inputs),
    )
    labels = expected.argmax(-1).ravel()
    (output,) = litefit.verify(model, quantized, data, labels=labels).outputs
    assert output.sqnr_db == pytest.approx(sqnr(expected, actual), abs=0.05)
    assert output.reference_top1 == 100
    assert output.top1 == output.agreement
    assert output.top1 == pytest.approx(
        100 * np.mean(actual.argmax(-1).ravel() == labels)
    )


def finder(threshold):
    """The places of the values above `threshold`, of which there may be none."""
    model = Model()
    x = model.input([1, 4])
    is_high = model.op("GREATER", [x, threshold], dtype="bool")
    return model, x, model.op("WHERE", [is_high], [-1, 2], "int64")


@pytest.mark.parametrize("has_signature", [False, True])
def test_verify_takes_an_empty_output(has_signature):
    def build(factor):
        model, x, places = finder(9.0)
        y = model.op("MUL", [x, factor])
        model.output(places, y)
        if has_signature:
            model.signature("find", {"x": x}, {"places": places, "y": y})
        return bytes(model)

    result = litefit.verify(build(1.0), build(1.1), np.ones((4, 4), np.float32))
    assert [output.sqnr_db for output in result.outputs] == pytest.approx([150, 20])


def test_a_plan_passes_an_empty_tensor_on(tmp_path):
    model, x, places = finder(9.0)
    found = model.op("GATHER_ND", [x, places], [-1])
    model.output(model.op("LOGISTIC", [found], [-1]))
    litefit.compile(bytes(model), scheme="keep", target="gpu", split=tmp_path)
    plan = litefit.Plan(tmp_path)
    for value, count in ((1, 0), (10, 4), (1, 0)):
        (result,) = plan.run(np.full((1, 4), value, np.float32)).values()
        assert result.shape == (count,)


def test_verify_counts_imaginary_parts():
    def spectrum(factor):
        model = Model()
        x = model.op("MUL", [model.input([1, 4]), factor])
        model.output(model.op("RFFT2D", [x, [1, 4]], dtype="complex64"))
        return bytes(model)

    sine = np.tile(np.float32([0, 1, 0, -1]), (4, 1))
    result = litefit.verify(spectrum(1.0), spectrum(1.1), sine)
    assert result.sqnr_db == pytest.approx(20)


def test_the_command_line_on_the_example(tmp_path):
    model, output = EXAMPLE / "model.tflite", tmp_path / "int8.tflite"
    data = "--data", EXAMPLE / "samples.npz", "--labels", EXAMPLE / "labels.npy"
    assert (
        command("compile", model, *data, "--effort=fast", "-o", output).returncode == 0
    )
    done = command("verify", model, output, *data, "--json", "--min-sqnr=100")
    assert done.returncode == 1
    assert "below --min-sqnr" in done.stderr
    (result,) = json.loads(done.stdout)["outputs"]
    assert result["top1"] > 84
    assert result["sqnr_db"] > 20
    assert command("compile").returncode == 2
    assert "verify" in command("--help").stdout


def test_a_recipe_may_be_a_list_of_rules(model, data):
    rule = {"regex": ".*", "operation": "*", "algorithm_key": "no_quantize"}
    result = litefit.compile(model, data, recipe=[rule])
    assert result.report.precisions == {"float32": 2}


def test_a_runtime_version_is_text(model):
    with pytest.raises(litefit.UsageError, match="as text"):
        litefit.compile(model, scheme="w8", runtime_version=2.20)


def test_a_plan_passes_tensors_between_stages(tmp_path):
    for name, op in ("first", "ADD"), ("second", "SUB"):
        m = Model()
        m.output(m.op(op, [m.input([2]), m.input([2])]))
        m.save(tmp_path / f"{name}.tflite")
    plan = {
        "format": "litefit-plan",
        "version": 1,
        "inputs": [{"name": "x", "tensor": 0}],
        "outputs": [{"name": "y", "tensor": 2}],
        "stages": [
            {
                "model": "first.tflite",
                "device": "xnnpack",
                "inputs": [0, 0],
                "outputs": [1],
            },
            {
                "model": "second.tflite",
                "device": "cpu",
                "inputs": [0, 1],
                "outputs": [2],
            },
        ],
    }
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    assert litefit.Plan(tmp_path).run(np.float32([1, 2]))["y"].tolist() == [-1, -2]
    with pytest.raises(litefit.LitefitError, match=r"inputs are \['x'\]"):
        litefit.Plan(tmp_path).run({"z": 0})

    (tmp_path / "plan.json").write_text(json.dumps(plan | {"inputs": [{}]}))
    with pytest.raises(litefit.LitefitError, match="inputs needs name"):
        litefit.Plan(tmp_path)

    (tmp_path / "plan.json").write_text(json.dumps(plan | {"version": 2}))
    with pytest.raises(litefit.LitefitError, match="version 1"):
        litefit.Plan(tmp_path)
