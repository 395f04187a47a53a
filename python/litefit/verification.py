"""Compares the outputs of two models in the real LiteRT."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _litert
from ._native import LitefitError
from ._options import SampleOptions
from ._workspace import Data, Model
from .commands import Sample, read_samples
from .results import Comparison

if TYPE_CHECKING:
    from typing import Unpack  # Python 3.10 lacks it.

_EXACT_DB = 150.0

_Values = NDArray[Any]


def _encode(values: _Values, detail: Any) -> _Values:
    scale, zero_point = detail["quantization"]
    if scale and values.dtype.kind == "f":
        limits = np.iinfo(detail["dtype"])
        values = np.clip(np.round(values / scale) + zero_point, limits.min, limits.max)
    return np.asarray(values, detail["dtype"])


def _decode(values: _Values, detail: Any) -> _Values:
    scale, zero_point = detail["quantization"]
    values = np.atleast_1d(values)
    if np.iscomplexobj(values):
        values = np.concatenate([values.real, values.imag], axis=-1)
    real = values.astype(np.float64)
    return np.asarray((real - zero_point) * scale if scale else real)


def _run_signature(interpreter: Any, sample: Sample) -> list[tuple[str, _Values]]:
    runner = interpreter.get_signature_runner(sample.signature)
    inputs, outputs = runner.get_input_details(), runner.get_output_details()
    feed = zip(sample.input_names, sample.inputs, strict=True)
    try:
        results = _litert.invoke_signature(
            interpreter, runner, {name: _encode(x, inputs[name]) for name, x in feed}
        )
    except (ValueError, RuntimeError) as error:
        raise LitefitError(f"LiteRT can't run {sample.name}: {error}") from None
    return [(name, _decode(results[name], outputs[name])) for name in sorted(outputs)]


def _run_by_position(interpreter: Any, sample: Sample) -> list[tuple[str, _Values]]:
    inputs = interpreter.get_input_details()
    if len(inputs) != len(sample.inputs):
        raise LitefitError(
            f"one model has {len(sample.inputs)} inputs and the other {len(inputs)}"
        )
    results = _litert.invoke(interpreter, list(map(_encode, sample.inputs, inputs)))
    return [
        (detail["name"], _decode(values, detail))
        for values, detail in zip(results, interpreter.get_output_details())
    ]


@dataclass
class _ErrorAccumulator:
    """The sums for one output."""

    signal: float = 0
    noise: float = 0
    answers: int = 0
    agreeing: int = 0
    labelled: int = 0
    correct: int = 0
    reference_correct: int = 0

    def add(self, expected: _Values, actual: _Values, labels: _Values) -> None:
        # Equal infinities, as in a mask, are no error.
        same = (expected == actual) | (np.isnan(expected) & np.isnan(actual))
        self.signal += float(np.sum(expected[np.isfinite(expected)] ** 2))
        self.noise += float(np.sum((expected[~same] - actual[~same]) ** 2))
        if expected.shape[-1] < 2:
            return
        wanted, got = np.ravel(expected.argmax(-1)), np.ravel(actual.argmax(-1))
        self.answers += wanted.size
        self.agreeing += int(np.sum(wanted == got))
        if labels.size == wanted.size:
            self.labelled += int(np.sum(labels >= 0))
            self.correct += int(np.sum(got == labels))
            self.reference_correct += int(np.sum(wanted == labels))

    def to_json(self) -> dict[str, float]:
        with np.errstate(divide="ignore"):
            sqnr = 10 * np.log10(self.signal / self.noise) if self.noise else _EXACT_DB
        sqnr = np.clip(np.nan_to_num(sqnr, nan=-_EXACT_DB), -_EXACT_DB, _EXACT_DB)
        result = {"sqnr_db": float(sqnr)}
        if self.answers:
            result["agreement"] = 100 * self.agreeing / self.answers
        if self.labelled:
            result["top1"] = 100 * self.correct / self.labelled
            result["reference_top1"] = 100 * self.reference_correct / self.labelled
        return result


def _read_interface(interpreter: Any) -> dict[str, list[set[str]]]:
    return {
        key: [set(names["inputs"]), set(names["outputs"])]
        for key, names in interpreter.get_signature_list().items()
    }


def verify(
    reference: Model,
    candidate: Model,
    data: Data,
    xnnpack: bool = True,
    **options: "Unpack[SampleOptions]",
) -> Comparison:
    """Measures each output of `candidate` against `reference` in LiteRT.

    Inputs and outputs pair up by name if the models have the same signatures, and
    otherwise by position.
    """

    def load() -> list[Any]:
        return [_litert.load(model, xnnpack) for model in (reference, candidate)]

    interpreters = load()
    first, second = map(_read_interface, interpreters)
    if first != second and max(len(first), len(second)) > 1:
        raise LitefitError(f"the models' signatures differ: {first} and {second}")
    run = _run_signature if first and first == second else _run_by_position

    errors: dict[tuple[str, int], _ErrorAccumulator] = defaultdict(_ErrorAccumulator)
    state, count = options.get("state", "auto"), 0
    for count, sample in enumerate(read_samples(reference, data, **options), 1):
        if state == "reset" and count > 1:
            interpreters = load()
        expected, actual = (run(each, sample) for each in interpreters)
        shapes = [[values.shape for _, values in side] for side in (expected, actual)]
        if shapes[0] != shapes[1]:
            raise LitefitError(
                f"on {sample.name}, the outputs of one model have the shapes "
                f"{shapes[0]} and those of the other {shapes[1]}"
            )
        prefix = f"{sample.signature}/" if len(first) > 1 else ""
        for index, ((name, wanted), (_, got)) in enumerate(zip(expected, actual)):
            errors[prefix + name, index].add(wanted, got, np.array(sample.labels))

    outputs = [{"name": name, **t.to_json()} for (name, _), t in errors.items()]
    return Comparison({"version": 1, "samples": count, "outputs": outputs})
