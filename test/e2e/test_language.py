"""Language models: bundles, weights fitted to text, and the figures reported of them."""

import json
import re
import struct
import subprocess
import sys
from types import SimpleNamespace

import litert_lm
import litert_lm_builder
import numpy as np
import pytest
from support import Model, Runner, Type, count_ops, litefit, read_model
from support.language import (
    CONTEXT,
    MASKED,
    VOCABULARY,
    WIDTH,
    Decoder,
    divergence,
    make_bundle,
    make_text,
    make_tokenizer,
    predict,
    read_figures,
)
from support.tools import BIN, ROOT


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("language"), make_tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "text.txt").write_text(make_text(1, 600))
    model = Decoder().model.save(folder / "model.tflite")
    tokens = tokenizer.encode(make_text(2, 60)).ids
    windows = np.int32(tokens[: 8 * CONTEXT]).reshape(8, CONTEXT)
    expected = predict(model, windows)
    return SimpleNamespace(
        model=model,
        text=folder / "text.txt",
        tokenizer=folder / "tokenizer.json",
        flags=["--data", folder / "text.txt", "--tokenizer", folder / "tokenizer.json"],
        bundle=make_bundle(folder / "model.litertlm", model, folder / "tokenizer.json"),
        windows=windows,
        judge=lambda path: divergence(expected, predict(path, windows)),
    )


def unpack(bundle, folder):
    litert_lm_builder.unpack(str(bundle), str(folder))
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def chat(bundle):
    backend = litert_lm.Backend.CPU(thread_count=1)
    with (
        litert_lm.Engine(str(bundle), backend=backend, cache_dir=":nocache") as engine,
        engine.create_conversation() as conversation,
    ):
        reply = conversation.send_message(make_text(3, 1), max_output_tokens=8)
    return str(reply)


def matrices(path):
    """The type of each large constant, and the buffers that hold it, by name."""
    found = {}
    for graph in read_model(path).subgraphs:
        for tensor in graph.tensors:
            if tensor.buffer and tensor.type in (Type.INT4, Type.INT8):
                name = tensor.name.decode()
                found.setdefault(name, (tensor.type, set()))[1].add(tensor.buffer)
    return found


def test_litert_lm_generates_from_a_compiled_bundle(lm, compile_model, tmp_path):
    flags = ["--data", lm.text, "--scheme", "w4"]
    small = compile_model(lm.bundle, *flags, suffix=".litertlm").output
    assert chat(small)

    before, after = unpack(lm.bundle, tmp_path / "a"), unpack(small, tmp_path / "b")
    (changed,) = [name for name in before if before[name] != after[name]]
    assert after[changed] == compile_model(lm.bundle, *flags).output.read_bytes()
    assert len(after[changed]) < len(before[changed]) / 3

    kept = compile_model(lm.bundle, "--scheme", "keep", suffix=".litertlm").output
    assert chat(kept) == chat(lm.bundle)


def test_flags_that_text_cannot_serve_are_refused(lm, compile_model):
    for flag, value in [("--io-type", "int8"), ("--calibration", "mse")]:
        done = compile_model(lm.bundle, "--data", lm.text, flag, value, status=1)
        assert f"leave out {flag}" in done.stderr
    integer = compile_model(lm.model, *lm.flags, "--scheme", "int16x8").output
    done = compile_model(integer, "--scheme", "w4", status=1)
    assert "already quantized" in done.stderr


def test_every_model_of_a_bundle_is_compiled(lm, compile_model, rng, tmp_path):
    other = Model()
    table = rng.standard_normal((VOCABULARY, WIDTH))
    tokens = other.input([1], np.int32)
    other.output(other.op("EMBEDDING_LOOKUP", [tokens, table], [1, WIDTH], np.float32))
    embedder = other.save(tmp_path / "embedder.tflite")
    bundle = make_bundle(tmp_path / "two.litertlm", lm.model, lm.tokenizer, embedder)
    flags = ["--data", lm.text, "--max-size", 260_000]
    done = compile_model(bundle, *flags, suffix=".litertlm")
    assert done.output.stat().st_size <= 260_000

    info = json.loads(litefit("inspect", done.output, "--json").stdout)
    sizes = {section["name"]: section["bytes"] for section in info["sections"]}
    assert sizes["model (tf_lite_embedder)"] < embedder.stat().st_size / 3
    assert sizes["model (tf_lite_prefill_decode)"] == info["bytes"]
    assert "tokenizer" in litefit("inspect", done.output).stdout


def test_damaged_bundles_are_refused(lm, compile_model, tmp_path):
    whole = lm.bundle.read_bytes()
    model = whole.index(b"TFL3")
    for content, cause in [
        (whole[:20], "ends before its header"),
        (whole[:100], "header ends outside the file"),
        (whole[:-1000], "the file has only"),
        (whole[:8] + struct.pack("<I", 2) + whole[12:], "version 2"),
        (whole[:32] + b"\xff" * 8 + whole[40:], "header can't be read"),
        (whole[:-200] + bytes(200), "tokenizer is damaged"),
        (whole[:model] + b"????" + whole[model + 4 :], ".tflite"),
    ]:
        (tmp_path / "bad.litertlm").write_bytes(content)
        done = compile_model(tmp_path / "bad.litertlm", "--data", lm.text, status=1)
        assert "bad.litertlm" in done.stderr and cause in done.stderr
    done = compile_model(lm.model, "--scheme", "w8", suffix=".litertlm", status=1)
    assert "only a bundle" in done.stderr


def test_each_technique_lowers_the_divergence(lm, compile_model):
    def measure(*flags):
        return lm.judge(compile_model(lm.model, "--scheme", "w4", *flags).output)

    nearest, fitted = measure("--effort", "fast"), measure(*lm.flags)
    assert fitted < 0.5 * nearest
    assert measure() < 0.75 * nearest, "without samples, it writes its own"
    for techniques in ("rounding", "bias-correction"):
        assert fitted < 0.97 * measure(*lm.flags, "--disable", techniques), techniques


def test_scaling_evens_out_an_outlier_channel(lm, compile_model):
    model, flags = Decoder(outlier=300).model, ["--scheme", "w4", *lm.flags]
    scaled, plain = (
        lm.judge(compile_model(model, *flags, "--disable", names).output)
        for names in ("rotation", "rotation,equalization")
    )
    assert scaled < 0.5 * plain


@pytest.mark.parametrize("tied", [True, False])
def test_rotation_keeps_the_results(lm, opt, tied):
    model = Decoder(tied=tied, biases=True).model
    rotated = opt(model, "--tfl-rotate-stream")
    assert bytes(model) != rotated.read_bytes()
    added = count_ops(rotated)["FULLY_CONNECTED"] - count_ops(model)["FULLY_CONNECTED"]
    assert added == tied
    actual, expected = (predict(m, lm.windows[:1]) for m in (rotated, model))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize(
    "form",
    [{"prefill": (16, 32), "biases": True}, {"tied": False}, {"prefill": ()}],
    ids=str,
)
def test_signatures_share_one_set_of_weights(lm, compile_model, form):
    model, prompt = Decoder(**form).model, max(form.get("prefill", [16]), default=0)
    path = compile_model(model, "--scheme", "w4", *lm.flags).output
    found = matrices(path)
    assert all(len(buffers) == 1 for _, buffers in found.values())
    wide = {name for name, (kind, _) in found.items() if kind == Type.INT8}
    assert wide == ({"table"} if form.get("tied", True) else {"table", "head"})
    assert len(found) == len(wide) + 14
    added = count_ops(path)["FULLY_CONNECTED"] - count_ops(model)["FULLY_CONNECTED"]
    assert added == form.get("tied", True), "the stream is rotated"
    expected, actual = (predict(m, lm.windows[:2], prompt) for m in (model, path))
    assert divergence(expected, actual) < 0.06


def test_block_scales_survive_bfloat16(lm, compile_model):
    for flags in (lm.flags, ["--effort", "fast"]):
        root = read_model(compile_model(lm.model, "--scheme", "w4", *flags).output)
        tensors = [t for t in root.subgraphs[0].tensors if t.name.endswith(b"_scales")]
        assert len(tensors) == 14
        for tensor in tensors:
            scales = np.float32(root.buffers[tensor.buffer].data.view(np.float16))
            assert not (scales.view(np.uint32) & 0xFFFF).any()


def test_result_does_not_depend_on_threads(lm, compile_model):
    first, second = (
        compile_model(lm.model, "--scheme", "w4", *lm.flags, "--threads", count).output
        for count in (1, 3)
    )
    assert first.read_bytes() == second.read_bytes()


def test_heap_is_smaller_than_a_deep_model():
    command = [sys.executable, ROOT / "bench/scale.py", "decoder", "--shares", "0.2"]
    line = subprocess.check_output([*command, "--litefit", BIN / "litefit"], text=True)
    model, heap = map(int, re.findall(r"(\d+) MiB", line))
    assert 0 < heap < model


def test_max_size_gives_bits_to_the_layers_that_need_them(lm, compile_model):
    for loud, quiet in [(0, 1), (1, 0)]:
        model = Decoder(gains={f"down{loud}": 3, f"down{quiet}": 0.02}).model
        usual = compile_model(model, "--scheme", "w4", *lm.flags).output.stat().st_size
        path = compile_model(model, *lm.flags, "--max-size", usual + 45_000).output
        assert path.stat().st_size <= usual + 45_000
        found = matrices(path)
        assert (found[f"up{loud}"][0], found[f"up{quiet}"][0]) == (Type.INT8, Type.INT4)

    path = compile_model(model, *lm.flags, "--max-size", usual - 1000).output
    assert path.stat().st_size <= usual - 1000
    done = compile_model(model, *lm.flags, "--max-size", 50_000, status=1)
    assert "--max-size can't be met" in done.stderr


def test_int16x8_has_one_integer_type_for_each_cache(lm, compile_model):
    model = Decoder(prefill=(16, 32)).model
    path = compile_model(model, "--scheme", "int16x8", *lm.flags).output
    interpreter, types = Runner(path).interpreter, {}
    for key in interpreter.get_signature_list():
        runner = interpreter.get_signature_runner(key)
        for side in (runner.get_input_details(), runner.get_output_details()):
            for name in (name for name in side if name.startswith("kv_cache")):
                detail = side[name]
                types.setdefault(name, set()).add(
                    (detail["dtype"], detail["quantization"])
                )
    assert [[dtype for dtype, _ in own] for own in types.values()] == [[np.int16]] * 4

    # No call converts a whole cache.
    for graph in read_model(path).subgraphs:
        caches = {i for i in graph.inputs if b"kv_cache" in graph.tensors[i].name}
        for operator in graph.operators:
            if operator.inputs[0] in caches:
                assert operator.outputs[0] in graph.outputs
    assert lm.judge(path) < 0.005
    assert path.stat().st_size < len(bytes(model)) / 2.5


def test_int16x8_needs_no_samples_and_runs_in_litert_lm(lm, compile_model):
    done = compile_model(lm.bundle, "--scheme", "int16x8", suffix=".litertlm")
    assert "text that the model generated" in done.stdout
    assert chat(done.output)


def test_compare_gives_the_figures_of_the_real_runtime(lm, compile_model, tmp_path):
    small = compile_model(lm.model, "--scheme", "w4", "--effort", "fast").output
    text = tmp_path / "test.txt"
    text.write_text(make_text(4, 20))
    tokens = make_tokenizer().encode(text.read_text()).ids
    windows = np.int32(tokens[: len(tokens) // CONTEXT * CONTEXT]).reshape(-1, CONTEXT)
    expected, actual = (predict(m, windows[:, :-1], 0) for m in (lm.model, small))
    surprise = -np.take_along_axis(expected, windows[:, 1:].reshape(-1, 1), 1)

    report = tmp_path / "report.json"
    done = litefit("compare", lm.bundle, small, "--data", text, "--report", report)
    assert "KL divergence" in done.stdout
    figures = read_figures(report)
    assert figures["tokens"] == len(expected)
    assert figures["reference_perplexity"] == pytest.approx(
        np.exp(surprise.mean()), rel=1e-3
    )
    assert figures["kl_divergence"] == pytest.approx(
        divergence(expected, actual), rel=0.05
    )
    agreement = 100 * np.mean(expected.argmax(-1) == actual.argmax(-1))
    assert figures["agreement"] == pytest.approx(agreement, abs=3)


def test_summary_is_of_held_out_text(lm, compile_model, tmp_path):
    report = tmp_path / "report.json"
    done = compile_model(lm.bundle, "--data", lm.text, "--report", report)
    assert "(dynamic)" in done.stdout and "held-out text" in done.stdout
    assert read_figures(report)["kl_divergence"] == pytest.approx(
        lm.judge(done.output), rel=0.3
    )


def test_figures_of_a_quantized_source_are_not_against_float(lm, compile_model):
    first = compile_model(lm.model, *lm.flags)
    assert "against float" in first.stdout
    again = compile_model(first.output, *lm.flags, "--scheme", "w4")
    assert "against the input model" in again.stdout


def test_page_has_the_layers_whose_names_were_shortened(lm, compile_model, tmp_path):
    model = Decoder(prefill=()).model
    caches = {
        name: np.zeros([8, *detail["shape"]], np.float32)
        for name, detail in Runner(model)
        .interpreter.get_signature_runner("decode")
        .get_input_details()
        .items()
        if name.startswith("kv_cache")
    }
    mask = np.where(np.arange(CONTEXT) == 0, 0, MASKED).astype(np.float32)
    data = caches | {
        "tokens": lm.windows[:, :1, None],
        "input_pos": np.zeros([8, 1], np.int32),
        "mask": np.tile(mask, [8, 1, 1, 1, 1]),
    }
    report = tmp_path / "report.json"
    flags = ["--report", report, "--report", tmp_path / "report.html"]
    compile_model(model, "--scheme", "w4", "--effort", "fast", *flags, data=data)
    tensors = json.loads(report.read_text())["tensors"]
    assert [t["layer"] for t in tensors].count("FULLY_CONNECTED") == 15


def test_mistakes_with_text_name_their_cause(lm, compile_model, tmp_path):
    short, other = tmp_path / "short.txt", tmp_path / "other.json"
    short.write_text("Too short.\n")
    tokenizer = make_tokenizer()
    tokenizer.add_tokens([f"word{n}" for n in range(200)] + ["e"])
    tokenizer.add_tokens([".\n"])
    tokenizer.save(str(other))
    for flags, cause in [
        (["--data", lm.text], "--tokenizer"),
        (["--data", short, "--tokenizer", lm.tokenizer], "give more of it"),
        (["--data", lm.text, "--tokenizer", other], "the model has only 512"),
        (["--data", lm.text, "--tokenizer", lm.text], "neither a tokenizer.json"),
        ([*lm.flags, "--data", lm.model], "no text here"),
        ([*lm.flags, "--min-sqnr", 20], "the only budget is --max-size"),
    ]:
        assert cause in compile_model(lm.model, *flags, status=1).stderr


def test_a_useless_model_is_refused(lm, compile_model):
    flags = [*lm.flags, "--scheme", "w4a8", "--per-tensor", "--disable", "all"]
    model = Decoder(
        gains={"query0": 30, "query1": 30, "output0": 8, "output1": 30}
    ).model
    assert "too poor to use" in compile_model(model, *flags, status=1).stderr
    done = compile_model(model, *flags, "--allow-poor-accuracy")
    assert "accuracy is poor" in done.stderr
