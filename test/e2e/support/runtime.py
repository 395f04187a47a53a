"""Runs models in the real LiteRT. A `model` is a path, the file's bytes, or a Model."""

import numpy as np
from ai_edge_litert import interpreter as litert

from .reader import content

EXACT_DB = 150.0


def load(model, xnnpack=True):
    kinds = litert.OpResolverType
    interpreter = litert.Interpreter(
        model_content=content(model),
        experimental_op_resolver_type=kinds.AUTO
        if xnnpack
        else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    return interpreter


def encode(value, detail):
    value, (scale, zero_point) = np.asarray(value), detail["quantization"]
    if scale and value.dtype.kind == "f":
        limits = np.iinfo(detail["dtype"])
        value = np.clip(np.round(value / scale) + zero_point, limits.min, limits.max)
    return value.astype(detail["dtype"])


def decode(value, detail):
    scale, zero_point = detail["quantization"]
    return (
        (value.astype(np.float32) - zero_point) * np.float32(scale) if scale else value
    )


def fetch(interpreter, detail):
    """`get_tensor` refuses an empty one."""
    if 0 in detail["shape"]:
        return np.zeros(detail["shape"], detail["dtype"])
    return interpreter.get_tensor(detail["index"])


class Runner:
    """Takes and gives real values, whatever the model's input and output types. State lasts between calls."""

    def __init__(self, model, xnnpack=True):
        self.interpreter = load(model, xnnpack)

    def __call__(self, *inputs):
        """Runs the first subgraph on whole tensors, and returns the list of its outputs."""
        interpreter = self.interpreter
        feed = list(zip(interpreter.get_input_details(), inputs, strict=True))
        for detail, value in feed:
            if tuple(detail["shape"]) != np.shape(value):
                interpreter.resize_tensor_input(detail["index"], np.shape(value))
                interpreter.allocate_tensors()
        for detail, value in feed:
            interpreter.set_tensor(detail["index"], encode(value, detail))
        interpreter.invoke()
        return [
            decode(fetch(interpreter, d), d) for d in interpreter.get_output_details()
        ]

    def signature(self, key, /, **inputs):
        """Runs a signature, and returns its outputs by name."""
        runner = self.interpreter.get_signature_runner(key)
        outputs = runner(
            **{
                name: encode(inputs[name], d)
                for name, d in runner.get_input_details().items()
            }
        )
        return {
            name: decode(outputs[name], d)
            for name, d in runner.get_output_details().items()
        }

    def over(self, *samples):
        """Runs each sample in turn. Samples lie along axis 0 of each input, and so of each output."""
        shapes = [detail["shape"] for detail in self.interpreter.get_input_details()]
        runs = [
            self(*map(np.reshape, sample, shapes))
            for sample in zip(*samples, strict=True)
        ]
        return [np.stack(output) for output in zip(*runs, strict=True)]

    @property
    def partitions(self):
        """How many pieces XNNPACK took."""
        return sum(
            op["op_name"] == "DELEGATE" for op in self.interpreter._get_ops_details()
        )


def run(model, *inputs, xnnpack=True):
    return Runner(model, xnnpack)(*inputs)


def random_inputs(model, seed=0):
    """Standard normal values for each real-valued input, and 0 or 1 for the others."""
    rng = np.random.default_rng(seed)
    return [
        rng.standard_normal(d["shape"], np.float32)
        if d["quantization"][0] or np.dtype(d["dtype"]).kind == "f"
        else rng.integers(2, size=d["shape"]).astype(d["dtype"])
        for d in load(model, xnnpack=False).get_input_details()
    ]


def sqnr(expected, actual):
    """Signal over error in dB, at most 150. For lists of outputs, the worst."""
    if isinstance(expected, list):
        return min(sqnr(e, a) for e, a in zip(expected, actual, strict=True))
    expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
    assert expected.shape == actual.shape
    signal, noise = np.sum(expected**2), np.sum((expected - actual) ** 2)
    assert np.isfinite(noise), "an output is not finite"
    with np.errstate(divide="ignore"):
        return (
            min(float(10 * np.log10(signal / noise)), EXACT_DB) if noise else EXACT_DB
        )
