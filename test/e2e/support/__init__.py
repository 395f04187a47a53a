"""What the end-to-end tests share: a model builder, the real runtime, and the built tools."""

from .builder import Graph, Model, Quant, Tensor, Type
from .reader import constant, count_ops, op_versions, operators, read_model, schema
from .runtime import Runner, random_inputs, run, sqnr
from .tools import litefit, litefit_opt, run_tool, shared_folder

__all__ = [
    "Graph",
    "Model",
    "Quant",
    "Runner",
    "Tensor",
    "Type",
    "constant",
    "count_ops",
    "litefit",
    "litefit_opt",
    "op_versions",
    "operators",
    "random_inputs",
    "read_model",
    "run",
    "run_tool",
    "schema",
    "shared_folder",
    "sqnr",
]
