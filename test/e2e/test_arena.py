"""The arena that litefit states is the one that the real TFLite Micro needs."""

import json
import re

import numpy as np
import pytest
from flatbuffers import flexbuffers
from litefit.profiler.backends import run_vela
from micro_arena import AMPLE, fits
from support import Model, litefit, litefit_opt
from support.random_graph import random_op
from test_tflite_micro import keyword_spotter, ring_buffer, sequence_lstm

MICRO = "--target", "tflite-micro"
SCHEMES = {
    "float32": ["--scheme", "keep"],
    "int8": ["--default-range", "-4,4", "--io-type", "int8"],
    "int16": ["--default-range", "-4,4", "--io-type", "int16", "--scheme", "int16x8"],
}
# Those whose kernels keep data, parse options or ask for scratch.
OPS = """ABS ADD ADD_N AVERAGE_POOL_2D BATCH_MATMUL CAST CONCATENATION CONV_2D CUMSUM
    DEPTH_TO_SPACE DEPTHWISE_CONV_2D DIV ELU EMBEDDING_LOOKUP FULLY_CONNECTED GREATER HARD_SWISH IF
    L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LOG_SOFTMAX LOGISTIC MEAN MIRROR_PAD MUL PACK PAD PRELU
    QUANTIZE READ_VARIABLE REDUCE_MAX RELU RELU6 RESHAPE RESIZE_BILINEAR SELECT_V2 SOFTMAX
    SPACE_TO_BATCH_ND SPLIT SQUARED_DIFFERENCE STRIDED_SLICE SUB SUM TANH TRANSPOSE_CONV WHILE""".split()


def stated(done):
    return int(re.search(r"Arena: .*?\((\d+) bytes\)", done.stdout)[1])


def assert_is_the_arena(done):
    assert fits(done.output, AMPLE), "the model doesn't load at all"
    assert fits(done.output, stated(done))
    assert not fits(done.output, int(stated(done) / 1.03))


def weights(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32) / 3


@pytest.mark.parametrize("name", OPS)
def test_op(compile_model, name):
    # The target casts to int32, but not to int64 or bool.
    seed = 8 if name == "CAST" else 1
    model, judged = random_op(name, seed, copies=3).model, 0
    for flags in SCHEMES.values():
        done = compile_model(model, *MICRO, *flags, status=None)
        # Which types a kernel takes is for the tests of the target's limits.
        if done.returncode == 0 and fits(done.output, AMPLE):
            assert_is_the_arena(done)
            judged += 1
    assert judged


def widening_layers(weights):
    """The runtime's own planner leaves a gap, so its head is a third more than the peak."""
    model = Model()
    x = model.input([1, 32, 32, 3])
    for channels in (2, 2, 4):
        filters = weights(channels, 1, 1, x.shape[-1])
        x = model.op("CONV_2D", [x, filters, weights(channels)])
    model.output(x)
    return model


def many_classes(weights):
    """The zero points that are copied while it is prepared outweigh its activations."""
    model = Model()
    x = model.input([1, 4])
    model.output(model.op("FULLY_CONNECTED", [x, weights(2000, 4), weights(2000)]))
    return model


def shared_branch(weights):
    """What a subgraph holds is live from its first call to its last."""
    model, shape = Model(), [1, 4096]
    branch = model.subgraph("branch")
    inner = branch.input(shape)
    for name in ("TANH", "LOGISTIC", "RELU"):
        inner = branch.op(name, [inner])
    branch.output(inner)
    flag, x = model.input([1], "bool"), model.input(shape)
    calls = {"then_subgraph_index": branch, "else_subgraph_index": branch}
    for _ in range(2):
        x = model.op("TANH", [model.op("IF", [flag, x], shape, "float32", **calls)])
    model.output(x)
    return model


def filter_bank(weights):
    model = Model()
    operands = [model.input([2, 8]), weights(64, 8), weights(64, 5), weights(32)]
    operands.append(model.variable([2, 320]))
    model.output(model.op("SVDF", operands, rank=2))
    return model


def lookups(weights):
    model = Model()
    x = model.input([6, 64])
    for _ in range(3):
        x = model.op("GATHER", [x, [3, 1, 0, 2, 2, 5]])
        x = model.op("GATHER_ND", [x, [[3], [1], [0], [2], [2], [5]]])
    model.output(x)
    return model


@pytest.mark.parametrize("scheme", ["float32", "int8"])
@pytest.mark.parametrize(
    "build",
    [
        *(keyword_spotter, sequence_lstm, ring_buffer, widening_layers),
        *(many_classes, shared_branch, filter_bank, lookups),
    ],
)
def test_model(compile_model, rng, build, scheme):
    model, data = build(weights), None
    flags = SCHEMES[scheme]
    if build is sequence_lstm and scheme == "int8":
        flags, data = [], rng.standard_normal((32, 1, 7, 6), np.float32)
    assert_is_the_arena(compile_model(model, *MICRO, *flags, data=data))


def test_int4_weights_are_unpacked_into_scratch(compile_model):
    model = Model()
    x = model.input([1, 2, 2, 64])
    model.output(model.op("CONV_2D", [x, weights(64, 3, 3, 64), weights(64)]))
    done = compile_model(model, *MICRO, *SCHEMES["int8"], "--scheme", "w4a8")
    assert stated(done) > 64 * 3 * 3 * 64
    assert_is_the_arena(done)


def test_detection_postprocess(compile_model):
    model = Model()
    operands = [model.input([1, 300, 4]), model.input([1, 300, 4]), weights(300, 4)]
    results = [model.tensor(shape) for shape in ([1, 10, 4], [1, 10], [1, 10], [1])]
    options = {"max_detections": 10, "max_classes_per_detection": 1, "num_classes": 3}
    model.custom(
        "TFLite_Detection_PostProcess",
        *(operands, None),
        results=results,
        options=flexbuffers.Dumps(options),
    )
    model.output(*results)
    assert_is_the_arena(compile_model(model, *MICRO, "--scheme", "keep"))


def test_plan_in_the_metadata_is_followed(compile_model):
    model = Model()
    model.output(model.op("TANH", [model.input([1, 1024])]))
    model.metadata("OfflineMemoryAllocation", np.int32([1, 1, 2, 50_000, -1]))
    done = compile_model(model, *MICRO, "--scheme", "keep")
    assert stated(done) > 50_000
    assert_is_the_arena(done)


def test_plan_closes_the_gaps_of_the_runtimes_planner(compile_model):
    model = widening_layers(weights)
    planned = compile_model(model, *MICRO, "--scheme", "keep")
    unplanned = compile_model(model, "--scheme", "keep").output
    assert fits(planned.output, stated(planned))
    assert not fits(unplanned, int(1.15 * stated(planned)))


def residual_with_plan(offsets):
    model = Model()
    x = model.input([1, 1024], name="x")
    y = model.op("TANH", [x], name="y")
    model.output(model.op("ADD", [x, y], name="sum"))
    model.metadata("OfflineMemoryAllocation", np.int32([1, 1, 3, *offsets]))
    return model


@pytest.mark.parametrize(
    ("offsets", "fault"),
    [
        ([0, 4096, 0], None),
        ([0, 0, 4096], "'y' overwrite 'x'"),
        ([0, 4096, 4112], "'sum' overwrite 'y'"),
    ],
)
def test_plan_is_verified(compile_model, model_path, new_path, offsets, fault):
    path = model_path(residual_with_plan(offsets))
    flag = "--tfl-verify-arena-plan=device-specs=tflite-micro"
    checked = litefit_opt(path, flag, "-o", new_path(".mlir"), status=bool(fault))
    compiled = compile_model(path, *MICRO, "--scheme", "keep")
    if fault:
        assert fault in checked.stderr
        assert fault in litefit("inspect", path, *MICRO).stdout
    assert ("a new plan replaces it" in compiled.stderr) == bool(fault)
    litefit_opt(compiled.output, flag, "-o", new_path(".mlir"))


def test_velas_plan_is_left_alone(compile_model, new_path):
    """Its scratch tensor covers the others, those of the CPU's ops too."""
    model = Model()
    x = model.op("SIN", [model.op("COS", [model.input([1, 8, 8, 16])])])
    model.output(model.op("CONV_2D", [x, weights(16, 3, 3, 16), weights(16)]))
    placed = compile_model(model, "--target", "ethos-u55", "--default-range", "-4,4")
    path = new_path(".tflite")
    path.write_bytes(run_vela(placed.output.read_bytes(), "ethos-u55-128")[0])
    done = compile_model(path, *MICRO, "--scheme", "keep")
    assert "memory plan" not in done.stdout + done.stderr
    flags = *MICRO, "--scheme", "keep", "--max-ram"
    compile_model(path, *flags, stated(done) - 16, status=1)


def test_plan_is_verified_around_a_custom_op(compile_model):
    model = Model()
    x = model.input([1, 1024], name="x")
    model.output(model.op("TANH", [x], name="y"))
    model.output(model.custom("SignalWindow", [x], [1, 1024]))
    model.metadata("OfflineMemoryAllocation", np.int32([1, 1, 3, 0, 0, 4096]))
    done = compile_model(model, *MICRO, "--scheme", "keep")
    assert "'y' overwrite 'x'" in done.stderr


def test_plan_is_dropped_for_an_npu(compile_model):
    """Vela would keep it, for tensors that it has replaced."""
    planned = compile_model(widening_layers(weights), *MICRO, *SCHEMES["int8"])
    placed = compile_model(planned.output, "--target", "ethos-u55", "--scheme", "keep")
    assert b"OfflineMemoryAllocation" in planned.output.read_bytes()
    assert b"OfflineMemoryAllocation" not in placed.output.read_bytes()


def test_c_file_states_the_arena(compile_model):
    def compile_to_c(channels):
        model = Model()
        x = model.input([1, 3, 3, channels])
        model.output(model.op("CONV_2D", [x, weights(1, 3, 3, channels), weights(1)]))
        done = compile_model(model, *MICRO, *SCHEMES["int8"], suffix=".cc")
        sizes = re.findall(r"#define \w+_ARENA_BYTES (\d+)", done.output.read_text())
        assert int(sizes[0]) == stated(done)
        return int(sizes[1]) - int(sizes[0])

    # A board has smaller records, but CMSIS-NN unrolls four patches of the input.
    assert compile_to_c(1) < 0
    assert compile_to_c(1024) - compile_to_c(512) == 4 * 3 * 3 * 512


def test_own_kernel_is_named_or_counted(model_path, tmp_path):
    model = Model()
    model.output(model.custom("Mine", [model.input([1, 1024])], [1, 1024]))
    path, target = model_path(model), tmp_path / "board.toml"
    board = 'version = 1\nextends = "tflite-micro"\n[[ops]]\ncustom = "Mine"\n'
    target.write_text(board)
    unknown = litefit("inspect", path, "--target", target)
    assert "without the kernels' data for Mine" in unknown.stdout

    row = 'custom = "Mine"\npersistent = ["1600"]\nscratch = ["input.bytes"]\n'
    target.write_text(f"{board}[[arena.ops]]\n{row}")
    known = litefit("inspect", path, "--target", target)
    assert "without" not in known.stdout
    assert 0 <= stated(known) - stated(unknown) - (1600 + 4096) <= 16

    target.write_text(f"{board}[arena]\nalignment = 0\n")
    refused = litefit("inspect", path, "--target", target, status=1)
    assert "power of two" in refused.stderr


@pytest.mark.parametrize("flags", [[], ["--min-sqnr", 15]], ids=["alone", "sqnr"])
def test_max_ram_counts_the_arena(compile_model, rng, tmp_path, flags):
    model, report = keyword_spotter(weights), tmp_path / "report.json"
    data = rng.standard_normal((32, 1, 12, 6, 1), np.float32)
    common = *MICRO, "--io-type", "int8", "--effort", "fast"
    least = stated(compile_model(model, *common, data=data))

    done = compile_model(
        model, *common, *flags, "--max-ram", least, "--report", report, data=data
    )
    assert fits(done.output, least)
    budget, placement = map(json.loads(report.read_text()).get, ["budget", "placement"])
    assert budget["arena_bytes"] == placement["arena_bytes"] == stated(done)
    assert budget["peak_ram_bytes"] == placement["peak_activation_bytes"] < least / 2

    refused = compile_model(
        model, *common, *flags, "--max-ram", least - 400, data=data, status=1
    )
    assert "bytes of RAM" in refused.stderr
    assert "--io-type" not in refused.stderr


@pytest.mark.parametrize(
    "name", ["mlperf_vww_96_int8", "mww_hey_jarvis_v2", "tflm_keyword_scrambled"]
)
def test_real_model(shared, compile_model, name):
    path = shared / f"corpus/zoo/{name}.tflite"
    assert_is_the_arena(compile_model(path, *MICRO, "--scheme", "keep"))
