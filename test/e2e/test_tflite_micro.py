"""Quantized models run in TFLite Micro, and give what LiteRT gives."""

import json

import numpy as np
import pytest
from support import Model, Runner, sqnr
from tflite_micro.python.tflite_micro import runtime as micro


def assert_runs_alike(path, samples, reset):
    """With `reset`, each sample starts from a cleared state."""
    litert, device = (
        Runner(path, xnnpack=False),
        micro.Interpreter.from_file(str(path), arena_size=1 << 20),
    )
    expected, actual = [], []
    for sample in samples:
        if reset:
            litert.interpreter.reset_all_variables()
            device.reset()
        sample = sample.reshape(device.get_input_details(0)["shape"])
        device.set_input(sample, 0)
        device.invoke()
        actual.append(device.get_output(0).copy())
        expected.append(litert(sample)[0])
    assert sqnr(np.stack(expected), np.stack(actual)) > 30


def keyword_spotter(weights):
    model = Model()
    relu = {"fused_activation_function": "RELU"}
    x = model.input([1, 12, 6, 1])
    x = model.op("CONV_2D", [x, weights(8, 4, 2, 1), weights(8)], stride_h=2, **relu)
    x = model.op(
        "DEPTHWISE_CONV_2D",
        [x, weights(1, 3, 3, 8), weights(8)],
        depth_multiplier=1,
        **relu,
    )
    x = model.op(
        "AVERAGE_POOL_2D", [x], padding="VALID", filter_height=6, filter_width=6
    )
    x = model.op("FULLY_CONNECTED", [x, weights(4, 8), weights(4)])
    model.output(model.op("SOFTMAX", [x], beta=1.0))
    return model


def sequence_lstm(weights):
    model = Model()
    operands = [model.input([1, 7, 6]), *weights(4, 10, 6), *weights(4, 10, 10)]
    operands += [None, None, None, *weights(4, 10), None, None]
    operands += [model.variable([1, 10]), model.variable([1, 10]), *[None] * 4]
    options = {"fused_activation_function": "TANH", "cell_clip": 10.0}
    model.output(model.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, **options))
    return model


def ring_buffer(weights):
    model = Model()
    init = model.subgraph("init")

    def handle(graph):
        return graph.op("VAR_HANDLE", [], [], "RESOURCE", shared_name="frames")

    init.op("ASSIGN_VARIABLE", [handle(init), np.zeros((1, 12))], results=0)
    model.op("CALL_ONCE", [], results=0, init_subgraph_index=init)
    frames = handle(model)
    past = model.op("READ_VARIABLE", [frames], [1, 12], "float32")
    window = model.op("CONCATENATION", [past, model.input([1, 4])], axis=1)
    newest = model.op("STRIDED_SLICE", [window, [0, 4], [1, 16], [1, 1]])
    model.op("ASSIGN_VARIABLE", [frames, newest], results=0)
    model.output(model.op("FULLY_CONNECTED", [window, weights(5, 16), weights(5)]))
    return model


@pytest.mark.parametrize("build", [keyword_spotter, sequence_lstm, ring_buffer])
def test_built_model(compile_model, rng, build):
    model = build(lambda *shape: rng.standard_normal(shape, np.float32) / 3)
    shape = model.table.tensors[model.table.inputs[0]].shape
    samples = rng.standard_normal((32, *shape), np.float32)
    output = compile_model(model, "--integer-only", data=samples).output
    assert_runs_alike(output, samples, reset=build is sequence_lstm)


@pytest.mark.parametrize(
    "name",
    ["corpus/tasks/lstm_mnist", "corpus/tasks/kws_dscnn", "cases/streaming_state"],
)
def test_corpus_model(shared, compile_model, name):
    task = json.loads((shared / name / "task.json").read_text())
    arrays = np.load(shared / name / "calibration.npz")
    (key,) = set(arrays) - {"y"}
    samples = arrays[key][:64].astype(np.float32) / task.get("input_std", 1)
    output = compile_model(
        shared / name / "model.tflite", "--integer-only", data=samples
    ).output
    assert_runs_alike(output, samples, reset=task.get("reset_variables", False))


def test_a_layer_whose_int8_kernel_is_wrong_runs_in_float(compile_model, devices, rng):
    """Its weights can't stay packed, as DEQUANTIZE takes only one scale there."""
    model, shape = Model(), [1, 12, 4, 3]
    operands = [shape, rng.standard_normal((3, 2, 2, 2), np.float32)]
    operands.append(model.input([1, 4, 4, 2]))
    model.output(model.op("TRANSPOSE_CONV", operands, shape, stride_h=3, stride_w=1))
    x = rng.standard_normal((32, 1, 4, 4, 2), np.float32)
    done = compile_model(model, "--target", "tflite-micro", data=x)
    (actual,) = devices["tflite-micro"].run(done.output, [[x[0]]]).outputs[0]
    assert sqnr(Runner(model)(x[0])[0].ravel(), actual) > 35
