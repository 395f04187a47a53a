"""Past a limit of docs/limits.md comes a refusal, and no mishap loses a file."""

import resource
import signal
import struct
import subprocess
import zlib

import flatbuffers
import numpy as np
import pytest
from support import Model, litefit, schema
from support.odd_models import doubler
from support.tools import BIN


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.fixture
def refusal(tmp_path):
    """The message with which a model is refused, within 256 MiB of heap."""

    def refuse(model, *flags, name="model.tflite"):
        (tmp_path / name).write_bytes(bytes(model))
        output, cap = tmp_path / "out.tflite", limit(resource.RLIMIT_DATA, 256 << 20)
        command = ["compile", tmp_path / name, "-o", output, "--threads", 2]
        flags = flags or ("--scheme", "keep")
        done = litefit(*command, *flags, status=1, preexec_fn=cap)
        assert not list(tmp_path.glob("out.*"))
        return done.stderr

    return refuse


@pytest.fixture
def data(tmp_path):
    np.save(tmp_path / "data.npy", np.ones((2, 4), np.float32))
    return "--data", tmp_path / "data.npy"


def repeating(subgraphs=1, ops=0, tensors=0, name=""):
    """A file whose lists name the same table again and again."""
    builder = flatbuffers.Builder()

    def repeat(table, count):
        distances = builder.Offset() - table + 4 * np.arange(count, 0, -1)
        return builder.CreateNumpyVector(distances.astype(np.uint32))

    op_list = repeat(schema.OperatorT().Pack(builder), ops)
    tensor_list = repeat(schema.TensorT(name=name).Pack(builder), tensors)
    schema.SubGraphStart(builder)
    schema.SubGraphAddOperators(builder, op_list)
    schema.SubGraphAddTensors(builder, tensor_list)
    graph_list = repeat(schema.SubGraphEnd(builder), subgraphs)
    schema.ModelStart(builder)
    schema.ModelAddVersion(builder, 3)
    schema.ModelAddSubgraphs(builder, graph_list)
    builder.Finish(schema.ModelEnd(builder), b"TFL3")
    return builder.Output()


@pytest.mark.parametrize(
    ("things", "most"),
    [("ops", 2_000_000), ("tensors", 8_000_000), ("subgraphs", 100_000)],
)
def test_counts(refusal, things, most):
    message = f"{most + 1} {things}, and the limit is {most}"
    assert message in refusal(repeating(**{things: most + 1}))


def test_expansion(refusal):
    assert "16 times its size" in refusal(repeating(tensors=10_000, name="x" * 100_000))


def test_metadata_entries(refusal):
    model = doubler()
    model.root.metadata = [schema.MetadataT("m")] * 1001
    assert "1001 metadata entries" in refusal(model)


def test_rank(refusal, compile_model):
    compile_model(doubler([1] * 16), "--scheme", "keep")
    assert "17 dimensions, and the limit is 16" in refusal(doubler([1] * 17))


def test_tensor_bytes(refusal, compile_model):
    compile_model(doubler([1 << 16, 1 << 16]), "--default-range", "-1,1")
    assert "16 GiB" in refusal(doubler([1 << 16, 1 + (1 << 16)]))
    assert "16 GiB" in refusal(doubler([(1 << 31) - 1] * 4 + [0]))


@pytest.mark.parametrize(
    ("times", "message"), [(1 << 29, "4 GiB"), (1 << 26, "memory")]
)
def test_computed_tensor_bytes(refusal, data, times, message):
    model = Model()
    model.output(model.op("TILE", [model.input([1, 4]), [times, 1]], [-1, 4]))
    assert message in refusal(model, *data)


def nested(depth, recursive=False):
    graphs = [model := Model(), *(model.subgraph(f"g{n}") for n in range(depth))]
    for graph, callee in zip(graphs, [*graphs[1:], recursive and model], strict=True):
        x = graph.input([1], "bool")
        branches = {"then_subgraph_index": callee, "else_subgraph_index": callee}
        graph.output(graph.op("IF", [x, x], [1], **branches) if callee else x)
    return model


def test_nested_calls(refusal, compile_model):
    compile_model(nested(64), "--default-range", "-1,1", "--target", "tflite-micro")
    assert "deeper than the limit of 64" in refusal(nested(65))
    assert "calls itself" in refusal(nested(2, recursive=True))


def test_nested_text(refusal, tmp_path):
    assert "the limit is 128" in refusal(b"module {" * 100_000, name="model.mlir")
    (tmp_path / "deep.json").write_text("[" * 100_000)
    assert "nests too deeply" in refusal(doubler(), "--ranges", tmp_path / "deep.json")
    (tmp_path / "deep.toml").write_text("a = " + "[" * 100_000)
    assert "nested" in refusal(doubler(), "--target", tmp_path / "deep.toml")


@pytest.mark.parametrize("part", ["a.", '"=".', "'#' . "])
@pytest.mark.parametrize(
    "value", ["1", "[ # it's\n]", r'"\""', r"'\'", '"""\n""""', "'''\n'''"]
)
def test_dotted_key(refusal, tmp_path, value, part):
    (tmp_path / "deep.toml").write_text(f"a = {{b = {value}, {part * 100_000}c = 1}}")
    assert "more than 32 parts" in refusal(
        doubler(), "--target", tmp_path / "deep.toml"
    )


@pytest.mark.parametrize("flags", [[], ["--unroll"]])
@pytest.mark.parametrize("is_constant", [False, True])
def test_endless_loop(refusal, data, is_constant, flags):
    model = Model()
    cond, body = model.subgraph("cond"), model.subgraph("body")
    cond.input([1, 4])
    cond.output(cond.const(True))
    body.output(body.op("NEG", [body.input([1, 4])]))
    x, calls = model.input([1, 4]), {"cond_subgraph_index": cond}
    start = np.ones((1, 4)) if is_constant else x
    y = model.op("WHILE", [start], [1, 4], name="y", body_subgraph_index=body, **calls)
    model.output(model.op("ADD", [x, y]))
    message = refusal(model, *data, *flags)
    assert "WHILE 'y'" in message and "more than 100000 loop iterations" in message


def test_image_size(refusal, tmp_path):
    def chunk(content):
        size, checksum = len(content) - 4, zlib.crc32(content)
        return struct.pack(">I", size) + content + struct.pack(">I", checksum)

    header = b"IHDR" + struct.pack(">2I5B", 1 << 14, 1 + (1 << 14), 8, 2, 0, 0, 0)
    image = tmp_path / "vast.png"
    image.write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT"))
    flags = ["--data", image, "--mean", 0, "--std", 255]
    assert "16384 by 16385 pixels" in refusal(doubler([1, 4, 4, 3]), *flags)


def test_out_of_memory(refusal):
    text = b"""func.func @main() -> tensor<1000000000xf32> {
      %0 = tfl.const dense<1.0> : tensor<1000000000xf32>
      return %0 : tensor<1000000000xf32>
    }"""
    assert "out of memory" in refusal(text, name="model.mlir")


@pytest.fixture
def rewrite(model_path, tmp_path):
    """A command that writes many megabytes over an older file, alone in its folder."""
    model, size = Model(), 1 << 21
    model.output(model.op("ADD", [model.input([size]), np.arange(size * 1.0)], [size]))
    output = tmp_path / "out/model.cc"
    output.parent.mkdir()
    output.write_text("old")
    return ["compile", model_path(model), "--scheme", "keep", "-o", output]


def test_full_disk(rewrite):
    full = limit(resource.RLIMIT_FSIZE, 1 << 16)
    assert "can't write it" in litefit(*rewrite, status=1, preexec_fn=full).stderr
    assert [path.read_text() for path in rewrite[-1].parent.iterdir()] == ["old"]


def test_ctrl_c(rewrite):
    folder = rewrite[-1].parent
    # A background job inherits a SIGINT that is ignored.
    process = subprocess.Popen(["env", "--default-signal", BIN / "litefit", *rewrite])
    while process.poll() is None and not any(map(is_begun, folder.glob("*.partial"))):
        pass
    process.send_signal(signal.SIGINT)
    status = process.wait()
    (content,) = (path.read_bytes() for path in folder.iterdir())
    if content != b"old":
        pytest.skip("it was written before the signal came")
    assert status == -signal.SIGINT


def is_begun(path):
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False
