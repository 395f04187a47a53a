"""Small models that use the corners of the format. Each function builds one."""

import io
import struct
import zipfile

import flatbuffers
import numpy as np

from .builder import Model, Quant
from .reader import schema


def doubler(shape=(1, 4)):
    model = Model()
    x = model.input(shape, name="x0")
    model.output(model.op("ADD", [x, x], shape, name="y"))
    return model


def quantized_weights():
    model, values = Model(), np.arange(96).reshape(3, 32) % 15 - 7
    x = model.input([1, 32], name="x0")
    for dtype in ("int8", "INT4"):
        weights = model.const(values, dtype, quant=Quant([0.1, 0.2, 0.3]))
        real = model.op("DEQUANTIZE", [weights], [3, 32], "float32")
        model.output(model.op("FULLY_CONNECTED", [x, real, None], [1, 3]))
    halves = model.op("DEQUANTIZE", [np.ones(32, np.float16)], [32], "float32")
    model.output(model.op("MUL", [x, halves], [1, 32]))
    return model


def blockwise_weights():
    model = Model()
    scales = model.const(np.full((2, 2), 0.25, np.float16))
    weights = model.const(np.arange(128).reshape(2, 64) % 15 - 7, "INT4")
    weights.table.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales.index, -1, 32),
    )
    x = model.input([1, 64], name="x0")
    model.output(model.op("FULLY_CONNECTED", [x, weights, None], [1, 2], version=13))
    return model


def sparse_weights():
    model, kind = Model(), schema.SparseIndexVector.Int32Vector
    weights = model.const([1.0, 2.0, 3.0])
    weights.table.shape = [2, 4]
    columns = schema.DimensionMetadataT(
        schema.DimensionType.SPARSE_CSR,
        0,
        kind,
        schema.Int32VectorT([0, 2, 3]),
        kind,
        schema.Int32VectorT([0, 3, 1]),
    )
    weights.table.sparsity = schema.SparsityParametersT(
        [0, 1], None, [schema.DimensionMetadataT(denseSize=2), columns]
    )
    x, dense = model.input([1, 4], name="x0"), model.op("DENSIFY", [weights], [2, 4])
    model.output(model.op("FULLY_CONNECTED", [x, dense, None], [1, 2]))
    return model


def strings():
    model = Model()
    table = model.tensor([2], "STRING")
    table.table.buffer = model.buffer(struct.pack("<4i", 2, 16, 18, 21) + b"noyes")
    index = model.input([1], "int32", name="x0")
    model.output(model.op("GATHER", [table, index], [1], "STRING"))
    return model


def dynamic_batch():
    return doubler([-1, 4])


def custom_op():
    model = Model()
    x = model.input([1, 4], name="x0")
    y = model.custom("Mystery", [x, None], [1, 4], options=b"\0\1\xff")
    model.output(model.op("TANH", [y], [1, 4]))
    return model


def awkward_names():
    model = Model()
    x = model.input([2], name=b'"a\\b\n\xff')
    y = model.op("NEG", [model.op("ABS", [x], name="")], name="")
    model.output(y, x, y, model.const([1.0]))
    return model


def two_signatures():
    model = Model()
    for graph, name in ((model, "TANH"), (model.subgraph("other"), "NEG")):
        x = graph.input([1, 4], name="x0")
        graph.output(y := graph.op(name, [x]))
        graph.signature(name.lower(), {"x0": x}, {"y": y})
    return model


def interface_metadata():
    """A TFLITE_METADATA that gives one input a mean of 2 and a deviation of 4."""
    builder = flatbuffers.Builder()

    def table(fields, tag=0):
        builder.StartObject(max(fields) + 1)
        for slot, offset in fields.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        builder.PrependUint8Slot(0, tag, 0)
        return builder.EndObject()

    def listed(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    pair = {n: builder.CreateNumpyVector(np.float32([2 + 2 * n])) for n in (0, 1)}
    port = table({4: listed(table({1: table(pair)}, tag=1)), 5: table(pair)})
    builder.Finish(table({3: listed(table({2: listed(port)}))}), b"M001")
    return bytes(builder.Output())


def associated_files():
    model = doubler([1, 2, 2, 3])
    model.metadata("TFLITE_METADATA", interface_metadata())
    model.metadata("notes", b"anything")
    file = io.BytesIO(bytes(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    return file.getvalue()


def arena_plan():
    model = doubler()
    model.metadata("OfflineMemoryAllocation", np.int32([1, 1, 2, 0, 16]))
    return model


ODD_MODELS = {
    build.__name__: build
    for build in (
        quantized_weights,
        blockwise_weights,
        sparse_weights,
        strings,
        dynamic_batch,
        custom_op,
        awkward_names,
        two_signatures,
        associated_files,
        arena_plan,
    )
}
