"""Quantizes a model to int8 with another tool: peers.py TOOL MODEL DATA.npz OUT

Prints the seconds that the tool spent calibrating and quantizing. Importing it,
reading the samples and mending the model for it are not counted. A process holds
one tool, since each brings its own copy of the runtime.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np

Samples = list[dict[str, Any]]
Quantize = Callable[[bytes, str, Samples], bytes]


def widen_float16_weights(model: Any, schema: Any) -> None:
    """Neither peer quantizes weights that lie behind a DEQUANTIZE."""

    def absorb(graph: Any, op: Any) -> bool:
        code = model.operatorCodes[op.opcodeIndex].deprecatedBuiltinCode
        if code != schema.BuiltinOperator.DEQUANTIZE:
            return False
        stored = graph.tensors[op.inputs[0]]
        if stored.type != schema.TensorType.FLOAT16:
            return False
        buffer = model.buffers[stored.buffer]
        buffer.data = buffer.data.view(np.float16).astype(np.float32).view(np.uint8)
        graph.tensors[op.outputs[0]].buffer = stored.buffer
        return True

    for graph in model.subgraphs:
        graph.operators = [op for op in graph.operators if not absorb(graph, op)]


def drop_unused_tensors(model: Any) -> None:
    for number, graph in enumerate(model.subgraphs):
        users = [graph, *graph.operators]
        used = sorted(
            {i for user in users for i in (*user.inputs, *user.outputs)} - {-1}
        )
        renumbered = {old: new for new, old in enumerate(used)} | {-1: -1}
        graph.tensors = [graph.tensors[index] for index in used]
        for user in users:
            user.inputs = [renumbered[index] for index in user.inputs]
            user.outputs = [renumbered[index] for index in user.outputs]
        for signature in model.signatureDefs:
            if signature.subgraphIndex == number:
                for entry in signature.inputs + signature.outputs:
                    entry.tensorIndex = renumbered[entry.tensorIndex]
    live = {tensor.buffer for graph in model.subgraphs for tensor in graph.tensors}
    live |= {entry.buffer for entry in model.metadata or []}
    for index in set(range(len(model.buffers))) - live:
        model.buffers[index].data = None


def drop_unused_opcodes(model: Any) -> None:
    """TensorFlow's calibrator refuses a model that has one."""
    ops = [op for graph in model.subgraphs for op in graph.operators]
    used = list(dict.fromkeys(op.opcodeIndex for op in ops))
    model.operatorCodes = [model.operatorCodes[index] for index in used]
    for op in ops:
        op.opcodeIndex = used.index(op.opcodeIndex)


def fill_opcodes(model: Any) -> None:
    """litert-quantizer takes each op of a file from before TensorFlow 2.4 for ADD."""
    for code in model.operatorCodes:
        code.builtinCode = max(code.builtinCode, code.deprecatedBuiltinCode)


def add_signature(model: Any, schema: Any) -> None:
    """litert-quantizer feeds a model only through a signature."""

    def name_each(prefix: str, tensors: list[int]) -> list[Any]:
        entries = [schema.TensorMapT() for _ in tensors]
        for number, entry in enumerate(entries):
            entry.name, entry.tensorIndex = (
                f"{prefix}{number}".encode(),
                tensors[number],
            )
        return entries

    signature = schema.SignatureDefT()
    signature.signatureKey = b"serving_default"
    signature.inputs = name_each("input", model.subgraphs[0].inputs)
    signature.outputs = name_each("output", model.subgraphs[0].outputs)
    model.signatureDefs = [signature]


def mend(content: bytes, schema: Any) -> tuple[bytes, Any]:
    """Returns the model as the peers need it, and its signature."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    if not model.signatureDefs:
        add_signature(model, schema)
    widen_float16_weights(model, schema)
    drop_unused_tensors(model)
    drop_unused_opcodes(model)
    fill_opcodes(model)
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output()), model.signatureDefs[0]


def load_tensorflow() -> tuple[list[Quantize], Any]:
    """The steps that TFLiteConverter takes for a representative data set.

    It has no public way in for a .tflite.
    """
    from tensorflow.lite.python import convert, schema_py_generated
    from tensorflow.lite.python.optimize import calibrator

    def quantize(model: bytes, key: str, samples: Samples) -> bytes:
        observed = calibrator.Calibrator(calibrator.add_intermediate_tensors(model))
        ranged = observed.calibrate(lambda: ((key, sample) for sample in samples))
        return bytes(convert.mlir_quantize(ranged, enable_variable_quantization=True))

    return [quantize], schema_py_generated


def load_litert_quantizer() -> tuple[list[Quantize], Any]:
    """The recipe and calibration mode that its manual recommends, then its default mode."""
    from ai_edge_litert import schema_py_generated
    from litert_quantizer import calibrator, quantizer, recipe

    def quantize(model: bytes, key: str, samples: Samples, **options: Any) -> bytes:
        job = quantizer.Quantizer(bytearray(model), recipe.static_wi8_ai8())
        for edge in ("INPUT", "OUTPUT"):
            job.update_quantization_recipe(".*", edge, algorithm_key="no_quantize")
        threads = len(os.sched_getaffinity(0))
        ranges = job.calibrate({key: samples}, num_threads=threads, **options)
        return bytes(job.quantize(ranges).quantized_model)

    profiler = calibrator.CalibrationMode.CALIBRATION_PROFILER_BASED
    return [partial(quantize, mode=profiler), quantize], schema_py_generated


def load_dynamic_quantizer() -> tuple[list[Quantize], Any]:
    """What litert-quantizer recommends for a CPU. It needs no samples."""
    from ai_edge_litert import schema_py_generated
    from litert_quantizer import quantizer, recipe

    def quantize(model: bytes, key: str, samples: Samples) -> bytes:
        job = quantizer.Quantizer(bytearray(model), recipe.dynamic_wi8_afp32())
        return bytes(job.quantize().quantized_model)

    return [quantize], schema_py_generated


LOADERS = {
    "TensorFlow": load_tensorflow,
    "litert-quantizer": load_litert_quantizer,
    "litert-quantizer dynamic": load_dynamic_quantizer,
}


def main(tool: str, model_path: str, data_path: str, output_path: str) -> None:
    attempts, schema = LOADERS[tool]()
    model, signature = mend(Path(model_path).read_bytes(), schema)
    names = [entry.name.decode() for entry in signature.inputs]
    with np.load(data_path) as data:
        columns = [data[name] for name in (names if len(names) > 1 else data.files)]
    samples = [{n: x[None] for n, x in zip(names, row)} for row in zip(*columns)]

    # Only the attempt that works is timed.
    for quantize in attempts:
        start = time.perf_counter()
        try:
            quantized = quantize(model, signature.signatureKey.decode(), samples)
            break
        except ValueError:
            if quantize is attempts[-1]:
                raise
    seconds = time.perf_counter() - start
    Path(output_path).write_bytes(quantized)
    print(f"\n{seconds}")


if __name__ == "__main__":
    main(*sys.argv[1:])
