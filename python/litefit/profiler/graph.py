"""Small models, described op by op and written as .tflite bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

Shape = Sequence[int]


@dataclass(eq=False)
class Tensor:
    """A constant if it has data, and quantized if it has scales."""

    shape: Shape
    type: str
    scales: Sequence[float] = ()
    zero_point: int = 0
    axis: int = 0
    data: NDArray[Any] | None = None
    variable: bool = False


@dataclass(eq=False)
class Op:
    """A builtin op; `options` holds the fields of the schema's `table`."""

    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    table: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    intermediates: Sequence[Tensor] = ()


def indices(values: ArrayLike) -> Tensor:
    """An int32 constant: axes, sizes, paddings."""
    data = np.asarray(values, np.int32)
    return Tensor(data.shape, "int32", data=data)


def _tensor(tensor: Tensor, name: str, buffer: int) -> Any:
    record = schema.TensorT()
    record.name, record.buffer = name, buffer
    if tensor.variable:
        record.isVariable, record.buffer = True, 0
    record.shape = np.asarray(tensor.shape, np.int32)
    record.type = getattr(schema.TensorType, tensor.type.upper())
    if tensor.scales:
        parameters = record.quantization = schema.QuantizationParametersT()
        parameters.scale = np.asarray(tensor.scales, np.float32)
        parameters.zeroPoint = np.full(len(tensor.scales), tensor.zero_point, np.int64)
        parameters.quantizedDimension = tensor.axis
    return record


def _buffer(data: NDArray[Any] | None) -> Any:
    record = schema.BufferT()
    if data is not None:
        record.data = np.frombuffer(data.tobytes(), np.uint8)
    return record


def _operator_code(name: str) -> Any:
    record = schema.OperatorCodeT()
    record.builtinCode = getattr(schema.BuiltinOperator, name)
    record.deprecatedBuiltinCode = min(record.builtinCode, 127)
    return record


def _operator(op: Op, code: int, numbers: dict[Tensor, int]) -> Any:
    record = schema.OperatorT()
    record.opcodeIndex = code
    record.inputs = [numbers[tensor] if tensor else -1 for tensor in op.inputs]
    record.outputs = [numbers[tensor] for tensor in op.outputs]
    record.intermediates = [numbers[tensor] for tensor in op.intermediates] or None
    if op.table:
        record.builtinOptionsType = getattr(schema.BuiltinOptions, f"{op.table}Options")
        record.builtinOptions = getattr(schema, f"{op.table}OptionsT")(**op.options)
    return record


def serialize(ops: Sequence[Op]) -> bytes:
    """A model of `ops`, fed what none of them makes and giving what none reads."""
    read = dict.fromkeys(tensor for op in ops for tensor in op.inputs if tensor)
    made = dict.fromkeys(tensor for op in ops for tensor in op.outputs)
    inner = dict.fromkeys(tensor for op in ops for tensor in op.intermediates)
    numbers = {tensor: number for number, tensor in enumerate(read | made | inner)}
    codes = list(dict.fromkeys(op.name for op in ops))

    graph = schema.SubGraphT()
    graph.tensors = [_tensor(tensor, f"t{n}", n + 1) for tensor, n in numbers.items()]
    graph.inputs = [
        numbers[t] for t in read if t.data is None and not t.variable and t not in made
    ]
    graph.outputs = [numbers[t] for t in made if t not in read]
    graph.operators = [_operator(op, codes.index(op.name), numbers) for op in ops]

    model = schema.ModelT()
    model.version, model.subgraphs = 3, [graph]
    model.operatorCodes = [_operator_code(name) for name in codes]
    model.buffers = [_buffer(None), *(_buffer(tensor.data) for tensor in numbers)]
    builder = flatbuffers.Builder(
        4096 + sum(t.data.nbytes for t in read if t.data is not None)
    )
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
