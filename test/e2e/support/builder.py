"""Builds any .tflite in memory.

    model = Model()
    x = model.input([1, 8, 8, 3], name="x")
    y = model.op("CONV_2D", [x, weights, bias], padding="VALID", fused_activation_function="RELU")
    model.output(model.op("MUL", [y, 0.5]))
    path = model.save(tmp_path / "model.tflite")

What the methods don't offer can be set on the schema's own objects: `model.root`, `graph.table`,
`tensor.table` and `graph.table.operators[-1]`.
"""

import copy
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from .options import set_options
from .runtime import load

Type = schema.TensorType
TYPE_NAMES = {code: name for name, code in vars(Type).items() if name.isupper()}


def type_code(dtype):
    """Takes a NumPy type, or the schema's name for one such as "INT4" or "RESOURCE"."""
    return getattr(
        Type,
        dtype
        if isinstance(dtype, str) and dtype.isupper()
        else np.dtype(dtype).name.upper(),
    )


def pack_int4(values):
    nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
    return nibbles[0::2] | nibbles[1::2] << 4


@dataclass
class Quant:
    """Per tensor, or per channel along `axis` when `scale` is a list."""

    scale: object
    zero_point: object = 0
    axis: int = 0

    def table(self):
        scale = np.atleast_1d(np.asarray(self.scale, np.float32))
        zero_point = np.broadcast_to(self.zero_point, scale.shape).astype(np.int64)
        return schema.QuantizationParametersT(
            scale=scale, zeroPoint=zero_point, quantizedDimension=self.axis
        )


@dataclass(eq=False)
class Tensor:
    index: int
    table: schema.TensorT
    value: np.ndarray | None = None

    @property
    def shape(self):
        return [int(size) for size in self.table.shape]

    @property
    def dtype(self):
        """The schema's name of the type, which every `dtype` argument takes."""
        return TYPE_NAMES[self.table.type]

    @property
    def name(self):
        return self.table.name


class Graph:
    """A subgraph. In a shape, -1 is a dynamic size whose placeholder is 1."""

    def __init__(self, root, name):
        self.root, self.index = root, len(root.subgraphs)
        self.table = schema.SubGraphT(
            name=name, tensors=[], inputs=[], outputs=[], operators=[]
        )
        root.subgraphs.append(self.table)

    def tensor(self, shape, dtype=np.float32, name=None, quant=None):
        index = len(self.table.tensors)
        table = schema.TensorT(
            name=f"{self.table.name}/t{index}" if name is None else name,
            shape=[1 if size < 0 else size for size in shape],
            shapeSignature=list(shape) if -1 in shape else None,
            type=type_code(dtype),
            quantization=quant and quant.table(),
            hasRank=True,
        )
        self.table.tensors.append(table)
        return Tensor(index, table)

    def input(self, shape, dtype=np.float32, name=None, quant=None):
        tensor = self.tensor(shape, dtype, name, quant)
        self.table.inputs.append(tensor.index)
        return tensor

    def output(self, *tensors):
        self.table.outputs += [tensor.index for tensor in tensors]

    def variable(self, shape, dtype=np.float32, name=None, quant=None):
        """The state of an LSTM, RNN or SVDF."""
        tensor = self.tensor(shape, dtype, name, quant)
        tensor.table.isVariable = True
        return tensor

    def const(self, value, dtype=None, name=None, quant=None):
        """Without `dtype`, float64 becomes float32, and integers that aren't NumPy's become int32."""
        array = np.asarray(value)
        if dtype is None:
            is_plain_int = array.dtype == np.int64 and not isinstance(
                value, np.ndarray | np.generic
            )
            dtype = (
                np.float32
                if array.dtype == np.float64
                else np.int32
                if is_plain_int
                else array.dtype
            )
        tensor = self.tensor(array.shape, dtype, name, quant)
        tensor.value = (
            array if tensor.dtype == "INT4" else array.astype(tensor.dtype.lower())
        )
        tensor.table.buffer = self.buffer(
            pack_int4(array) if tensor.dtype == "INT4" else tensor.value
        )
        return tensor

    def buffer(self, content):
        content = content if isinstance(content, bytes) else content.tobytes()
        self.root.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
        return len(self.root.buffers) - 1

    def op(
        self,
        op_name,
        inputs,
        shape=None,
        dtype=None,
        *,
        name=None,
        quant=None,
        results=1,
        version=1,
        **options,
    ):
        """Appends a builtin op and returns its result, or a list unless there is exactly one.

        An input is a Tensor, None (absent) or the value of a new constant. Options have the schema's
        names; an enum may be a string and a subgraph a Graph. `results` is a count or a list of tensors
        from `tensor`. Without `shape`, LiteRT works out the shapes. The type defaults to that of the
        first input that isn't a constant.
        """
        operator = schema.OperatorT(
            opcodeIndex=self._opcode(getattr(schema.BuiltinOperator, op_name), version)
        )
        set_options(
            operator,
            op_name,
            {k: v.index if isinstance(v, Graph) else v for k, v in options.items()},
        )
        return self._append(operator, inputs, shape, dtype, name, quant, results)

    def custom(
        self,
        code,
        inputs,
        shape,
        dtype=None,
        *,
        name=None,
        quant=None,
        results=1,
        options=b"",
    ):
        operator = schema.OperatorT(
            opcodeIndex=self._opcode(schema.BuiltinOperator.CUSTOM, 1, code)
        )
        operator.customOptions = (
            np.frombuffer(bytes(options), np.uint8) if options else None
        )
        return self._append(operator, inputs, shape, dtype, name, quant, results)

    def signature(self, key, inputs, outputs):
        """Makes this graph an entry point; `inputs` and `outputs` map names to tensors."""

        def entries(tensors):
            return [
                schema.TensorMapT(name=name, tensorIndex=tensor.index)
                for name, tensor in tensors.items()
            ]

        self.root.signatureDefs.append(
            schema.SignatureDefT(entries(inputs), entries(outputs), key, self.index)
        )

    def _opcode(self, code, version, custom=None):
        known = [
            (c.builtinCode, c.version, c.customCode) for c in self.root.operatorCodes
        ]
        if (code, version, custom) in known:
            return known.index((code, version, custom))
        self.root.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), custom, version, code)
        )
        return len(known)

    def _append(self, operator, inputs, shape, dtype, name, quant, results):
        inputs = [
            x if x is None or isinstance(x, Tensor) else self.const(x) for x in inputs
        ]
        must_infer = shape is None and isinstance(results, int) and results > 0
        if isinstance(results, int):
            by_preference = sorted(
                filter(None, inputs), key=lambda x: x.value is not None
            )
            dtype = dtype or (by_preference[0].dtype if by_preference else np.float32)
            results = [
                self.tensor([] if shape is None else shape, dtype, name, quant)
                for _ in range(results)
            ]
        operator.inputs = [x.index if x else -1 for x in inputs]
        operator.outputs = [result.index for result in results]
        self.table.operators.append(operator)
        if must_infer:
            self._infer(operator, inputs, results)
        return results[0] if len(results) == 1 else results

    def _infer(self, operator, inputs, results):
        """Asks LiteRT about a model that holds just this operator."""
        probe, tensors = Model(), list(dict.fromkeys(filter(None, inputs + results)))
        probe.table.tensors = [copy.copy(tensor.table) for tensor in tensors]
        for index, table in enumerate(probe.table.tensors):
            if table.buffer:
                table.buffer = probe.buffer(self.root.buffers[table.buffer].data)
            elif tensors[index] not in results and not table.isVariable:
                probe.table.inputs.append(index)
        probe.root.operatorCodes = [self.root.operatorCodes[operator.opcodeIndex]]
        operator = copy.copy(operator)
        operator.opcodeIndex = 0
        operator.inputs = [tensors.index(x) if x else -1 for x in inputs]
        probe.table.outputs = operator.outputs = [
            tensors.index(result) for result in results
        ]
        probe.table.operators = [operator]
        for result, detail in zip(
            results, load(probe, xnnpack=False).get_output_details(), strict=True
        ):
            result.table.shape, result.table.type = (
                detail["shape"].tolist(),
                type_code(detail["dtype"]),
            )


class Model(Graph):
    """A model, which is also its own first subgraph. `bytes(model)` is the file's content."""

    def __init__(self, name="main"):
        root = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        root.metadata, root.signatureDefs = [], []
        super().__init__(root, name)

    def subgraph(self, name):
        return Graph(self.root, name)

    def metadata(self, name, content):
        self.root.metadata.append(
            schema.MetadataT(name=name, buffer=self.buffer(content))
        )

    def __bytes__(self):
        builder = flatbuffers.Builder(1024)
        builder.Finish(self.root.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        Path(path).write_bytes(bytes(self))
        return Path(path)
