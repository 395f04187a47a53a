"""Runs models in the real LiteRT, which is an optional dependency."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import LitefitError
from ._workspace import Model


def load(model: Model, xnnpack: bool, delegates: Sequence[Any] = ()) -> Any:
    """Returns an interpreter that is ready to run."""
    try:
        from ai_edge_litert import interpreter as litert
    except ImportError as error:
        raise LitefitError("this needs LiteRT: pip install ai-edge-litert") from error

    kinds = litert.OpResolverType
    resolver = kinds.AUTO if xnnpack else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
    try:
        interpreter = litert.Interpreter(
            model_path=path,
            model_content=None
            if isinstance(model, str | os.PathLike)
            else bytes(model),
            experimental_delegates=list(delegates),
            experimental_op_resolver_type=resolver,
        )
        interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        raise LitefitError(
            f"LiteRT can't load {path or 'the model'}: {error}"
        ) from None
    return interpreter


def _read(interpreter: Any, detail: Any, subgraph: int = 0) -> NDArray[Any]:
    """LiteRT refuses to give an empty tensor, as when a detector finds nothing."""
    if 0 in detail["shape"]:
        return np.zeros(detail["shape"], detail["dtype"])
    return np.asarray(interpreter.get_tensor(detail["index"], subgraph))


def invoke(interpreter: Any, inputs: Sequence[ArrayLike]) -> list[NDArray[Any]]:
    """Runs the first subgraph on values of its own types, in the order of its inputs."""
    try:
        feed = list(zip(interpreter.get_input_details(), inputs, strict=True))
        resized = [(d, x) for d, x in feed if tuple(d["shape"]) != np.shape(x)]
        for detail, value in resized:
            interpreter.resize_tensor_input(
                detail["index"], np.shape(value), strict=True
            )
        if resized:
            interpreter.allocate_tensors()
        for detail, value in feed:
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
    except (ValueError, RuntimeError) as error:
        raise LitefitError(f"LiteRT can't run the model: {error}") from None
    return [_read(interpreter, d) for d in interpreter.get_output_details()]


def invoke_signature(
    interpreter: Any, runner: Any, inputs: Mapping[str, ArrayLike]
) -> dict[str, NDArray[Any]]:
    """Calls `runner`, a signature of `interpreter`, on values of its own types."""
    try:
        return dict(runner(**inputs))
    except ValueError as error:
        if "Invalid tensor size" not in str(error):
            raise
    # It has run, and stopped at an empty output.
    return {
        name: _read(interpreter, detail, runner._subgraph_index)
        for name, detail in runner.get_output_details().items()
    }
