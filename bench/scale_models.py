"""Generates models that are large in ops or in weights, from a fixed seed."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from numpy.typing import ArrayLike

Shape = Sequence[int]
Type = schema.TensorType
TYPES = {"float32": Type.FLOAT32, "int32": Type.INT32}
ALIGNMENT = 64
DECODER_VOCABULARY = 1024


class Writer:
    """A model whose random weights follow the flatbuffer, and are drawn only as they are written."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.model = schema.ModelT(
            version=3,
            operatorCodes=[],
            subgraphs=[],
            buffers=[schema.BufferT()],
            signatureDefs=[],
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

    def share(self, other: "Graph", index: int) -> int:
        """A constant of another graph, in the same buffer."""
        own = self.tensor(other.table.tensors[index].shape)
        self.table.tensors[own].buffer = other.table.tensors[index].buffer
        return own

    def weights(self, *shape: int) -> int:
        buffer = schema.BufferT(offset=ALIGNMENT, size=4 * math.prod(shape))
        self.writer.weights.append((buffer, shape))
        return self.tensor(shape, buffer=buffer)

    def op(
        self,
        name: str,
        inputs: list[int],
        shape: Shape,
        options: Any = None,
        kind: int = Type.FLOAT32,
    ) -> int:
        result = self.tensor(shape, kind)
        operator = schema.OperatorT(self.writer.opcode(name), inputs, [result])
        if options:
            table = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = options
        self.table.operators.append(operator)
        self.writer.op_count += 1
        return result

    def normalize(self, x: int) -> int:
        """Divides each row of a matrix by its root mean square."""
        shape = self.table.tensors[x].shape
        column = [shape[0], 1]
        operands = [self.op("MUL", [x, x], shape), self.const([1], "int32")]
        power = self.op("MEAN", operands, column, schema.ReducerOptionsT(True))
        power = self.op("ADD", [power, self.const(1e-6)], column)
        return self.op("MUL", [x, self.op("RSQRT", [power], column)], shape)

    def add_signature(
        self, key: str, inputs: dict[str, int], outputs: dict[str, int]
    ) -> None:
        self.table.outputs = list(outputs.values())
        sides = (
            [schema.TensorMapT(*entry) for entry in side.items()]
            for side in (inputs, outputs)
        )
        signature = schema.SignatureDefT(*sides, key, self.index)
        self.writer.model.signatureDefs.append(signature)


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
        x = g.op("ADD", [x, attend(g.normalize(x))], row)
        x = g.op("ADD", [x, feed_forward(g.normalize(x))], row)
    g.table.outputs = [dense(g.normalize(x), width, vocabulary)]
    writer.save(path)


def write_decoder(path: Path, depth: int) -> None:
    """A language model as litert-torch exports one, with 27 MiB in each block.

    Its two signatures share their weights, and have a cache and one head of attention.
    """
    width, hidden, context, prompt = 768, 2048, 64, 32
    writer = Writer()
    decode, prefill = Graph(writer), Graph(writer)
    matrices: dict[str, int] = {}

    def write_signature(g: Graph, key: str, tokens: int) -> None:
        row, wide, scores = [tokens, width], [tokens, hidden], [tokens, context]
        inputs = {
            name: g.input([tokens], Type.INT32) for name in ("tokens", "input_pos")
        }
        inputs["mask"] = g.input(scores)
        outputs: dict[str, int] = {}
        zero, one = g.const([0], "int32"), g.const([1], "int32")
        first = g.op("SLICE", [inputs["input_pos"], zero, one], [1], kind=Type.INT32)
        joined = schema.ConcatenationOptionsT()
        start = g.op("CONCATENATION", [first, zero], [2], joined, Type.INT32)

        def matrix(name: str, rows: int, columns: int) -> int:
            if g is not decode:
                return g.share(decode, matrices[name])
            return matrices.setdefault(name, g.weights(rows, columns))

        def dense(name: str, x: int, rows: int) -> int:
            weights = matrix(name, rows, g.table.tensors[x].shape[-1])
            return g.op("FULLY_CONNECTED", [x, weights, -1], [tokens, rows])

        def norm(x: int) -> int:
            body = Graph(writer)
            operands = [body.normalize(body.input(row)), body.input([width])]
            body.table.outputs = [body.op("MUL", operands, row)]
            result = g.op("STABLEHLO_COMPOSITE", [x, g.const(np.ones(width))], row)
            op = g.table.operators[-1]
            op.builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
            op.builtinOptions2 = schema.StableHLOCompositeOptionsT(
                "odml.rms_norm", body.index, list(flexbuffers.Dumps({"epsilon": 1e-6}))
            )
            return result

        def remember(name: str, x: int) -> int:
            inputs[name] = g.input([context, width])
            operands = [inputs[name], dense(name, x, width), start]
            outputs[name] = g.op("DYNAMIC_UPDATE_SLICE", operands, [context, width])
            return outputs[name]

        def attend(query: int, keys: int, values: int) -> int:
            y = g.op(
                "BATCH_MATMUL",
                [query, keys],
                scores,
                schema.BatchMatMulOptionsT(adjY=True),
            )
            y = g.op("MUL", [y, g.const(width**-0.5)], scores)
            y = g.op("ADD", [y, inputs["mask"]], scores)
            y = g.op("SOFTMAX", [y], scores, schema.SoftmaxOptionsT(1.0))
            return g.op("BATCH_MATMUL", [y, values], row, schema.BatchMatMulOptionsT())

        table = matrix("table", DECODER_VOCABULARY, width)
        x = g.op("EMBEDDING_LOOKUP", [inputs["tokens"], table], row)
        for block in range(depth):
            y = norm(x)
            keys, values = (remember(f"kv_cache_{side}_{block}", y) for side in "kv")
            if g is prefill and block == depth - 1:
                break
            y = attend(dense(f"query{block}", y, width), keys, values)
            x = g.op("ADD", [x, dense(f"output{block}", y, width)], row)
            y = norm(x)
            gate = g.op(
                "GELU", [dense(f"gate{block}", y, hidden)], wide, schema.GeluOptionsT()
            )
            y = g.op("MUL", [gate, dense(f"up{block}", y, hidden)], wide)
            x = g.op("ADD", [x, dense(f"down{block}", y, width)], row)
        if g is decode:
            outputs["logits"] = dense("head", norm(x), DECODER_VOCABULARY)
        g.add_signature(key, inputs, outputs)

    write_signature(decode, "decode", 1)
    write_signature(prefill, f"prefill_{prompt}", prompt)
    writer.save(path)


def write_text(path: Path, tokenizer: Path, tokens: int) -> None:
    """Random text for that decoder, in which each ideograph is a token."""
    ids = {chr(0x4E00 + token): token for token in range(DECODER_VOCABULARY)}
    tokenizer.write_text(json.dumps({"model": {"type": "BPE", "vocab": ids}}))
    path.write_text(
        "".join(np.random.default_rng(0).choice(list(ids), tokens)), "utf-8"
    )
