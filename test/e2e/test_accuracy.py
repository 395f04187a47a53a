"""Each accuracy technique pays on a model with the fault that it is for."""

import numpy as np
import pytest
from support import Model, Runner, count_ops, litefit, operators, read_model, sqnr
from support.layers import RELU, dense, matrix, noise, score


def uneven_channels(rng):
    m, gains = Model(), np.geomspace(1, 200, 32)
    x = m.input([1, 16, 16], name="x")
    y = dense(m, x, gains[:, None] * matrix(rng, 32, 16), name="uneven", **RELU)
    m.output(dense(m, y, matrix(rng, 8, 32) / gains))
    return m, noise(rng, 16, 16)


def shifted_channels(rng):
    m, shifts, second = Model(), rng.uniform(-60, 60, 16), matrix(rng, 8, 16)
    x = m.input([1, 16, 16], name="x")
    y = dense(m, x, matrix(rng, 16, 16), shifts)
    m.output(dense(m, y, second, -second @ shifts))
    return m, noise(rng, 16, 16)


def saturated_gate(rng):
    m = Model()
    y = dense(m, m.input([1, 16, 1], name="x"), rng.uniform(1, 100, (32, 1)))
    m.output(m.op("TANH", [m.op("MUL", [y, y])]))
    return m, np.round(rng.uniform(-127, 127, (192, 16, 1))).astype(np.float32) / 512


def masked_attention(rng):
    m, mask = Model(), np.triu(np.full((1, 8, 8), -1e9), 1)
    scores = m.op("ADD", [m.input([1, 8, 8], name="x"), mask])
    m.output(m.op("SOFTMAX", [scores], beta=1.0))
    return m, noise(rng, 8, 8)


def masked_pool(rng):
    m, window = Model(), {"filter_height": 3, "filter_width": 3, "padding": "VALID"}
    margins, lowest = [[0, 0], [1, 1], [1, 1], [0, 0]], np.finfo(np.float32).min
    x = m.input([1, 8, 8, 4], name="x")
    m.output(m.op("MAX_POOL_2D", [m.op("PADV2", [x, margins, lowest])], **window))
    return m, noise(rng, 8, 8, 4)


def blank_sample(rng):
    m, samples = Model(), noise(rng, 16)
    x = m.input([1, 16], name="x")
    power = m.op("SUM", [m.op("MUL", [x, x]), [1]], keep_dims=True)
    m.output(m.op("MUL", [x, m.op("RSQRT", [m.op("ADD", [power, 1e-12])])]))
    samples[5] = 0
    return m, samples


def global_pool(rng):
    m, window = Model(), {"filter_height": 8, "filter_width": 8, "padding": "VALID"}
    m.output(m.op("AVERAGE_POOL_2D", [m.input([1, 8, 8, 4], name="x")], **window))
    return m, noise(rng, 8, 8, 4)


def offset_inputs(rng):
    m, weights = Model(), matrix(rng, 16, 64)
    x = m.input([1, 4, 64], name="x")
    m.output(dense(m, x, weights, -10 * weights.sum(1)))
    return m, noise(rng, 4, 64) + 10


def alike_inputs(rng):
    m = Model()
    y = m.input([1, 16, 64], name="x")
    for _ in range(3):
        y = dense(m, y, matrix(rng, 64, 64))
    m.output(y)
    return m, np.float32(noise(rng, 16, 4) @ matrix(rng, 64, 4).T)


def harmless_spikes(rng):
    """The ranges are set by a channel that nothing depends on."""
    m, weights, samples = Model(), matrix(rng, 16, 16), noise(rng, 4, 16)
    weights[:, 0] = 0
    samples[..., 0] *= 40
    m.output(dense(m, m.input([1, 4, 16], name="x"), weights))
    return m, samples


def lowest_value(rng):
    """The output is the one value that clipping would cut."""
    m = Model()
    x = m.input([1, 256, 32], name="x")
    m.output(m.op("REDUCE_MIN", [x, [1, 2]]))
    samples = noise(rng, 256, 32)
    samples[:, 0, 0] = 30
    return m, samples


def heavy_tails(rng):
    m = Model()
    m.output(dense(m, m.input([1, 256, 32], name="x"), matrix(rng, 32, 32)))
    return m, np.float32(rng.standard_t(6, (192, 256, 32)))


@pytest.mark.parametrize(
    ("build", "techniques", "flags", "gain_db"),
    [
        (uneven_channels, "equalization", "--effort fast", 12),
        (shifted_channels, "centring", "--effort fast", 12),
        (saturated_gate, "saturation", "--effort fast", 6),
        (masked_attention, "masks,saturation", "--effort fast", 20),
        (masked_pool, "masks,saturation", "--effort fast", 30),
        (blank_sample, "saturation", "--effort fast", 20),
        (global_pool, "pool-to-mean", "--effort fast", 8),
        (offset_inputs, "bias-correction,rounding", "--scheme w8", 12),
        (alike_inputs, "rounding", "--scheme w4", 10),
        (alike_inputs, "rounding", "--scheme w4 --effort fast", 10),
        (alike_inputs, "rounding", "--scheme w4a8", 8),
        (harmless_spikes, "range-search", "--disable histograms", 10),
        (heavy_tails, "histograms", "--disable range-search,headroom", 1),
    ],
)
def test_technique_pays(compile_model, rng, build, techniques, flags, gain_db):
    model, samples = build(rng)
    plain = ["--disable", "widening,boundary-scaling", "--allow-poor-accuracy"]
    used, unused = (
        compile_model(model, *flags.split(), *plain, *more, data=samples[:128]).output
        for more in ([], ["--disable", techniques])
    )
    unseen = samples[128:]
    assert score(model, used, unseen) > score(model, unused, unseen) + gain_db


@pytest.mark.parametrize(
    ("build", "technique", "gain_db"),
    [(harmless_spikes, "search-ranges", 10), (offset_inputs, "fit-weights", 1)],
)
def test_technique_runs_as_a_pass(opt, rng, tmp_path, build, technique, gain_db):
    model, samples = build(rng)
    np.save(tmp_path / "x.npy", samples[:128])
    data = f"=data={tmp_path / 'x.npy'}"

    def quantize(*passes):
        first = [f"--tfl-calibrate{data}", "--tfl-choose-precision"]
        last = ["--tfl-quantize-activations", "--tfl-quantize-weights"]
        return score(model, opt(model, *first, *passes, *last), samples[128:])

    assert quantize(f"--tfl-{technique}{data}") > quantize() + gain_db


def test_headroom_covers_what_a_few_samples_miss(compile_model, rng):
    m, samples = Model(), noise(rng, 16)
    m.output(dense(m, m.input([1, 16], name="x"), matrix(rng, 16, 16)))
    used, unused = (
        compile_model(m, "--effort", "fast", *flags, data=samples[:6]).output
        for flags in ([], ["--disable", "headroom"])
    )
    assert score(m, used, samples) > score(m, unused, samples) + 3


@pytest.mark.parametrize(
    ("build", "step", "kept"),
    [(harmless_spikes, "search-ranges", True), (lowest_value, "clip-ranges", False)],
)
def test_a_pass_is_undone_unless_it_pays(opt, rng, tmp_path, build, step, kept):
    model, samples = build(rng)
    np.save(tmp_path / "x.npy", samples)
    data = f"data={tmp_path / 'x.npy'}"
    first = f"--tfl-calibrate={data}", "--tfl-choose-precision"
    before, changed, guarded = (
        opt(model, *first, *last, suffix=".mlir").read_text()
        for last in (
            [],
            [f"--tfl-{step}={data}"],
            [f"--tfl-keep-if-better={data} passes={{tfl-{step}{{{data}}}}}"],
        )
    )
    assert before != changed
    assert guarded == (changed if kept else before)


def test_the_figure_is_of_samples_that_set_no_range(compile_model, rng):
    """One sample at a time is a little louder than the rest."""
    m, samples = Model(), np.tanh(noise(rng, 16))[:32]
    m.output(m.op("ABS", [m.input([1, 16], name="x")]))
    done = compile_model(m, "--disable", "all", data=samples)
    assert "on 8 samples set aside" in done.stdout
    outputs = []
    for louder in range(4):
        changed = samples.copy()
        changed[louder] *= 1.05 / abs(changed[louder]).max()
        outputs.append(compile_model(m, "--disable", "all", data=changed).output)
    assert [x.read_bytes() for x in outputs].count(done.output.read_bytes()) == 1


def test_luck_in_the_samples_set_aside_is_corrected(compile_model, rng):
    """Most of the error is in the few samples near the boundary between classes."""
    m, misses, pooled = Model(), [], 0
    y = dense(m, m.input([1, 16], name="x"), 12 * matrix(rng, 2, 16))
    m.output(m.op("SOFTMAX", [y], beta=1.0))
    for _ in range(6):
        samples = np.tanh(noise(rng, 16))[:128]
        done = compile_model(m, "--scheme", "int8", data=samples)
        pooled += "on 128 samples, 32 of them set aside" in done.stdout
        said = float(done.stdout.split(" dB")[0].split()[-1])
        misses.append(said - score(m, done.output, samples))
    assert pooled and max(misses) < 0.5


def test_threads_do_not_change_the_bytes(compile_model, rng):
    model, samples = uneven_channels(rng)
    outputs = {
        compile_model(model, "--threads", threads, data=samples).output.read_bytes()
        for threads in (1, 2, 5)
    }
    assert len(outputs) == 1


def test_shared_weights_stay_shared(compile_model, rng):
    m = Model()
    weights, y = m.const(matrix(rng, 64, 64)), m.input([1, 64], name="x")
    for _ in range(3):
        y = m.op("TANH", [m.op("FULLY_CONNECTED", [y, weights, None])])
    m.output(y)
    output = compile_model(m, data=noise(rng, 64)).output
    sizes = [len(b.data) for b in read_model(output).buffers if b.data is not None]
    assert sizes.count(64 * 64) == 1


def test_only_the_tail_of_a_mixed_output_stays_wide(compile_model, rng, tmp_path):
    m, samples = Model(), noise(rng, 16)
    x = m.input([1, 16], name="x")
    boxes = dense(m, x, 100 * matrix(rng, 4, 16))
    scores = m.op("LOGISTIC", [dense(m, x, matrix(rng, 4, 16))], name="scores")
    m.output(m.op("CONCATENATION", [boxes, scores], axis=1))
    output = compile_model(m, data=samples).output
    (expected,), (actual,) = Runner(m).over(samples), Runner(output).over(samples)
    assert sqnr(expected[..., 4:], actual[..., 4:]) > 35
    assert count_ops(output)["DEQUANTIZE"] == 2

    np.save(data := tmp_path / "x.npy", samples)
    litefit(
        "calibrate",
        m.save(tmp_path / "m.tflite"),
        "--data",
        data,
        "-o",
        ranges := tmp_path / "r.json",
    )
    done = compile_model(m, "--integer-only", "--ranges", ranges)
    assert "'scores' (indices 4 to 7 of axis 1)" in done.stderr


def test_a_sample_that_was_not_normalized_is_left_out(compile_model, rng):
    model, samples = alike_inputs(rng)
    spoiled = np.concatenate([samples, 255 * samples[:1]])
    done = compile_model(model, data=spoiled)
    assert "leaving out sample 192" in done.stderr
    clean = compile_model(model, data=samples).output
    assert done.output.read_bytes() == clean.read_bytes()


def test_poor_accuracy_names_its_cause(compile_model, rng):
    model, samples = uneven_channels(rng)
    done = compile_model(model, "--disable", "all", data=samples)
    assert "accuracy is poor" in done.stderr
    assert (
        "activations 'uneven'" in done.stderr and "leave out --disable" in done.stderr
    )


def test_pixels_are_held_exactly(compile_model, rng):
    m = Model()
    m.output(m.op("ABS", [m.input([1, 8, 8, 3], name="x")]))
    pixels = rng.integers(10, 240, (32, 8, 8, 3)).astype(np.float32)
    output = compile_model(m, data=pixels / 255).output
    (_, _, (quantized,)), *_ = operators(output)
    assert quantized.quantization.scale[0] == np.float32(1 / 255)


def test_a_fit_sees_the_inputs_that_a_dynamic_kernel_does(compile_model, rng):
    """Beside a huge channel, symmetric steps would round these others to 0."""
    m = Model()
    y = m.input([1, 64], name="x")
    for _ in range(2):
        matrix = rng.standard_normal((64, 64)) / 8
        matrix[:, 0] = 0
        y = m.op("FULLY_CONNECTED", [y, matrix, np.zeros(64)])
    m.output(y)
    samples = rng.normal(0.37, 0.005, (96, 64)).astype(np.float32)
    samples[:, 0] = 100
    flags = "--scheme", "dynamic", "--effort", "fast"
    output = compile_model(m, *flags, data=samples[:64]).output
    unseen = samples[64:]
    assert sqnr(Runner(m).over(unseen), Runner(output).over(unseen)) > 20
