"""Looks into a .tflite. A `model` is a path, the file's bytes, or a Model."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

OP_NAMES = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}


def content(model):
    return (
        Path(model).read_bytes()
        if isinstance(model, str | os.PathLike)
        else bytes(model)
    )


def read_model(model):
    """The schema's ModelT."""
    return schema.ModelT.InitFromPackedBuf(content(model), 0)


def op_name(code):
    """The name of an OperatorCodeT; a custom op goes by its own."""
    name = OP_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
    return code.customCode.decode() if name == "CUSTOM" else name


def operators(model):
    """(name, input TensorTs, output TensorTs) of each op in every subgraph; an absent input is None."""
    root = read_model(model)

    def tensors(graph, indices):
        return [
            graph.tensors[i] if i >= 0 else None
            for i in ([] if indices is None else indices)
        ]

    return [
        (
            op_name(root.operatorCodes[op.opcodeIndex]),
            tensors(graph, op.inputs),
            tensors(graph, op.outputs),
        )
        for graph in root.subgraphs
        for op in graph.operators or []
    ]


def count_ops(model):
    return Counter(name for name, _, _ in operators(model))


def op_versions(model):
    """The highest version of each op."""
    codes = sorted(read_model(model).operatorCodes or [], key=lambda code: code.version)
    return {op_name(code): code.version for code in codes}


def constant(model, tensor, dtype):
    """The stored values of a TensorT, flat."""
    buffer = read_model(model).buffers[tensor.buffer]
    stored = (
        content(model)[buffer.offset : buffer.offset + buffer.size]
        if buffer.data is None
        else buffer.data
    )
    return np.frombuffer(stored, dtype)
