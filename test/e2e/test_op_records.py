"""What each op's record says of its integer kernels, against the real runtime."""

import re

import numpy as np
import pytest
from support import Runner, Type, operators, sqnr
from support.agreement import find_disagreements
from support.random_graph import as_samples, random_op
from support.random_ops import RECIPES, STEPPED
from support.tools import ROOT

# The ops that stay float. Some have a kernel only in the newest runtimes, or a wrong one.
NO_INT8 = set(
    """ATAN2 CAST CEIL COS CUMSUM DIV FLOOR FLOOR_DIV FLOOR_MOD L2_POOL_2D
    LOCAL_RESPONSE_NORMALIZATION ONE_HOT POW REDUCE_PROD RNN ROUND SCATTER_ND SIGN SIN SQRT
    UNIDIRECTIONAL_SEQUENCE_RNN""".split()
)
NO_INT16 = NO_INT8 | set(
    """ARG_MAX ARG_MIN DEPTH_TO_SPACE DYNAMIC_UPDATE_SLICE ELU EMBEDDING_LOOKUP EQUAL GELU GREATER
    GREATER_EQUAL HARD_SWISH L2_NORMALIZATION LESS LESS_EQUAL LOG_SOFTMAX LSTM NOT_EQUAL PRELU
    RELU_0_TO_1 RELU_N1_TO_1 SPACE_TO_DEPTH SQUARED_DIFFERENCE SVDF TILE
    UNIDIRECTIONAL_SEQUENCE_LSTM""".split()
)
WITH_WEIGHTS = """BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D EMBEDDING_LOOKUP FULLY_CONNECTED LSTM PRELU
    RNN SVDF TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNIDIRECTIONAL_SEQUENCE_RNN""".split()


def test_every_op_has_a_recipe():
    names = re.findall(
        r"^\| ([A-Z0-9_]+) \|", (ROOT / "docs/ops.md").read_text(), re.MULTILINE
    )
    # A sparse constant is drawn by test_kernels.py itself.
    assert set(names) == {*RECIPES, "DENSIFY"}


@pytest.fixture
def quantize(compile_model):
    """Compiles several random ops of one kind; checks the result and returns their tensors' types."""

    def run(name, scheme, floor_db, copies):
        draw = random_op(name, seed=0, copies=copies)
        runs = [draw.inputs() for _ in range(4)]
        flags = "--scheme", scheme, "--effort", "fast"
        output = compile_model(draw.model, *flags, data=as_samples(runs)).output
        assert not "\n".join(find_disagreements(output, runs))
        if name not in STEPPED:
            expected, actual = (
                np.concatenate(Runner(model, xnnpack=False)(*runs[0]), axis=None)
                for model in (draw.model, output)
            )
            assert sqnr(expected, actual) > floor_db
        return [
            {tensor.type for tensor in inputs + outputs if tensor}
            for op, inputs, outputs in operators(output)
            if op == name
        ]

    return run


@pytest.mark.parametrize("name", [n for n in RECIPES if "QUANT" not in n])
@pytest.mark.parametrize(
    "scheme, integer, stay_float, floor_db",
    [("int8", Type.INT8, NO_INT8, 20), ("int16x8", Type.INT16, NO_INT16, 30)],
    ids=["int8", "int16x8"],
)
def test_integer_kernel(quantize, name, scheme, integer, stay_float, floor_db):
    types = quantize(name, scheme, floor_db, 12 if name in WITH_WEIGHTS else 3)
    # Simplification removes some ops, and others never touch real numbers.
    real = [own for own in types if own & {Type.FLOAT32, integer}]
    if real:
        assert any(Type.FLOAT32 not in own for own in real) == (name not in stay_float)


@pytest.mark.parametrize("name", WITH_WEIGHTS)
@pytest.mark.parametrize(
    "scheme, floor_db",
    [("w4a8", 8), ("dynamic", 20), ("w8", 20), ("w4", 8), ("fp16", 45)],
)
def test_compressed_weights(quantize, name, scheme, floor_db):
    assert quantize(name, scheme, floor_db, 12)
