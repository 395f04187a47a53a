"""--effort max, judged in LiteRT on images that litefit never saw."""

from pathlib import Path

import numpy as np
import pytest
from support import Model, Runner, Type, operators, sqnr

EXAMPLE = Path(__file__).parents[2] / "examples/fashion_mnist"
SIDE = 16


def convolve(m, x, rng, channels, size=3, activation="RELU"):
    filters = rng.standard_normal((channels, size, size, x.shape[-1]))
    filters *= np.sqrt(2 / filters[0].size)
    bias = rng.standard_normal(channels) / 8
    return m.op("CONV_2D", [x, filters, bias], fused_activation_function=activation)


@pytest.fixture(scope="module")
def model():
    """A residual block and a gate between two layers."""
    rng, m = np.random.default_rng(1), Model()
    y = convolve(m, m.input([1, SIDE, SIDE, 3], name="x"), rng, 16)
    y = m.op(
        "MAX_POOL_2D", [y], filter_height=2, filter_width=2, stride_h=2, stride_w=2
    )
    inner = convolve(m, convolve(m, y, rng, 16), rng, 16, activation="NONE")
    y = m.op("ADD", [y, inner])
    y = m.op("MUL", [y, m.op("LOGISTIC", [y])])
    m.output(convolve(m, y, rng, 16, activation="NONE"))
    return m


def images(seed, count):
    """Smooth, as photos are."""
    coarse = np.random.default_rng(seed).standard_normal((count, SIDE, SIDE, 3))
    return (coarse.cumsum(1).cumsum(2) / SIDE).astype(np.float32)


def score(model, output):
    unseen = images(1, 64)
    return sqnr(Runner(model).over(unseen), Runner(output).over(unseen))


def get_weight_types(output):
    return [x[1].type for name, x, _ in operators(output) if name == "CONV_2D"]


def test_learned_weights_beat_fitted_ones(compile_model):
    model = EXAMPLE / "model.tflite"
    with np.load(EXAMPLE / "samples.npz") as samples:
        (photos,) = samples.values()
    data, unseen = photos[::2], photos[1::2]
    flags = ["--scheme", "w4a8", "--disable", "small-layers,augmentation", "--effort"]
    full, best = (compile_model(model, *flags, e, data=data) for e in ("full", "max"))
    expected = Runner(model).over(unseen)
    before, after = (
        sqnr(expected, Runner(x.output).over(unseen)) for x in (full, best)
    )
    assert after > before + 0.5
    assert best.output.stat().st_size < 1.02 * full.output.stat().st_size


def test_a_few_images_go_further_with_variations(compile_model, model):
    flags, data = ["--scheme", "w4a8", "--effort", "max"], images(0, 12)
    varied = compile_model(model, *flags, data=data).output
    plain = compile_model(model, *flags, "--disable", "augmentation", data=data).output
    assert score(model, varied) > score(model, plain) + 0.3


def test_only_the_smallest_layer_gets_eight_bits(compile_model, model):
    flags = ["--scheme", "w4a8", "--effort", "max"]
    output = compile_model(model, *flags, data=images(0, 48)).output
    assert get_weight_types(output) == [Type.INT8, *[Type.INT4] * 3]


def test_the_bytes_do_not_depend_on_threads(compile_model, model):
    flags = ["--scheme", "w4a8", "--effort", "max", "--threads"]
    one, three = (compile_model(model, *flags, n, data=images(0, 32)) for n in (1, 3))
    assert one.output.read_bytes() == three.output.read_bytes()


@pytest.mark.parametrize("scheme", ["int8", "int16x8", "dynamic", "w4"])
def test_it_is_no_worse_than_full(compile_model, model, scheme):
    full, best = (
        compile_model(model, "--scheme", scheme, "--effort", effort, data=images(0, 48))
        for effort in ("full", "max")
    )
    if "keeping the weights of --effort full" in best.stderr:
        assert best.output.read_bytes() == full.output.read_bytes()
    assert score(model, best.output) > score(model, full.output) - 0.3


def test_a_budget_keeps_its_size_and_gains(compile_model, model):
    full, best = (
        compile_model(model, "--max-size", 9000, "--effort", effort, data=images(0, 96))
        for effort in ("full", "max")
    )
    assert best.output.stat().st_size <= 9000
    assert score(model, best.output) > score(model, full.output) + 0.5


def test_it_shows_progress(compile_model, model, monkeypatch):
    monkeypatch.setenv("LITEFIT_PROGRESS", "1")
    done = compile_model(model, "--effort", "max", data=images(0, 32))
    assert "Reconstructing blocks" in done.stderr


def test_without_samples_it_says_so(compile_model, model):
    done = compile_model(model, "--scheme", "w4", "--effort", "max")
    assert "adds nothing to full" in done.stderr
