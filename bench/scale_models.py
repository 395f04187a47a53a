"""Generates models that are large in ops or in weights, from a fixed seed."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike

Shape = Sequence[int]
Type = schema.TensorType
TYPES = {"float32": Type.FLOAT32, "int32": Type.INT32}
ALIGNMENT = 64


class Writer:
    """A model whose random weights follow the flatbuffer, and are drawn only as they are written."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.opcodes: dict[str, int] = {}
        self.weights: list[tuple[Any, Shape]] = []
        self.op_count = 0

    def opcode(self, name: str) -> int:
        if name not in self.opcodes:
            self.opcodes[name] = len(self.opcodes)
            code = getattr(schema.BuiltinOperator, name)
            self.model.operatorCodes.append(
                schema.OperatorCodeT(min(code, 127), builtinCode=code)
            )
        return self.opcodes[name]

    def pack(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def save(self, path: Path) -> None:
        if self.weights:
            # The offsets are fields of a fixed size, so setting them moves nothing.
            end = len(self.pack())
            for buffer, _ in self.weights:
                buffer.offset = end + -end % ALIGNMENT
                end = buffer.offset + buffer.size
        with path.open("wb") as file:
            file.write(self.pack())
            for buffer, shape in self.weights:
                file.seek(buffer.offset)
                values = self.rng.standard_normal(shape, np.float32)
                values *= shape[-1] ** -0.5
                file.write(values.data)


class Graph:
    """A subgraph, whose tensors go by their indices."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.index = writer, len(writer.model.subgraphs)
        self.table = schema.SubGraphT(
            [], [], [], operators=[], name=f"graph{self.index}"
        )
        writer.model.subgraphs.append(self.table)

    def tensor(self, shape: Shape, kind: int = Type.FLOAT32, buffer: Any = None) -> int:
        tensors, buffers = self.table.tensors, self.writer.model.buffers
        name = f"{self.table.name}/{len(tensors)}"
        tensors.append(schema.TensorT(list(shape), kind, name=name, hasRank=True))
        if buffer:
            tensors[-1].buffer = len(buffers)
            buffers.append(buffer)
        return len(tensors) - 1

    def input(self, shape: Shape, kind: int = Type.FLOAT32) -> int:
        self.table.inputs.append(index := self.tensor(shape, kind))
        return index

    def const(self, values: ArrayLike, dtype: str = "float32") -> int:
        array = np.asarray(values, dtype)
        data = np.frombuffer(array.tobytes(), np.uint8)
        return self.tensor(array.shape, TYPES[dtype], schema.BufferT(data))

    def random(self, *shape: int) -> int:
        return self.const(self.writer.rng.normal(0, 0.4, shape))

    def weights(self, *shape: int) -> int:
        buffer = schema.BufferT(offset=ALIGNMENT, size=4 * math.prod(shape))
        self.writer.weights.append((buffer, shape))
        return self.tensor(shape, buffer=buffer)

    def op(
        self, name: str, inputs: list[int], shape: Shape, options: Any = None
    ) -> int:
        result = self.tensor(shape)
        operator = schema.OperatorT(self.writer.opcode(name), inputs, [result])
        if options:
            table = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = options
        self.table.operators.append(operator)
        self.writer.op_count += 1
        return result


def write_many_ops(path: Path, ops: int) -> None:
    """Has what makes compilers quadratic: a long chain, values with thousands of users, a same-scale group
    that spans the graph, many subgraphs, and float ops that split it into many partitions."""
    nhwc, nchw = [1, 2, 3, 4], [1, 4, 2, 3]
    writer = Writer()
    g = Graph(writer)
    x = image = peak = g.input(nhwc)
    flag = g.input([1], Type.BOOL)
    to_nchw, to_nhwc = g.const([0, 3, 1, 2], "int32"), g.const([0, 2, 3, 1], "int32")
    options = schema.Conv2DOptionsT(strideW=1, strideH=1)

    def conv(value: int) -> int:
        return g.op(
            "CONV_2D", [value, g.random(4, 1, 1, 4), g.random(4)], nhwc, options
        )

    def branch(name: str) -> int:
        inner = Graph(writer)
        inner.table.outputs = [inner.op(name, [inner.input(nhwc)], nhwc)]
        return inner.index

    while writer.op_count < ops:
        for _ in range(4):
            y = g.op("MUL", [conv(x), g.random(4)], nhwc)
            y = conv(g.op("RELU", [g.op("ADD", [y, g.random(4)], nhwc)], nhwc))
            y = g.op("TRANSPOSE", [y, to_nchw], nchw)
            y = g.op("MUL", [y, g.op("LOGISTIC", [y], nchw)], nchw)
            x = g.op("ADD", [g.op("TRANSPOSE", [y, to_nhwc], nhwc), image], nhwc)
            peak = g.op("MAXIMUM", [peak, x], nhwc)
        branches = schema.IfOptionsT(branch("TANH"), branch("ABS"))
        x = g.op("IF", [flag, g.op("SIN", [x], nhwc)], nhwc, branches)
    g.table.outputs = [x, peak]
    writer.save(path)


def write_transformer(path: Path, gigabytes: float) -> None:
    """A decoder of 14 layers over 8 tokens. Its width sets its size."""
    tokens, head = 8, 128
    width = head * max(1, round(8 * math.sqrt(gigabytes)))
    heads, vocabulary = width // head, 16 * width
    row, split = [tokens, width], [heads, tokens, head]
    writer = Writer()
    g = Graph(writer)
    swap = g.const([1, 0, 2], "int32")

    def dense(x: int, inputs: int, outputs: int) -> int:
        operands = [x, g.weights(outputs, inputs), -1]
        return g.op("FULLY_CONNECTED", operands, [tokens, outputs])

    def reshape(x: int, shape: Shape) -> int:
        return g.op("RESHAPE", [x, g.const(shape, "int32")], shape)

    def normalize(x: int) -> int:
        operands = [g.op("MUL", [x, x], row), g.const([1], "int32")]
        power = g.op("MEAN", operands, [tokens, 1], schema.ReducerOptionsT(True))
        power = g.op("ADD", [power, g.const(1e-6)], [tokens, 1])
        return g.op("MUL", [x, g.op("RSQRT", [power], [tokens, 1])], row)

    def project(x: int) -> int:
        y = reshape(dense(x, width, width), [tokens, heads, head])
        return g.op("TRANSPOSE", [y, swap], split)

    def attend(x: int) -> int:
        square = [heads, tokens, tokens]
        options = schema.BatchMatMulOptionsT(adjY=True)
        y = g.op("BATCH_MATMUL", [project(x), project(x)], square, options)
        y = g.op("MUL", [y, g.const(head**-0.5)], square)
        y = g.op("SOFTMAX", [y], square, schema.SoftmaxOptionsT(1.0))
        y = g.op("BATCH_MATMUL", [y, project(x)], split, schema.BatchMatMulOptionsT())
        y = g.op("TRANSPOSE", [y, swap], [tokens, heads, head])
        return dense(reshape(y, row), width, width)

    def feed_forward(x: int) -> int:
        wide = [tokens, 4 * width]
        gate = dense(x, width, 4 * width)
        gate = g.op("MUL", [gate, g.op("LOGISTIC", [gate], wide)], wide)
        y = g.op("MUL", [gate, dense(x, width, 4 * width)], wide)
        return dense(y, 4 * width, width)

    operands = [g.input([tokens], Type.INT32), g.weights(vocabulary, width)]
    x = g.op("EMBEDDING_LOOKUP", operands, row)
    for _ in range(14):
        x = g.op("ADD", [x, attend(normalize(x))], row)
        x = g.op("ADD", [x, feed_forward(normalize(x))], row)
    g.table.outputs = [dense(normalize(x), width, vocabulary)]
    writer.save(path)
